"""Records the widths and test scores during one training run. Scoring is not timed."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import fabia
from bench.support.datasets import Table

Metric = Callable[[fabia.BeliefNet], float]


class SizeRecord(NamedTuple):
    step: int
    seconds: float
    hidden: tuple[int, ...]


class Trace(NamedTuple):
    sizes: list[SizeRecord]  # at every change, and at the end
    curve: list[tuple[float, float]]  # training seconds and test score
    scores: dict[str, float]  # of the final model

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        sizes = [SizeRecord(step, seconds, tuple(size)) for step, seconds, size in fields["sizes"]]
        return cls(sizes, [tuple(point) for point in fields["curve"]], fields["scores"])

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[-1].hidden

    @property
    def step_count(self) -> int:
        return self.sizes[-1].step

    @property
    def seconds(self) -> float:
        return self.sizes[-1].seconds


def trace_training(
    data: Table,
    options: dict[str, Any],
    curve_metric: Metric,
    max_interval: int,
    final_metrics: dict[str, Metric],
) -> Trace:
    """Train with `options`, evaluating `curve_metric` at least every `max_interval` steps."""
    sizes = [] if options["hidden"] == "auto" else [SizeRecord(0, 0.0, options["hidden"])]
    curve: list[tuple[float, float]] = []
    next_scored_step = 0
    start = time.perf_counter()

    def record_status(status: fabia.Status) -> None:
        nonlocal start, next_scored_step
        seconds = time.perf_counter() - start
        if not sizes or status.hidden != sizes[-1].hidden:
            sizes.append(SizeRecord(status.step, seconds, status.hidden))
        if status.step >= next_scored_step:
            curve.append((seconds, curve_metric(status.model())))
            # Geometric spacing is uniform on the plots' logarithmic axis.
            next_scored_step = status.step + min(status.step // 3, max_interval)
        start = time.perf_counter() - seconds

    model = fabia.train(data, progress=False, callback=record_status, **options)
    seconds = time.perf_counter() - start
    sizes.append(SizeRecord(model.history[-1].step, seconds, model.hidden))
    curve.append((seconds, curve_metric(model)))
    return Trace(sizes, curve, {name: metric(model) for name, metric in final_metrics.items()})
