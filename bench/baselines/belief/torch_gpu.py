"""The PyTorch baselines on a GPU, eager or compiled, with one CUDA graph per chunk of work.

Every tensor gets an explicit device, because `torch.compile` does not reliably apply
`torch.set_default_device`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .flip_expansion import compute_expanded_flip_product
from .gradients import Backend
from .scoring import SCORING_BATCH_SIZE, Network, compute_log_weights
from .shared_config import (
    CHUNK_STEP_COUNT,
    LEARNING_RATES,
    Callback,
    Estimator,
    initialize_parameters,
    make_problem,
)
from .torch_cpu import COMPILED_BACKEND, Adam, make_step_function

# All columns in one pass: on a GPU, kernel launches cost more than cache misses.
EAGER_BACKEND = Backend(
    torch, partial(compute_expanded_flip_product, torch, max_partial_products=1 << 28)
)


def configure_torch() -> None:
    torch.set_float32_matmul_precision("high")  # TF32
    torch.manual_seed(2)


def compile_function(function: Callable[..., Any]) -> Callable[..., Any]:
    torch.compiler.reset()  # so that earlier cases in this process add no guards to check
    return torch.compile(function, fullgraph=True, dynamic=False)


def repeat_call(function: Callable[[], Tensor], device: str) -> Iterator[Tensor]:
    """Yield `function()` without end. On a GPU, every call but the first replays a CUDA graph."""
    while device == "cpu":
        yield function()

    # Compilation and autotuning cannot be captured, so they run first, on the capture stream.
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        first_result = function()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        result = function()
    yield first_result
    while True:
        graph.replay()
        yield result


def train_network(
    data: NDArray[np.uint8],
    hidden: Sequence[int],
    estimator: Estimator,
    callback: Callback,
    *,
    batch_size: int,
    device: str,
    compiled: bool,
) -> None:
    configure_torch()
    copy_to_device = partial(torch.tensor, device=device)
    problem = make_problem(data, hidden, estimator, copy_to_device)
    params, stats = initialize_parameters(problem, copy_to_device)
    adam = Adam(params, LEARNING_RATES[estimator])
    if compiled:
        run_step = compile_function(
            make_step_function(COMPILED_BACKEND, problem, params, adam.apply_traced_update)
        )
    else:
        apply_update = partial(adam.apply_fused_update, capturable=True)
        run_step = make_step_function(EAGER_BACKEND, problem, params, apply_update)

    def run_chunk() -> Tensor:
        chunk = torch.randint(len(data), (CHUNK_STEP_COUNT, batch_size), device=device)
        samples = [torch.rand(*chunk.shape, width, device=device) for width in hidden]
        latest_stats, bounds = stats, []
        for indices, *uniforms in zip(chunk, *samples, strict=True):
            latest_stats, bound = run_step(latest_stats, indices, uniforms)
            bounds.append(bound)
        for name, value in latest_stats.items():
            stats[name].copy_(value)  # the next replay reads this address
        return torch.stack(bounds).mean()

    for bound in repeat_call(run_chunk, device):
        if callback(float(bound)):
            return


def score_rows(
    network: Network,
    data: NDArray[np.uint8],
    sample_count: int,
    callback: Callback,
    *,
    device: str,
    compiled: bool,
) -> None:
    configure_torch()
    network = Network(*(torch.tensor(array, device=device) for array in network))
    table = torch.empty(data.shape, dtype=torch.uint8, device=device)

    def score_batch(rows: Tensor) -> Tensor:
        uniforms = torch.rand(len(rows), sample_count, len(network.prior), device=rows.device)
        log_weights = compute_log_weights(torch, network, rows, uniforms)
        return log_weights.logsumexp(1) - math.log(sample_count)

    score = compile_function(score_batch) if compiled else score_batch
    passes = repeat_call(
        lambda: torch.cat([score(rows) for rows in table.split(SCORING_BATCH_SIZE)]), device
    )
    while True:
        table.copy_(torch.from_numpy(data))
        if callback(float(next(passes).cpu().numpy().mean())):
            return
