"""Missing cells and probability-valued cells: training, scoring, imputation and anomalies."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia import reference


def mask_values(table, fraction, seed=0):
    return np.where(np.random.default_rng(seed).random(table.shape) < fraction, np.nan, table)


def compute_exact_log_likelihood(model, rows):
    return reference.log_likelihood(model.weights, model.biases, rows, groups=model.groups)


def compute_exact_conditional(model, row, column):
    """Return p(row[column] = 1 | the other cells of `row`)."""
    completions = np.tile(row, (2, 1))
    completions[:, column] = 1, 0
    return reference.sigmoid(-np.diff(compute_exact_log_likelihood(model, completions))[0])


@pytest.fixture(scope="module")
def table_with_missing(table):
    return mask_values(table, 0.3)


@pytest.fixture(scope="module")
def small_model(table_with_missing):
    return fabia.train(table_with_missing, (5, 2), select=None, steps=1500)


def test_planted_size_is_recovered_with_a_third_of_cells_missing():
    planted = fabia.datasets.planted_network(4000)
    model = fabia.train(mask_values(planted.data[:3000], 1 / 3))
    assert model.hidden == (5,)
    true_scores = reference.log_likelihood(planted.weights, planted.biases, planted.data[3000:])
    assert model.log_likelihood(planted.data[3000:]).mean() > true_scores.mean() - 0.25


def test_missing_cells_are_marginalized_out(device, table):
    model = fabia.train(mask_values(table[:50], 0.3), (3, 1), steps=4, batch_size=9, device=device)
    rows = mask_values(table[:7], 0.4, seed=1)
    np.testing.assert_allclose(
        model.log_likelihood(rows, device=device), compute_exact_log_likelihood(model, rows), 1e-5
    )
    imputed = model.impute(rows, device=device)
    for row, column in np.argwhere(np.isnan(rows))[:6]:
        assert imputed[row, column] == pytest.approx(
            compute_exact_conditional(model, rows[row], column), abs=1e-5
        )


def test_sampled_imputation_approximates_enumeration(table):
    model = fabia.train(table, 13, select=None, steps=1500)
    rows = mask_values(table[:3], 0.3)
    missing_indices = np.argwhere(np.isnan(rows))[::3]
    states = np.array(list(np.ndindex((2,) * 13)))
    logits = states @ model.weights[0] + model.biases[0]
    log_joint = (
        np.nansum(rows[:, None] * logits - np.logaddexp(0, logits), axis=2)
        + states @ model.biases[1]
    )
    expected = (
        np.exp(log_joint) @ reference.sigmoid(logits) / np.exp(log_joint).sum(axis=1, keepdims=True)
    )
    np.testing.assert_allclose(
        model.impute(rows)[*missing_indices.T], expected[*missing_indices.T], atol=0.03
    )


def test_recognition_network_replaces_missing_cells_with_column_means(
    small_model, table_with_missing, device
):
    rows = table_with_missing[:20].copy()
    rows[3, :9] = 0.25
    inputs = np.where(np.isnan(rows), small_model.column_means, rows)
    expected = reference.sigmoid(
        inputs @ small_model.recognition_weights[0] + small_model.recognition_biases[0]
    )
    np.testing.assert_allclose(small_model.transform(rows, device=device), expected, atol=1e-5)
    np.testing.assert_allclose(
        small_model.column_means, np.nanmean(table_with_missing, axis=0), atol=1e-6
    )


def test_cuda_refined_imputation_matches_cpu(cuda, table_with_missing):
    model = fabia.train(table_with_missing, (11, 2), steps=20, batch_size=9)
    cpu_result, gpu_result = (
        model.impute(table_with_missing[:2], samples=4, device=device) for device in ("cpu", cuda)
    )
    np.testing.assert_allclose(gpu_result, cpu_result, atol=1e-4)


def test_fully_missing_row_gets_the_prior(small_model, model):
    missing_row = np.full((1, 30), np.nan)
    assert small_model.log_likelihood(missing_row) == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(
        small_model.impute(missing_row)[0], small_model.sample(40_000).mean(0), atol=0.01
    )
    assert model.log_likelihood(missing_row) == pytest.approx(0, abs=0.3)


def test_fully_missing_column_gives_finite_results(table_with_missing):
    rows = np.column_stack([table_with_missing, np.full(len(table_with_missing), np.nan)])
    model = fabia.train(rows, 4, steps=1500)
    assert np.isfinite(model.log_likelihood(np.nan_to_num(rows, nan=1))).all()
    np.testing.assert_allclose(model.impute(rows)[:, -1], 0.5, atol=0.05)


@pytest.mark.parametrize("method", ["elbo", "log_likelihood", "transform", "impute"])
def test_row_result_is_independent_of_missing_cells_in_other_rows(method, model, table):
    rows = table[:40].astype(float)
    rows[1::3] = mask_values(rows[1::3], 0.3)
    rows[2::6, :5] = 0.3
    batch_result = getattr(model, method)(rows)
    for row in range(4):
        np.testing.assert_array_equal(getattr(model, method)(rows[[row]])[0], batch_result[row])


MISSING_VALUE_ENCODINGS = {
    "float32": lambda rows: rows.astype("f4"),
    "fortran": np.asfortranarray,
    "negative NaN": lambda rows: np.where(np.isnan(rows), -np.nan, rows),
    "masked": lambda rows: np.ma.masked_array(np.nan_to_num(rows, nan=9), np.isnan(rows), int),
    "None": lambda rows: np.where(np.isnan(rows), None, rows).tolist(),
    "sparse": sparse.csc_array,
    "empty text": lambda rows: np.where(np.isnan(rows), " ", np.where(rows == 1, "Yes", "no")),
    **{
        dtype: lambda rows, dtype=dtype: pd.DataFrame(rows).astype(dtype)
        for dtype in ["float64", "Float64", "Int8", "boolean", "category", "object"]
    },
}


@pytest.mark.parametrize("encode", MISSING_VALUE_ENCODINGS.values(), ids=MISSING_VALUE_ENCODINGS)
def test_all_missing_value_encodings_give_the_same_model(encode, table_with_missing):
    models = [
        fabia.train(rows, 3, steps=30)
        for rows in (table_with_missing[:80], encode(table_with_missing[:80]))
    ]
    np.testing.assert_array_equal(models[0].weights[0], models[1].weights[0])
    np.testing.assert_array_equal(
        models[0].impute(table_with_missing[:5]), models[1].impute(encode(table_with_missing[:5]))
    )


def test_impute_changes_only_missing_cells(small_model, table_with_missing):
    original = table_with_missing.copy()
    probabilities, labels = (
        small_model.impute(table_with_missing),
        small_model.impute(table_with_missing, labels=True),
    )
    np.testing.assert_array_equal(table_with_missing, original)
    observed_mask = ~np.isnan(table_with_missing)
    np.testing.assert_array_equal(probabilities[observed_mask], table_with_missing[observed_mask])
    np.testing.assert_array_equal(labels, probabilities > 0.5)


def test_imputed_probabilities_are_calibrated(small_model, table, table_with_missing):
    probabilities, true_values = (
        small_model.impute(table_with_missing)[np.isnan(table_with_missing)],
        table[np.isnan(table_with_missing)],
    )
    for bin_index in range(5):
        in_bin = (5 * probabilities).astype(int) == bin_index
        assert true_values[in_bin].mean() == pytest.approx(probabilities[in_bin].mean(), abs=0.05)


def test_probability_cells_are_resampled_at_each_step(device):
    """With one fixed sample, each column's fitted probability would approach 0 or 1."""
    row = np.array([[0.1, 0.5, 0.8, 1, np.nan]])
    bounds = []
    model = fabia.train(
        row, (), steps=40, device=device, callback=lambda status: bounds.append(status.bound)
    )
    np.testing.assert_allclose(reference.sigmoid(model.biases[0])[:3], row[0, :3], atol=0.12)
    assert bounds[-1] < -1.5


