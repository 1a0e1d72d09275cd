"""A Bernoulli mixture, fitted by EM with early stopping on the validation rows."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bench.support.datasets import Table

from .tuning import Floats, GridAxis, Trial, TunedModel, compute_column_rates, search_grid

COMPONENT_COUNTS = GridAxis((2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048), start=64)
PSEUDOCOUNTS = GridAxis((0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300), start=3)
RESTART_COUNT = 3
MAX_ITERATIONS = 100
MAX_STALLED_ITERATIONS = 4
MIN_IMPROVEMENT = 1e-3  # nats per row
MIN_LOG_RESPONSIBILITY = -40  # lower values produce subnormal numbers, which are slow


class Mixture(NamedTuple):
    logits: Floats  # columns x components
    offsets: Floats  # log p(component, a row of zeros)

    def compute_posterior(self, rows: Floats) -> tuple[Floats, float]:
        """Return the responsibilities, rows x components, and the mean log-likelihood."""
        weights = rows @ self.logits
        weights += self.offsets
        max_value = weights.max(1, keepdims=True)
        weights -= max_value
        np.exp(np.maximum(weights, MIN_LOG_RESPONSIBILITY, out=weights), out=weights)
        sum_exp = weights.sum(1, keepdims=True)
        weights /= sum_exp
        return weights, float((max_value + np.log(sum_exp)).mean(dtype=np.float64))

    def compute_log_likelihood(self, rows: Table) -> float:
        return self.compute_posterior(rows.astype(np.float32))[1]


def run_m_step(
    rows: Floats, responsibilities: Floats, rates: Floats, pseudocount: float
) -> Mixture:
    """Each component is smoothed by `pseudocount` rows with the column means `rates`."""
    counts = responsibilities.sum(0, dtype=np.float64)
    one_counts = (rows.T @ responsibilities).astype(np.float64)
    prior = pseudocount * rates[:, None]
    log_ones = np.log(one_counts + prior)
    log_zeros = np.log(np.maximum(counts - one_counts, 0) + (pseudocount - prior))
    log_weights = np.log((counts + 1) / (counts + 1).sum())
    offsets = log_weights + (log_zeros - np.log(counts + pseudocount)).sum(0)
    return Mixture((log_ones - log_zeros).astype(np.float32), offsets.astype(np.float32))


def fit_mixture(
    train: Floats, valid: Floats, rng: np.random.Generator, component_count: int, pseudocount: float
) -> Trial[Mixture]:
    rates = compute_column_rates(train)
    # Each component starts halfway between one row and the column means.
    indices = rng.choice(len(train), component_count, replace=component_count > len(train))
    model = run_m_step(train[indices], np.eye(component_count, dtype=np.float32), rates, 1)
    trials: list[Trial[Mixture]] = []
    for _ in range(MAX_ITERATIONS):
        model = run_m_step(train, model.compute_posterior(train)[0], rates, pseudocount)
        trials.append(Trial(model.compute_posterior(valid)[1], model))
        scores = [trial.score for trial in trials]
        earlier, recent = scores[:-MAX_STALLED_ITERATIONS], scores[-MAX_STALLED_ITERATIONS:]
        if earlier and max(recent) < max(earlier) + MIN_IMPROVEMENT:
            break
    return max(trials, key=lambda trial: trial.score)


def tune_model(train: Table, valid: Table, seed: int) -> TunedModel:
    rng = np.random.default_rng(seed)
    run_trial = partial(fit_mixture, train.astype(np.float32), valid.astype(np.float32), rng)
    (size, pseudocount), best = search_grid(run_trial, (COMPONENT_COUNTS, PSEUDOCOUNTS))
    restarts = [run_trial(int(size), pseudocount) for _ in range(RESTART_COUNT)]
    best = max(best, *restarts, key=lambda trial: trial.score)
    return TunedModel(
        best.model.compute_log_likelihood, int(size), True, f"pseudocount {pseudocount}"
    )
