"""Time training to the two-layer MNIST bound of Song et al. 2017; print a Markdown table.

Each implementation trains 784-200-200 with a learning rate that decays to zero over the second half
of its steps. The step count grows until a run reaches the bound. Only that run is timed, excluding
JAX's compilation. fabia uses its defaults, which include pruning. JAX uses the learning rate whose
short run ends with the best training bound.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import fabia
from bench.baselines.belief import jax_cpu
from bench.support.datasets import Table, load_mnist
from bench.support.reporting import print_table
from bench.support.timing import time_call

INITIAL_WIDTHS = (200, 200)
TARGET_BOUND = -104.92  # Song et al. 2017, Table 1
STEP_GROWTH_FACTOR = 1.3
TUNING_STEP_COUNT = 4000
# For each estimator, the candidate learning rates and the step count of the first run.
JAX_CONFIGS = {
    "local": ((0.01, 0.02, 0.03), 2000),
    "leave-one-out": ((0.0015, 0.003, 0.006), 40_000),
    "nvil": ((0.0005, 0.001, 0.003), 100_000),
}


class Run(NamedTuple):
    step_count: int
    seconds: float
    bound: float


def run_fabia(train: Table, test: Table, step_count: int) -> Run:
    seconds, model = time_call(
        partial(fabia.train, train, INITIAL_WIDTHS, steps=step_count, progress=False)
    )
    return Run(step_count, seconds, model.elbo(test).mean())


def run_jax(train: Table, test: Table, estimator: str, rate: float, step_count: int) -> Run:
    result = jax_cpu.train_and_evaluate(train, test, INITIAL_WIDTHS, estimator, rate, step_count)
    return Run(step_count, *result)


def run_until_target(run_steps: Callable[[int], Run], step_count: int, max_seconds: float) -> Run:
    """Return the first run that reaches TARGET_BOUND or takes `max_seconds`."""
    while (run := run_steps(step_count)).bound < TARGET_BOUND and run.seconds < max_seconds:
        step_count = int(step_count * STEP_GROWTH_FACTOR) // 100 * 100
    return run


def generate_rows(train: Table, test: Table, max_seconds: float) -> Iterator[list[str]]:
    fabia_run = run_until_target(partial(run_fabia, train, test), 2000, max_seconds)

    def format_row(name: str, rate: object, run: Run) -> list[str]:
        prefix = "" if run.bound >= TARGET_BOUND else "over "
        ratio = f"{prefix}{run.seconds / fabia_run.seconds:.1f}x"
        figures = f"{run.step_count:,}", f"{run.bound:.2f}", f"{run.seconds:.2f}"
        return [name, str(rate), *figures, ratio]

    yield format_row("fabia", "default", fabia_run)
    for estimator, (rates, step_count) in JAX_CONFIGS.items():
        run_trial = partial(run_jax, train, train[::6], estimator, step_count=TUNING_STEP_COUNT)
        rate = max(rates, key=lambda rate: run_trial(rate).bound)
        run_steps = partial(run_jax, train, test, estimator, rate)
        run = run_until_target(run_steps, step_count, max_seconds)
        yield format_row(f"JAX, {estimator}", rate, run)
        if estimator != "local":  # only the faster score-function estimator is compared
            max_seconds = min(max_seconds, run.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains mnist-binarized-gan/mnist.mat")
    parser.add_argument(
        "--max-seconds", type=float, default=600, help="stop after a run that takes this long"
    )
    args = parser.parse_args()
    header = ["Implementation", "Learning rate", "Steps", "Test bound", "Seconds", "Time / fabia"]
    print_table(header, generate_rows(*load_mnist(args.data_directory), args.max_seconds))


if __name__ == "__main__":
    main()
