"""Compare fabia's models of ratings with myFM on MovieLens; print Markdown tables."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fabia
from bench.baselines import factorization_machine
from bench.support.relational_datasets import RatingSplit, load_movielens_1m, load_movielens_100k
from bench.support.reporting import format_widths, print_table
from bench.support.timing import time_call

SPLIT_COUNT = 3
RMSE_TOLERANCE = 0.001  # myFM is timed until it is this close to its final RMSE
HEADER = ["Model", "RMSE", "Size", "90% interval coverage", "Seconds"]


class Metrics(NamedTuple):
    rmse: float
    size: float
    coverage: float  # NaN for a model without intervals
    seconds: float


def evaluate_fabia(
    split: RatingSplit, fit_model: Any = fabia.factorize, use_genres: bool = False, **options: Any
) -> Metrics:
    if use_genres:
        options["item_features"] = split.genres
    seconds, model = time_call(partial(fit_model, split.train, progress=False, **options))
    users, items, values = split.test
    rmse = np.sqrt(np.mean((model.predict(users, items, unseen="prior") - values) ** 2))
    if fit_model is fabia.cluster_users:
        return Metrics(rmse, model.n_blocks, np.nan, seconds)
    low, high = model.interval(users, items, unseen="prior")
    return Metrics(rmse, model.rank, np.mean((low <= values) & (values <= high)), seconds)


def evaluate_myfm(split: RatingSplit, use_implicit_features: bool, use_genres: bool) -> Metrics:
    trace = factorization_machine.trace_test_error(
        split.train, split.test, use_implicit_features, split.genres if use_genres else None
    )
    final_rmse = trace[-1][1]
    seconds = next(seconds for seconds, rmse in trace if rmse <= final_rmse + RMSE_TOLERANCE)
    return Metrics(final_rmse, factorization_machine.RANK, np.nan, seconds)


def measure_row(
    title: str, splits: list[RatingSplit], evaluate: Callable[..., Metrics], **options: Any
) -> list[str]:
    mean = Metrics(*np.mean([evaluate(split, **options) for split in splits], 0))
    coverage = "" if np.isnan(mean.coverage) else f"{mean.coverage:.1%}"
    return [title, f"{mean.rmse:.4f}", f"{mean.size:.0f}", coverage, f"{mean.seconds:.2f}"]


def generate_comparison_rows(splits: list[RatingSplit]) -> Iterator[list[str]]:
    is_100k = splits[0].genres is not None
    for use_genres in [False, True] if is_100k else [False]:
        suffix = ", genres" if use_genres else ""
        yield measure_row(f"`factorize`{suffix}", splits, evaluate_fabia, use_genres=use_genres)
        yield measure_row(
            f"myFM{suffix}",
            splits,
            evaluate_myfm,
            use_implicit_features=is_100k,
            use_genres=use_genres,
        )
    yield measure_row("`cluster_users`", splits, evaluate_fabia, fit_model=fabia.cluster_users)


def generate_layer_rows(splits: list[RatingSplit]) -> Iterator[list[str]]:
    for variational, use_genres, hidden in product(
        (True, False), (False, True), [(), (32,), (50, 50, 50)]
    ):
        method = "Variational" if variational else "Point"
        yield measure_row(
            f"{method}{', genres' if use_genres else ''}, {format_widths(hidden)}",
            splits,
            evaluate_fabia,
            use_genres=use_genres,
            hidden=hidden,
            variational=variational,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains ml-100k/ and ml-1m/")
    parser.add_argument("experiment", choices=["100k", "1m", "layers"])
    args = parser.parse_args()
    if args.experiment == "1m":
        splits = [load_movielens_1m(args.data_directory)]
    else:
        splits = [load_movielens_100k(args.data_directory, seed) for seed in range(SPLIT_COUNT)]
    generate_rows = generate_layer_rows if args.experiment == "layers" else generate_comparison_rows
    print_table(HEADER, generate_rows(splits))


if __name__ == "__main__":
    main()
