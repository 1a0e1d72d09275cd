"""Measure how often default training recovers a planted size; print a Markdown table.

A trial's seed determines its network, its rows and its training. Trials run in worker processes
with one thread each. An absent layer counts as 0 in the mean widths.
"""

import argparse
import math
import multiprocessing
import os
import statistics
from collections import Counter
from functools import partial
from typing import Literal, NamedTuple

import fabia
from bench.support.reporting import format_widths, make_width_matrix, print_table
from bench.support.timing import time_call

MAX_LISTED_ERRORS = 3


class Case(NamedTuple):
    """The defaults are the one-layer case of Song et al. 2017."""

    title: str
    trial_count: int
    row_count: int = 1_000
    column_count: int = 30
    hidden: tuple[int, ...] = (5,)
    initial_widths: tuple[int, ...] | Literal["auto"] = (25,)
    scale: float = 2.0
    activity: float = 0.5


TWENTY_UNITS = Case("20 units, weights of SD 1", 20, 5_000, 100, (20,), (60,), scale=1.0)
TWO_LAYERS = Case("The paper's two layers", 50, hidden=(10, 5), initial_widths=(25, 15))
CASES = {
    "paper": Case("The paper's one layer", 100),
    "many-rows": Case("Many rows", 20, row_count=20_000),
    "twenty": TWENTY_UNITS,
    "twenty-auto": TWENTY_UNITS._replace(initial_widths="auto"),
    "noise": Case("Pure noise", 20, hidden=(), initial_widths="auto"),
    "two-layers": TWO_LAYERS,
    "paper-auto": Case("The paper's one layer", 20, initial_widths="auto"),
    "sparse": Case("Units active in a tenth of rows", 10, activity=0.1),
    "few-rows": Case("Few rows", 10, row_count=400),
    "million": Case("A million rows", 3, row_count=1_000_000),
    "wide": Case("Many columns", 3, column_count=3_000, hidden=(8,), initial_widths="auto"),
    "weak": Case("Weak weights, of SD 0.75", 10, row_count=5_000, scale=0.75),
    "twelve": Case("12 units", 5, 2_000, 200, hidden=(12,), initial_widths="auto"),
    "two-layers-many-rows": TWO_LAYERS._replace(
        title="Two layers, many rows", trial_count=5, row_count=20_000
    ),
}


class Trial(NamedTuple):
    hidden: tuple[int, ...]
    seconds: float


def generate_dataset(case: Case, seed: int) -> fabia.datasets.Planted:
    shape = case.row_count, case.column_count
    if not case.hidden:
        return fabia.datasets.independent_columns(*shape, seed=seed)
    return fabia.datasets.planted_network(
        *shape, case.hidden, scale=case.scale, activity=case.activity, seed=seed
    )


def run_trial(case: Case, seed: int) -> Trial:
    data = generate_dataset(case, seed).data
    seconds, model = time_call(
        partial(fabia.train, data, case.initial_widths, seed=seed, threads=1, progress=False)
    )
    return Trial(model.hidden, seconds)


def format_row(case: Case, trials: list[Trial]) -> list[str]:
    sizes = [trial.hidden for trial in trials]
    errors = Counter(size for size in sizes if size != case.hidden)
    listed_errors = errors.most_common(MAX_LISTED_ERRORS)
    mean_widths = make_width_matrix(sizes, len(case.hidden) or 1).mean(0)
    return [
        case.title,
        f"{case.row_count:,}",
        f"{case.column_count:,}",
        format_widths(case.hidden),
        format_widths(case.initial_widths),
        f"{len(trials) - errors.total()} of {len(trials)}",
        ", ".join(f"{width:.2f}" for width in mean_widths),
        ", ".join(f"{format_widths(size)} ({count}x)" for size, count in listed_errors) or "-",
        f"{statistics.median(trial.seconds for trial in trials):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("--case", nargs="+", choices=CASES, default=list(CASES), help="default: all")
    add_argument("--trials-scale", type=float, default=1.0, help="multiplies the trial counts")
    add_argument("--first-seed", type=int, default=0, help="the seed of each case's first trial")
    add_argument("--workers", type=int, default=2, help="default: %(default)s")
    args = parser.parse_args()
    if not 0 < args.trials_scale < math.inf or args.workers < 1:
        parser.error("--trials-scale and --workers must be positive")
    if args.first_seed < 0:
        parser.error("--first-seed must not be negative")

    # Otherwise the BLAS threads that generate one worker's data occupy another worker's core.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(args.workers) as pool:

        def measure_case(case: Case) -> list[str]:
            trial_count = max(1, round(case.trial_count * args.trials_scale))
            seeds = range(args.first_seed, args.first_seed + trial_count)
            return format_row(case, pool.map(partial(run_trial, case), seeds, chunksize=1))

        inputs = ["Case", "Rows", "Columns", "Planted", "Initial"]
        results = ["Exact", "Mean widths", "Most common errors", "Median seconds"]
        print_table(inputs + results, (measure_case(CASES[name]) for name in args.case))


if __name__ == "__main__":
    main()
