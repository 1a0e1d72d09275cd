"""Reference implementations of the kernels for binary layers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fabia.reference._random import sample_uniforms

Floats = NDArray[Any]

FLOAT: type[np.floating[Any]] = np.float64  # the benchmarks set float32, which is faster


def to_floats(array: ArrayLike) -> Floats:
    return np.asarray(array, FLOAT)


def softplus(x: Floats) -> Floats:
    return to_floats(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


def sigmoid(x: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        return to_floats(1 / (1 + np.exp(-to_floats(x))))


def compute_logits(
    inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike, centre: ArrayLike | None = None
) -> Floats:
    centred = to_floats(inputs) if centre is None else to_floats(inputs) - to_floats(centre)
    return to_floats(centred @ to_floats(weights) + to_floats(bias))


def compute_log_probability(z: Floats, units: ArrayLike) -> Floats:
    """Return log p of each row of `units`, given their logits `z`."""
    return to_floats(-softplus((1 - 2 * to_floats(units)) * z).sum(axis=-1))


def sample_units(z: Floats, keys: ArrayLike, level: int) -> NDArray[np.uint8]:
    """Select the less probable value where the uniform variate is below its probability."""
    is_less_probable = sample_uniforms(keys, level, z.shape[1]) < sigmoid(-np.abs(z))
    return np.asarray((z > 0) ^ is_less_probable, np.uint8)


def compute_penalty_gradient(weights: ArrayLike, decay: float, tail: float) -> Floats:
    return to_floats(decay * to_floats(weights) / (1 + tail * to_floats(weights) ** 2))


def compute_adam_update(
    first_moment: Floats, second_moment: Floats, step: int, rate: float, batch_size: int
) -> Floats:
    mean = first_moment * (0.1 / (1 - 0.9 ** (step + 1)) / batch_size)
    mean_square = second_moment * (0.001 / (1 - 0.999 ** (step + 1)) / batch_size**2)
    return to_floats(rate * mean / np.sqrt(mean_square + 1e-8**2))


def sigmoid_layer(
    inputs: ArrayLike, weights: ArrayLike, bias: ArrayLike, centre: ArrayLike | None = None
) -> Floats:
    """Return the probabilities sigmoid((inputs - centre) @ weights + bias)."""
    return sigmoid(compute_logits(inputs, weights, bias, centre))


def score_layer(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    units: ArrayLike,
    centre: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """Return log p of each row of `units`, and its gradient with respect to the logits."""
    z = compute_logits(inputs, weights, bias, centre)
    return compute_log_probability(z, units), to_floats(units) - sigmoid(z)


def sample_layer(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    keys: ArrayLike,
    centre: ArrayLike | None = None,
    level: int = 1,
) -> tuple[NDArray[np.uint8], Floats]:
    """Sample units with one 64-bit key per row. Return them and each row's log-probability."""
    z = compute_logits(inputs, weights, bias, centre)
    units = sample_units(z, keys, level)
    return units, compute_log_probability(z, units)


def baseline(
    inputs: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    readout: ArrayLike,
    centre: ArrayLike | None = None,
) -> Floats:
    """Return NVIL's prediction of each row's learning signal."""
    return to_floats(np.tanh(compute_logits(inputs, weights, bias, centre)) @ to_floats(readout))


def flip_scores(
    below: ArrayLike, on: ArrayLike, off: ArrayLike, weights: ArrayLike, units: ArrayLike
) -> Floats:
    """Return log p(below | unit on) - log p(below | unit off), for each row and unit.

    `on` and `off` are sigmoid(z) and sigmoid(-z), for the logits z of `below` given `units`.
    """
    w = to_floats(weights)
    exp_w, exp_minus_w = np.exp(w), np.exp(-w)
    scores = to_floats(below) @ w.T
    for row, (p, q, h) in enumerate(
        zip(to_floats(on), to_floats(off), to_floats(units), strict=True)
    ):
        # softplus(z + w) - softplus(z) = log(sigmoid(-z) + sigmoid(z) exp(w))
        factors = np.where(h[:, None], exp_minus_w, exp_w)
        scores[row] -= (1 - 2 * h) * np.log(q + p * factors).sum(axis=1)
    return scores


