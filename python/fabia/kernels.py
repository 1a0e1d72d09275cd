"""The C++ kernels, callable on arrays.

`fabia.reference` has a NumPy implementation of each, with the same name and signature, which
documents the computation. Kernels compute in float32. `inputs`, `units` and `below` hold 0 and 1,
and `counts` holds integers.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fabia import _core
from fabia._common.validation import create_device, validate_int, validate_optional, validate_str
from fabia._core import instruction_sets
from fabia._data.array_conversion import to_bit_table, to_sparse_data
from fabia._data.schema import create_schema
from fabia.reference import Gradients, Layers

__all__ = [
    "baseline",
    "compact",
    "count_layer",
    "flip_counts",
    "flip_scores",
    "gradients",
    "instruction_sets",
    "learning_signals",
    "multiply",
    "refine_shifts",
    "sample_layer",
    "score_counts",
    "score_layer",
    "settle_means",
    "shrinkage",
    "sigmoid_layer",
    "update_count_layer",
    "update_layer",
    "using",
    "weigh_samples",
]

Floats = NDArray[np.float32]

_run_options: ContextVar[tuple[_core.Device, int]] = ContextVar("run_options")


@contextmanager
def using(
    instruction_set: str = "", *, device: str = "cpu", threads: int | None = None, repeat: int = 1
) -> Iterator[None]:
    """Select the device, instruction set and thread count of kernels inside a `with` block.

    Each call converts its arrays once and runs the kernel `repeat` times, for benchmarking. Kernels
    that update state apply the update `repeat` times.
    """
    thread_count = validate_optional(validate_int, "threads", threads)
    if device == "cpu":
        selected_device = _core.Device.cpu(
            thread_count, validate_str("instruction_set", instruction_set)
        )
    else:
        selected_device = create_device(device, threads)
    token = _run_options.set((selected_device, validate_int("repeat", repeat)))
    try:
        yield
    finally:
        _run_options.reset(token)


def _create_runner() -> _core.KernelRunner:
    return _core.KernelRunner(*_run_options.get(None) or (_core.Device.cpu(None, ""), 1))


def _upload_layer(
    inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike, centre: ArrayLike | None
) -> tuple[_core.KernelRunner, _core.AffineInputs]:
    runner, bits = _create_runner(), to_bit_table(inputs, "inputs")
    centre = np.zeros(np.shape(inputs)[1]) if centre is None else centre
    return runner, _core.AffineInputs(runner, bits, weights, bias, centre)


def _upload_documents(counts: ArrayLike) -> tuple[_core.KernelRunner, _core.Documents]:
    runner = _create_runner()
    return runner, _core.Documents(runner, to_sparse_data(counts, "counts"))


def sigmoid_layer(
    inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike, centre: ArrayLike | None = None
) -> Floats:
    return _core.KernelRunner.sigmoid_layer(*_upload_layer(inputs, weights, bias, centre))


def score_layer(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    units: ArrayLike,
    centre: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    runner, layer = _upload_layer(inputs, weights, bias, centre)
    return runner.score_layer(layer, to_bit_table(units, "units"))


def sample_layer(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    keys: ArrayLike,
    centre: ArrayLike | None = None,
    level: int = 1,
) -> tuple[NDArray[np.uint8], Floats]:
    runner, layer = _upload_layer(inputs, weights, bias, centre)
    return runner.sample_layer(layer, keys, level)


def baseline(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    readout: ArrayLike,
    centre: ArrayLike | None = None,
) -> Floats:
    runner, layer = _upload_layer(inputs, weights, bias, centre)
    return runner.baseline(layer, readout)


def flip_scores(
    below: ArrayLike, on: ArrayLike, off: ArrayLike, weights: ArrayLike, units: ArrayLike
) -> Floats:
    return _create_runner().flip_scores(
        to_bit_table(below, "below"), on, off, weights, to_bit_table(units, "units")
    )


def learning_signals(
    terms: ArrayLike, prediction: ArrayLike, mean: float, variance: float
) -> tuple[Floats, float, float]:
    return _create_runner().learning_signals(terms, prediction, mean, variance)


def shrinkage(on: ArrayLike, off: ArrayLike, width_below: int, rows: int) -> Floats:
    return _create_runner().shrinkage(on, off, width_below, rows)


def update_layer(
    inputs: ArrayLike,
    deltas: ArrayLike,
    weights: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    centre: ArrayLike,
    step: int,
    rate: float,
    decay: float = 0.0,
    tail: float = 0.0,
    least: float = -np.inf,
) -> tuple[Floats, Floats, Floats]:
    bits = to_bit_table(inputs, "inputs")
    return _create_runner().update_layer(
        bits, deltas, weights, first, second, centre, step, rate, decay, tail, least
    )


def weigh_samples(values: ArrayLike) -> tuple[Floats, Floats, Floats]:
    return _create_runner().weigh_samples(values)


def refine_shifts(
    weights: ArrayLike, on: ArrayLike, off: ArrayLike, given_rest: ArrayLike, rate: float
) -> Floats:
    return _create_runner().refine_shifts(weights, on, off, given_rest, rate)


def compact(matrix: ArrayLike, rows: ArrayLike, columns: ArrayLike) -> Floats:
    return _create_runner().compact(matrix, rows, columns)


def count_layer(counts: ArrayLike, weights: ArrayLike, bias: ArrayLike) -> Floats:
    return _core.KernelRunner.count_layer(*_upload_documents(counts), weights, bias)


def update_count_layer(
    counts: ArrayLike,
    deltas: ArrayLike,
    weights: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    intervals: ArrayLike,
    step: int,
    rate: float,
    decay: float = 0.0,
    tail: float = 0.0,
) -> tuple[Floats, Floats, Floats]:
    return _core.KernelRunner.update_count_layer(
        *_upload_documents(counts),
        deltas,
        weights,
        first,
        second,
        intervals,
        step,
        rate,
        decay,
        tail,
    )


def score_counts(
    counts: ArrayLike, logits: ArrayLike, smoothing: float = 0.0
) -> tuple[Floats, Floats, Floats]:
    return _core.KernelRunner.score_counts(*_upload_documents(counts), logits, smoothing)


def flip_counts(
    counts: ArrayLike, probabilities: ArrayLike, weights: ArrayLike, units: ArrayLike
) -> Floats:
    return _core.KernelRunner.flip_counts(
        *_upload_documents(counts), probabilities, weights, to_bit_table(units, "units")
    )


def multiply(inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike) -> Floats:
    return _create_runner().multiply(inputs, weights, bias)


def settle_means(
    counts: ArrayLike,
    gradient: ArrayLike,
    prior: ArrayLike,
    variances: ArrayLike,
    logits: ArrayLike,
) -> tuple[Floats, Floats]:
    return _core.KernelRunner.settle_means(
        *_upload_documents(counts), gradient, prior, variances, logits
    )


def gradients(
    generative: Layers,
    recognition: Layers,
    data: ArrayLike,
    *,
    estimator: str,
    batch_size: int,
    select: str | None = None,
    weight_precision: float = 0.0,
    baselines: Sequence[Sequence[Any]] = (),
    normalise: bool = True,
    seed: int = 0,
    samples: int | None = None,
    likelihood: str = "bernoulli",
    groups: Sequence[range] = (),
) -> Gradients:
    parameters = _core.Parameters(
        [_core.Layer(*layer) for layer in generative],
        [_core.Layer(*layer) for layer in recognition],
        [range(len(bias)) for _, bias in recognition],
        np.nanmean(np.asarray(data), axis=0),
        _core.Likelihood(likelihood),
        [_core.Group(group.start, len(group)) for group in groups],
    )
    readouts = [(_core.Layer(weights, bias), readout) for weights, bias, readout in baselines]
    return Gradients(
        **_create_runner().gradients(
            parameters,
            create_schema(likelihood).encode(data),
            estimator,
            select or "none",
            batch_size,
            weight_precision,
            seed,
            readouts,
            normalise,
            samples,
        )
    )
