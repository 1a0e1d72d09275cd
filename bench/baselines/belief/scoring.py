"""Importance weights of a network with one hidden layer, written against an array namespace."""

from types import ModuleType
from typing import NamedTuple

from .gradients import MAX_LOGIT, make_bernoulli
from .shared_config import Array

SCORING_BATCH_SIZE = 128  # saturates a GPU; 400 MB of logits at 1,000 samples of 784 columns


class Network(NamedTuple):
    weights: Array
    bias: Array
    prior: Array
    recognition_weights: Array
    recognition_bias: Array


def compute_log_normalizer(xp: ModuleType, logits: Array) -> Array:
    return xp.log(1 + xp.exp(xp.clip(logits, None, MAX_LOGIT))).sum(-1)


def compute_log_weights(xp: ModuleType, network: Network, rows: Array, uniforms: Array) -> Array:
    """Return log p(x, h) - log q(h | x), rows x samples. `uniforms` is rows x samples x units."""
    x = xp.asarray(rows, dtype=xp.float32)
    q = make_bernoulli(xp, x @ network.recognition_weights + network.recognition_bias)
    h = xp.asarray(uniforms < q.mean[:, None], dtype=xp.float32)
    # Every term but the data's normalizer is linear in h, with coefficients common to all samples.
    slope = x @ network.weights.T + network.prior - q.logits
    offset = (
        x @ network.bias
        + compute_log_normalizer(xp, q.logits)
        - compute_log_normalizer(xp, network.prior)
    )
    linear = (h * slope[:, None]).sum(-1) + offset[:, None]
    return linear - compute_log_normalizer(xp, h @ network.weights + network.bias)
