"""File reading and import time."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer

import fabia
from bench.support.datasets import make_random_table

from .measurement import Benchmark, make_python_job


def generate_benchmarks(directory: Path) -> Iterator[Benchmark]:
    yield Benchmark(
        "import",
        "",
        make_python_job("-c", "import fabia"),
        "import numpy",
        make_python_job("-c", "import numpy"),
        cli_arguments=["--version"],
        uses_kernels=False,
    )
    for title, scale in [("medium", 1), ("10x rows", 10)]:
        for name, baseline_name, read_file in write_files(directory, scale):
            path = directory / name
            file_format = "texts" if name == "texts.txt" else None
            yield Benchmark(
                f"read {name}",
                title,
                partial(fabia.read, path, file_format),
                baseline_name,
                partial(read_file, path),
                byte_count=path.stat().st_size,
                uses_kernels=False,
            )


def write_files(directory: Path, scale: int) -> Iterator[tuple[str, str, Callable[[Path], Any]]]:
    """Write each file, then yield its name and the library and function that read it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(make_random_table(5003 * scale, 101)).add_prefix("q")
    table.to_csv(directory / "table.csv", index=False)
    yield "table.csv", "pandas", pd.read_csv
    table.iloc[:, :21].map(["no", "yes"].__getitem__).to_csv(
        directory / "words.csv.gz", index=False
    )
    yield "words.csv.gz", "pandas", pd.read_csv
    table.iloc[: 101 * scale, :37].to_excel(directory / "table.xlsx", index=False)
    yield "table.xlsx", "pandas", pd.read_excel
    np.savez(directory / "table.npz", table.to_numpy())
    yield "table.npz", "NumPy", lambda path: np.load(path)["arr_0"]

    pairs = rng.integers(1, 9001, (100_003 * scale, 2))
    pd.DataFrame(pairs).to_csv(directory / "graph.edges", sep=" ", header=False, index=False)
    yield "graph.edges", "pandas", partial(pd.read_csv, sep=" ", header=None)
    ratings = pd.DataFrame(pairs, columns=["user", "item"]).assign(rating=pairs[:, 0] % 9 / 2)
    ratings.to_csv(directory / "ratings.csv", index=False)
    yield "ratings.csv", "pandas", pd.read_csv
    nx.write_gml(nx.Graph(pairs[: 503 * scale].tolist()), directory / "graph.gml")
    yield "graph.gml", "NetworkX", nx.read_gml

    counts = fabia.datasets.planted_topics(2003 * scale, 3001, 9).data
    scipy.io.mmwrite(directory / "counts.mtx", counts)
    yield "counts.mtx", "SciPy", lambda path: scipy.io.mmread(path, spmatrix=False).tocsr()
    dump_svmlight_file(
        counts, np.ones(counts.shape[0]), str(directory / "counts.svm"), zero_based=False
    )
    yield "counts.svm", "scikit-learn", load_svmlight_file
    texts = (" ".join(f"w{word}" for word in counts[[row]].indices) for row in range(503 * scale))
    (directory / "texts.txt").write_text("\n".join(texts))
    yield (
        "texts.txt",
        "scikit-learn",
        lambda path: CountVectorizer().fit_transform(path.read_text().splitlines()),
    )
