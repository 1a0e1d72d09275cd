"""The hyperparameters, initial parameters and row order that every baseline uses."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Array = Any  # a NumPy, JAX or PyTorch array
Arrays = dict[str, Array]
Converter = Callable[[NDArray[Any]], Array]
Estimator = Literal["nvil", "local"]
Callback = Callable[[float], bool]

ESTIMATORS: tuple[Estimator, ...] = get_args(Estimator)
BATCH_SIZE = 100
DOCUMENT_BATCH_SIZE = 200  # as in Song et al. 2017
CHUNK_STEP_COUNT = 100  # steps between callbacks
NVIL_BASELINE_WIDTH = 100
PRIOR_PRECISION = 1.0
RECOGNITION_DECAY = 4.0  # relative to the weight decay of the generative weights
LEARNING_RATES = {"nvil": 0.001, "local": 0.01}
WARMUP_STEP_COUNT = 200
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class PaddedDocuments(NamedTuple):
    """One row per document, padded with zero counts."""

    word_indices: Array
    counts: Array


class Problem(NamedTuple):
    """The data and configuration that stay constant during training."""

    data: Array  # uint8, for a quarter of float32's memory traffic; or PaddedDocuments
    column_means: Array
    hidden: tuple[int, ...]
    estimator: str  # an Estimator, or "leave-one-out" in JAX
    row_count: int

    @property
    def batch_size(self) -> int:
        return DOCUMENT_BATCH_SIZE if isinstance(self.data, PaddedDocuments) else BATCH_SIZE


def pad_documents(matrix: Any) -> PaddedDocuments:
    entry_counts = np.diff(matrix.indptr)
    mask = np.arange(entry_counts.max()) < entry_counts[:, None]
    word_indices, counts = np.zeros(mask.shape, np.int32), np.zeros(mask.shape, np.float32)
    word_indices[mask], counts[mask] = matrix.indices, matrix.data
    return PaddedDocuments(word_indices, counts)


def make_problem(data: Any, hidden: Sequence[int], estimator: str, convert: Converter) -> Problem:
    """`data` is a binary array or a CSR array of counts; `convert` copies to the framework."""
    column_means = data.mean(axis=0).astype(np.float32)
    if isinstance(data, np.ndarray):
        rows = convert(data)
    else:
        rows = PaddedDocuments(*map(convert, pad_documents(data)))
    return Problem(rows, convert(column_means), tuple(hidden), estimator, data.shape[0])


def initialize_parameters(problem: Problem, convert: Converter) -> tuple[Arrays, Arrays]:
    """Return the parameters and the running statistics of NVIL's learning signals.

    Layer 0 is the data. Layer k has generative weights `Wk` from layer k + 1 and bias `ck`,
    recognition weights `Uk` from layer k - 1 and bias `bk`, and for NVIL the baseline network
    `Bk`, `dk`, `vk`.
    """
    rng = np.random.default_rng(0)
    means = np.array(problem.column_means.tolist(), np.float32)  # `tolist` works on any device
    clipped = means.clip(1e-3, 1 - 1e-3)
    odds = means + 1e-5 if isinstance(problem.data, PaddedDocuments) else clipped / (1 - clipped)
    params: Arrays = {"c0": np.log(odds)}
    stats: Arrays = {}
    for k, (input_width, width) in enumerate(pairwise([len(means), *problem.hidden]), start=1):
        params[f"W{k - 1}"] = rng.normal(0, 0.02, (width, input_width))
        params[f"c{k}"] = np.zeros(width)
        params[f"U{k}"] = rng.normal(0, 0.02, (input_width, width))
        params[f"b{k}"] = np.zeros(width)
        if problem.estimator == "nvil":
            params[f"B{k}"] = rng.normal(0, 0.02, (input_width, NVIL_BASELINE_WIDTH))
            params[f"d{k}"] = np.zeros(NVIL_BASELINE_WIDTH)
            params[f"v{k}"] = rng.normal(0, 0.02, NVIL_BASELINE_WIDTH)
            stats[f"mean{k}"] = np.zeros(())
            stats[f"variance{k}"] = np.zeros(())

    def convert_all(arrays: Arrays) -> Arrays:
        return {name: convert(array.astype(np.float32)) for name, array in arrays.items()}

    return convert_all(params), convert_all(stats)


def generate_row_indices(row_count: int, batch_size: int) -> Iterator[NDArray[np.int32]]:
    """Yield CHUNK_STEP_COUNT x `batch_size` row indices without end, reshuffled every epoch."""
    rng = np.random.default_rng(1)
    chunk_size = CHUNK_STEP_COUNT * batch_size
    pending = np.empty(0, np.int32)
    while True:
        while len(pending) < chunk_size:
            pending = np.concatenate([pending, rng.permutation(row_count).astype(np.int32)])
        chunk, pending = np.split(pending, [chunk_size])
        yield chunk.reshape(CHUNK_STEP_COUNT, batch_size)