def learning_signals(
    terms: ArrayLike, prediction: ArrayLike, mean: float, variance: float
) -> tuple[Floats, float, float]:
    """Return NVIL's normalized signals and their updated running mean and variance.

    `terms` has one row per term of the signal, and one column per row of the batch.
    """
    signals = to_floats(terms).sum(axis=0) - to_floats(prediction)
    mean = 0.8 * mean + 0.2 * float(signals.mean())
    variance = 0.8 * variance + 0.2 * float(signals.var())
    return (signals - mean) / max(1, variance**0.5), mean, variance


def shrinkage(on: ArrayLike, off: ArrayLike, width_below: int, rows: int) -> Floats:
    """Return the gradient of the gFIC penalty with respect to each unit's mean probability.

    `rows` is the number of training rows seen, and `width_below` the width of the layer below.
    """
    mean_on, mean_off = to_floats(on).mean(axis=0), to_floats(off).mean(axis=0)
    gradient = width_below / (2 * rows) / np.maximum(np.minimum(mean_on, mean_off), 1e-12)
    return np.where(mean_on < mean_off, gradient, -gradient)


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
    """Apply step number `step` (from 0) of Adam ascent. Return the new weights and moments.

    `deltas` are the gradients with respect to the logits, and the weight gradient is their sum over
    the batch. The moments `first` and `second` are decayed sums of that gradient and its square.
    `decay` and `tail` define the weight prior, which is Gaussian if `tail` is zero. `least` is the
    lower bound of the weights.
    """
    centred = to_floats(inputs) - to_floats(centre)
    gradient = centred.T @ to_floats(deltas) - compute_penalty_gradient(weights, decay, tail)
    first_moment = 0.9 * to_floats(first) + gradient
    second_moment = 0.999 * to_floats(second) + gradient**2
    update = compute_adam_update(first_moment, second_moment, step, rate, len(centred))
    return np.maximum(least, to_floats(weights) + update), first_moment, second_moment


def weigh_samples(values: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Return the normalized importance weights, VIMCO's signals and each row's bound.

    `values` holds log(p / q), with shape (rows, samples).
    """
    v = to_floats(values)
    sample_count = v.shape[1]
    log_sum = np.logaddexp.reduce(v, axis=1, keepdims=True)
    weights = np.exp(v - log_sum)
    other_means = (v.sum(axis=1, keepdims=True) - v) / (sample_count - 1)
    leave_one_out = np.where(
        np.eye(sample_count, dtype=bool), other_means[:, :, None], v[:, None, :]
    )
    signals = log_sum - np.logaddexp.reduce(leave_one_out, axis=2) - weights
    return weights, signals, log_sum[:, 0] - np.log(sample_count)


def refine_shifts(
    weights: ArrayLike, on: ArrayLike, off: ArrayLike, given_rest: ArrayLike, rate: float
) -> Floats:
    """Return the logit shifts that move each row's q by the fraction `rate` to the posterior means.

    `weights` has shape (rows, samples). The other arrays have one row per sample and one column per
    unit: `on` and `off` are its probabilities under q, and `given_rest` is its posterior logit
    conditional on all other units.
    """
    w = to_floats(weights)

    def compute_log_ratio(current: ArrayLike, target: Floats) -> Floats:
        current_mean, target_mean = (
            np.einsum("rs,rsu->ru", w, to_floats(x).reshape(*w.shape, -1))
            for x in (current, target)
        )
        return to_floats(np.log(1 - rate + rate * target_mean / np.maximum(current_mean, 1e-20)))

    z = to_floats(given_rest)
    return compute_log_ratio(on, sigmoid(z)) - compute_log_ratio(off, sigmoid(-z))


def compact(matrix: ArrayLike, rows: ArrayLike, columns: ArrayLike) -> Floats:
    """Return the submatrix at `rows` and `columns`. An index of -1 inserts zeros."""
    return to_floats(np.pad(to_floats(matrix), (0, 1))[np.asarray(rows)][:, np.asarray(columns)])
