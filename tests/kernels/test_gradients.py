"""The gradients of one training step, against `fabia.reference` and exact enumeration."""

from itertools import product

import numpy as np
import pytest

from fabia import kernels, reference
from fabia.reference import _random
from support.random_inputs import flatten_layers, make_random_network


def compute_exact_bound(network, data):
    """Return the mean ELBO of `network`, whose biases are for centred inputs."""
    centres = [data.mean(axis=0)] + [0.5] * len(network["recognition"])

    def uncentre_biases(layers, centres):
        pairs = zip(layers, centres, strict=False)
        return [bias - (centre * weights.T).sum(axis=1) for (weights, bias), centre in pairs]

    return reference.elbo(
        [weights for weights, _ in network["generative"][:-1]],
        uncentre_biases(network["generative"], [*centres[1:], 0]),
        [weights for weights, _ in network["recognition"]],
        uncentre_biases(network["recognition"], centres),
        data,
    ).mean()


def compute_central_differences(objective, layers):
    gradient = []
    for array in (array for layer in layers for array in layer):
        for index in np.ndindex(array.shape):
            array[index] += 1e-5
            upper_value = objective()
            array[index] -= 2e-5
            gradient.append((upper_value - objective()) / 2e-5)
            array[index] += 1e-5
    return np.array(gradient)


def assert_mean_gradient(network, data, objective, layers, **options):
    """Each entry is within 5 standard errors, which are below 1% of the largest entry."""
    batch_size = 120_000
    results = [
        kernels.gradients(
            data=data, batch_size=batch_size, normalise=False, seed=seed, **network, **options
        )
        for seed in range(40)
    ]
    for name, layer_slice in layers.items():
        expected = compute_central_differences(objective, network[name][layer_slice])
        estimates = (
            np.array([flatten_layers(getattr(result, name)[layer_slice]) for result in results])
            / batch_size
        )
        standard_error = estimates.std(axis=0) / len(estimates) ** 0.5
        assert standard_error.max() < 0.01 * np.abs(expected).max()
        np.testing.assert_array_less(
            np.abs(estimates.mean(axis=0) - expected), 5 * standard_error + 1e-5
        )


ALL_LAYERS = {"generative": slice(None), "recognition": slice(None)}


@pytest.mark.parametrize(
    ("estimator", "widths"), [("nvil", (5, 3)), ("nvil", (4, 3, 2)), ("local", (5, 3))]
)
def test_gradient_estimate_is_unbiased(rng, estimator, widths):
    network = make_random_network(rng, widths, estimator, scale=1)
    data = rng.integers(0, 2, (6, widths[0]))
    assert_mean_gradient(network, data, lambda: compute_exact_bound(network, data), ALL_LAYERS)


def compute_exact_two_sample_bound(network, data):
    """Return E[log((w1 + w2) / 2)] for importance weights w, by enumerating sample pairs."""
    widths = [len(bias) for _, bias in network["recognition"]]
    states = np.array(list(product((0, 1), repeat=sum(widths))))
    total = 0
    for row in data:
        levels = [np.tile(row, (len(states), 1)), *np.split(states, np.cumsum(widths), axis=1)]
        centres = [data.mean(axis=0)] + [0.5] * (len(widths) + 1)
        log_p = sum(
            reference.score_layer(levels[level + 1], *layer, levels[level], centres[level + 1])[0]
            for level, layer in enumerate(network["generative"])
        )
        log_q = sum(
            reference.score_layer(levels[level], *layer, levels[level + 1], centres[level])[0]
            for level, layer in enumerate(network["recognition"])
        )
        total += np.exp(log_q) @ np.logaddexp.outer(log_p - log_q, log_p - log_q) @ np.exp(log_q)
    return total / len(data) - np.log(2)


def test_vimco_gradient_is_unbiased_for_the_two_sample_bound(rng):
    network = make_random_network(rng, (4, 3, 2), "vimco", scale=1)
    data = rng.integers(0, 2, (6, 4))
    assert_mean_gradient(
        network, data, lambda: compute_exact_two_sample_bound(network, data), ALL_LAYERS, samples=2
    )


def test_deep_local_gradient_is_unbiased_for_top_and_generative_layers(rng):
    network = make_random_network(rng, (4, 3, 2), "local", scale=1)
    data = rng.integers(0, 2, (6, 4))
    layers = ALL_LAYERS | {"recognition": slice(1, None)}
    assert_mean_gradient(network, data, lambda: compute_exact_bound(network, data), layers)


