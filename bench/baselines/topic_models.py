"""LDA and HDP from tomotopy, LDA from scikit-learn, and the metrics applied to all of them."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import tomotopy
from numpy.typing import NDArray
from sklearn.decomposition import LatentDirichletAllocation

Floats = NDArray[Any]

SWEEP_COUNT = 500
ETA = 0.01  # tomotopy's Dirichlet prior on a topic's words
EPOCH_COUNT = 30  # of scikit-learn's variational Bayes
FOLD_IN_ITERATIONS = 60
BATCH_SIZE = 512


class TopicModel(NamedTuple):
    word_probabilities: Floats  # topics x words; each row sums to 1
    alpha: Floats
    prepare_inference: Callable[[Any], Callable[[], object]]  # returns the library's own call


def generate_token_lists(counts: Any) -> Iterator[list[str]]:
    tokens = counts.indices.repeat(counts.data).astype(str)
    for document in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1]):
        if len(document):
            yield document.tolist()


def run_gibbs_sampler(
    model: Any, counts: Any, thread_count: int, interval: int = SWEEP_COUNT
) -> Iterator[tuple[float, TopicModel]]:
    """Yield the training seconds and the model every `interval` sweeps. Loading is not timed."""
    for tokens in generate_token_lists(counts):
        model.add_doc(tokens)

    def prepare_inference(documents: Any) -> Callable[[], object]:
        converted = [model.make_doc(tokens) for tokens in generate_token_lists(documents)]
        return lambda: model.infer(converted, workers=thread_count)

    seconds = 0.0
    for _ in range(SWEEP_COUNT // interval):
        start = time.perf_counter()
        model.train(interval, workers=thread_count)
        seconds += time.perf_counter() - start
        is_hdp = isinstance(model, tomotopy.HDPModel)
        topics = [k for k in range(model.k) if not is_hdp or model.is_live_topic(k)]
        sizes = np.array(model.get_count_by_topics())[topics]
        alpha = model.alpha * sizes / sizes.sum() if is_hdp else np.array(model.alpha)
        # Words absent from training get the prior's pseudocount.
        weights = np.full((len(topics), counts.shape[1]), ETA)
        weights[:, np.array(model.used_vocabs, int)] = [
            model.get_topic_word_dist(k, normalize=False) for k in topics
        ]
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        yield seconds, TopicModel(probabilities, alpha, prepare_inference)


def make_lda(topic_count: int, seed: int) -> Any:
    return tomotopy.LDAModel(k=topic_count, eta=ETA, seed=seed + 1)


def make_hdp(initial_topic_count: int, seed: int) -> Any:
    return tomotopy.HDPModel(initial_k=initial_topic_count, eta=ETA, seed=seed + 1)


def fit_sklearn_lda(
    topic_count: int, counts: Any, thread_count: int, seed: int
) -> tuple[float, TopicModel]:
    model = LatentDirichletAllocation(
        topic_count,
        learning_method="batch",
        max_iter=EPOCH_COUNT,
        n_jobs=thread_count,
        random_state=seed,
    )
    start = time.perf_counter()
    model.fit(counts)
    seconds = time.perf_counter() - start
    probabilities = model.components_ / model.components_.sum(axis=1, keepdims=True)
    alpha = np.full(topic_count, model.doc_topic_prior_)
    return seconds, TopicModel(probabilities, alpha, lambda rows: lambda: model.transform(rows))


def compute_perplexity(model: TopicModel, observed: Any, held_out: Any) -> float:
    """Iterate each document's topic proportions to their fixed point, with the topics constant."""
    topics, alpha = model.word_probabilities.astype(np.float32), model.alpha.astype(np.float32)
    log_likelihood = 0.0
    for start in range(0, observed.shape[0], BATCH_SIZE):
        inputs, targets = (
            rows[start : start + BATCH_SIZE].tocoo() for rows in (observed, held_out)
        )
        proportions = np.tile(alpha / alpha.sum(), (inputs.shape[0], 1))
        for _ in range(FOLD_IN_ITERATIONS):
            ratios = (inputs.data / (proportions @ topics)[inputs.coords]).astype(np.float32)
            topic_ratios = scipy.sparse.coo_array((ratios, inputs.coords), inputs.shape) @ topics.T
            proportions = alpha + proportions * topic_ratios
            proportions /= proportions.sum(axis=1, keepdims=True)
        log_likelihood += targets.data @ np.log((proportions @ topics)[targets.coords])
    return float(np.exp(-log_likelihood / held_out.sum()))


def compute_coherence(top_words: NDArray[np.int64], documents: Any) -> float:
    """Return the mean NPMI of each topic's word pairs; a pair that never co-occurs scores -1."""
    occurrences = (documents > 0).astype(np.float64).tocsc()
    scores = []
    for words in top_words:
        columns = occurrences[:, words]
        frequencies = (columns.T @ columns).toarray() / occurrences.shape[0]
        i, j = np.triu_indices(len(words), 1)
        joint, independent = frequencies[i, j], frequencies[i, i] * frequencies[j, j]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.where(joint > 0, np.log(joint / independent) / -np.log(joint), -1)
        scores.append(npmi.mean())
    return float(np.mean(scores))
