"""The hyperparameter search and result type that the density baselines share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.support.datasets import Table

Floats = NDArray[np.float32]


class TunedModel(NamedTuple):
    log_likelihood: Callable[[Table], float]  # the mean over the rows
    unit_count: int
    is_exact: bool
    hyperparameters: str


class Trial[Model](NamedTuple):
    score: float  # the mean log-likelihood of the validation rows
    model: Model


class GridAxis(NamedTuple):
    values: Sequence[float]
    start: float


def compute_column_rates(rows: Floats) -> Floats:
    """Return each column's fraction of ones, smoothed to lie strictly between 0 and 1."""
    return (rows.sum(0) + 0.5) / (len(rows) + 1)


def search_grid[Model](
    run_trial: Callable[..., Trial[Model]], axes: Sequence[GridAxis]
) -> tuple[list[float], Trial[Model]]:
    """Run coordinate ascent on the grid until no neighbor scores better.

    This needs far fewer trials than an exhaustive search, so the grid can be wide.
    """

    def get_values(point: tuple[int, ...]) -> list[float]:
        return [axis.values[index] for axis, index in zip(axes, point, strict=True)]

    current = tuple(axis.values.index(axis.start) for axis in axes)
    best = run_trial(*get_values(current))
    visited = {current}
    previous = None
    while current != previous:
        previous = current
        for k, axis in enumerate(axes):
            for step in (1, -1):
                while 0 <= current[k] + step < len(axis.values):
                    neighbor = (*current[:k], current[k] + step, *current[k + 1 :])
                    if neighbor in visited:
                        break
                    visited.add(neighbor)
                    trial = run_trial(*get_values(neighbor))
                    if not trial.score > best.score:  # also rejects NaN
                        break
                    current, best = neighbor, trial
    return get_values(current), best
