"""`pytest bench`: time each kernel and its NumPy reference, both in float32.

The mode `call` goes through `fabia.kernels`, and includes bit packing and the conversion of floats
to and from panels. The mode `resident` times the kernel on converted arrays, as in training.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from fabia import kernels, reference

RESIDENT_REPEAT_COUNT = 200
SIZES = {"784-200": (100, 784, 200, 0.13), "30-25": (100, 30, 25, 0.5)}


def make_arguments(
    row_count: int, column_count: int, unit_count: int, density: float
) -> dict[str, tuple[Any, ...]]:
    rng = np.random.default_rng(0)

    def sample_normal(*shape: int) -> Any:
        return rng.normal(0, 0.1, shape).astype(np.float32)

    def sample_bits(width: int, probability: float) -> Any:
        return (rng.random((row_count, width)) < probability).astype(np.float32)

    def sample_probabilities(width: int) -> tuple[Any, Any]:
        probabilities = rng.random((row_count, width), np.float32)
        return probabilities, 1 - probabilities

    x, h = sample_bits(column_count, density), sample_bits(unit_count, 0.5)
    means = np.full(column_count, density, np.float32)
    recognition = sample_normal(column_count, unit_count)
    generative = sample_normal(unit_count, column_count)
    adam_state = recognition, recognition, recognition**2
    keys = np.arange(row_count, dtype=np.uint64)
    return {
        "sigmoid_layer": (x, recognition, sample_normal(unit_count), means),
        "sample_layer": (x, recognition, sample_normal(unit_count), keys, means),
        "score_layer": (h, generative, sample_normal(column_count), x),
        "baseline": (
            x,
            sample_normal(column_count, 100),
            sample_normal(100),
            sample_normal(100),
            means,
        ),
        "flip_scores": (x, *sample_probabilities(column_count), generative, h),
        "learning_signals": (sample_normal(3, row_count), sample_normal(row_count), 0.0, 1.0),
        "shrinkage": (*sample_probabilities(unit_count), column_count, 1000),
        "update_layer": (x, sample_normal(*h.shape), *adam_state, means, 100, 0.001, 0.01),
        "compact": (generative, np.arange(1, unit_count), np.arange(column_count)),
    }


@pytest.mark.benchmark(max_time=0.3, warmup=True, warmup_iterations=3)
@pytest.mark.parametrize("kernel", list(make_arguments(1, 1, 1, 0)))
@pytest.mark.parametrize("size", SIZES)
# NumPy runs last: OpenBLAS's idle threads spin, and would occupy a core during fabia's runs.
@pytest.mark.parametrize("mode", ["call", "resident", "numpy"])
def test_kernel_speed(
    benchmark: Any,
    monkeypatch: pytest.MonkeyPatch,
    record_timing: Callable[[str, str, float], None],
    mode: str,
    size: str,
    kernel: str,
) -> None:
    monkeypatch.setattr("fabia.reference._layers.FLOAT", np.float32)
    arguments = make_arguments(*SIZES[size])[kernel]
    function = getattr(reference if mode == "numpy" else kernels, kernel)
    repeat_count = RESIDENT_REPEAT_COUNT if mode == "resident" else 1
    benchmark.group = f"{kernel} {size}"
    with kernels.using(repeat=repeat_count):
        result = benchmark(function, *arguments)
    assert np.isfinite(result[0]).all()
    if benchmark.stats:
        record_timing(benchmark.group, mode, benchmark.stats["median"] / repeat_count)
