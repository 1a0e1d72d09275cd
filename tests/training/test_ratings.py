"""`fabia.factorize` and `fabia.cluster_users`."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia import datasets
from support.comparison import compute_purity


def test_large_integer_id_is_a_label_not_an_index():
    model = fabia.factorize(([10**15, 1], [0, 10**15], [1, 5]))
    assert sorted(model.users) == [1, 10**15]


MODEL_OPTIONS = {
    "linear": {},
    "variational": {"hidden": ()},
    "neural": {"hidden": (8,)},
    "point": {"hidden": (8,), "variational": False},
}
TINY_RATINGS = (["ann", "bo", "bo", "cy"], [10, 10, 20, 30], [1, 4, 5, 2])


def split_ratings(planted, test_count=2000):
    train_set, test_set = zip(
        *((column[test_count:], column[:test_count]) for column in planted.ratings), strict=True
    )
    return train_set, test_set


def compute_rmse(model, test_set):
    return np.sqrt(np.mean((model.predict(*test_set[:2], unseen="prior") - test_set[2]) ** 2))


@pytest.fixture(scope="module")
def train_and_test():
    return split_ratings(datasets.planted_ratings())


@pytest.fixture(scope="module", params=MODEL_OPTIONS)
def kind_and_model(request, train_and_test):
    return request.param, fabia.factorize(train_and_test[0], **MODEL_OPTIONS[request.param])


def test_rmse_approaches_the_noise_level_and_intervals_are_calibrated(
    kind_and_model, train_and_test
):
    (kind, model), test_set = kind_and_model, train_and_test[1]
    assert compute_rmse(model, test_set) < (0.7 if kind == "point" else 0.58)
    low, high = model.interval(*test_set[:2])
    assert np.mean((low <= test_set[2]) & (test_set[2] <= high)) == pytest.approx(0.9, abs=0.03)
    assert kind == "point" or model.rank == 3
    assert f"rank {model.rank}" in model.summary()


@pytest.mark.parametrize("rank", [0, 1, 6])
def test_factorize_recovers_the_planted_rank(rank):
    assert fabia.factorize(datasets.planted_ratings(rank=rank, ratings=25_000).ratings).rank == rank


def test_predictions_are_independent_of_pickling_and_batching(kind_and_model, train_and_test):
    model, (users, items, _) = kind_and_model[1], train_and_test[1]
    loaded = pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.summary(), loaded.users) == (
        type(model),
        model.summary(),
        model.users,
    )
    np.testing.assert_array_equal(loaded.interval(users, items), model.interval(users, items))
    assert loaded.predict(users[77], items[77]) == model.predict(users, items)[77]
    assert loaded.recommend(5) == model.recommend(5)


def test_recommend_ranks_unrated_items_by_prediction(kind_and_model, train_and_test):
    model, (users, items, _) = kind_and_model[1], train_and_test[0]
    unrated = sorted(set(model.items) - set(items[users == 5]))
    recommended = model.recommend(5, 1000)
    assert sorted(recommended) == unrated
    assert (np.diff(model.predict(5, recommended)) <= 0).all()
    assert model.recommend(5, 3) == recommended[:3]


@pytest.mark.parametrize("options", MODEL_OPTIONS.values(), ids=MODEL_OPTIONS)
def test_factorize_is_bitwise_identical_across_thread_counts(train_and_test, options):
    serial, parallel = (
        fabia.factorize(train_and_test[0], threads=thread_count, **options)
        for thread_count in (1, 2)
    )
    np.testing.assert_array_equal(
        serial.predict(3, serial.items), parallel.predict(3, serial.items)
    )


@pytest.mark.parametrize("hidden", [None, ()])
def test_item_features_reduce_rmse_on_sparse_ratings(rng, hidden):
    years, user_factors = rng.normal(1990, 10, 1500), rng.normal(size=60)
    users, items = rng.integers(60, size=4000), rng.integers(1500, size=4000)
    values = user_factors[users] * (years[items] - 1990) / 10 + rng.normal(0, 0.3, 4000)
    train_set, test_set = (
        (users[500:], items[500:], values[500:]),
        (users[:500], items[:500], values[:500]),
    )
    features = pd.DataFrame({"year": years, "constant": 0.1}).sample(frac=1, random_state=0)
    assert compute_rmse(fabia.factorize(train_set, hidden, item_features=features), test_set) < 0.4
    assert compute_rmse(fabia.factorize(train_set, hidden), test_set) > 0.5


def test_predictions_are_equivariant_to_rating_scale(train_and_test):
    users, items, values = train_and_test[0]
    unscaled, scaled = (
        fabia.factorize((users, items, rating_values))
        for rating_values in (values, 1e6 * values - 5e7)
    )
    np.testing.assert_allclose(
        (scaled.predict(1, unscaled.items) + 5e7) / 1e6,
        unscaled.predict(1, unscaled.items),
        atol=0.01,
    )


def test_all_rating_formats_give_the_same_model(train_and_test):
    users, items, values = (column[:3000] for column in train_and_test[0])
    inputs = [
        (users.tolist(), items.astype(np.uint16), tuple(values)),
        pd.DataFrame({"when": 0, "Rating": values, "movieId": items, "User ID": users}),
        sparse.coo_array((values, (users, items))),
    ]
    expected = fabia.factorize((users, items, values)).predict(users, items)
    for ratings in inputs:
        np.testing.assert_array_equal(fabia.factorize(ratings).predict(users, items), expected)


def test_mixed_id_types_round_trip_through_a_file(tmp_path):
    users = [1, "1", ("a", (2, np.int64(3))), 2.5, "é\ud800"]
    fabia.factorize((users, ["x", "y", "x", "y", "z"], range(5))).save(tmp_path / "model")
    model = fabia.load(tmp_path / "model")
    assert model.users == tuple(users)
    assert model.predict(users[2], "x") == model.predict(users, "x")[2]
    assert sorted(model.recommend("1")) == ["x", "z"]


def test_unserializable_id_fails_save_but_not_pickle(tmp_path):
    model = fabia.factorize(([datetime.date(2020, 1, 2)], [0], [1]))
    with pytest.raises(TypeError, match=r"date\(2020, 1, 2\) cannot be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    assert pickle.loads(pickle.dumps(model)).users == model.users


@pytest.mark.parametrize(
    ("rank", "rating_count", "max_rmse"), [(0, 15_000, 0.15), (3, 6000, 0.7), (5, 15_000, 0.3)]
)
def test_point_estimate_reaches_the_expected_rmse(rank, rating_count, max_rmse):
    train_set, test_set = split_ratings(
        datasets.planted_ratings(rank=rank, ratings=rating_count, noise=0.1), 500
    )
    assert compute_rmse(fabia.factorize(train_set, variational=False), test_set) < max_rmse


@pytest.mark.parametrize("shape", [(10, 10), (2, 500)])
def test_repeated_noiseless_ratings_are_fitted_closely(rng, shape):
    users, items = rng.integers(shape, size=(180_000, 2)).T
    values = rng.normal(size=shape)[users, items]
    assert compute_rmse(fabia.factorize((users, items, values)), (users, items, values)) < 0.05


def test_unseen_ids_follow_the_unseen_option():
    model = fabia.factorize(TINY_RATINGS)
    with pytest.raises(ValueError, match=r"item '10' is not known, but 10 is: .* type int"):
        model.predict("ann", "10")
    with pytest.raises(ValueError, match="user 'di' is not known"):
        model.recommend("di")
    assert np.isnan(model.predict(["ann", "di"], 10, unseen="nan")).tolist() == [False, True]
    assert np.isnan(model.interval("di", 10, unseen="nan")).all()
    assert 1 < model.predict("di", 99, unseen="prior") < 5
    assert model.predict([], []).shape == (0,)


def test_duplicate_ratings_each_count():
    model = fabia.factorize(([0] * 40, [0] * 40, [1] * 10 + [5] * 30))
    assert model.predict(0, 0) == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("options", MODEL_OPTIONS.values(), ids=MODEL_OPTIONS)
@pytest.mark.parametrize(
    "ratings",
    [([0], [0], [3]), ([0, 1, 1], [0, 0, 1], [2, 2, 2]), TINY_RATINGS],
    ids=["one", "constant", "few"],
)
def test_degenerate_ratings_give_predictions_in_range(ratings, options):
    for model in (fabia.factorize(ratings, **options), fabia.cluster_users(ratings)):
        predictions = pickle.loads(pickle.dumps(model)).predict(*ratings[:2])
        assert ((min(ratings[2]) <= predictions) & (predictions <= max(ratings[2]))).all()


@pytest.mark.parametrize(("block_count", "hidden"), [(1, ()), (4, ()), (7, (8,))])
def test_cluster_users_recovers_planted_blocks(block_count, hidden):
    planted_ratings = datasets.planted_ratings(rank=8, blocks=block_count)
    train_set, test_set = split_ratings(planted_ratings)
    model = pickle.loads(pickle.dumps(fabia.cluster_users(train_set, hidden)))
    assert model.n_blocks == block_count
    assert compute_purity(model.labels, planted_ratings.labels) > 0.98
    assert compute_rmse(model, test_set) < 0.56


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fabia.factorize(([], [], [])), "no ratings"),
        (lambda: fabia.factorize(([0, 1], [0], [1])), "differ in length"),
        (lambda: fabia.factorize(([0, 1], [0, 0], [1, np.nan])), "rating 1 is nan"),
        (lambda: fabia.factorize(([0], [0], ["good"])), "must be a number.*good"),
        (lambda: fabia.factorize(([0, None], [0, 0], [1, 2])), "user id is None"),
        (lambda: fabia.factorize((np.array([0, np.nan]), [0, 0], [1, 2])), "user id is nan"),
        (lambda: fabia.factorize(([0], pd.array([None], "string"), [1])), "item id is <NA>"),
        (lambda: fabia.factorize(pd.DataFrame({"user": [0], "b": 0, "rating": 1})), "like 'item'"),
        (lambda: fabia.factorize(np.ones((3, 3))), "not a ndarray"),
        (
            lambda: fabia.factorize(TINY_RATINGS, item_features=np.ones((30, 2))),
            "30 is not known in item_f",
        ),
        (
            lambda: fabia.factorize(TINY_RATINGS, item_features=np.full((31, 1), np.nan)),
            r"\[0, 0\] is nan",
        ),
        (lambda: fabia.factorize(TINY_RATINGS, item_features=np.ones((31, 3000))), "at most 2048"),
        (
            lambda: fabia.factorize(
                TINY_RATINGS, item_features=pd.DataFrame({"Item ID": [10, 20, 30]}, [10, 20, 30])
            ),
            "set_index",
        ),
        (lambda: fabia.factorize((np.ma.masked_equal([0, 9], 9), [0, 0], [1, 2])), "id is masked"),
        (lambda: fabia.factorize(TINY_RATINGS, (0,)), r"hidden\[0\] must be"),
        (lambda: fabia.factorize(TINY_RATINGS).interval("bo", 10, 90), "level must be"),
        (
            lambda: fabia.factorize(TINY_RATINGS).predict(["bo"], [10, 20]),
            "1 ids on one side and 2",
        ),
        (lambda: fabia.factorize(TINY_RATINGS).predict("bo", 10, unseen="mean"), "unseen must be"),
        (lambda: fabia.factorize(sparse.coo_array(([1], ([10**13], [0])))), "would need"),
    ],
)
def test_invalid_rating_input_error_names_the_cause(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()


def test_progress_true_draws_a_progress_bar(capsys):
    fabia.factorize(TINY_RATINGS, progress=True)
    assert "size" in capsys.readouterr().err


@pytest.mark.parametrize("fit", [fabia.factorize, fabia.cluster_users])
def test_cuda_rating_models_match_cpu(cuda, fit):
    ratings = datasets.planted_ratings(8, 6, 1, ratings=200, blocks=2, seed=1).ratings
    cpu_model, gpu_model = (fit(ratings, device=device) for device in ("cpu", cuda))
    np.testing.assert_allclose(
        gpu_model.predict(*ratings[:2]), cpu_model.predict(*ratings[:2]), atol=0.02
    )
