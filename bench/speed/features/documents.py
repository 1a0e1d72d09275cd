"""Topic models."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

import fabia
from bench.speed import training_step
from bench.support.processes import get_core_count

from .measurement import Benchmark, measure_in_subprocess, save_raw_matrix

STEP_COUNT = 100
BATCH_SIZE = 200
CASES = [
    ("small", 503, 307, 13),
    ("medium", 2003, 3001, 70),
    ("10x rows", 20_030, 3001, 70),
    ("10x columns", 2003, 30_010, 70),
]


def generate_benchmarks(directory: Path) -> Iterator[Benchmark]:
    for title, document_count, word_count, topic_count in CASES:
        counts = fabia.datasets.planted_topics(document_count, word_count, 9).data
        yield from generate_corpus_benchmarks(title, counts, topic_count, directory)


def generate_corpus_benchmarks(
    title: str, counts: Any, topic_count: int, directory: Path
) -> Iterator[Benchmark]:
    document_count, word_count = counts.shape
    npz_path, model_path = directory / "counts.npz", directory / "model"
    sparse.save_npz(npz_path, counts, compressed=False)
    entries = counts.tocoo()
    triples = np.column_stack([*entries.coords, entries.data])
    raw_path = save_raw_matrix(directory / "counts", triples, np.int32)
    train_model = partial(
        fabia.train,
        counts,
        topic_count,
        likelihood="multinomial",
        select=None,
        steps=STEP_COUNT,
        batch_size=BATCH_SIZE,
        progress=False,
    )
    flags = (
        f"--hidden {topic_count} --likelihood multinomial --select none --steps {STEP_COUNT} "
        f"--batch-size {BATCH_SIZE}"
    )
    jax_job = training_step.Job("jax", counts, (topic_count,), "local", get_core_count())
    product_flop_count = 2 * topic_count * word_count
    yield Benchmark(
        "train, counts",
        title,
        train_model,
        "JAX's steps",
        measure_baseline=lambda: STEP_COUNT * training_step.measure_job(jax_job).seconds_per_step,
        cli_arguments=["train", npz_path, "-o", directory / "out", *flags.split()],
        cpp_arguments=["train_counts", raw_path, word_count, STEP_COUNT, topic_count],
        flop_count=3 * product_flop_count * BATCH_SIZE * STEP_COUNT,
    )
    model = train_model()
    model.save(model_path)
    observed, held_out = fabia.split_tokens(counts)
    lda = LatentDirichletAllocation(topic_count, max_iter=3, random_state=0)
    fit_lda = cache(lambda: lda.fit(counts[:500]))
    yield Benchmark(
        "perplexity",
        title,
        partial(model.perplexity, observed, held_out),
        "scikit-learn's LDA, transform",
        measure_baseline=lambda: measure_in_subprocess(partial(fit_lda().transform, observed))[0],
        cpp_arguments=["perplexity", raw_path, model_path],
        flop_count=25 * product_flop_count * document_count,
    )
