"""Synthetic block-structured graphs and low-rank ratings."""

__lazy_modules__ = ["scipy"]

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fabia._common.validation import validate_float, validate_int, validate_list
from fabia.datasets._seed import create_rng


@dataclass(frozen=True)
class PlantedGraph:
    graph: Any  # a symmetric SciPy CSR array of 0 and 1
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class PlantedRatings:
    ratings: tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]
    means: NDArray[np.float64]  # the expected value of each rating
    labels: NDArray[np.int64]  # each user's block


def planted_graph(
    sizes: Sequence[int] = (100, 100, 100),
    degree: float = 20,
    *,
    contrast: float = 10,
    tail: float = math.inf,
    seed: int = 0,
) -> PlantedGraph:
    """Sample a graph with the given block `sizes` and approximately the given mean `degree`.

    An edge is `contrast` times as likely within a block as between two. Expected degrees follow a
    Pareto distribution with exponent `tail`; by default they are equal.
    """
    block_sizes = np.array(validate_list(validate_int, "sizes", sizes))
    if len(block_sizes) == 0 or block_sizes.min() < 1:
        raise ValueError(f"every element of sizes must be at least 1, got {sizes}")
    _validate_positive(degree=degree, contrast=contrast, tail=tail)
    rng = create_rng(seed)
    labels = rng.permutation(np.arange(len(block_sizes)).repeat(block_sizes))
    activity = (1 - rng.random(len(labels))) ** (-1 / tail)
    members = [np.flatnonzero(labels == block) for block in range(len(block_sizes))]
    block_activities = np.bincount(labels, activity)
    rates = np.outer(block_activities, block_activities) * np.where(
        np.eye(len(block_sizes)), contrast, 1
    )
    edge_counts = rng.poisson(rates / rates.sum() * degree * len(labels) / 2)

    endpoints = np.empty((2, edge_counts.sum()), np.int32)
    for endpoint, blocks in zip(
        endpoints,
        np.divmod(np.arange(edge_counts.size).repeat(edge_counts.ravel()), len(block_sizes)),
        strict=True,
    ):
        for block, nodes in enumerate(members):
            endpoint[blocks == block] = rng.choice(
                nodes, (blocks == block).sum(), p=activity[nodes] / block_activities[block]
            )
    endpoints = endpoints[:, endpoints[0] != endpoints[1]]
    directed = sparse.coo_array(
        (np.ones(endpoints.shape[1]), tuple(endpoints)), (len(labels), len(labels))
    )
    return PlantedGraph(((directed + directed.T) > 0).astype(np.uint8).tocsr(), labels)


def planted_ratings(
    users: int = 300,
    items: int = 200,
    rank: int = 3,
    *,
    ratings: int = 15_000,
    noise: float = 0.5,
    blocks: int | None = None,
    seed: int = 0,
) -> PlantedRatings:
    """Sample ratings of random pairs: 3 + two biases + a unit-variance interaction + noise.

    `noise` is a standard deviation. With `blocks`, the users of a block share their factors.
    """
    _validate_positive(users=users, items=items, ratings=ratings, noise=noise, blocks=blocks or 1)
    rng = create_rng(seed)
    labels = np.arange(users) % (blocks or users)
    user_factors, item_factors = (
        rng.normal(size=(users, rank))[labels],
        rng.normal(size=(items, rank)),
    )
    user_ids, item_ids = rng.integers(users, size=ratings), rng.integers(items, size=ratings)
    biases = rng.normal(0, 0.4, users)[user_ids] + rng.normal(0, 0.4, items)[item_ids]
    means = (
        3
        + biases
        + (user_factors[user_ids] * item_factors[item_ids]).sum(axis=1) / math.sqrt(max(1, rank))
    )
    return PlantedRatings((user_ids, item_ids, rng.normal(means, noise)), means, labels)


def _validate_positive(**values: float) -> None:
    for name, value in values.items():
        if not validate_float(name, value) > 0:
            raise ValueError(f"{name} must be above 0, got {value}")
