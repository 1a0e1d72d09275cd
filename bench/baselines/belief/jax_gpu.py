"""The JAX baseline on a GPU: `jit` over a `scan`, with TF32 products, which are JAX's default."""

from collections.abc import Sequence
from functools import partial
from itertools import count

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from .jax_cpu import State, initialize_state, run_step
from .scoring import SCORING_BATCH_SIZE, Network, compute_log_weights
from .shared_config import CHUNK_STEP_COUNT, Array, Callback, Estimator, make_problem

UNROLL_COUNT = 5  # XLA launches the loop body as a CUDA graph; a longer body compiles more slowly


def train_network(
    data: NDArray[np.uint8],
    hidden: Sequence[int],
    estimator: Estimator,
    callback: Callback,
    *,
    batch_size: int,
) -> None:
    problem = make_problem(data, hidden, estimator, jnp.asarray)
    state = initialize_state(problem)

    @partial(jax.jit, donate_argnums=0)
    def run_chunk(state: State, data: Array) -> tuple[State, Array]:
        row_key, *keys = jax.random.split(jax.random.key(state.step), 1 + len(hidden))
        indices = jax.random.randint(row_key, (CHUNK_STEP_COUNT, batch_size), 0, len(data))
        uniforms = [
            jax.random.uniform(key, (CHUNK_STEP_COUNT, batch_size, width))
            for key, width in zip(keys, hidden, strict=True)
        ]
        body = partial(run_step, problem._replace(data=data))
        state, bounds = jax.lax.scan(body, state, (indices, uniforms), unroll=UNROLL_COUNT)
        return state, bounds.mean()

    while True:
        state, bound = run_chunk(state, problem.data)
        if callback(float(bound)):
            return


def score_rows(
    network: Network, data: NDArray[np.uint8], sample_count: int, callback: Callback
) -> None:
    """The row count of `data` must be a multiple of SCORING_BATCH_SIZE."""

    @jax.jit
    def run_pass(network: Network, batches: Array, seed: int) -> Array:
        def score_batch(inputs: tuple[Array, Array]) -> Array:
            rows, key = inputs
            uniforms = jax.random.uniform(key, (len(rows), sample_count, len(network.prior)))
            log_weights = compute_log_weights(jnp, network, rows, uniforms)
            return jax.nn.logsumexp(log_weights, 1) - np.log(sample_count)

        keys = jax.random.split(jax.random.key(seed), len(batches))
        return jax.lax.map(score_batch, (batches, keys))

    network = jax.device_put(network)
    batches = data.reshape(-1, SCORING_BATCH_SIZE, data.shape[1])
    for seed in count():
        if callback(float(np.asarray(run_pass(network, batches, seed)).mean())):
            return