def test_training_on_probabilities_beats_training_on_one_sample():
    planted = fabia.datasets.planted_network(2000)
    probabilities = 0.1 + 0.8 * planted.data
    samples = np.random.default_rng(0).random(probabilities.shape) < probabilities
    probability_model, sample_model = (
        fabia.train(rows[:1000], 5, steps=3000) for rows in (probabilities, samples)
    )
    score = probability_model.log_likelihood(samples[1000:]).mean()
    assert score > sample_model.log_likelihood(samples[1000:]).mean()
    assert probability_model.log_likelihood(probabilities[1000:]).mean() == pytest.approx(
        score, abs=0.3
    )
    single_thread_model = fabia.train(probabilities[:1000].astype("f4"), 5, steps=3000, threads=1)
    np.testing.assert_array_equal(single_thread_model.weights[0], probability_model.weights[0])


def test_resume_with_missing_and_probability_cells_is_bitwise_identical(
    table_with_missing, tmp_path
):
    rows = np.where(table_with_missing == 1, 0.9, table_with_missing)
    options = {"steps": 400, "checkpoint": tmp_path / "run"}
    fabia.train(rows, 6, callback=lambda status: status.step == 200, **options)
    resumed, uninterrupted = fabia.train(rows, 6, **options), fabia.train(rows, 6, steps=400)
    np.testing.assert_array_equal(resumed.weights[0], uninterrupted.weights[0])


