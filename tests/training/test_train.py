"""Quality and reproducibility of `fabia.train`."""

import numpy as np
import pytest

import fabia
from fabia import datasets, reference
from support.comparison import get_parameter_bytes


@pytest.mark.parametrize("seed", range(3))
def test_train_recovers_the_planted_size_and_log_likelihood(seed):
    planted = datasets.planted_network(2000, seed=seed)
    rows, held_out = np.split(planted.data, 2)
    model = fabia.train(rows, seed=seed)
    assert model.hidden == (5,)
    true_score = reference.log_likelihood(planted.weights, planted.biases, held_out).mean()
    assert true_score - 0.3 < model.log_likelihood(held_out).mean() < true_score + 0.05


def test_nvil_prunes_and_approaches_the_true_log_likelihood(table):
    planted = datasets.planted_network()
    model = fabia.train(table, 25, estimator="nvil", learning_rate=0.01, steps=30_000)
    assert 5 <= model.hidden[0] <= 7
    true_score = reference.log_likelihood(planted.weights, planted.biases, table).mean()
    assert model.elbo(table).mean() > true_score - 0.5


def test_noise_prunes_all_units_and_fits_column_means(rng):
    data = rng.random((1000, 30)) < rng.uniform(0.1, 0.9, 30)
    model = fabia.train(data, (10, 5))
    assert model.hidden == ()
    assert model.transform(data).shape == (1000, 0)
    np.testing.assert_allclose(reference.sigmoid(model.biases[0]), data.mean(axis=0), atol=0.005)


def test_select_none_keeps_the_initial_widths(table):
    assert fabia.train(table, (25, 3), select=None, steps=3000).hidden == (25, 3)


def test_prune_threshold_applies_per_layer(table):
    model = fabia.train(table, (8, 6), prune_threshold=(0, 0.4999), steps=100)
    assert model.hidden == (8,)


@pytest.mark.parametrize("estimator", ["local", "nvil"])
def test_pruning_resizes_all_matrices_consistently(table, estimator):
    model = fabia.train(
        table,
        (40, 20, 10),
        estimator=estimator,
        prune_threshold=0.2,
        learning_rate=0.02,
        steps=3000,
    )
    assert 0 < sum(model.hidden) < 70
    widths = (30, *model.hidden)
    assert [weights.shape for weights in model.weights] == list(
        zip(widths[1:], widths, strict=False)
    )
    assert [weights.T.shape for weights in model.recognition_weights] == [
        weights.shape for weights in model.weights
    ]
    assert model.elbo(table).mean() == pytest.approx(model.history[-1].bound, abs=0.15)


def test_higher_weight_precision_gives_smaller_weights(table):
    mean_magnitudes = [
        np.abs(fabia.train(table, 5, steps=500, weight_precision=precision).weights[0]).mean()
        for precision in (0, 1, 30)
    ]
    assert mean_magnitudes == sorted(mean_magnitudes, reverse=True)


def test_gfic_equals_the_bound_minus_the_penalty(table):
    model = fabia.train(table, 5, steps=3000, weight_precision=1)
    means = model.transform(table).mean(axis=0)
    penalty = 30 / (2 * 1000) * np.log(1000 * np.minimum(means, 1 - means)).sum()
    last_record = model.history[-1]
    assert last_record.bound - last_record.gfic == pytest.approx(penalty, rel=0.01)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("estimator", ["local", "nvil"])
def test_train_is_bitwise_identical_across_thread_counts(estimator):
    data = datasets.planted_network(300, 450, (8,)).data  # wide enough to run in parallel
    options = {"estimator": estimator, "steps": 110, "batch_size": 101, "prune_threshold": 0.45}
    options["learning_rate"] = 0.03
    models = [fabia.train(data, (70, 35), threads=threads, **options) for threads in (1, 2, 5)]
    assert sum(models[0].hidden) < 105
    for threads, model in zip((2, 5), models[1:], strict=True):
        assert get_parameter_bytes(model) == get_parameter_bytes(models[0])
        assert model.history == models[0].history
        assert (model.elbo(data, threads=threads) == model.elbo(data, threads=1)).all()


def test_different_seeds_give_different_parameters(table):
    first, second = (
        get_parameter_bytes(fabia.train(table, 4, steps=5, seed=seed)) for seed in (1, 2)
    )
    assert first != second


def test_row_order_does_not_affect_the_fit(table):
    sorted_table = table[np.lexsort(table.T)]
    sorted_model, shuffled_model = (
        fabia.train(rows, 10, steps=4000) for rows in (sorted_table, table)
    )
    assert sorted_model.elbo(table).mean() == pytest.approx(
        shuffled_model.elbo(table).mean(), abs=0.1
    )


@pytest.mark.parametrize("estimator", ["local", "nvil"])
@pytest.mark.parametrize(
    ("row_count", "column_count", "density"),
    [(1, 20, 0.5), (7, 20, 0.5), (200, 1, 0.5), (500, 60, 0.002), (50, 9, 0), (50, 9, 1)],
)
def test_degenerate_tables_give_usable_models(rng, estimator, row_count, column_count, density):
    data = rng.random((row_count, column_count)) < density
    model = fabia.train(data, estimator=estimator, steps=3000)
    assert np.isfinite(model.log_likelihood(~data, samples=20)).all()
    assert model.log_likelihood(data, samples=20).mean() > -column_count * np.log(2) - 0.05
    assert (model.transform(data).mean(axis=0) < 0.9999).all()
