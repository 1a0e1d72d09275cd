"""`fabia.sklearn.BeliefNetwork` with scikit-learn's checks, pipelines and joblib."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import fabia
from fabia.sklearn import BeliefNetwork


@estimator_checks.parametrize_with_checks([BeliefNetwork(3, steps=20)])
def test_estimator_passes_sklearn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_estimator_passes_feature_name_checks(check):
    check("BeliefNetwork", BeliefNetwork(3, steps=20))


def test_estimator_matches_train(table):
    estimator, model = BeliefNetwork(4, steps=50).fit(table), fabia.train(table, 4, steps=50)
    np.testing.assert_array_equal(estimator.transform(table), model.transform(table))
    assert estimator.score(table) == model.log_likelihood(table).mean()


def test_pipeline_features_preserve_classification_accuracy(table):
    pipeline = make_pipeline(BeliefNetwork(8, steps=1500), LogisticRegression())
    features_and_target = table[:, 1:], table[:, 0]
    baseline_accuracy = cross_val_score(LogisticRegression(), *features_and_target, cv=2).mean()
    assert (
        cross_val_score(pipeline, *features_and_target, cv=2).mean()
        > baseline_accuracy - 0.02
        > 0.6
    )


def test_grid_search_selects_the_planted_width(table):
    search = GridSearchCV(BeliefNetwork(steps=1000), {"hidden": [1, 5]}, cv=2).fit(table)
    assert search.best_estimator_.hidden_ == (5,)


def test_mixed_frame_is_recoded_and_keeps_its_index(table):
    frame = pd.DataFrame(np.where(table[:99, :3], "yes", "no"), columns=["a", "b", "c"])
    frame = frame.assign(d=["red", "green", None] * 33, e=[1, 2, 9] * 33, f=np.arange(99) * 0.5)
    estimator = BeliefNetwork(2, steps=20).set_output(transform="pandas").fit(frame)
    assert estimator.model_.columns == ("a", "b", "c", "d=red", "e=1", "e=2", "e=9", "f")
    assert estimator.model_.column_means[-1] == pytest.approx(0.5)
    transformed = estimator.transform(frame[5:7].assign(e=4, f=1000))
    assert (list(transformed.index), list(transformed.columns)) == ([5, 6], ["unit_1", "unit_2"])


@pytest.mark.parametrize("codes", [(1, 2), (0, 255), (-1, 1)], ids=str)
def test_two_valued_columns_are_binarized_unless_recode_is_false(codes, table):
    coded = np.array(codes)[table]
    expected, recoded = (BeliefNetwork(3, steps=20).fit_transform(rows) for rows in (table, coded))
    np.testing.assert_array_equal(recoded, expected)
    with pytest.raises(ValueError, match="cells must be 0 or 1"):
        BeliefNetwork(recode=False).fit(coded)


def test_validation_rows_are_recoded(table):
    expected_history, recoded_history = (
        BeliefNetwork(3, steps=20, validation=rows[:50]).fit(rows[50:]).model_.history
        for rows in (table, table + 1)
    )
    assert recoded_history == expected_history


def test_recoding_rejects_infinity():
    with pytest.raises(ValueError, match="'age' holds infinity"):
        BeliefNetwork().fit(pd.DataFrame({"age": [1.5, 30, np.inf]}))


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_frames_and_arrays_are_interchangeable(table):
    frame = pd.DataFrame(table[:50, :4] + 1, columns=[*"abcd"])
    frame_estimator = BeliefNetwork(2, steps=5, random_state=3).fit(frame)
    array_estimator = BeliefNetwork(2, steps=5, random_state=np.int64(3)).fit(frame.to_numpy())
    np.testing.assert_array_equal(
        frame_estimator.transform(frame.to_numpy()), array_estimator.transform(frame)
    )


def test_transform_without_hidden_units_returns_one_column(table):
    assert BeliefNetwork((), steps=5).fit_transform(table).shape == (1000, 1)


def train_restarts(table, **options):
    fit = joblib.delayed(fabia.train)
    return joblib.Parallel(**options)(fit(table, 5, steps=50, seed=seed) for seed in range(2))


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_dask_results_match_local_results(table):
    from distributed import Client, LocalCluster

    estimator = BeliefNetwork(5, steps=50)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        models, scores = (
            train_restarts(table, n_jobs=2),
            cross_val_score(estimator, table, cv=2, n_jobs=2),
        )
        assert cluster.scheduler.n_tasks >= 2
    for remote_model, local_model in zip(models, train_restarts(table), strict=True):
        np.testing.assert_array_equal(remote_model.weights[0], local_model.weights[0])
    np.testing.assert_array_equal(scores, cross_val_score(estimator, table, cv=2))
