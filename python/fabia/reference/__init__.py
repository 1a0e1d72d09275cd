"""Reference implementations in NumPy and float64, written for readability.

The kernels are tested against these functions, and these functions against exact enumeration.
"""

from fabia.reference._counts import (
    count_inputs,
    count_layer,
    flip_counts,
    multiply,
    score_counts,
    settle_means,
    update_count_layer,
)
from fabia.reference._exact import elbo, log_likelihood
from fabia.reference._layers import (
    baseline,
    compact,
    flip_scores,
    learning_signals,
    refine_shifts,
    sample_layer,
    score_layer,
    shrinkage,
    sigmoid,
    sigmoid_layer,
    update_layer,
    weigh_samples,
)
from fabia.reference._step import Gradients, Layers, gradients

__all__ = [
    "Gradients",
    "Layers",
    "baseline",
    "compact",
    "count_inputs",
    "count_layer",
    "elbo",
    "flip_counts",
    "flip_scores",
    "gradients",
    "learning_signals",
    "log_likelihood",
    "multiply",
    "refine_shifts",
    "sample_layer",
    "score_counts",
    "score_layer",
    "settle_means",
    "shrinkage",
    "sigmoid",
    "sigmoid_layer",
    "update_count_layer",
    "update_layer",
    "weigh_samples",
]
