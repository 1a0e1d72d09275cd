"""DataFrames: binary labels, categorical columns, and row and column labels of results."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia import reference

ROW_COUNT = 1500
COLOUR_PROBABILITIES = np.array([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7]])


def train_briefly(data, **options):
    return fabia.train(data, 3, **{"steps": 20} | options)


@pytest.fixture(scope="module")
def survey():
    """Mixed columns that all depend on one binary latent variable; 10% of cells are missing."""
    rng = np.random.default_rng(0)
    latent = rng.integers(2, size=ROW_COUNT)

    def sample_column(value_if_off, value_if_on):
        return np.where(latent ^ (rng.random(ROW_COUNT) < 0.1), value_if_on, value_if_off)

    colour = (rng.random((ROW_COUNT, 1)) > COLOUR_PROBABILITIES[latent].cumsum(axis=1)).sum(axis=1)
    columns = {
        "smokes": sample_column("No", "Yes"),
        "colour": np.array(["blue", "green", "rosé"])[colour],
        "side": sample_column("left", "right"),
        "drives": sample_column(0, 1),
        "votes": pd.array(sample_column(False, True), "boolean"),
        "size": pd.Categorical(sample_column(10, 30), [10, 20, 30]),
    }
    frame = pd.DataFrame(columns, [f"person {row}" for row in range(ROW_COUNT)])
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.fixture(scope="module")
def model(survey):
    return fabia.train(survey)


def test_categorical_columns_become_softmax_groups(model):
    assert model.columns == (
        *("smokes", "colour=blue", "colour=green", "colour=rosé", "side=right", "drives", "votes"),
        *("size=10", "size=20", "size=30"),
    )
    assert model.groups == (range(1, 4), range(7, 10))
    assert model.hidden == (1,)
    logits = np.array([[0], [1]]) * model.weights[0][:, 1:4] + model.biases[0][1:4]
    frequencies = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        frequencies[np.argsort(-frequencies[:, 0])], COLOUR_PROBABILITIES, atol=0.04
    )


def test_units_are_oriented_to_raise_their_columns():
    rng = np.random.default_rng(0)
    latents = rng.random((500, 3)) < 0.4
    rows = latents.repeat(4, axis=1) ^ (rng.random((500, 12)) < 0.1)
    for seed in range(3):
        model = fabia.train(rows, (3, 2), select=None, steps=1500, seed=seed)
        assert sorted(word for topic in model.topics(4) for word in topic.words) == list(range(12))
        assert model.elbo(rows, 100).mean() == pytest.approx(model.history[-1].bound, abs=0.1)


def test_probabilities_of_all_rows_sum_to_one(model, survey):
    categories = [["no", "yes"], ["blue", "green", "rosé"], ["left", "right"], [0, 1], [0, 1]]
    rows = pd.MultiIndex.from_product([*categories, [10, 20, 30]], names=survey.columns)
    for candidate in model, model.independent():
        assert np.exp(candidate.log_likelihood(rows.to_frame())).sum() == pytest.approx(1, abs=1e-5)


def test_imputed_category_probabilities_are_exact(device, survey):
    model = train_briefly(survey, steps=5, batch_size=9, learning_rate=0.5, device=device)
    row = survey.iloc[[0]].assign(colour=None)
    imputed = model.impute(row, device=device).filter(like="colour").iloc[0]
    completions = pd.concat([row.assign(colour=colour) for colour in ("blue", "green", "rosé")])
    scores = model.log_likelihood(completions, device=device)
    np.testing.assert_allclose(imputed, np.exp(scores) / np.exp(scores).sum(), atol=1e-5)
    anomalies = model.odd_rows(
        completions.iloc[:1].fillna(survey.mode().iloc[0]), cells=9, device=device
    )
    assert len(anomalies.cells.iloc[0]) == 6


def test_log_likelihood_matches_reference_for_every_encoding(model, survey):
    encoded = model.impute(survey.dropna()[:20])
    expected = reference.log_likelihood(model.weights, model.biases, encoded, groups=model.groups)
    for data in survey.dropna()[:20], encoded, encoded.to_numpy(), survey.dropna()[:20].to_numpy():
        np.testing.assert_allclose(model.log_likelihood(data), expected, atol=1e-4)


def test_results_keep_the_row_index(model, survey):
    rows = survey.iloc[[5, 2, 9], ::-1]
    for method in model.elbo, model.log_likelihood, model.transform, model.impute:
        assert list(method(rows).index) == ["person 5", "person 2", "person 9"]
        assert len(method(rows[:0])) == 0
    assert list(model.transform(rows).columns) == ["unit_1"]
    assert set(model.odd_rows(rows).index) == set(rows.index)
    assert list(model.impute(rows).columns[:4]) == ["size=10", "size=20", "size=30", "votes"]
    pd.testing.assert_series_equal(model.elbo(rows), model.elbo(survey).iloc[[5, 2, 9]])


def test_impute_labels_changes_only_missing_cells(model, survey):
    rows = survey.iloc[:, ::-1]
    imputed = model.impute(rows, labels=True)
    assert not imputed.isna().any(axis=None)
    pd.testing.assert_frame_equal(imputed.mask(rows.isna()), rows)
    probabilities = model.impute(rows)
    most_probable = probabilities.filter(like="colour").idxmax(axis=1).str.removeprefix("colour=")
    assert list(imputed.colour) == list(most_probable)
    assert list(imputed.smokes) == list(np.where(probabilities.smokes > 0.5, "Yes", "No"))


def test_imputed_labels_use_the_spelling_of_the_input_or_else_of_training(model, survey):
    row = pd.DataFrame([[np.nan, "blue", "left", 0, False, 10]], columns=survey.columns)
    assert model.impute(row, labels=True).smokes[0] == "No"
    rows = pd.concat([row, row.assign(smokes="TRUE")])
    assert list(model.impute(rows, labels=True).smokes) == ["FALSE", "TRUE"]


def test_odd_rows_reports_the_column_and_value_of_anomalous_cells(model, survey):
    rows = survey[:50].copy()
    rows.loc["person 7"] = ["No", "blue", "left", 0, False, 20]
    anomalies = model.odd_rows(rows, 1)
    assert anomalies.index[0] == "person 7"
    assert anomalies.cells.iloc[0][0] == ("size", 20, pytest.approx(0, abs=0.002))


def test_samples_use_the_labels_of_training(model, survey):
    rows = model.sample(20_000)
    assert list(rows.columns) == list(survey.columns)
    for name in "smokes", "colour", "side":
        frequencies = [
            frame[name].value_counts(normalize=True).sort_index() for frame in (rows, survey)
        ]
        pd.testing.assert_series_equal(*frequencies, atol=0.02, check_index_type=False)
    assert model.log_likelihood(rows).mean() > model.independent().log_likelihood(rows).mean() + 1


def test_saved_and_pickled_models_keep_category_labels(model, survey, tmp_path):
    model.save(tmp_path / "model")
    for loaded in fabia.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(
            *(candidate.impute(survey, labels=True) for candidate in (loaded, model))
        )


def test_stream_keeps_the_categories_of_its_first_chunk(survey, tmp_path):
    stream = fabia.Stream(2)
    stream.partial_fit(survey[:300])
    stream.save(tmp_path / "stream")
    resumed = fabia.Stream(2, checkpoint=tmp_path / "stream")
    resumed.partial_fit(survey[300:].iloc[:, ::-1])
    assert set(resumed.model().sample(100).side) == {"left", "right"}


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("false_label", "true_label"),
    [("no", "yes"), (" NO", "Yes "), ("n", "Y"), ("FALSE", "true"), ("0", "1"), (False, True)],
)
def test_boolean_labels_are_encoded_as_0_and_1(false_label, true_label, dtype, table):
    frame = (
        pd.DataFrame(table[:60]).map(lambda cell: true_label if cell else false_label).astype(dtype)
    )
    np.testing.assert_array_equal(
        train_briefly(frame).weights[0], train_briefly(table[:60]).weights[0]
    )


def test_equivalent_spellings_map_to_one_category():
    normalized = pd.DataFrame({"a": ["yes", "no", "maybe"] * 6, "b": ["dark red", "blue"] * 9})
    unnormalized = pd.DataFrame(
        {"a": ["yes", "no", "maybe", "yes ", "no", "maybe"] * 3, "b": ["dark red", "blue"] * 9}
    )
    unnormalized.loc[[3, 4], "a"], unnormalized.loc[2, "b"] = ["YES", "n"], " Dark Red"
    assert train_briefly(unnormalized).groups == (range(3),)
    np.testing.assert_array_equal(
        train_briefly(normalized).elbo(unnormalized), train_briefly(normalized).elbo(normalized)
    )


def test_short_codes_that_differ_only_in_case_are_ambiguous():
    frame = pd.DataFrame({"gene": ["AA", "Aa", "aa"] * 5})
    with pytest.raises(ValueError, match=r"'gene'.*differ only in case"):
        train_briefly(frame)
    model = train_briefly(frame.astype("category"))
    np.testing.assert_array_equal(model.impute(frame[:3]), np.eye(3))


@pytest.mark.parametrize("pair", [("1", "Y"), ("1.1", "1.10"), ("007", "7")], ids=str)
def test_categories_that_parse_to_equal_values_are_not_merged(pair):
    frame = pd.DataFrame({"code": [*pair, "X", pair[1]] * 5})
    with pytest.raises(ValueError, match="may be one category or several"):
        train_briefly(frame)
    model = fabia.train(frame.astype("category"), (), steps=5)
    new_rows = pd.DataFrame({"code": [pair[0], None]})
    assert tuple(model.impute(new_rows, labels=True).code) == pair


def test_unseen_category_error_names_the_cell(model, survey):
    rows = survey[:5].copy()
    rows.iloc[3, 1] = "mauve"
    with pytest.raises(ValueError, match=r"data\[3, 'colour'\] is 'mauve'.*'blue', 'green'"):
        model.log_likelihood(rows)
    with pytest.raises(ValueError, match=r"data\[0, 'smokes'\] is 'often'"):
        model.log_likelihood(survey[:5].assign(smokes="often"))


def test_integer_codes_error_suggests_the_category_dtype():
    frame = pd.DataFrame({"stars": [1, 2, 3, 1, 2, 3]})
    with pytest.raises(ValueError, match=r"data\[1, 'stars'\] is 2.*astype\('category'\)"):
        train_briefly(frame)
    assert train_briefly(frame.astype("category")).columns == ("stars=1", "stars=2", "stars=3")


@pytest.mark.parametrize("likelihood", ["bernoulli", "multinomial"])
@pytest.mark.parametrize(
    "column",
    [[f"I think {row}" for row in range(40)], range(40), np.arange(40) ** 2 + 1000],
    ids=["text", "numbered", "ids"],
)
def test_id_and_free_text_columns_are_rejected_by_name(column, likelihood, table):
    frame = pd.DataFrame(table[:40]).assign(PersonID=column)
    with pytest.raises(ValueError, match=r"'PersonID'.*set_index\('PersonID'\).*drop it"):
        train_briefly(frame, likelihood=likelihood)


def test_short_column_of_distinct_counts_is_not_treated_as_ids():
    frame = pd.DataFrame({"said": [7, 2, 9, 4, 0], "goal": [1, 2, 3, 4, 5]})
    assert train_briefly(frame, likelihood="multinomial").columns == ("said", "goal")


def test_category_probabilities_must_sum_to_one(model, survey):
    encoded = model.impute(survey[:3])
    assert np.isfinite(model.log_likelihood(encoded)).all()
    encoded.iloc[2, 1:4] = 1, 1, 0
    with pytest.raises(ValueError, match=r"data\[2, 'colour=blue'\].*add up to 1"):
        model.log_likelihood(encoded)


def test_categorical_user_features_equal_one_hot_features():
    users, items, values = fabia.datasets.planted_ratings(30, 20).ratings
    jobs = pd.DataFrame({"job": ["cook", "pilot", "nurse"] * 10, "age": np.arange(30) % 7})
    dummies = pd.get_dummies(jobs.job).assign(age=jobs.age)
    models = [
        fabia.factorize((users, items, values), user_features=features)
        for features in (jobs, dummies)
    ]
    np.testing.assert_array_equal(*(model.predict(users, items) for model in models))


def test_corpus_is_aligned_by_word_and_keeps_document_names():
    counts = sparse.csr_array(np.arange(12).reshape(4, 3))
    model = train_briefly(fabia.Corpus(counts, ["a", "b", "c"]), likelihood="multinomial")
    assert model.columns == ("a", "b", "c")
    new_corpus = fabia.Corpus(
        sparse.csr_array([[2, 5, 1], [0, 1, 0]]), ["c", "new", "a"], ["x", "y"]
    )
    scores = model.log_likelihood(new_corpus)
    assert list(scores.index) == ["x", "y"]
    np.testing.assert_array_equal(scores, model.log_likelihood([[1, 0, 2], [0, 0, 0]]))
    assert np.isfinite(model.perplexity(*fabia.split_tokens(new_corpus, 0.5)))
