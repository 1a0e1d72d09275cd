"""The partition function of a restricted Boltzmann machine (RBM)."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .tuning import Floats

MAX_ENUMERATED_UNITS = 20
STATES_PER_BATCH = 1024
CHAIN_COUNT = 64


def sum_softplus(logits: Floats) -> Floats:
    # NumPy vectorizes exp and log, but not logaddexp.
    return (np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits)))).sum(-1)


def sample_bernoulli(logits: Floats, rng: np.random.Generator) -> Floats:
    uniforms = rng.random(logits.shape, dtype=np.float32)
    return (2 * uniforms - 1 < np.tanh(logits / 2)).astype(np.float32)


class RbmParameters(NamedTuple):
    weights: Floats  # visible x hidden
    visible_bias: Floats
    hidden_bias: Floats

    @property
    def is_enumerable(self) -> bool:
        return min(self.weights.shape) <= MAX_ENUMERATED_UNITS

    def compute_log_unnormalized(self, rows: Floats) -> Floats:
        return rows @ self.visible_bias + sum_softplus(rows @ self.weights + self.hidden_bias)


def enumerate_log_partition(rbm: RbmParameters) -> float:
    """Sum exactly over every state of the smaller layer."""
    if len(rbm.hidden_bias) < len(rbm.visible_bias):
        rbm = RbmParameters(rbm.weights.T, rbm.hidden_bias, rbm.visible_bias)
    bits = np.arange(len(rbm.visible_bias))
    state_count = 2 ** len(bits)
    terms = [
        rbm.compute_log_unnormalized((states[:, None] >> bits & 1).astype(np.float32))
        for states in np.array_split(
            np.arange(state_count), max(state_count // STATES_PER_BATCH, 1)
        )
    ]
    return float(np.logaddexp.reduce(np.concatenate(terms), dtype=np.float64))


def estimate_log_partition(
    rbm: RbmParameters, base_logits: Floats, temperature_count: int, rng: np.random.Generator
) -> float:
    """Run annealed importance sampling from independent columns with `base_logits`.

    The estimate is biased downward, so the log-likelihood is biased upward.
    """
    weights, visible_bias, hidden_bias = rbm
    shift = visible_bias - base_logits
    visible = sample_bernoulli(np.tile(base_logits, (CHAIN_COUNT, 1)), rng)
    log_weights = np.zeros(CHAIN_COUNT)
    for previous_beta, beta in pairwise(np.linspace(0, 1, temperature_count + 1).tolist()):
        logits = visible @ weights + hidden_bias
        log_weights += sum_softplus(beta * logits) - sum_softplus(previous_beta * logits)
        log_weights += (beta - previous_beta) * (visible @ shift)
        hidden = sample_bernoulli(beta * logits, rng)
        visible = sample_bernoulli(base_logits + beta * (hidden @ weights.T + shift), rng)
    log_base = sum_softplus(base_logits) + len(hidden_bias) * np.log(2)
    return float(log_base + np.logaddexp.reduce(log_weights) - np.log(CHAIN_COUNT))


def compute_log_partition(
    rbm: RbmParameters, base_logits: Floats, temperature_count: int, rng: np.random.Generator
) -> float:
    if rbm.is_enumerable:
        return enumerate_log_partition(rbm)
    return estimate_log_partition(rbm, base_logits, temperature_count, rng)
