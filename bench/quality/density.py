"""Compare fabia with tuned density models; print a Markdown table of test log-likelihoods.

Every method fits the training rows. The baselines are tuned on the validation rows; fabia is not
tuned. Its times include packing the data, but not scoring.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fabia
from bench.baselines.density import mixture, rbm
from bench.baselines.density.tuning import TunedModel
from bench.support.datasets import (
    DENSITY_TABLES,
    Splits,
    Table,
    load_density_table,
    load_silhouettes,
)
from bench.support.reporting import format_widths, print_table
from bench.support.timing import time_call

LOADERS: dict[str, Callable[[Path], Splits]] = {
    **{name: partial(load_density_table, name=name) for name in DENSITY_TABLES},
    "silhouettes": load_silhouettes,
}
LEGEND = """\
Mean test log-likelihood in nats (and the hidden units or components). A figure marked * uses
annealed importance sampling, which is biased upward. fabia's estimate is biased downward.
"""


class Result(NamedTuple):
    cell: str
    tuning_note: str = ""


class Method(NamedTuple):
    title: str
    evaluate: Callable[[Splits, int], Result]


def evaluate_independent_model(splits: Splits, seed: int) -> Result:
    model = fabia.train(splits.train, (), seed=seed, progress=False)
    return Result(f"{model.log_likelihood(splits.test).mean():.2f}")


def evaluate_network(splits: Splits, seed: int, **options: Any) -> Result:
    seconds, model = time_call(
        partial(fabia.train, splits.train, seed=seed, progress=False, **options)
    )
    score = model.log_likelihood(splits.test).mean()
    return Result(f"{score:.2f} ({format_widths(model.hidden)}; {seconds:.1f} s)")


def evaluate_validated_network(splits: Splits, seed: int) -> Result:
    return evaluate_network(splits, seed, select="validation", validation=splits.valid)


def evaluate_baseline(
    tune_model: Callable[[Table, Table, int], TunedModel], splits: Splits, seed: int
) -> Result:
    seconds, model = time_call(partial(tune_model, splits.train, splits.valid, seed))
    marker = "" if model.is_exact else "*"
    cell = f"{model.log_likelihood(splits.test):.2f}{marker} ({model.unit_count})"
    return Result(cell, f"{model.hyperparameters}; tuned in {seconds:.0f} s")


METHODS = {
    "independent": Method("Independent", evaluate_independent_model),
    "fabia": Method("fabia", evaluate_network),
    "fabia-validation": Method("fabia, validation", evaluate_validated_network),
    "rbm": Method("RBM", partial(evaluate_baseline, rbm.tune_model)),
    "mixture": Method("Mixture", partial(evaluate_baseline, mixture.tune_model)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, help="contains density/ and caltech101-silhouettes/"
    )
    for option, choices in {"dataset": list(LOADERS), "method": list(METHODS)}.items():
        parser.add_argument(
            f"--{option}", nargs="+", choices=choices, default=choices, help="default: all"
        )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    methods = [METHODS[name] for name in args.method]
    notes: list[str] = []

    def generate_rows() -> Iterator[list[str]]:
        for name in args.dataset:
            splits = LOADERS[name](args.data_directory)
            row_count, column_count = splits.train.shape
            results = {method.title: method.evaluate(splits, args.seed) for method in methods}
            notes.extend(
                f"- {name}, {title}: {note}" for title, (_, note) in results.items() if note
            )
            cells = (result.cell for result in results.values())
            yield [name, f"{row_count:,} x {column_count:,}", *cells]

    print(LEGEND)
    header = ["Data", "Training rows x columns", *(method.title for method in methods)]
    print_table(header, generate_rows())
    if notes:
        print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
