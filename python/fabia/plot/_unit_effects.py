"""Summaries of a belief network's first-layer units, shared by plots and reports."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from fabia._common.validation import validate_int, validate_list
from fabia._models.belief_net import BeliefNet
from fabia._models.topics import Topic

_SAMPLE_COUNT = 1000


class UnitEffect(NamedTuple):
    """The probability that a column is 1 with a unit off, and with it on."""

    name: str
    off: float
    on: float

    @property
    def change(self) -> float:
        return self.on - self.off


def select_top_units(model: BeliefNet, limit: int, top: int = 1) -> dict[int, Topic]:
    """Return up to `limit` units, keyed by 1-based number, in order of decreasing usage."""
    return dict(sorted(enumerate(model.topics(top), 1), key=lambda unit: -unit[1].usage)[:limit])


def compute_effects(model: BeliefNet, unit: int, top: int | None = None) -> list[UnitEffect]:
    """Return the `top` effects of `unit` (1-based), in order of decreasing magnitude.

    Probabilities are averaged over ancestral samples of the other units. Unlike weights, they are
    comparable across columns and across the categories of a one-hot group.
    """
    rng = np.random.default_rng(0)
    weights, biases = model.weights, model.biases
    logits = np.tile(biases[-1], (_SAMPLE_COUNT, 1))
    for layer in reversed(range(len(weights))):
        states = (rng.random(logits.shape) < expit(logits)).astype(np.float32)
        if layer == 0:
            states[:, unit - 1] = 0
        logits = states @ weights[layer] + biases[layer]
    off = _compute_mean_probabilities(model, logits)
    on = _compute_mean_probabilities(model, logits + weights[0][unit - 1])
    return [
        UnitEffect(_get_column_name(model, column), float(off[column]), float(on[column]))
        for column in np.argsort(-abs(on - off), kind="stable")[:top]
    ]


def _compute_mean_probabilities(
    model: BeliefNet, logits: NDArray[np.float32]
) -> NDArray[np.float32]:
    probabilities = expit(logits)
    for group in model.groups:
        probabilities[:, group] = softmax(logits[:, group], axis=1)
    return probabilities.mean(axis=0)


def _get_column_name(model: BeliefNet, column: int) -> str:
    return model.columns[column] if model.columns else f"column {column}"


def get_top_words(topic: Topic) -> list[tuple[str, float]]:
    """Return the words with a positive score, and their scores relative to the highest."""
    return [
        (word if isinstance(word, str) else f"word {word}", score / topic[0][1])
        for word, score in topic
        if score > 0
    ]


def resolve_image_shape(model: BeliefNet, shape: tuple[int, int] | None) -> tuple[int, int] | None:
    """Validate `shape`. Without one, return a square shape if the column count is a square."""
    column_count = len(model.biases[0])
    if shape is None:
        side = math.isqrt(column_count)
        return (side, side) if side**2 == column_count and not model.groups else None
    sides = validate_list(validate_int, "shape", shape)
    if len(sides) != 2 or min(sides) < 1 or math.prod(sides) != column_count:
        raise ValueError(
            f"shape must be (height, width) with {column_count} pixels, one for each column, "
            f"not {shape}"
        )
    return sides[0], sides[1]
