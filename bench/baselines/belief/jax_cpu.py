"""The JAX baseline: `jit` over a `scan` of a whole chunk of steps, with donated state."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from .gradients import BLOCK_SIZE, Backend, CountBatch, compute_adam_scales, compute_gradients
from .shared_config import (
    BETA1,
    BETA2,
    CHUNK_STEP_COUNT,
    LEARNING_RATES,
    Array,
    Arrays,
    Callback,
    Estimator,
    PaddedDocuments,
    Problem,
    generate_row_indices,
    initialize_parameters,
    make_problem,
)

MIN_WIDE_COLUMN_COUNT = 16 * BLOCK_SIZE

Schedule = Callable[[Array], Array]  # maps a step to its learning rate


def compute_wide_flip_product(h: Array, weights: Array, p1: Array, p0: Array) -> Array:
    """Vectorize over columns. One table suffices: p0 + p1 e^-w = e^-w (p1 + p0 e^w)."""
    is_active, p1, p0 = h[:, :, None] > 0, p1[:, None], p0[:, None]
    factors = jnp.where(is_active, p1, p0) + jnp.where(is_active, p0, p1) * jnp.exp(weights)
    products = factors.reshape(*h.shape, BLOCK_SIZE, -1).prod(2)
    # Without the barrier XLA moves the logarithm into the sum, where it is slower.
    logs = jax.lax.optimization_barrier(jnp.log(products))
    return logs.sum(2) - h * weights.sum(1)


def compute_narrow_flip_product(h: Array, weights: Array, p1: Array, p0: Array) -> Array:
    """Vectorize over units, for layers with too few columns to fill the vector lanes."""

    def add_block(total: Array, block: list[Array]) -> tuple[Array, None]:
        exp_positive, exp_negative, p1, p0 = block
        factors = (
            p0[m, :, None] + p1[m, :, None] * jnp.where(h > 0, exp_negative[m], exp_positive[m])
            for m in range(BLOCK_SIZE)
        )
        return total + jnp.log(reduce(jnp.multiply, factors)), None

    arrays = jnp.exp(weights), jnp.exp(-weights), p1, p0
    blocks = [array.T.reshape(-1, BLOCK_SIZE, len(array)) for array in arrays]
    return jax.lax.scan(add_block, jnp.zeros_like(h), blocks)[0]


def compute_flip_product(h: Array, weights: Array, p1: Array, p0: Array) -> Array:
    is_wide = weights.shape[1] >= MIN_WIDE_COLUMN_COUNT
    compute = compute_wide_flip_product if is_wide else compute_narrow_flip_product
    return compute(h, weights, p1, p0)


BACKEND = Backend(jnp, compute_flip_product)


class State(NamedTuple):
    params: Arrays
    first_moments: Arrays
    second_moments: Arrays
    stats: Arrays
    step: Array


def initialize_state(problem: Problem) -> State:
    params, stats = initialize_parameters(problem, jnp.asarray)
    moments = (jax.tree.map(jnp.zeros_like, params) for _ in range(2))
    return State(params, *moments, stats, jnp.zeros((), jnp.int32))


class SparseInputs(NamedTuple):
    """A gather is faster than the dense forward product; the backward product stays dense."""

    documents: PaddedDocuments
    T: Array

    def __matmul__(self, weights: Array) -> Array:
        rows = weights.at[self.documents.word_indices].get(mode="promise_in_bounds")
        return (self.documents.counts[:, :, None] * rows).sum(1)


def make_count_batch(documents: PaddedDocuments, word_count: int) -> CountBatch:
    rows = jnp.arange(len(documents.counts))[:, None]
    dense = jnp.zeros((len(rows), word_count))
    dense = dense.at[rows, documents.word_indices].add(documents.counts)
    return CountBatch(dense, SparseInputs(documents, dense.T))


def run_step(
    problem: Problem,
    state: State,
    inputs: tuple[Array, list[Array]],
    schedule: Schedule | None = None,
) -> tuple[State, Array]:
    indices, uniforms = inputs
    batch = jax.tree.map(lambda data: data.at[indices].get(mode="promise_in_bounds"), problem.data)
    if isinstance(batch, PaddedDocuments):
        batch = make_count_batch(batch, len(problem.column_means))
    grads, stats, bound = compute_gradients(
        BACKEND, problem, state.params, state.stats, batch, uniforms
    )
    step = state.step + 1
    step_size, epsilon = compute_adam_scales(
        schedule(step) if schedule else LEARNING_RATES[problem.estimator], step
    )
    moments = (
        jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, state.first_moments, grads),
        jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, state.second_moments, grads),
    )
    params = jax.tree.map(
        lambda p, m, v: p + step_size * m / (jnp.sqrt(v) + epsilon), state.params, *moments
    )
    return State(params, *moments, stats, step), bound


def run_chunks(problem: Problem, schedule: Schedule | None = None) -> Iterator[tuple[State, float]]:
    """Yield the state and the mean bound after each chunk of steps."""
    state = initialize_state(problem)

    # The data is an argument because XLA would copy a captured array into the program.
    @partial(jax.jit, donate_argnums=0)
    def run_chunk(
        state: State, data: Array, indices: Array, uniforms: list[Array]
    ) -> tuple[State, Array]:
        body = partial(run_step, problem._replace(data=data), schedule=schedule)
        state, bounds = jax.lax.scan(body, state, (indices, uniforms))
        return state, bounds.mean()

    rng = np.random.default_rng(2)  # on a CPU, no slower than any of JAX's generators
    sample_count = problem.batch_size * (2 if problem.estimator == "leave-one-out" else 1)
    for indices in generate_row_indices(problem.row_count, problem.batch_size):
        uniforms = [
            rng.random((len(indices), sample_count, width), np.float32) for width in problem.hidden
        ]
        state, bound = run_chunk(state, problem.data, indices, uniforms)
        yield state, float(bound)


def train_network(
    data: NDArray[np.uint8], hidden: Sequence[int], estimator: Estimator, callback: Callback
) -> None:
    for _, bound in run_chunks(make_problem(data, hidden, estimator, jnp.asarray)):
        if callback(bound):
            return


def train_and_evaluate(
    data: NDArray[np.uint8],
    test: NDArray[np.uint8],
    hidden: Sequence[int],
    estimator: str,
    learning_rate: float,
    step_count: int,
) -> tuple[float, float]:
    """Return the seconds after the first chunk, which compiles, and the bound on `test`."""
    problem = make_problem(data, hidden, estimator, jnp.asarray)
    states = run_chunks(
        problem, lambda step: learning_rate * jnp.minimum(1, 2 - 2 * step / step_count)
    )
    next(states)
    start = time.perf_counter()
    state, _ = next(islice(states, step_count // CHUNK_STEP_COUNT - 2, None))
    seconds = time.perf_counter() - start

    @jax.jit
    def compute_bound(params: Arrays, rows: Array, uniforms: list[Array]) -> Array:
        scored_problem = problem._replace(estimator="local")
        return compute_gradients(BACKEND, scored_problem, params, {}, rows, uniforms)[2]

    bounds = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        layers = rng.random((len(hidden), len(test), max(hidden)), np.float32)
        uniforms = [layer[:, :width] for layer, width in zip(layers, hidden, strict=True)]
        bounds.append(compute_bound(state.params, test, uniforms))
    return seconds, float(np.mean(bounds))
