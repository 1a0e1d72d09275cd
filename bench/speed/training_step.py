"""Time one training step on the CPU in fabia and in its baselines; print a Markdown table.

Each implementation trains alone in a new process, pinned to as many cores as the case has threads.
Its first 100 steps, which include any compilation, are not timed; the figure is the median over
the following chunks of 100 steps. On a virtual machine that figure varies with core placement, so
fabia and the fastest baselines alternate for several rounds, and each one's minimum is reported.
The bound at step 400 accompanies each time, to show that all do the same work. Requires Linux.
"""

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench.baselines.belief.shared_config import (
    BATCH_SIZE,
    CHUNK_STEP_COUNT,
    DOCUMENT_BATCH_SIZE,
    ESTIMATORS,
    Callback,
    Estimator,
)
from bench.support.datasets import Table, load_mnist, make_random_table
from bench.support.processes import make_environment
from bench.support.reporting import print_table
from bench.support.timing import MIN_INTERVAL_COUNT, Timing, format_speedup, time_loop

MIN_SECONDS = 2.0
MAX_REPEATED_SLOWDOWN = 1.7  # relative to the fastest baseline; noise cannot explain more
IMPLEMENTATIONS = {
    "fabia": "fabia",
    "jax": "JAX",
    "torch": "PyTorch eager",
    "torch-compiled": "PyTorch compiled",
    "numpy": "NumPy",
}


class Case(NamedTuple):
    title: str
    load_data: Callable[[Path], Table]
    hidden: tuple[int, ...]
    thread_count: int


class Job(NamedTuple):
    implementation: str
    data: Table
    hidden: tuple[int, ...]
    estimator: Estimator
    thread_count: int


def load_mnist_train(data_directory: Path) -> Table:
    return load_mnist(data_directory)[0]


def generate_rcv1_like_corpus(_: Path) -> Any:
    import fabia

    return fabia.datasets.planted_topics(20_000, 10_000, 100, length=100, activity=0.05).data


CASES = {
    "mnist": Case("MNIST, 784-200", load_mnist_train, (200,), 2),
    "deep": Case("MNIST, 784-200-200-200", load_mnist_train, (200, 200, 200), 2),
    "small": Case("1,000 random rows, 30-25", lambda _: make_random_table(1_000, 30), (25,), 2),
    "dense": Case(
        "Random, half ones, 784-200", lambda _: make_random_table(60_000, 784), (200,), 2
    ),
    "one-thread": Case("MNIST, 784-200, one thread", load_mnist_train, (200,), 1),
    "rcv1": Case("Generated documents, 10,000-400-400", generate_rcv1_like_corpus, (400, 400), 2),
}


def run_training(job: Job, callback: Callback) -> None:
    """Import only the framework of `job`, so that no other thread pool competes with it."""
    arguments = job.data, job.hidden, job.estimator, callback
    if job.implementation == "fabia":
        from bench.baselines.belief import fabia_training

        options: dict[str, Any] = {"batch_size": BATCH_SIZE, "threads": job.thread_count}
        if hasattr(job.data, "tocsr"):
            options |= {"batch_size": DOCUMENT_BATCH_SIZE, "likelihood": "multinomial"}
        fabia_training.train_network(*arguments, **options)
    elif job.implementation == "jax":
        from bench.baselines.belief import jax_cpu

        jax_cpu.train_network(*arguments)
    elif job.implementation == "numpy":
        from bench.baselines.belief import numpy_cpu

        numpy_cpu.train_network(*arguments)
    else:
        from bench.baselines.belief import torch_cpu

        torch_cpu.train_network(*arguments, compiled=job.implementation == "torch-compiled")


def run_worker() -> None:
    """Time the job pickled on standard input; print its timing as the last line of output."""
    job = Job(*pickle.load(sys.stdin.buffer))
    print(*time_loop(partial(run_training, job), CHUNK_STEP_COUNT, MIN_SECONDS))


def measure_job(job: Job) -> Timing:
    cores = sorted(os.sched_getaffinity(0))[: job.thread_count]
    if len(cores) < job.thread_count:
        raise RuntimeError(f"the case requires {job.thread_count} cores; {len(cores)} available")
    process = subprocess.run(
        [sys.executable, "-c", f"from {__spec__.name} import run_worker; run_worker()"],
        input=pickle.dumps(tuple(job)),
        stdout=subprocess.PIPE,
        env=make_environment(job.thread_count),
        preexec_fn=partial(os.sched_setaffinity, 0, cores),  # before any library counts the cores
        check=True,
    )
    return Timing(*map(float, process.stdout.splitlines()[-1].split()))


def measure_best_timings(jobs: Iterable[Job], round_count: int) -> dict[str, Timing]:
    jobs_by_name = {job.implementation: job for job in jobs}
    best = {name: measure_job(job) for name, job in jobs_by_name.items()}
    baseline_seconds = [timing.seconds_per_step for name, timing in best.items() if name != "fabia"]
    threshold = MAX_REPEATED_SLOWDOWN * min(baseline_seconds, default=0)
    repeated = [name for name in best if name == "fabia" or best[name].seconds_per_step < threshold]
    for name in repeated * (round_count - 1):
        best[name] = min(best[name], measure_job(jobs_by_name[name]))
    return best


def format_timing(timing: Timing | None) -> str:
    return f"{timing.seconds_per_step * 1e6:,.0f} ({timing.objective:.1f})" if timing else "-"


def generate_rows(args: argparse.Namespace) -> Iterator[list[str]]:
    for case_name in args.case:
        case = CASES[case_name]
        data = case.load_data(args.data_directory)
        # The NumPy baseline does not support counts.
        names = [name for name in args.implementation if (name, case_name) != ("numpy", "rcv1")]
        for estimator in args.estimator:
            jobs = (Job(name, data, case.hidden, estimator, case.thread_count) for name in names)
            timings = measure_best_timings(jobs, args.rounds)
            cells = (format_timing(timings.get(name)) for name in args.implementation)
            yield [case.title, estimator, *cells, format_speedup(timings, "fabia")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains mnist-binarized-gan/mnist.mat")
    options = {"case": CASES, "estimator": ESTIMATORS, "implementation": IMPLEMENTATIONS}
    for option, choices in options.items():
        parser.add_argument(
            f"--{option}", nargs="+", choices=choices, default=list(choices), help="default: all"
        )
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()

    reported_step = (MIN_INTERVAL_COUNT + 1) * CHUNK_STEP_COUNT
    print(f"Microseconds per step (and the bound at step {reported_step}).\n")
    titles = map(IMPLEMENTATIONS.get, args.implementation)
    header = ["Case", "Estimator", *titles, "Fastest baseline / fabia"]
    print_table(header, generate_rows(args), label_count=2)


if __name__ == "__main__":
    main()
