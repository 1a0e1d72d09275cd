"""Models of ratings and graphs. `bench.quality` compares their results; these are their costs."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import cache, partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import svds

import fabia
from bench.baselines import factorization_machine

from .measurement import Benchmark, save_raw_matrix

CASES = [("small", 1), ("10x", 10), ("100x", 100)]


def generate_benchmarks(directory: Path) -> Iterator[Benchmark]:
    for title, scale in CASES:
        yield from generate_rating_benchmarks(title, scale, directory)
        yield from generate_graph_benchmarks(title, scale, directory)


def generate_rating_benchmarks(title: str, scale: int, directory: Path) -> Iterator[Benchmark]:
    user_count, item_count = 61 * scale, 43 * scale
    ratings = fabia.datasets.planted_ratings(
        user_count, item_count, ratings=2003 * scale, blocks=5
    ).ratings
    users, items, values = ratings
    csv_path, model_path = directory / "ratings.csv", directory / "model"
    pd.DataFrame({"user": users, "item": items, "rating": values}).to_csv(csv_path, index=False)
    raw_path = save_raw_matrix(directory / "ratings", np.column_stack(ratings), np.float64)

    @cache
    def measure_myfm() -> float:
        test = tuple(column[:10] for column in ratings)
        with redirect_stderr(io.StringIO()):
            return factorization_machine.trace_test_error(ratings, test, False)[-1][0]

    for feature, fit_model, command in [
        ("factorize", fabia.factorize, ["factorize", csv_path]),
        (
            "factorize, neural",
            partial(fabia.factorize, hidden=21),
            ["factorize", csv_path, "--hidden", 21],
        ),
        ("cluster_users", fabia.cluster_users, ["cluster", csv_path]),
    ]:
        yield Benchmark(
            feature,
            title,
            partial(fit_model, ratings, progress=False),
            "myFM, 200 sweeps",
            measure_baseline=measure_myfm,
            cli_arguments=[*command, "-o", directory / "out"],
            cpp_arguments=[feature, raw_path],
            byte_count=16 * len(values),
        )
    model = fabia.factorize(ratings, progress=False)
    model.save(model_path)
    user_factors, item_factors = (np.ones((n, model.rank + 2)) for n in (user_count, item_count))
    yield Benchmark(
        "predict ratings",
        title,
        partial(model.predict, users, items),
        "NumPy, ids as rows",
        lambda: np.einsum("ij,ij->i", user_factors[users], item_factors[items]).clip(1, 5),
        cli_arguments=["score", model_path, csv_path, "-o", directory / "out"],
        cpp_arguments=["predict", raw_path, model_path],
        byte_count=24 * len(values),
    )


def generate_graph_benchmarks(title: str, scale: int, directory: Path) -> Iterator[Benchmark]:
    graph = fabia.datasets.planted_graph([29 * scale] * 7, 17, contrast=30).graph
    edges = np.transpose(sparse.triu(graph).coords)
    edge_path = directory / "graph.edges"
    np.savetxt(edge_path, edges, "%d")
    raw_path = save_raw_matrix(directory / "graph", edges, np.int32)
    networkx_graph = nx.from_scipy_sparse_array(graph)
    for feature, command, baseline_name, baseline_job in [
        (
            "blockmodel",
            "cluster",
            "NetworkX's Louvain",
            partial(nx.community.louvain_communities, networkx_graph, seed=0),
        ),
        (
            "link_model",
            "factorize",
            "an SVD of rank 14, a weaker model",
            partial(svds, graph.astype(float), 14, rng=0),
        ),
    ]:
        yield Benchmark(
            feature,
            title,
            partial(getattr(fabia, feature), graph, progress=False),
            baseline_name,
            baseline_job,
            cli_arguments=[command, edge_path, "-o", directory / "out"],
            cpp_arguments=[feature, raw_path],
            byte_count=8 * len(edges),
        )
