"""`elbo`, `log_likelihood`, `transform` and `sample`, against exact enumeration."""

from itertools import product

import numpy as np
import pytest

import fabia
from fabia import reference

ALL_ROWS = np.array(list(product((0, 1), repeat=6)))


@pytest.fixture(scope="module", params=[(), (1,), (4, 3), (3, 2, 2), (9, 4)], ids=str)
def tiny_model(request, table):
    """Trained briefly, so q is far from the posterior. (9, 4) is too large to enumerate."""
    return fabia.train(table[:, :6], request.param, select=None, steps=150)


def test_log_likelihood_matches_enumeration(tiny_model):
    expected = reference.log_likelihood(tiny_model.weights, tiny_model.biases, ALL_ROWS)
    if sum(tiny_model.hidden) <= 12:
        np.testing.assert_allclose(
            tiny_model.log_likelihood(ALL_ROWS, samples=1), expected, atol=1e-5
        )
    else:
        np.testing.assert_allclose(tiny_model.log_likelihood(ALL_ROWS, 50_000), expected, atol=0.03)
    assert np.exp(expected).sum() == pytest.approx(1)


def test_elbo_matches_enumeration(tiny_model):
    expected = reference.elbo(
        tiny_model.weights,
        tiny_model.biases,
        tiny_model.recognition_weights,
        tiny_model.recognition_biases,
        ALL_ROWS,
    )
    np.testing.assert_allclose(tiny_model.elbo(ALL_ROWS, samples=30_001), expected, atol=0.03)


def test_sample_frequencies_match_the_model(tiny_model):
    rows = tiny_model.sample(200_000)
    assert rows.dtype == np.uint8
    counts = np.bincount(rows @ 2 ** np.arange(5, -1, -1), minlength=64)
    expected = len(rows) * np.exp(
        reference.log_likelihood(tiny_model.weights, tiny_model.biases, ALL_ROWS)
    )
    assert ((counts - expected) ** 2 / expected).sum() < 115  # chi-squared, df = 63: p = 1e-4


def test_samples_depend_on_the_seed_but_not_the_row_count(model):
    rows = model.sample(5000, seed=1)
    np.testing.assert_array_equal(model.sample(7, seed=1), rows[:7])
    assert (model.sample(5000, seed=2) != rows).mean() > 0.1


def test_transform_matches_enumeration(table):
    model = fabia.train(table, (5, 3), select=None, steps=500)
    first_layer, second_layer = zip(
        model.recognition_weights, model.recognition_biases, strict=True
    )
    activations = reference.sigmoid_layer(table[:50], *first_layer)
    np.testing.assert_allclose(model.transform(table[:50]), activations, atol=1e-5)

    states = np.array(list(product((0, 1), repeat=5)))
    state_probabilities = np.where(states, activations[:, None], 1 - activations[:, None]).prod(
        axis=2
    )
    expected = state_probabilities @ reference.sigmoid_layer(states, *second_layer)
    np.testing.assert_allclose(model.transform(table[:50], 2, samples=20_000), expected, atol=0.01)


def test_log_likelihood_equals_elbo_for_one_sample_and_bounds_it_otherwise(model, table):
    np.testing.assert_array_equal(model.elbo(table, 1), model.log_likelihood(table, 1))
    assert (model.log_likelihood(table, 50, refine=False) >= model.elbo(table, 50)).all()
    assert (model.elbo(table, seed=1) != model.elbo(table, seed=2)).all()


@pytest.mark.parametrize("hidden", [(13,), (9, 4)], ids=str)
def test_refinement_reduces_the_log_likelihood_error(hidden):
    data = fabia.datasets.planted_network(440, 80, (13,), scale=1).data
    model = fabia.train(data[:400], hidden, select=None, steps=600, weight_precision=0)
    rows = data[400:]
    exact = reference.log_likelihood(model.weights, model.biases, rows)
    unrefined_error, refined_error = (
        np.abs(model.log_likelihood(rows, 200, refine=refine) - exact).mean()
        for refine in (False, True)
    )
    assert refined_error < min(0.1, unrefined_error / 2)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("density", [0.05, 0.5])
@pytest.mark.parametrize("hidden", [(5,), (20, 9)], ids=str)
def test_row_result_is_independent_of_the_batch(rng, density, hidden):
    data = rng.random((600, 130)) < density
    model = fabia.train(data, hidden, select=None, steps=20)
    row_indices = rng.permutation(600)[:41]
    for method in (
        model.elbo,
        lambda rows: model.log_likelihood(rows, samples=37),
        lambda rows: model.transform(rows, len(hidden), samples=7),
    ):
        batch_result = method(data)
        np.testing.assert_array_equal(method(data[row_indices]), batch_result[row_indices])
        np.testing.assert_array_equal(method(data[-1:]), batch_result[-1:])


def test_weights_are_read_only(model):
    with pytest.raises(ValueError, match="read-only"):
        model.weights[0][0, 0] = 1
