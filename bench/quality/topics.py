"""Compare fabia's topic models with LDA and HDP; print Markdown tables.

All methods use the same tokens and thread count. Perplexity is that of a fifth of each test
document's tokens, given the rest. Coherence is the NPMI of each topic's top ten words in the
training set.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fabia
from bench.baselines.topic_models import (
    TopicModel,
    compute_coherence,
    compute_perplexity,
    fit_sklearn_lda,
    make_hdp,
    make_lda,
    run_gibbs_sampler,
)
from bench.support.datasets import CORPUS_LOADERS, Corpus
from bench.support.reporting import format_widths, print_table
from bench.support.timing import time_call

TOP_WORD_COUNT = 10
INITIAL_WIDTHS = (128, 256, 512)
HDP_INITIAL_TOPIC_COUNTS = (2, 50, 200)
TARGET_TOPIC_COUNT = 200
TARGET_STEP_COUNTS = (250, 500, 750, 1_000, 1_500, 2_000, 3_000, 4_000, 6_000)
EVALUATION_INTERVAL = 20  # Gibbs sweeps
HEADER = ["Method", "Size", "Training seconds", "Perplexity", "NPMI", "Inference seconds"]


class Result(NamedTuple):
    size: str
    seconds: float
    perplexity: float
    coherence: float
    inference_seconds: float

    def format_row(self, method: str) -> list[str]:
        return [
            method,
            self.size,
            f"{self.seconds:.1f}",
            f"{self.perplexity:,.0f}",
            f"{self.coherence:.3f}",
            f"{self.inference_seconds:.2f}",
        ]


class Evaluator(NamedTuple):
    corpus: Corpus
    thread_count: int
    seed: int

    def evaluate_network(self, hidden: Any = "auto", **options: Any) -> Result:
        train, observed, held_out, _ = self.corpus
        options |= {"seed": self.seed, "threads": self.thread_count, "progress": False}
        seconds, model = time_call(
            lambda: fabia.train(train, hidden, likelihood="multinomial", **options)
        )
        inference_seconds, _ = time_call(
            lambda: model.transform(observed, refine=True, threads=self.thread_count)
        )
        top_words = np.array([topic.words for topic in model.topics(TOP_WORD_COUNT)])
        return Result(
            format_widths(model.hidden),
            seconds,
            model.perplexity(observed, held_out),
            compute_coherence(top_words, train),
            inference_seconds,
        )

    def evaluate_baseline(self, seconds: float, model: TopicModel) -> Result:
        train, observed, held_out, _ = self.corpus
        inference_seconds, _ = time_call(model.prepare_inference(observed))
        top_words = np.argsort(-model.word_probabilities)[:, :TOP_WORD_COUNT]
        return Result(
            str(len(top_words)),
            seconds,
            compute_perplexity(model, observed, held_out),
            compute_coherence(top_words, train),
            inference_seconds,
        )

    def evaluate_tomotopy(self, model: Any) -> Result:
        checkpoints = run_gibbs_sampler(model, self.corpus.train, self.thread_count)
        return self.evaluate_baseline(*next(checkpoints))


def generate_quality_rows(evaluator: Evaluator) -> Iterator[list[str]]:
    corpus, thread_count, seed = evaluator
    yield evaluator.evaluate_network().format_row("fabia")
    yield evaluator.evaluate_network(select="validation").format_row("fabia, validation")
    for topic_count in (50, 200):
        result = evaluator.evaluate_tomotopy(make_lda(topic_count, seed))
        yield result.format_row(f"tomotopy LDA-{topic_count}")
    result = evaluator.evaluate_baseline(*fit_sklearn_lda(50, corpus.train, thread_count, seed))
    yield result.format_row("scikit-learn LDA-50")


def generate_initial_width_rows(evaluator: Evaluator) -> Iterator[list[str]]:
    for width in INITIAL_WIDTHS:
        yield evaluator.evaluate_network(width).format_row(f"fabia from {width}")
    for topic_count in HDP_INITIAL_TOPIC_COUNTS:
        result = evaluator.evaluate_tomotopy(make_hdp(topic_count, evaluator.seed))
        yield result.format_row(f"tomotopy HDP from {topic_count}")


def generate_time_to_target_rows(evaluator: Evaluator) -> Iterator[list[str]]:
    """The target is LDA's final perplexity. LDA itself only has to come within 1% of it."""
    train, observed, held_out, _ = evaluator.corpus
    lda = make_lda(TARGET_TOPIC_COUNT, evaluator.seed)
    checkpoints = list(run_gibbs_sampler(lda, train, evaluator.thread_count, EVALUATION_INTERVAL))
    target = compute_perplexity(checkpoints[-1][1], observed, held_out)
    for seconds, model in checkpoints:
        if (perplexity := compute_perplexity(model, observed, held_out)) <= 1.01 * target:
            title = f"tomotopy LDA-{TARGET_TOPIC_COUNT}, which ends at {target:.0f}"
            yield [title, f"{seconds:.2f}", f"{perplexity:.0f}"]
            break
    for step_count in TARGET_STEP_COUNTS:
        result = evaluator.evaluate_network(TARGET_TOPIC_COUNT, select=None, steps=step_count)
        if result.perplexity <= target:
            break
    title = f"fabia, {TARGET_TOPIC_COUNT} units, {step_count:,} steps"
    yield [title, f"{result.seconds:.2f}", f"{result.perplexity:.0f}"]


EXPERIMENTS = {
    "quality": (HEADER, generate_quality_rows),
    "initial-width": (HEADER, generate_initial_width_rows),
    "time-to-target": (["Method", "Seconds", "Perplexity"], generate_time_to_target_rows),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora = list(CORPUS_LOADERS)
    parser.add_argument("data_directory", type=Path, help="contains a directory per corpus")
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument(
        "--corpus", nargs="+", choices=corpora, default=corpora, help="default: all"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    header, generate_rows = EXPERIMENTS[args.experiment]
    for name in args.corpus:
        print(f"\n{name}\n")
        corpus = CORPUS_LOADERS[name](args.data_directory)
        print_table(header, generate_rows(Evaluator(corpus, args.threads, args.seed)))


if __name__ == "__main__":
    main()