@pytest.mark.parametrize("estimator", ["local", "nvil"])
def test_gradient_with_shrinkage_and_prior_is_unbiased_for_gfic(rng, estimator):
    network = make_random_network(rng, (5, 3), estimator, scale=1)
    data = rng.integers(0, 2, (12, 5))
    row_count, column_count = data.shape

    def compute_gfic():
        means = reference.sigmoid_layer(data, *network["recognition"][0], data.mean(axis=0)).mean(0)
        penalty = column_count / 2 * np.log(row_count * np.minimum(means, 1 - means)).sum()
        squared_norms = [(network[name][0][0] ** 2).sum() for name in ("generative", "recognition")]
        prior = 2.0 / 2 * (squared_norms[0] + 4 * squared_norms[1])
        return compute_exact_bound(network, data) - (penalty + prior) / row_count

    assert_mean_gradient(
        network, data, compute_gfic, ALL_LAYERS, select="gfic", weight_precision=2.0
    )


def assert_gradients_match(arguments):
    actual, expected = kernels.gradients(**arguments), reference.gradients(**arguments)
    assert actual.bound == pytest.approx(expected.bound, rel=1e-5)
    for name in ("generative", "recognition", "baselines"):
        actual_values, expected_values = (
            flatten_layers(getattr(actual, name)),
            flatten_layers(getattr(expected, name)),
        )
        np.testing.assert_allclose(
            actual_values, expected_values, atol=1e-5 * np.abs(expected_values).max(initial=1)
        )


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("estimator", ["local", "nvil", "vimco"])
@pytest.mark.parametrize(
    ("widths", "batch_size", "density"),
    [
        ((1, 1), 1, 0.5),
        ((7,), 5, 0.5),
        ((131, 21), 100, 0.1),
        ((45, 33, 17, 3), 37, 0.5),
        ((20, 9, 18), 300, 0.1),
    ],
    ids=str,
)
def test_gradients_match_reference(rng, estimator, widths, batch_size, density):
    arguments = make_random_network(rng, widths, estimator, scale=0.3) | {
        "data": rng.random((70, widths[0])) < density,
        "batch_size": batch_size,
        "select": "gfic",
        "weight_precision": 1.5,
        "seed": 7,
    }
    assert_gradients_match(arguments)


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize("estimator", ["local", "nvil", "vimco"])
@pytest.mark.parametrize(
    ("widths", "batch_size", "groups", "missing_fraction"),
    [
        ((37, 21, 5), 37, [], 0.3),
        ((3, 1), 1, [range(3)], 0.3),
        ((7,), 5, [range(1, 4)], 0.3),
        (
            (70, 19),
            21,
            [
                range(2, 21),
                *(range(first_column, first_column + 3) for first_column in range(25, 60, 4)),
            ],
            0,
        ),
        ((19, 9, 3), 260, [range(14, 19)], 0.3),
    ],
    ids=["missing", "one group", "no units", "many groups", "many rows"],
)
def test_gradients_with_missing_cells_and_groups_match_reference(
    rng, estimator, widths, batch_size, groups, missing_fraction
):
    data = (rng.random((70, widths[0])) < 0.2).astype(float)
    missing_mask = rng.random(data.shape) < missing_fraction
    for group in groups:
        data[:, group] = np.eye(len(group))[rng.integers(len(group), size=70)]
        missing_mask[:, group] = missing_mask[:, [group.start]]
    data[missing_mask] = np.nan
    network = make_random_network(rng, widths, estimator, scale=0.5)
    options = {"batch_size": batch_size, "groups": groups, "select": "gfic", "seed": 3}
    assert_gradients_match(network | options | {"data": data})


def test_reference_generator_matches_the_threefry_2x32_13_test_vector():
    assert _random.derive_key(0, 0).tolist() == [0x8BD50731_9D1C5EC6]


@pytest.mark.parametrize("row_count", [1, 2, 5, 64, 65, 1000])
def test_each_epoch_visits_every_row_once(row_count):
    epochs = _random.sample_first_batch(3, row_count, 2 * row_count)[0].reshape(2, row_count)
    np.testing.assert_array_equal(np.sort(epochs), [range(row_count)] * 2)
    assert row_count < 64 or (epochs[0] != epochs[1]).mean() > 0.9
