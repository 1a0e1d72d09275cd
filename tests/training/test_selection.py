"""Selection of the network's size, validation rows and early stopping."""

import numpy as np
import pandas as pd
import pytest

import fabia
from fabia import datasets


@pytest.mark.parametrize("hidden", ["auto", 25, 6, (12, 6)], ids=str)
def test_planted_size_is_recovered_from_any_initial_width(hidden):
    data = datasets.planted_network(20_000, seed=3).data
    assert fabia.train(data, hidden).hidden == (5,)


def test_search_recovers_the_size_where_shrinkage_alone_does_not():
    data = datasets.planted_network(20_000, seed=3).data
    assert fabia.train(data, 25, select="shrinkage", steps=6000).hidden[0] > 10
    assert fabia.train(data, 25, steps=8000).hidden == (5,)


def test_twenty_planted_units_are_recovered():
    data = datasets.planted_network(5000, 100, (20,), scale=1).data
    assert fabia.train(data, 60).hidden == (20,)


def test_auto_keeps_a_planted_second_layer():
    hidden = fabia.train(datasets.planted_network(4000, hidden=(10, 3), seed=1).data).hidden
    assert hidden[0] == 10
    assert len(hidden) > 1


def test_auto_grows_beyond_its_initial_widths():
    # 16 columns start with widths (16, 8, 4), too few to memorize 60 random patterns.
    rng = np.random.default_rng(0)
    data = (rng.random((60, 16)) < 0.5)[rng.integers(0, 60, 5000)]
    model = fabia.train(data)
    assert "ceiling" not in model.summary()
    assert any(
        sum(after.hidden) > sum(before.hidden)
        for before, after in zip(model.history, model.history[1:], strict=False)
    )


@pytest.mark.parametrize("select", ["gfic", "validation"])
def test_independent_columns_give_no_hidden_units(select):
    assert fabia.train(datasets.independent_columns(2000).data, select=select).hidden == ()


def test_explicit_widths_are_a_maximum_that_the_summary_reports(table):
    narrow_model = fabia.train(table, 3)
    assert {record.hidden for record in narrow_model.history} == {(3,)}
    assert "reached in layer 1" in narrow_model.summary()
    assert "ceiling" not in fabia.train(table, 9).summary()
    assert "ceiling" not in fabia.train(table, 3, select=None, steps=10).summary()


@pytest.mark.parametrize("steps", [4100, 4450, 9001])
def test_step_count_includes_search_trials(table, steps):
    callback_steps = []
    model = fabia.train(
        table, 9, steps=steps, callback=lambda status: callback_steps.append(status.step)
    )
    assert (
        callback_steps
        == [record.step for record in model.history]
        == [*range(100, steps, 100), steps]
    )


@pytest.mark.parametrize("estimator", ["local", "nvil", "vimco"])
def test_search_is_bitwise_identical_across_thread_counts(table, estimator):
    serial, parallel = (
        fabia.train(table, estimator=estimator, steps=7000, threads=thread_count)
        for thread_count in (1, 2)
    )
    assert serial.history == parallel.history
    np.testing.assert_array_equal(serial.weights[0], parallel.weights[0])


def test_validation_selection_approaches_the_true_log_likelihood():
    planted = datasets.planted_network(3000)
    rows, test_rows = np.split(planted.data, [2000])
    model = fabia.train(rows, select="validation")
    true_score = fabia.reference.log_likelihood(planted.weights, planted.biases, test_rows).mean()
    assert 5 <= sum(model.hidden) <= 8
    assert model.log_likelihood(test_rows).mean() > true_score - 0.15
    assert "on 1800 rows" in model.summary()
    assert "on 200 rows" in model.summary()


def test_early_stopping_prevents_overfitting():
    rows, held_out, test_rows = np.split(
        datasets.planted_network(900, 120, (30,), scale=0.4).data, [100, 400]
    )
    options = {"select": None, "weight_precision": 0, "steps": 3000}
    early_stopped = fabia.train(rows, 30, validation=held_out, **options)
    overfitted = fabia.train(rows, 30, **options)
    assert (
        early_stopped.log_likelihood(test_rows, 100).mean()
        > overfitted.log_likelihood(test_rows, 100).mean() + 5
    )
    scores = [record.validation for record in early_stopped.history]
    assert scores[-1] == max(scores)
    assert scores[-1] == pytest.approx(
        early_stopped.log_likelihood(held_out, 100, refine=False).mean(), abs=0.5
    )
    assert overfitted.history[-1].validation is None


