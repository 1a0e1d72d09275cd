"""Synthetic tables and documents sampled from belief networks."""

__lazy_modules__ = ["scipy"]

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fabia._common.validation import validate_float, validate_int, validate_list
from fabia._data.array_conversion import to_csr_array
from fabia.datasets._seed import create_rng
from fabia.reference import sigmoid

_BIAS_SD = 0.5
_TOPIC_WEIGHT = 2.5
_BLOCK_CELLS = 1 << 20  # bounds the float64 temporaries; the result takes one byte per cell


@dataclass(frozen=True)
class Planted:
    """Rows sampled from a belief network, and its parameters in the layout of `BeliefNet`."""

    data: Any  # an array of uint8, or a SciPy CSR array of counts
    hidden: tuple[int, ...]
    weights: list[NDArray[np.float64]]
    biases: list[NDArray[np.float64]]


def planted_network(
    rows: int = 1000,
    columns: int = 30,
    hidden: int | Sequence[int] = (5,),
    *,
    scale: float = 2.0,
    activity: float = 0.5,
    seed: int = 0,
) -> Planted:
    """Sample a network and rows from it. The defaults are the setting of Song et al. 2017.

    `activity` is the mean fraction of rows in which a hidden unit is on. Weights are N(0, scale^2)
    and multiply units centered on `activity`, which keeps the column means near 0.5. Biases are
    N(0, 0.5^2), and those of hidden units are shifted to produce that activity.
    """
    _validate_shape(rows, columns)
    hidden = tuple(validate_list(validate_int, "hidden", hidden))
    if any(width < 1 for width in hidden):
        raise ValueError(f"every width in hidden must be at least 1, got {hidden}")
    if not 0 <= validate_float("scale", scale) < math.inf:
        raise ValueError(f"scale must be finite and not negative, got {scale}")
    _validate_activity(activity)
    rng = create_rng(seed)
    shapes = zip((*hidden, 0), (columns, *hidden), strict=True)
    weights = [rng.normal(0, scale, shape) for shape in shapes]
    biases = [rng.normal(0, _BIAS_SD, w.shape[1]) - activity * w.sum(axis=0) for w in weights]
    for w, bias in zip(weights[1:], biases[1:], strict=True):
        bias += _compute_mean_logit(activity, w)
    units = np.empty((rows, 0), np.uint8)
    for w, bias in zip(reversed(weights), reversed(biases), strict=True):
        units = _sample_layer(units, w, bias, rng)
    return Planted(units, hidden, weights[:-1], biases)


def planted_topics(
    rows: int = 2000,
    words: int = 200,
    topics: int = 5,
    *,
    length: int = 50,
    activity: float = 0.2,
    seed: int = 0,
) -> Planted:
    """Sample documents of `length` tokens, as a SciPy CSR array, from a network with one layer.

    Words follow Zipf's law. Each belongs to one topic, which is on in the fraction `activity` of
    the documents and multiplies the odds of its words by about 12.
    """
    _validate_shape(rows, words)
    if validate_int("topics", topics) < 1:
        raise ValueError(f"topics must be at least 1, got {topics}")
    if validate_int("length", length) < 0:
        raise ValueError(f"length must not be negative, got {length}")
    _validate_activity(activity)
    rng = create_rng(seed)
    weights = _TOPIC_WEIGHT * (np.arange(words) % topics == np.arange(topics)[:, None])
    biases = [
        -np.log(np.arange(words) + 10.0),
        np.full(topics, math.log(activity / (1 - activity))),
    ]
    blocks = []
    block_size = max(1, _BLOCK_CELLS // max(length, topics))
    for start in range(0, max(1, rows), block_size):
        is_active = rng.random((min(block_size, rows - start), topics)) < activity
        blocks.append(_sample_documents(is_active, np.exp(biases[0]), length, rng))
    return Planted(sparse.vstack(blocks, "csr"), (topics,), [weights], biases)


def _sample_documents(
    is_active: NDArray[np.bool_],
    frequencies: NDArray[np.float64],
    length: int,
    rng: np.random.Generator,
) -> Any:
    """Sample a topic and then a word for each token, which avoids a documents x words array."""
    (row_count, topic_count), word_count = is_active.shape, len(frequencies)
    by_topic = np.pad(frequencies, (0, -word_count % topic_count)).reshape(-1, topic_count).T
    masses = by_topic.sum(axis=1) * np.exp(_TOPIC_WEIGHT * is_active)
    token_counts = rng.multinomial(length, masses / masses.sum(axis=1, keepdims=True))
    documents, words = [], []
    for topic, weights in enumerate(by_topic[:word_count]):
        documents.append(np.arange(row_count).repeat(token_counts[:, topic]))
        ranks = rng.choice(len(weights), len(documents[-1]), p=weights / weights.sum())
        words.append(topic + topic_count * ranks)
    cells, counts = np.unique(
        np.concatenate(documents) * word_count + np.concatenate(words), return_counts=True
    )
    offsets = np.searchsorted(cells, np.arange(row_count + 1) * word_count)
    indices = (cells % word_count).astype(np.int32)
    return to_csr_array((offsets, indices, counts.astype(np.int32), word_count))


def independent_columns(rows: int = 1000, columns: int = 30, *, seed: int = 0) -> Planted:
    """Sample rows of independent columns, whose means are uniform between 0.05 and 0.95."""
    _validate_shape(rows, columns)
    rng = create_rng(seed)
    means = rng.uniform(0.05, 0.95, columns)
    bias = np.log(means / (1 - means))
    data = _sample_layer(np.empty((rows, 0), np.uint8), np.empty((0, columns)), bias, rng)
    return Planted(data, (), [], [bias])


def _validate_shape(row_count: int, column_count: int) -> None:
    if validate_int("rows", row_count) < 0:
        raise ValueError(f"rows must not be negative, got {row_count}")
    if validate_int("columns", column_count) < 1:
        raise ValueError(f"columns must be at least 1, got {column_count}")


def _validate_activity(activity: float) -> None:
    if not 0 < validate_float("activity", activity) < 1:
        raise ValueError(f"activity must be above 0 and below 1, got {activity}")


def _compute_mean_logit(activity: float, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mean logit that gives each output unit of `weights` the mean `activity`."""
    # Logit variance biases the mean probability toward 0.5; the probit approximation corrects it.
    variance = _BIAS_SD**2 + activity * (1 - activity) * (weights**2).sum(axis=0)
    return math.log(activity / (1 - activity)) * np.sqrt(1 + math.pi / 8 * variance)


def _sample_layer(
    inputs: NDArray[np.uint8],
    weights: NDArray[np.float64],
    bias: NDArray[np.float64],
    rng: np.random.Generator,
) -> NDArray[np.uint8]:
    units = np.empty((len(inputs), len(bias)), np.uint8)
    block_size = max(1, _BLOCK_CELLS // len(bias))
    for start in range(0, len(inputs), block_size):
        probabilities = sigmoid(inputs[start : start + block_size] @ weights + bias)
        units[start : start + block_size] = rng.random(probabilities.shape) < probabilities
    return units
