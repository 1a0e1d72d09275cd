"""The kernels for counts against `fabia.reference`, on every instruction set and the GPU."""

import numpy as np
import pytest

from fabia import kernels, reference
from support.comparison import assert_close
from support.random_inputs import flatten_layers, make_random_network, sample_normal

pytestmark = pytest.mark.usefixtures("every_backend")

# (documents, words, units): size 1, odd sizes, and sizes around the panel, strip and tile limits.
parametrize_shapes = pytest.mark.parametrize(
    "shape",
    [(1, 1, 1), (3, 5, 7), (8, 16, 16), (17, 33, 35), (9, 1030, 5), (3, 3203, 2), (259, 21, 18)],
    ids=str,
)


def sample_counts(rng, row_count, word_count):
    """Return documents of varied length; document 1 is empty."""
    counts = rng.poisson(rng.choice([0.05, 0.5, 4], (row_count, 1)), (row_count, word_count))
    counts[1:2] = 0
    return counts


def run_kernel_and_reference(name, *arguments):
    return getattr(kernels, name)(*arguments), getattr(reference, name)(*arguments)


@parametrize_shapes
def test_count_layer_matches_reference(rng, shape):
    row_count, word_count, unit_count = shape
    assert_close(
        *run_kernel_and_reference(
            "count_layer",
            sample_counts(rng, row_count, word_count),
            sample_normal(rng, word_count, unit_count),
            sample_normal(rng, unit_count),
        ),
        1e-4,
    )


@parametrize_shapes
def test_update_count_layer_matches_reference(rng, shape):
    row_count, word_count, unit_count = shape
    state = (
        sample_normal(rng, word_count, unit_count),
        sample_normal(rng, word_count, unit_count),
        1 + sample_normal(rng, word_count, unit_count) ** 2,
    )
    counts, intervals = (
        sample_counts(rng, row_count, word_count),
        rng.choice([1, 1.5, 40], word_count),
    )
    for actual, expected in zip(
        *run_kernel_and_reference(
            "update_count_layer",
            counts,
            sample_normal(rng, row_count, unit_count),
            *state,
            intervals,
            7,
            0.01,
            0.3,
            2,
        ),
        strict=True,
    ):
        assert_close(actual, expected, 1e-4, rtol=1e-4)


def test_update_count_layer_equals_dense_adam_when_all_words_occur(rng):
    bits = np.ones((4, 3))
    state = (
        sample_normal(rng, 4, 2),
        sample_normal(rng, 3, 2),
        sample_normal(rng, 3, 2),
        np.ones((3, 2)),
    )
    scaled_gradients = state[0] * reference.count_inputs(bits)[0, 0]
    expected = reference.update_layer(bits, scaled_gradients, *state[1:], np.zeros(3), 5, 0.1, 0.2)
    assert_close(kernels.update_count_layer(bits, *state, np.ones(3), 5, 0.1, 0.2), expected, 1e-5)


@parametrize_shapes
@pytest.mark.parametrize("scale", [1, 12])
def test_score_counts_matches_reference(rng, shape, scale):
    row_count, word_count, _ = shape
    logits = sample_normal(rng, row_count, word_count, scale=scale) - 200
    for actual, expected in zip(
        *run_kernel_and_reference(
            "score_counts", sample_counts(rng, row_count, word_count), logits, 0.01
        ),
        strict=True,
    ):
        assert_close(actual, expected, 1e-4, rtol=1e-4)


@parametrize_shapes
@pytest.mark.parametrize("scale", [0.1, 8])
def test_flip_counts_matches_reference(rng, shape, scale):
    row_count, word_count, unit_count = shape
    counts = sample_counts(rng, row_count, word_count)
    probabilities = rng.dirichlet(np.ones(word_count), row_count)
    arguments = (
        counts,
        probabilities,
        sample_normal(rng, unit_count, word_count, scale=scale),
        rng.random((row_count, unit_count)) < 0.3,
    )
    assert_close(
        *run_kernel_and_reference("flip_counts", *arguments),
        1e-4 + 1e-6 * (1 + 4 * scale) * counts.sum(axis=1).max(),
    )


def test_flip_counts_equals_the_difference_of_two_scores(rng):
    counts, weights, units = (
        sample_counts(rng, 4, 9),
        sample_normal(rng, 3, 9),
        rng.random((4, 3)) < 0.5,
    )

    def compute_score(unit, value):
        return reference.score_counts(
            counts, np.where(np.arange(3) == unit, value, units) @ weights
        )[0]

    expected = np.transpose([compute_score(unit, 1) - compute_score(unit, 0) for unit in range(3)])
    _, probabilities, _ = reference.score_counts(counts, units @ weights)
    assert_close(kernels.flip_counts(counts, probabilities, weights, units), expected, 1e-4)


@parametrize_shapes
def test_multiply_matches_reference(rng, shape):
    row_count, input_count, output_count = shape
    assert_close(
        *run_kernel_and_reference(
            "multiply",
            sample_normal(rng, row_count, input_count),
            sample_normal(rng, input_count, output_count),
            sample_normal(rng, output_count),
        ),
        2e-4,
    )


@parametrize_shapes
def test_settle_means_matches_reference(rng, shape):
    row_count, word_count, unit_count = shape
    gradient, prior, logits = sample_normal(rng, 3, row_count, unit_count)
    arguments = (
        sample_counts(rng, row_count, word_count),
        gradient,
        prior,
        rng.random(unit_count) / 9,
        logits,
    )
    assert_close(*run_kernel_and_reference("settle_means", *arguments), 1e-5)


def test_update_layer_clamps_weights_at_the_minimum(rng):
    state = (
        sample_normal(rng, 6, 19),
        sample_normal(rng, 21, 19),
        sample_normal(rng, 21, 19),
        np.ones((21, 19)),
    )
    arguments = rng.random((6, 21)) < 0.5, *state, np.zeros(21), 5, 0.1, 0, 0, 0
    actual, expected = run_kernel_and_reference("update_layer", *arguments)
    assert_close(actual, expected, 1e-4)
    assert actual[0].min() == 0


@pytest.mark.parametrize("estimator", ["local", "nvil", "vimco"])
@pytest.mark.parametrize("widths", [(23,), (37, 18), (21, 5, 3)], ids=str)
def test_multinomial_gradients_match_reference(rng, estimator, widths):
    options = make_random_network(rng, widths, estimator, 0.2) | {
        "data": sample_counts(rng, 40, widths[0]) * (rng.random(widths[0]) < 0.9),
        "likelihood": "multinomial",
        "batch_size": 9,
        "select": "gfic",
        "weight_precision": 3,
    }
    actual, expected = kernels.gradients(**options), reference.gradients(**options)
    assert actual.bound == pytest.approx(expected.bound, rel=1e-5)
    for network in ("generative", "recognition", "baselines"):
        assert_close(
            flatten_layers(getattr(actual, network)),
            flatten_layers(getattr(expected, network)),
            2e-3,
            rtol=1e-3,
        )