def test_stream_accepts_missing_cells_after_complete_chunks(
    table, table_with_missing, device, tmp_path
):
    options = {"batch_size": 10, "device": device}
    stream = fabia.Stream(3, **options)
    stream.partial_fit(table[:20])
    stream.partial_fit(table_with_missing[20:40])
    stream.save(tmp_path / "stream")
    resumed = fabia.Stream(3, checkpoint=tmp_path / "stream", **options)
    for candidate in stream, resumed:
        candidate.partial_fit(table_with_missing[40:60])
    np.testing.assert_array_equal(resumed.model().weights[0], stream.model().weights[0])
    expected = np.nanmean(np.vstack([table[:20], table_with_missing[20:60]]), axis=0)
    np.testing.assert_allclose(resumed.model().column_means, expected, atol=1e-6)


def test_odd_rows_ranks_a_corrupted_row_first_and_reports_its_cells(small_model, table):
    rows = table[:200].astype(float)
    most_certain = np.argsort(
        -np.abs(small_model.impute(np.where(np.eye(30), np.nan, rows[7])).diagonal() - 0.5)
    )
    rows[7, most_certain[:3]] = 1 - rows[7, most_certain[:3]]
    rows[
        compute_exact_log_likelihood(small_model, rows)
        < compute_exact_log_likelihood(small_model, rows[[7]])
    ] = table[0]
    rows[9] = np.nan
    anomalies = small_model.odd_rows(rows, None)
    assert anomalies.index[0] == 7
    assert anomalies.surprise.is_monotonic_decreasing
    assert anomalies.surprise[7] == pytest.approx(
        -compute_exact_log_likelihood(small_model, rows[[7]])[0], abs=1e-3
    )
    probabilities = [
        abs(
            1
            - rows[7, column_index]
            - compute_exact_conditional(small_model, rows[7], column_index)
        )
        for column_index in range(30)
    ]
    assert [column for column, _, _ in anomalies.cells[7]] == list(np.argsort(probabilities)[:3])
    for column, value, probability in anomalies.cells[7]:
        assert value == rows[7, column]
        assert probability == pytest.approx(probabilities[column], 1e-2)
    assert anomalies.cells[9] == []
    assert anomalies.surprise[9] == pytest.approx(anomalies.surprise.mean(), rel=0.08)


def test_missing_cells_do_not_bias_the_mean_surprise(small_model, table):
    complete, half_missing = (
        small_model.odd_rows(rows, None).surprise for rows in (table, mask_values(table, 0.5))
    )
    assert half_missing.mean() == pytest.approx(complete.mean(), rel=0.08)


def test_sampled_surprise_is_stable_across_seeds(model, table):
    first, second = (model.odd_rows(table[:200], None, seed=seed).surprise for seed in (1, 2))
    assert (first - second).abs().max() < 0.3


def test_count_model_rejects_impute_and_odd_rows():
    model = fabia.train(np.eye(4), 2, likelihood="multinomial", steps=5)
    for method in model.impute, model.odd_rows:
        with pytest.raises(ValueError, match="binary table"):
            method(np.eye(4))
