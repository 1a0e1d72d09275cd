"""Topic models: training on word counts, perplexity, coherence and token splits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

import fabia
from fabia import datasets, reference

MULTINOMIAL = {"likelihood": "multinomial"}
WORDS = [f"w{index}" for index in range(200)]


@pytest.fixture(scope="module")
def planted():
    return datasets.planted_topics(3000)


@pytest.fixture(scope="module")
def train_counts(planted):
    return planted.data[:2000]


@pytest.fixture(scope="module")
def unseen_counts(planted):
    return planted.data[2000:]


@pytest.fixture(scope="module")
def topic_model(train_counts):
    return fabia.train(train_counts, 20, columns=WORDS, **MULTINOMIAL)


@pytest.fixture(scope="module")
def deep_model(train_counts):
    return fabia.train(train_counts, (20, 6), select=None, steps=1000, **MULTINOMIAL)


def compute_true_perplexity(planted, observed, held_out):
    """Return the perplexity under the planted network's exact posterior predictive."""
    (unit_count,), (weights,), (bias, prior) = planted.hidden, planted.weights, planted.biases
    states = np.arange(2**unit_count)[:, None] >> np.arange(unit_count) & 1
    log_probabilities = states @ weights + bias
    log_probabilities -= np.logaddexp.reduce(log_probabilities, axis=1, keepdims=True)
    log_joint = observed @ log_probabilities.T + states @ prior
    posterior = np.exp(log_joint - np.logaddexp.reduce(log_joint, axis=1, keepdims=True))
    return np.exp(
        -held_out.multiply(np.log(posterior @ np.exp(log_probabilities))).sum() / held_out.sum()
    )


def test_planted_topics_are_recovered(topic_model, train_counts):
    assert topic_model.hidden == (5,)
    assert topic_model.likelihood == "multinomial"
    assert "over 200 words" in topic_model.summary()
    topics = topic_model.topics(8, train_counts)
    planted_indices = [{int(word[1:]) % 5 for word in topic.words} for topic in topics]
    assert sorted(map(tuple, planted_indices)) == [(0,), (1,), (2,), (3,), (4,)]
    for topic in topics:
        assert topic.usage == pytest.approx(0.2, abs=0.04)
        assert topic.coherence > 0.1
        assert [score for _, score in topic] == sorted((score for _, score in topic), reverse=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"select": "validation"}, {"estimator": "nvil"}, {"estimator": "vimco"}],
    ids=str,
)
def test_every_estimator_and_selection_approaches_the_true_perplexity(
    planted, train_counts, unseen_counts, options
):
    model = fabia.train(train_counts, 12, **MULTINOMIAL, **options)
    token_split = fabia.split_tokens(unseen_counts)
    assert model.perplexity(*token_split) < 1.02 * compute_true_perplexity(planted, *token_split)


def test_short_run_with_a_large_vocabulary_keeps_its_topics():
    counts = datasets.planted_topics(300, 3000, 3, length=100).data
    assert fabia.train(counts, 8, steps=1200, batch_size=30, **MULTINOMIAL).hidden[0] >= 3


def test_independent_words_give_no_hidden_units():
    counts = np.random.default_rng(0).multinomial(30, np.arange(1, 41) / 820, 1500)
    model = fabia.train(counts, **MULTINOMIAL)
    assert (model.hidden, model.topics()) == ((), [])
    assert model.transform(counts, refine=True).shape == (1500, 0)
    frequencies = counts.sum(axis=0) / counts.sum()
    assert model.perplexity(counts, counts) == pytest.approx(
        np.exp(-frequencies @ np.log(frequencies)), rel=1e-3
    )
    assert model.sample(3).sum() == 90


@pytest.mark.parametrize("length", [5, 20_000])
def test_perplexity_is_accurate_for_short_and_long_documents(topic_model, length):
    planted = datasets.planted_topics(300, length=length, seed=1)
    token_split = fabia.split_tokens(planted.data)
    assert topic_model.perplexity(*token_split) < 1.03 * compute_true_perplexity(
        planted, *token_split
    )


def test_training_on_long_documents_approaches_the_true_perplexity():
    planted = datasets.planted_topics(700, length=5000)
    model = fabia.train(planted.data[:600], 12, steps=3000, **MULTINOMIAL)
    token_split = fabia.split_tokens(planted.data[600:])
    assert model.perplexity(*token_split) < 1.01 * compute_true_perplexity(planted, *token_split)


