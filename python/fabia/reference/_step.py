"""The gradients of one training step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fabia.reference._counts import count_inputs, flip_counts, score_counts
from fabia.reference._layers import (
    Floats,
    compute_log_probability,
    compute_logits,
    flip_scores,
    learning_signals,
    sample_units,
    shrinkage,
    sigmoid,
    to_floats,
    weigh_samples,
)
from fabia.reference._random import sample_first_batch
from fabia.reference._tables import compute_cell_flip_scores, score_cells

Layers = Sequence[Sequence[Any]]  # (weights, bias) for each layer

_PSEUDO_COUNT = 0.1


@dataclass(frozen=True)
class Gradients:
    """Gradients summed over the batch, in the shapes of the parameters, and the mean bound."""

    generative: list[list[Floats]]
    recognition: list[list[Floats]]
    baselines: list[list[Floats]]
    bound: float


def gradients(
    generative: Layers,
    recognition: Layers,
    data: ArrayLike,
    *,
    estimator: str,
    batch_size: int,
    select: str | None = None,
    weight_precision: float = 0.0,
    baselines: Sequence[Sequence[Any]] = (),
    normalise: bool = True,
    seed: int = 0,
    samples: int | None = None,
    likelihood: str = "bernoulli",
    groups: Sequence[range] = (),
) -> Gradients:
    """Return the gradients of the first training step from the given parameters.

    `generative[i]` predicts level i from level i + 1, and the weights of the last have no rows.
    `recognition[i]` predicts level i + 1 from level i; for `nvil`, `baselines[i]` is the
    (weights, bias, readout) of its baseline. Binary data are centred on their column means,
    topics on 0.1 and other units on 0.5. A missing cell is NaN; q receives its column's mean.
    """
    table = to_floats(data)
    samples = samples or (5 if estimator == "vimco" else 1)
    row_indices, keys = sample_first_batch(seed, len(table), batch_size, samples)
    row_indices = row_indices.repeat(samples)
    depth = len(recognition)
    is_multinomial = likelihood == "multinomial"

    # Recognition pass: units h, their logits a under q, and centred inputs x, indexed by level.
    h, a = [table[row_indices]], [np.empty(0)]
    x = [count_inputs(h[0]) if is_multinomial else np.nan_to_num(h[0] - np.nanmean(table, axis=0))]
    for level, (weights, bias) in enumerate(recognition, start=1):
        a.append(compute_logits(x[-1], weights, bias))
        h.append(to_floats(sample_units(a[-1], keys, level)))
        x.append(h[-1] - (0.1 if is_multinomial and level == 1 else 0.5))
    x.append(np.empty((len(row_indices), 0)))

    # Generative pass: logits z under p.
    z = [compute_logits(x[i + 1], *generative[i]) for i in range(depth + 1)]
    scores = (score_cells(z[i], h[i], () if i else groups) for i in range(depth + 1))
    log_p, residuals = map(list, zip(*scores, strict=True))
    if is_multinomial:
        log_p[0], word_probabilities, residuals[0] = score_counts(
            h[0], z[0], _PSEUDO_COUNT / len(table)
        )
    log_q = [compute_log_probability(a[i], h[i]) for i in range(1, depth + 1)]

    bounds = to_floats(sum(log_p) - sum(log_q))
    sample_weights = np.ones(len(row_indices))  # in the gradient of the sample's row
    if estimator == "vimco":
        sample_weights, signals, bounds = map(np.ravel, weigh_samples(bounds.reshape(-1, samples)))

    decay = weight_precision * batch_size / len(table)
    prior_scales = [
        _compute_prior_scales(table, row_indices, batch_size) if is_multinomial else 1,
        *[1] * depth,
    ]
    result = Gradients([], [], [], float(bounds.mean()))
    for i, (weights, _) in enumerate(generative):
        result.generative.append(
            _compute_layer_gradients(x[i + 1], sample_weights[:, None] * residuals[i])
        )
        result.generative[i][0] -= decay * to_floats(weights)

    for below in range(depth):
        level = below + 1
        on, off = sigmoid(a[level]), sigmoid(-a[level])
        if estimator == "local":
            log_odds = z[level] - a[level]
            if is_multinomial and below == 0:
                log_odds += flip_counts(h[0], word_probabilities, generative[0][0], h[1])
            elif below == 0:
                log_odds += compute_cell_flip_scores(z[0], h[0], groups, generative[0][0], h[1])
            else:
                log_odds += _compute_flip_scores(h[below], z[below], generative[below], h[level])
            if level < depth:
                log_odds -= _compute_flip_scores(
                    h[level + 1], a[level + 1], recognition[level], h[level]
                )
            logit_gradients = on * off * log_odds
        else:
            if estimator == "nvil":
                terms = np.array(log_p[below:] + [-term for term in log_q[below:]])
                if is_multinomial and below == 0:
                    terms[0] -= h[0] @ np.log(np.maximum(1, table.sum(axis=0)) / (1 + table.sum()))
                signals, baseline_gradients = _compute_nvil_signals(
                    terms, x[below], baselines[below], normalise
                )
                result.baselines.append(baseline_gradients)
            logit_gradients = signals[:, None] * (h[level] - on)
        if select in ("gfic", "shrinkage") and not is_multinomial:  # topics start unpenalized
            free_parameter_count = h[below].shape[1] - (0 if below else len(groups))
            penalty_gradient = shrinkage(on, off, free_parameter_count, min(batch_size, len(table)))
            logit_gradients -= on * off * penalty_gradient / samples
        result.recognition.append(_compute_layer_gradients(x[below], logit_gradients))
        result.recognition[below][0] -= (
            4 * decay * to_floats(recognition[below][0]) * prior_scales[below]
        )
    return result


def _compute_prior_scales(counts: Floats, row_indices: Any, batch_size: int) -> Floats:
    """The prior applies to a word only when it occurs, scaled by the expected batch interval."""
    frequencies = np.maximum((counts > 0).mean(axis=0), 1 / len(counts))
    absence_probabilities = (1 - frequencies) ** batch_size if batch_size < len(counts) else 0
    return to_floats(counts[row_indices].any(axis=0) / (1 - absence_probabilities))[:, None]


def _compute_layer_gradients(inputs: Floats, logit_gradients: Floats) -> list[Floats]:
    return [inputs.T @ logit_gradients, logit_gradients.sum(axis=0)]


def _compute_flip_scores(
    targets: Floats, target_logits: Floats, layer: Sequence[Any], units: Floats
) -> Floats:
    return flip_scores(targets, sigmoid(target_logits), sigmoid(-target_logits), layer[0], units)


def _compute_nvil_signals(
    terms: Floats, inputs: Floats, baseline: Sequence[Any], normalise: bool
) -> tuple[Floats, list[Floats]]:
    """Return the learning signals of one level, and the gradients of its baseline network."""
    weights, bias, readout = map(to_floats, baseline)
    hidden = np.tanh(compute_logits(inputs, weights, bias))
    if normalise:
        signals, _, _ = learning_signals(terms, hidden @ readout, mean=0, variance=0)
    else:
        signals = terms.sum(axis=0) - hidden @ readout
    logit_gradients = signals[:, None] * readout * (1 - hidden**2)
    return signals, [*_compute_layer_gradients(inputs, logit_gradients), signals @ hidden]
