"""Train on a generated, memory-mapped corpus; print the time per step and the memory usage.

The memory is the anonymous resident set: it excludes the file pages, which the kernel can evict.
Requires Linux and 2.3 GB of disk space.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import fabia
from bench.support.processes import read_memory_megabytes
from bench.support.reporting import print_table

DOCUMENT_COUNTS = (1_000_000, 10_000_000)
CHUNK_DOCUMENT_COUNT = 250_000
WORD_COUNT = 10_000
HIDDEN = (400, 400)
STEP_COUNT = 600
STEPS_PER_CALLBACK = 100
DTYPES = {"offsets": np.int64, "indices": np.uint16, "values": np.uint8}


def write_corpus(directory: Path, document_count: int) -> None:
    with (
        (directory / "offsets").open("wb") as offsets,
        (directory / "indices").open("wb") as indices,
        (directory / "values").open("wb") as values,
    ):
        entry_count = np.zeros(1, np.int64)
        entry_count.tofile(offsets)
        for seed in range(document_count // CHUNK_DOCUMENT_COUNT):  # all seeds share one network
            chunk = fabia.datasets.planted_topics(
                CHUNK_DOCUMENT_COUNT, WORD_COUNT, 100, length=75, activity=0.05, seed=seed
            ).data
            (entry_count + chunk.indptr[1:]).tofile(offsets)
            chunk.indices.astype(DTYPES["indices"]).tofile(indices)
            chunk.data.astype(DTYPES["values"]).tofile(values)
            entry_count += chunk.nnz


def measure_training(directory: Path, document_count: int) -> list[str]:
    offsets, indices, values = (
        np.memmap(directory / name, dtype, "r") for name, dtype in DTYPES.items()
    )
    timestamps, megabytes = [time.perf_counter()], []

    def record_usage(_: fabia.Status) -> None:
        timestamps.append(time.perf_counter())
        megabytes.append(read_memory_megabytes("RssAnon"))

    fabia.train(
        fabia.SparseRows(offsets[: document_count + 1], indices, values, WORD_COUNT),
        HIDDEN,
        likelihood="multinomial",
        select=None,
        batch_size=200,
        steps=STEP_COUNT,
        progress=False,
        callback=record_usage,
    )
    first_interval, *intervals = (end - start for start, end in pairwise(timestamps))
    median_interval = statistics.median(intervals)
    return [
        f"{document_count:,}",
        f"{first_interval - median_interval:.1f}",
        f"{1000 * median_interval / STEPS_PER_CALLBACK:.1f}",
        f"{max(megabytes):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--temp-directory", type=Path, help="where to write the corpus")
    with tempfile.TemporaryDirectory(dir=parser.parse_args().temp_directory) as name:
        write_corpus(Path(name), max(DOCUMENT_COUNTS))
        # One process per case, so that memory figures are independent.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            rows = (pool.apply(measure_training, (Path(name), count)) for count in DOCUMENT_COUNTS)
            header = ["Documents", "Start-up seconds", "Milliseconds per step", "Memory, MB"]
            print_table(header, rows)


if __name__ == "__main__":
    main()