def test_perplexity_is_computed_from_the_transformed_means(deep_model, unseen_counts):
    observed, held_out = fabia.split_tokens(unseen_counts)
    for refine in (True, False):
        logits = (
            deep_model.transform(observed, refine=refine) @ deep_model.weights[0]
            + deep_model.biases[0]
        )
        total = reference.score_counts(held_out.toarray(), logits)[0].sum()
        expected = np.exp(-total / held_out.sum())
        assert deep_model.perplexity(observed, held_out, refine=refine) == pytest.approx(
            expected, rel=1e-5
        )


def test_count_scores_match_enumeration(topic_model, unseen_counts):
    rows = unseen_counts[:20].toarray()
    exact = reference.log_likelihood(topic_model.weights, topic_model.biases, rows, "multinomial")
    np.testing.assert_allclose(topic_model.log_likelihood(rows), exact, rtol=1e-5)
    layers = (
        topic_model.weights,
        topic_model.biases,
        topic_model.recognition_weights,
        topic_model.recognition_biases,
    )
    np.testing.assert_allclose(
        topic_model.elbo(rows, 20_000), reference.elbo(*layers, rows, "multinomial"), atol=0.25
    )
    logits = reference.count_layer(
        rows, topic_model.recognition_weights[0], topic_model.recognition_biases[0]
    )
    np.testing.assert_allclose(topic_model.transform(rows), reference.sigmoid(logits), atol=1e-5)


def test_importance_sampling_approximates_enumeration(train_counts, unseen_counts):
    model = fabia.train(train_counts, (11, 2), select=None, steps=500, **MULTINOMIAL)
    rows = unseen_counts[:5].toarray()
    exact = reference.log_likelihood(model.weights, model.biases, rows, "multinomial")
    np.testing.assert_allclose(model.log_likelihood(rows, 20_000), exact, atol=0.05)


def test_document_result_is_independent_of_the_batch(deep_model, unseen_counts):
    for method in (
        deep_model.elbo,
        deep_model.log_likelihood,
        deep_model.transform,
        lambda rows: deep_model.transform(rows, refine=True),
    ):
        np.testing.assert_array_equal(
            method(unseen_counts[:300])[[290]], method(unseen_counts[[290]])
        )


def test_empty_document_and_unseen_word_get_prior_scores(train_counts):
    model = fabia.train(
        sparse.hstack([train_counts, sparse.csr_array((2000, 1))]), 6, steps=3000, **MULTINOMIAL
    )
    rows = np.zeros((2, 201))
    rows[1, 200] = 1
    empty_score, unseen_word_score = model.log_likelihood(rows)
    assert empty_score == pytest.approx(0, abs=1e-5)
    assert unseen_word_score == pytest.approx(np.log(0.1 / train_counts.sum()), abs=1.5)
    np.testing.assert_allclose(
        model.transform(rows, refine=True)[0], reference.sigmoid(model.biases[1]), atol=0.01
    )


@pytest.mark.parametrize("counts", [[[0, 0]], [[3]], [[0, 7], [0, 0]]], ids=str)
def test_degenerate_corpora_give_finite_scores(counts):
    assert np.isfinite(fabia.train(counts, steps=300, **MULTINOMIAL).log_likelihood(counts)).all()


def test_sampled_documents_match_the_model(topic_model, train_counts):
    sample = topic_model.sample(4000)
    assert (sample.sum(axis=1) == 50).all()
    np.testing.assert_allclose(sample.mean(axis=0), train_counts.mean(axis=0), rtol=0.15, atol=0.02)
    assert topic_model.transform(sample).mean() == pytest.approx(0.2, abs=0.03)
    assert topic_model.sample(3, length=7).sum() == 21


def test_coherence_matches_a_manual_calculation():
    counts = np.array([[1, 2, 0], [1, 1, 0], [3, 0, 0], [0, 0, 1]])
    (topic,) = fabia.train(counts, 1, select=None, steps=1, **MULTINOMIAL).topics(5, counts)
    assert sorted(topic.words) == [0, 1, 2]
    assert topic.coherence == pytest.approx((np.log(0.5 / (0.75 * 0.5)) / np.log(2) - 2) / 3)


def test_count_training_is_bitwise_identical_across_thread_counts(train_counts):
    serial, parallel = (
        fabia.train(train_counts, 40, steps=150, threads=thread_count, **MULTINOMIAL)
        for thread_count in (1, 2)
    )
    np.testing.assert_array_equal(serial.recognition_weights[0], parallel.recognition_weights[0])