@pytest.mark.parametrize("select", ["gfic", "validation"])
def test_resizing_keeps_the_best_validation_score(table, select):
    model = fabia.train(table[:20], 24, select=select, weight_precision=0, validation=table[500:])
    scores = [record.validation for record in model.history]
    assert scores[-1] > max(scores) - 1.5


def test_validation_noise_on_duplicate_rows_does_not_add_units():
    rng = np.random.default_rng(0)
    data = (rng.random((4, 30)) < 0.5)[rng.integers(0, 4, 5000)]
    assert sum(fabia.train(data, select="validation").hidden) < 40


def test_summary_reports_the_selection_method_of_a_run_without_search(table):
    assert "from 30 by shrinkage" in fabia.train(table, steps=3000).summary()
    assert "chosen" not in fabia.train(table, steps=3000, select="validation").summary()


def test_explicit_validation_fraction_is_not_capped():
    data = datasets.planted_network(20_000).data
    assert "on 10000 rows" in fabia.train(data, 4, validation=0.5, steps=1).summary()


def test_validation_columns_are_aligned_by_label(table):
    frame = pd.DataFrame(table).add_prefix("c")
    ordered_history, reversed_history = (
        fabia.train(frame[:900], 4, validation=rows, steps=100).history
        for rows in (frame[900:], frame[900:].iloc[:, ::-1])
    )
    assert ordered_history == reversed_history


def test_learned_prior_beats_fixed_priors_on_sparse_weights():
    # Each latent variable affects three columns, so nearly all true weights are zero.
    rng = np.random.default_rng(0)
    latents = rng.random((1300, 20)) < 0.5
    rows, test_rows = np.split(latents.repeat(3, axis=1) ^ (rng.random((1300, 60)) < 0.1), [300])
    learned_score, *fixed_scores = (
        fabia.train(rows, 20, select=None, weight_precision=precision)
        .log_likelihood(test_rows, 100)
        .mean()
        for precision in (None, 0.1, 1, 10)
    )
    assert learned_score > max(fixed_scores) + 0.5


def test_vimco_recovers_the_size_and_reports_the_multi_sample_bound(table):
    planted = datasets.planted_network()
    model = fabia.train(table, 12, estimator="vimco", samples=4)
    assert model.hidden == (5,)
    true_score = fabia.reference.log_likelihood(planted.weights, planted.biases, table).mean()
    assert true_score - 0.1 < model.history[-1].bound < model.log_likelihood(table).mean()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"select": "validation", "validation": None}, ValueError, "needs validation rows"),
        ({"validation": 1}, ValueError, "below 1, not 1"),
        ({"validation": -0.1}, ValueError, "at least 0"),
        ({"validation": float("nan")}, ValueError, "validation"),
        ({"validation": True}, TypeError, "validation must be a number"),
        ({"validation": "half"}, ValueError, "validation must be 'auto'"),
        ({"validation": np.zeros((3, 4))}, ValueError, "validation has 4 columns, but data has 30"),
        ({"validation": np.zeros((0, 30))}, ValueError, "validation has no rows"),
        ({"validation": np.full((3, 30), 2)}, ValueError, "validation"),
        ({"samples": 5}, ValueError, "samples is for estimator='vimco'"),
        ({"estimator": "vimco", "samples": 1}, ValueError, "samples must be between 2"),
        ({"prune_threshold": (0.1, 0.1, 0.1)}, ValueError, "hidden is 'auto'"),
    ],
)
def test_invalid_selection_option_error_names_the_cause(table, options, error, message):
    with pytest.raises(error, match=message):
        fabia.train(table, **options)


def test_validation_split_rejects_a_single_row(table):
    with pytest.raises(ValueError, match="too few to hold any out"):
        fabia.train(table[:1], select="validation")
