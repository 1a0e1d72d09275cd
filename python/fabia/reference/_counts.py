"""Reference implementations of the kernels for word counts."""

import numpy as np
from numpy.typing import ArrayLike

from fabia.reference._layers import (
    Floats,
    compute_adam_update,
    compute_logits,
    compute_penalty_gradient,
    sigmoid,
    to_floats,
)


def count_inputs(counts: ArrayLike) -> Floats:
    """Return the recognition network's input: the counts, scaled down for long documents."""
    return to_floats(to_floats(counts) / (1 + to_floats(counts).sum(axis=1, keepdims=True) / 100))


def log_softmax(z: ArrayLike) -> Floats:
    return to_floats(to_floats(z) - np.logaddexp.reduce(to_floats(z), axis=-1, keepdims=True))


def count_layer(counts: ArrayLike, weights: ArrayLike, bias: ArrayLike) -> Floats:
    """Return the logits of a layer whose inputs are word counts."""
    return compute_logits(count_inputs(counts), weights, bias)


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
    """Like `update_layer`, but updates only the words that occur in the batch.

    `intervals` holds the expected number of batches between occurrences of each word. One update
    applies the decay of that many steps.
    """
    inputs, steps = count_inputs(counts), to_floats(intervals)[:, None]
    gradient = inputs.T @ to_floats(deltas) - steps * compute_penalty_gradient(weights, decay, tail)
    first_moment = 0.9**steps * to_floats(first) + gradient
    second_moment = 0.999**steps * to_floats(second) + gradient**2
    update = compute_adam_update(
        first_moment * (1 - 0.9**steps) / 0.1, second_moment, step, rate, len(inputs)
    )
    is_present = inputs.T.any(axis=1, keepdims=True)
    return (
        to_floats(weights) + is_present * update,
        np.where(is_present, first_moment, first),
        np.where(is_present, second_moment, second),
    )


def score_counts(
    counts: ArrayLike, logits: ArrayLike, smoothing: float = 0.0
) -> tuple[Floats, Floats, Floats]:
    """Return log p of each document, the word probabilities, and the gradient of the logits.

    The gradient is that of log p with `smoothing` added to every count.
    """
    log_probabilities, smoothed = log_softmax(logits), to_floats(counts) + smoothing
    probabilities = np.exp(log_probabilities)
    residual = smoothed - smoothed.sum(axis=1, keepdims=True) * probabilities
    return (to_floats(counts) * log_probabilities).sum(axis=1), probabilities, residual


def flip_counts(
    counts: ArrayLike, probabilities: ArrayLike, weights: ArrayLike, units: ArrayLike
) -> Floats:
    """Return log p(tokens | unit on) - log p(tokens | unit off), for each document and unit."""
    y, p, w, h = map(to_floats, (counts, probabilities, weights, units))
    ratios = np.where(h, p @ np.exp(-w).T, p @ np.exp(w).T)
    return to_floats(y @ w.T - (1 - 2 * h) * y.sum(axis=1, keepdims=True) * np.log(ratios))


def multiply(inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike) -> Floats:
    """Return inputs @ weights + bias, for real-valued inputs."""
    return compute_logits(inputs, weights, bias)


def settle_means(
    counts: ArrayLike,
    gradient: ArrayLike,
    prior: ArrayLike,
    variances: ArrayLike,
    logits: ArrayLike,
) -> tuple[Floats, Floats]:
    """Return the logits and means of each document's units after one mean-field update.

    `gradient` is the gradient of log p(tokens) with respect to the means, `prior` holds the units'
    logits under p, and `variances` the variance of each unit's weights over the corpus tokens.
    """
    means = sigmoid(logits)
    curvature = to_floats(counts).sum(axis=1, keepdims=True) * to_floats(variances)
    target = to_floats(prior) + to_floats(gradient) - 0.5 * curvature * (0.5 - means)
    step = 0.6 * (target - to_floats(logits)) / (1 + curvature * means * (1 - means))
    new_logits = to_floats(logits) + np.clip(step, -1, 1)
    return new_logits, sigmoid(new_logits)
