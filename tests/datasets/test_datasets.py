"""The generators of synthetic datasets."""

import zlib

import numpy as np
import pytest

from fabia import datasets, reference

GENERATORS = [datasets.planted_network, datasets.independent_columns]


@pytest.mark.parametrize(
    ("arguments", "checksum"),
    [
        ({}, 0x3360B556),
        ({"hidden": (10, 5), "scale": 1.0, "seed": 3}, 0x3DD142D3),
        ({"rows": 1500, "columns": 1000}, 0xC9122478),  # more than one block
    ],
)
def test_planted_network_matches_recorded_checksums(arguments, checksum):
    """Documented results depend on the data of these seeds."""
    assert zlib.crc32(datasets.planted_network(**arguments).data) == checksum


@pytest.mark.parametrize("activity", [0.1, 0.5, 0.8])
def test_activity_sets_hidden_means_and_keeps_column_means_near_half(activity):
    planted = datasets.planted_network(2000, 200, (60, 30), scale=1.0, activity=activity)
    rng = np.random.default_rng(0)
    top_units = rng.random((2000, 30)) < reference.sigmoid(planted.biases[2])
    first = reference.sigmoid(top_units @ planted.weights[1] + planted.biases[1])
    assert top_units.mean() == pytest.approx(activity, abs=0.04)
    assert first.mean() == pytest.approx(activity, abs=0.04)
    means = planted.data.mean(axis=0)
    assert means.mean() == pytest.approx(0.5, abs=0.03)
    assert np.abs(means - 0.5).max() < 0.3


@pytest.mark.parametrize(
    "planted",
    [
        datasets.planted_network(20_000, 3, (3, 2), activity=0.1),
        datasets.independent_columns(20_000, 3),
    ],
    ids=["sparse", "independent"],
)
def test_row_frequencies_match_the_returned_parameters(planted):
    patterns, counts = np.unique(planted.data, axis=0, return_counts=True)
    expected = np.exp(reference.log_likelihood(planted.weights, planted.biases, patterns))
    np.testing.assert_allclose(counts / counts.sum(), expected, atol=0.012)


def test_independent_columns_have_varied_means_and_no_correlation():
    planted = datasets.independent_columns(5000, 40, seed=1)
    assert (planted.hidden, planted.weights) == ((), [])
    means = planted.data.mean(axis=0)
    assert 0 < means.min() < 0.2
    assert 0.8 < means.max() < 1
    assert np.abs(np.corrcoef(planted.data.T) - np.eye(40)).max() < 0.07


@pytest.mark.parametrize("generate", GENERATORS)
def test_seed_determines_the_rows(generate):
    first, repeated, other = (generate(50, 7, seed=seed).data for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((50, 7), np.uint8)
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("generate", GENERATORS)
def test_zero_rows_returns_an_empty_table(generate):
    assert generate(0, 7).data.shape == (0, 7)


def test_integer_hidden_means_one_layer():
    assert datasets.planted_network(10, hidden=4).hidden == (4,)


@pytest.mark.parametrize("generate", GENERATORS)
@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("rows", -1, ValueError),
        ("rows", 1e3, TypeError),
        ("columns", 0, ValueError),
        ("columns", "30", TypeError),
        ("seed", -1, ValueError),
        ("seed", None, TypeError),
    ],
)
def test_invalid_shape_or_seed_raises_with_the_parameter_name(generate, name, value, error):
    with pytest.raises(error, match=name):
        generate(**{name: value})


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("hidden", (5, 0), ValueError),
        ("hidden", (2.5,), TypeError),
        ("hidden", "auto", TypeError),
        ("scale", -1, ValueError),
        ("scale", np.inf, ValueError),
        ("scale", np.nan, ValueError),
        ("activity", 0, ValueError),
        ("activity", 1, ValueError),
        ("activity", np.nan, ValueError),
        ("activity", "sparse", TypeError),
    ],
)
def test_invalid_network_option_raises_with_the_parameter_name(name, value, error):
    with pytest.raises(error, match=name):
        datasets.planted_network(**{name: value})
