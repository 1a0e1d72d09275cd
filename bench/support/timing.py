"""Timers for whole calls and for loops that report through a callback."""

import statistics
import time
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

MIN_INTERVAL_COUNT = 3


class Timing(NamedTuple):
    seconds_per_step: float
    objective: float  # the value of callback MIN_INTERVAL_COUNT + 1, comparable across runs


def time_call[T](function: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def time_loop(
    run_loop: Callable[[Callable[[float], bool]], Any], steps_per_callback: int, min_seconds: float
) -> Timing:
    """Measure the median interval between the callbacks of `run_loop`, for `min_seconds`."""
    timestamps: list[float] = []
    objectives: list[float] = []

    def record_callback(objective: float) -> bool:
        timestamps.append(time.perf_counter())
        objectives.append(float(objective))
        elapsed = timestamps[-1] - timestamps[0]
        return len(timestamps) > MIN_INTERVAL_COUNT and elapsed >= min_seconds

    run_loop(record_callback)
    interval = statistics.median(end - start for start, end in pairwise(timestamps))
    return Timing(interval / steps_per_callback, objectives[MIN_INTERVAL_COUNT])


def format_speedup(timings: Mapping[str, Timing], subject: str) -> str:
    """Format the time of the fastest baseline divided by that of `subject`."""
    baseline_seconds = [
        timing.seconds_per_step for name, timing in timings.items() if not name.startswith("fabia")
    ]
    if not baseline_seconds or subject not in timings:
        return "-"
    return f"{min(baseline_seconds) / timings[subject].seconds_per_step:.1f}x"
