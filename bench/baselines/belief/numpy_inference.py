"""Inference with a trained belief network, in float32 NumPy."""

from typing import Any

import numpy as np

import fabia

SAMPLES_PER_BATCH = 1000  # small enough to stay in cache
rng = np.random.default_rng(0)


def sigmoid(logits: Any) -> Any:
    return 1 / (1 + np.exp(-logits))


def sample_bernoulli(logits: Any) -> Any:
    return (rng.random(logits.shape, np.float32) < sigmoid(logits)).astype(np.float32)


def compute_log_probabilities(logits: Any, values: Any) -> Any:
    return values * logits - np.log1p(np.exp(logits))


def split_batches(data: Any, sample_count: int) -> list[Any]:
    return np.array_split(data, -(-len(data) * sample_count // SAMPLES_PER_BATCH))


class NumpyNetwork:
    def __init__(self, model: fabia.BeliefNet) -> None:
        self.generative = list(zip(model.weights, model.biases, strict=False))
        self.recognition = list(
            zip(model.recognition_weights, model.recognition_biases, strict=True)
        )
        self.prior, self.column_means = model.biases[-1], model.column_means

    def transform(self, data: Any) -> Any:
        weights, bias = self.recognition[0]
        return sigmoid(data.astype(np.float32) @ weights + bias)

    def score_batch(
        self, rows: Any, sample_count: int, observed_mask: Any = None
    ) -> tuple[Any, Any]:
        """Return log p - log q as samples x rows, and the logits of the data layer."""
        inputs, total, logits = rows.astype(np.float32), 0, []
        for (q_weights, q_bias), (p_weights, p_bias) in zip(
            self.recognition, self.generative, strict=True
        ):
            q_logits = inputs @ q_weights + q_bias
            q_logits = np.tile(q_logits, (sample_count * len(rows) // len(q_logits), 1))
            units = sample_bernoulli(q_logits)
            logits.append((units @ p_weights + p_bias).reshape(-1, *inputs.shape))
            log_p = compute_log_probabilities(logits[-1], inputs)
            if observed_mask is not None and len(logits) == 1:
                log_p = log_p * observed_mask
            total += log_p.sum(-1).ravel() - compute_log_probabilities(q_logits, units).sum(-1)
            inputs = units
        log_prior = compute_log_probabilities(self.prior, inputs).sum(-1)
        return (total + log_prior).reshape(sample_count, -1), logits[0]

    def compute_log_weights(self, data: Any, sample_count: int) -> Any:
        batches = split_batches(data, sample_count)
        return np.hstack([self.score_batch(rows, sample_count)[0] for rows in batches])

    def impute(self, data: Any, sample_count: int) -> Any:
        imputed = []
        for rows in split_batches(data, sample_count):
            observed_mask = ~np.isnan(rows)
            inputs = np.where(observed_mask, rows, self.column_means)
            log_weights, logits = self.score_batch(inputs, sample_count, observed_mask)
            weights = np.exp(log_weights - log_weights.max(0))
            probabilities = np.einsum("sr,src->rc", weights / weights.sum(0), sigmoid(logits))
            imputed.append(np.where(observed_mask, rows, probabilities))
        return np.vstack(imputed)

    def sample(self, row_count: int) -> Any:
        units = sample_bernoulli(np.tile(self.prior, (row_count, 1)))
        for weights, bias in reversed(self.generative):
            units = sample_bernoulli(units @ weights + bias)
        return units
