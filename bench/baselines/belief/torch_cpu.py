"""The PyTorch baselines: eager with fused Adam, and the whole step under `torch.compile`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .flip_expansion import compute_expanded_flip_product
from .gradients import (
    BLOCK_SIZE,
    Backend,
    CountBatch,
    apply_warmup,
    compute_adam_scales,
    compute_gradients,
)
from .shared_config import (
    BETA1,
    BETA2,
    CHUNK_STEP_COUNT,
    EPSILON,
    LEARNING_RATES,
    Arrays,
    Callback,
    Estimator,
    PaddedDocuments,
    Problem,
    generate_row_indices,
    initialize_parameters,
    make_problem,
)


def materialize_tensor(tensor: Tensor) -> Tensor:
    """Make Inductor store `tensor` in row-major order instead of recomputing it at each use."""
    tensor = tensor.contiguous()
    return tensor.as_strided(tensor.shape, tensor.stride())


def compute_fused_flip_product(h: Tensor, weights: Tensor, p1: Tensor, p0: Tensor) -> Tensor:
    """Inductor compiles this to one loop nest, vectorized over units."""
    exp_positive, exp_negative, p1, p0 = (
        materialize_tensor(tensor.T).view(-1, BLOCK_SIZE, len(tensor))
        for tensor in (weights.exp(), (-weights).exp(), p1, p0)
    )
    is_active = materialize_tensor(h) > 0
    table = torch.where(is_active, exp_negative[:, :, None], exp_positive[:, :, None])
    return (p0[..., None] + p1[..., None] * table).prod(1).log().sum(0)


EAGER_BACKEND = Backend(torch, partial(compute_expanded_flip_product, torch))
COMPILED_BACKEND = Backend(torch, compute_fused_flip_product)


class Adam:
    """In-place gradient ascent on `params`."""

    def __init__(self, params: Arrays, learning_rate: float) -> None:
        self.params = params
        self.learning_rate = learning_rate
        self.first_moments = [torch.zeros_like(param) for param in params.values()]
        self.second_moments = [torch.zeros_like(param) for param in params.values()]
        self.step = self.first_moments[0].new_zeros(())

    def apply_fused_update(self, grads: Arrays, *, capturable: bool = False) -> None:
        """Run the kernel of `torch.optim.Adam(fused=True)` without that class's Python overhead.

        `capturable` keeps the learning rate on the device, as CUDA graph capture requires.
        """
        self.step.add_(1)
        torch._fused_adam_(
            list(self.params.values()),
            [grads[name] for name in self.params],
            self.first_moments,
            self.second_moments,
            [],
            [self.step] * len(grads),
            lr=apply_warmup(self.learning_rate, self.step if capturable else float(self.step)),
            beta1=BETA1,
            beta2=BETA2,
            weight_decay=0.0,
            eps=EPSILON,
            amsgrad=False,
            maximize=True,
        )

    def apply_traced_update(self, grads: Arrays) -> None:
        """Use elementwise operations, which Inductor fuses with the end of each gradient."""
        self.step.add_(1)
        scales = compute_adam_scales(self.learning_rate, self.step)
        step_size, epsilon = map(materialize_tensor, scales)
        for name, first_moment, second_moment in zip(
            self.params, self.first_moments, self.second_moments, strict=True
        ):
            first_moment.lerp_(grads[name], 1 - BETA1)
            second_moment.lerp_(grads[name].square(), 1 - BETA2)
            self.params[name].add_(step_size * first_moment / (second_moment.sqrt() + epsilon))


class SparseInputs(NamedTuple):
    documents: PaddedDocuments
    T: Tensor

    def __matmul__(self, weights: Tensor) -> Tensor:
        word_indices, counts = self.documents
        return torch.nn.functional.embedding_bag(
            word_indices, weights.contiguous(), mode="sum", per_sample_weights=counts
        )


def make_count_batch(documents: PaddedDocuments, word_count: int) -> CountBatch:
    dense = documents.counts.new_zeros(len(documents.counts), word_count)
    dense.scatter_add_(1, documents.word_indices.long(), documents.counts)
    # The compiler does not support sparse tensors.
    transposed = dense.T if torch.compiler.is_compiling() else dense.to_sparse().t().to_sparse_csr()
    return CountBatch(dense, SparseInputs(documents, transposed))


def make_step_function(
    backend: Backend, problem: Problem, params: Arrays, apply_update: Callable[[Arrays], None]
) -> Callable[[Arrays, Tensor, list[Tensor]], tuple[Arrays, Tensor]]:
    def run_step(stats: Arrays, indices: Tensor, uniforms: list[Tensor]) -> tuple[Arrays, Tensor]:
        if isinstance(problem.data, PaddedDocuments):
            documents = PaddedDocuments(*(field.index_select(0, indices) for field in problem.data))
            batch = make_count_batch(documents, len(problem.column_means))
        else:
            batch = problem.data.index_select(0, indices)
        grads, stats, bound = compute_gradients(backend, problem, params, stats, batch, uniforms)
        apply_update(grads)
        return stats, bound

    return run_step


def train_network(
    data: NDArray[np.uint8],
    hidden: Sequence[int],
    estimator: Estimator,
    callback: Callback,
    *,
    compiled: bool,
) -> None:
    torch.set_flush_denormal(True)
    problem = make_problem(data, hidden, estimator, torch.from_numpy)
    params, stats = initialize_parameters(problem, torch.from_numpy)
    adam = Adam(params, LEARNING_RATES[estimator])
    if compiled:
        run_step = torch.compile(
            make_step_function(COMPILED_BACKEND, problem, params, adam.apply_traced_update),
            fullgraph=True,
            dynamic=False,
            options={"cpp_wrapper": True},
        )
    else:
        run_step = make_step_function(EAGER_BACKEND, problem, params, adam.apply_fused_update)

    rng = np.random.default_rng(2)  # as fast as torch.rand, and equal to the other baselines'
    with torch.no_grad() if compiled else torch.inference_mode():
        for chunk in generate_row_indices(problem.row_count, problem.batch_size):
            samples = [rng.random((*chunk.shape, width), dtype=np.float32) for width in hidden]
            bound_sum = 0.0
            for indices, *uniforms in zip(*map(torch.from_numpy, [chunk, *samples]), strict=True):
                stats, bound = run_step(stats, indices, uniforms)
                bound_sum += float(bound)
            if callback(bound_sum / CHUNK_STEP_COUNT):
                return
