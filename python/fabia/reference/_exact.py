"""Exact scores of small networks, by enumeration of all hidden states."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from fabia.reference._counts import count_inputs, log_softmax
from fabia.reference._layers import Floats, compute_log_probability, compute_logits, to_floats
from fabia.reference._tables import score_cells

Arrays = Sequence[ArrayLike]


def log_likelihood(
    weights: Arrays,
    biases: Arrays,
    data: ArrayLike,
    likelihood: str = "bernoulli",
    groups: Sequence[range] = (),
) -> Floats:
    """Return log p of each row's observed cells. Parameters have the layout of `BeliefNet`."""
    log_joints = [
        _compute_log_joint(weights, biases, h, likelihood, groups)
        for h in _enumerate_states(biases, data)
    ]
    return to_floats(np.logaddexp.reduce(log_joints, axis=0))


def elbo(
    weights: Arrays,
    biases: Arrays,
    recognition_weights: Arrays,
    recognition_biases: Arrays,
    data: ArrayLike,
    likelihood: str = "bernoulli",
) -> Floats:
    """Return the expectation under q of log p - log q, for each row."""
    bound = np.zeros(len(to_floats(data)))
    for h in _enumerate_states(biases, data):
        layers = enumerate(zip(recognition_weights, recognition_biases, strict=True))
        x = [count_inputs(h[0]) if likelihood == "multinomial" else h[0], *h[1:]]
        log_q = sum(
            compute_log_probability(compute_logits(x[i], w, bias), h[i + 1])
            for i, (w, bias) in layers
        )
        bound += np.exp(log_q) * (_compute_log_joint(weights, biases, h, likelihood) - log_q)
    return bound


def _enumerate_states(biases: Arrays, data: ArrayLike) -> Iterator[list[Floats]]:
    """Yield [data, level 1, level 2, ...] for every assignment of the hidden units."""
    levels = [product((0, 1), repeat=np.size(bias)) for bias in biases[1:]]
    for hidden in product(*levels):
        yield [to_floats(data), *map(to_floats, hidden)]


def _compute_log_joint(
    weights: Arrays, biases: Arrays, h: list[Floats], likelihood: str, groups: Sequence[range] = ()
) -> Floats:
    z = [
        *(compute_logits(h[i + 1], w, biases[i]) for i, w in enumerate(weights)),
        to_floats(biases[-1]),
    ]
    is_multinomial = likelihood == "multinomial"
    log_p = h[0] @ log_softmax(z[0]) if is_multinomial else score_cells(z[0], h[0], groups)[0]
    return sum(map(compute_log_probability, z[1:], h[1:]), log_p)
