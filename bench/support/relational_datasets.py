"""Loaders of ratings and graphs. Ids are zero-based."""

from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import scipy.io
from numpy.typing import NDArray
from scipy import sparse

Ratings = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]


class RatingSplit(NamedTuple):
    train: Ratings
    test: Ratings
    genres: NDArray[np.float64] | None = None


class GraphDataset(NamedTuple):
    graph: Any  # a binary CSR adjacency matrix
    labels: NDArray[np.int64] | None = None
    features: Any = None


def _make_ratings(rows: NDArray[Any]) -> Ratings:
    return rows[:, 0].astype(int) - 1, rows[:, 1].astype(int) - 1, rows[:, 2].astype(float)


def load_movielens_100k(data_directory: Path, seed: int) -> RatingSplit:
    rows = np.loadtxt(data_directory / "ml-100k" / "u.data.gz", int)
    test, train = np.split(rows[np.random.default_rng(seed).permutation(len(rows))], [10_000])
    genres = np.loadtxt(
        data_directory / "ml-100k" / "u.item",
        delimiter="|",
        usecols=range(5, 24),
        comments=None,
        encoding="latin-1",
    )
    return RatingSplit(_make_ratings(train), _make_ratings(test), genres)


def load_movielens_1m(data_directory: Path) -> RatingSplit:
    file = scipy.io.loadmat(data_directory / "ml-1m" / "moviedata.mat")
    return RatingSplit(_make_ratings(file["train_vec"]), _make_ratings(file["probe_vec"]))


def _make_simple_graph(matrix: Any) -> Any:
    """Remove directions, weights and self-loops."""
    upper = sparse.triu(sparse.csr_array(matrix + matrix.T) > 0, 1)
    return sparse.csr_array(upper + upper.T, dtype=np.float64)


def load_graph(data_directory: Path, name: str) -> GraphDataset:
    directory = data_directory / name.removesuffix(".mat")
    if name in ("nips234", "protein230"):
        (path,) = directory.glob("*.csv")
        return GraphDataset(_make_simple_graph(np.loadtxt(path, delimiter=",")))
    if name == "nips234.mat":
        file = scipy.io.loadmat(directory / name)
        return GraphDataset(_make_simple_graph(file["B"]), features=file["F"])
    if name == "cora":
        file = np.load(directory / "cora.npz")
        adjacency, words = (
            sparse.csr_array(
                tuple(file[f"{prefix}_{key}"] for key in ("data", "indices", "indptr")),
                file[f"{prefix}_shape"],
            )
            for prefix in ("adj", "attr")
        )
        return GraphDataset(_make_simple_graph(adjacency), file["labels"], words)
    if name == "email-eu-core":
        edges = np.loadtxt(directory / "email-Eu-core.txt", int)
        labels = np.loadtxt(directory / "email-Eu-core-department-labels.txt", int)[:, 1]
        adjacency = sparse.coo_array((np.ones(len(edges)), edges.T), (len(labels),) * 2)
        return GraphDataset(_make_simple_graph(adjacency), labels)
    (path,) = directory.glob("*.gml*")
    graph = nx.read_gml(path, label="id")
    labels = np.array([value for _, value in graph.nodes(data="value")])
    return GraphDataset(_make_simple_graph(nx.to_scipy_sparse_array(graph)), labels)
