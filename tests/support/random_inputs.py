"""Random arguments for `fabia.kernels` and `fabia.reference`."""

from itertools import pairwise

import numpy as np


def sample_normal(rng, *shape, scale=1.0):
    return rng.normal(0, scale, shape).astype(np.float32)


def make_random_network(rng, widths, estimator, scale):
    """Return the network arguments of `gradients`. `widths` starts with the data layer."""

    def make_layer(input_count, output_count):
        weights = rng.normal(0, scale, (input_count, output_count))
        return [weights, rng.normal(0, 0.5, output_count)]

    network = {
        "generative": [make_layer(above, below) for below, above in pairwise((*widths, 0))],
        "recognition": [make_layer(below, above) for below, above in pairwise(widths)],
        "estimator": estimator,
    }
    if estimator == "nvil":
        network["baselines"] = [
            [*make_layer(width, 19), rng.normal(0, 0.3, 19)] for width in widths[:-1]
        ]
    return network


def flatten_layers(layers):
    return np.concatenate([[], *(array.ravel() for layer in layers for array in layer)])
