"""Comparisons of arrays, models and cluster assignments."""

import numpy as np
from scipy import sparse


def assert_close(actual, expected, atol, rtol=2e-5):
    """Like `assert_allclose`, but without broadcasting, NaN or infinity."""
    assert np.shape(actual) == np.shape(expected)
    assert np.isfinite(actual).all()
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def get_parameter_bytes(model):
    """Return the bytes of each weight and bias array, for bitwise comparison."""
    arrays = model.weights + model.biases + model.recognition_weights + model.recognition_biases
    return [array.tobytes() for array in arrays]


def compute_purity(labels, true_labels):
    """Return the fraction of items whose true label is the most frequent one of their cluster."""
    contingency = sparse.coo_array((np.ones(len(true_labels)), (labels, true_labels))).toarray()
    return contingency.max(axis=1).sum() / len(true_labels)