def test_pickled_topic_model_gives_the_same_results(topic_model, unseen_counts):
    loaded = pickle.loads(pickle.dumps(topic_model))
    np.testing.assert_array_equal(loaded.elbo(unseen_counts), topic_model.elbo(unseen_counts))
    assert loaded.topics() == topic_model.topics()


def test_count_frames_are_split_and_aligned_by_label(topic_model, unseen_counts):
    frame = pd.DataFrame(unseen_counts[:50].toarray(), columns=WORDS)
    observed, held_out = fabia.split_tokens(frame)
    assert (observed + held_out == frame).all(axis=None)
    assert topic_model.perplexity(observed.iloc[:, ::-1], held_out) == topic_model.perplexity(
        *fabia.split_tokens(unseen_counts[:50])
    )


@given(arrays(np.int64, (4, 6), elements=st.integers(0, 30)), st.sampled_from([0, 0.2, 0.5, 1]))
def test_split_tokens_preserves_every_token(counts, fraction):
    observed, held_out = fabia.split_tokens(counts, fraction)
    np.testing.assert_array_equal((observed + held_out).toarray(), counts)
    assert np.abs(held_out.sum(axis=1) - fraction * counts.sum(axis=1)).max() <= 0.5


def test_split_tokens_is_unbiased_across_words():
    _, held_out = fabia.split_tokens(np.tile([1, 6, 3], (20_000, 1)))
    np.testing.assert_allclose(held_out.mean(axis=0), [0.2, 1.2, 0.6], atol=0.015)


@pytest.mark.parametrize("container", [np.array, sparse.coo_array])
@pytest.mark.parametrize("value", [-1, 0.5, np.nan, np.inf, 2.0**25])
def test_invalid_count_error_names_the_cell(value, container):
    with pytest.raises(ValueError, match=r"data\[1, 2\] is .*whole numbers"):
        fabia.train(container([[1, 0, 0], [0, 2, value]]), **MULTINOMIAL)


def test_invalid_topic_call_error_names_the_cause(topic_model, model, table, unseen_counts):
    for call, message in [
        (lambda: fabia.train(unseen_counts), "likelihood='multinomial'"),
        (lambda: fabia.train([[2**24, 1]], **MULTINOMIAL), "16777217 tokens"),
        (lambda: model.perplexity(table, table), "perplexity is for a model of counts"),
        (lambda: model.transform(table, refine=True), "is for a model of counts"),
        (lambda: model.sample(1, length=3), "length is for a model of counts"),
        (
            lambda: topic_model.perplexity(unseen_counts, unseen_counts[:3]),
            "1000 rows and held_out 3",
        ),
        (
            lambda: topic_model.perplexity(unseen_counts, unseen_counts[:, :3]),
            "held_out has 3 columns",
        ),
        (lambda: topic_model.perplexity(unseen_counts, 0 * unseen_counts), "no tokens"),
        (lambda: topic_model.transform(unseen_counts, 2, refine=True), "refine is for layer 1"),
        (lambda: topic_model.topics(0), "top must be"),
        (lambda: topic_model.topics(3, -unseen_counts), "whole numbers"),
        (lambda: fabia.train(np.eye(20), select="validation", **MULTINOMIAL), "too short"),
        (lambda: topic_model.sample(1, length=-1), "length must be"),
        (lambda: fabia.split_tokens(unseen_counts, 1.5), "share must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_cuda_count_training_and_scoring_match_cpu(cuda, train_counts):
    rows, options = (
        train_counts[:7],
        {"steps": 23, "batch_size": 5, "learning_rate": 0.001, **MULTINOMIAL},
    )
    cpu_model, gpu_model = (
        fabia.train(train_counts, (11, 3), device=device, **options) for device in ("cpu", cuda)
    )
    np.testing.assert_allclose(gpu_model.weights[0], cpu_model.weights[0], atol=5e-4)
    np.testing.assert_allclose(
        gpu_model.recognition_weights[0], cpu_model.recognition_weights[0], atol=5e-4
    )
    np.testing.assert_allclose(
        cpu_model.log_likelihood(rows, 5, device=cuda), cpu_model.log_likelihood(rows, 5), rtol=1e-4
    )
    assert cpu_model.perplexity(rows, rows, device=cuda) == pytest.approx(
        cpu_model.perplexity(rows, rows), rel=1e-4
    )
