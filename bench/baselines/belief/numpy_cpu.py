"""The NumPy baseline: float32, BLAS for the flip product, and in-place Adam."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .flip_expansion import compute_expanded_flip_product
from .gradients import Backend, compute_adam_scales, compute_gradients
from .shared_config import (
    BATCH_SIZE,
    BETA1,
    BETA2,
    CHUNK_STEP_COUNT,
    LEARNING_RATES,
    Array,
    Callback,
    Estimator,
    generate_row_indices,
    initialize_parameters,
    make_problem,
)

BACKEND = Backend(np, partial(compute_expanded_flip_product, np))


def apply_adam(
    param: Array,
    grad: Array,
    first_moment: Array,
    second_moment: Array,
    step_size: float,
    epsilon: float,
) -> None:
    """Update without allocating: the moments omit their (1 - beta), and `grad` is overwritten."""
    first_moment *= BETA1
    first_moment += grad
    second_moment *= BETA2
    second_moment += np.square(grad, out=grad)
    np.sqrt(second_moment, out=grad)
    grad += epsilon / (1 - BETA2) ** 0.5
    np.divide(first_moment, grad, out=grad)
    grad *= step_size * (1 - BETA1) / (1 - BETA2) ** 0.5
    param += grad


def train_network(
    data: NDArray[np.uint8], hidden: Sequence[int], estimator: Estimator, callback: Callback
) -> None:
    if estimator == "local":
        threadpool_limits(1)  # threads slow OpenBLAS down on the flip's small products
    problem = make_problem(data, hidden, estimator, np.asarray)
    params, stats = initialize_parameters(problem, np.asarray)
    moments = {name: (np.zeros_like(p), np.zeros_like(p)) for name, p in params.items()}
    rng = np.random.default_rng(2)
    step = 0
    for chunk in generate_row_indices(len(data), BATCH_SIZE):
        samples = [rng.random((*chunk.shape, width), dtype=np.float32) for width in hidden]
        bound_sum = 0.0
        for indices, *uniforms in zip(chunk, *samples, strict=True):
            grads, stats, bound = compute_gradients(
                BACKEND, problem, params, stats, data[indices], uniforms
            )
            step += 1
            scales = compute_adam_scales(LEARNING_RATES[estimator], step)
            for name, grad in grads.items():
                apply_adam(params[name], grad, *moments[name], *scales)
            bound_sum += float(bound)
        if callback(bound_sum / CHUNK_STEP_COUNT):
            return
