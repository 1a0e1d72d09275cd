"""Time whole public calls on the GPU and at several CPU thread counts; print a Markdown table.

Each cell is the minimum of up to --repeat calls, in seconds, followed by a summary of the result.
A call of over a second is not repeated. The CUDA context is created before any timing. Scoring jobs
use one 784-200 model, trained for 1,000 steps on the first device.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import fabia
from bench.support.datasets import load_mnist, mask_values
from bench.support.processes import get_core_count
from bench.support.reporting import format_widths, print_table
from bench.support.timing import time_call

DEFAULT_THREAD_COUNTS = (1, 2, 4, 16)
FIXED_STEP_COUNT = 2000
SCORED_ROW_COUNT = 1000
MAX_REPEATED_SECONDS = 1.0

DeviceOptions = dict[str, Any]  # the `device` or `threads` keyword of a call


class Inputs:
    """The MNIST rows, and a model that is trained on first use."""

    def __init__(self, data_directory: Path, device_options: DeviceOptions) -> None:
        self.train, test = load_mnist(data_directory)
        self.test = test[:SCORED_ROW_COUNT]
        self.device_options = device_options

    @cached_property
    def model(self) -> fabia.BeliefNet:
        return fabia.train(
            self.train, 200, select=None, steps=1000, progress=False, **self.device_options
        )


class Job(NamedTuple):
    title: str
    make_call: Callable[[Inputs], Callable[..., Any]]  # the call takes DeviceOptions as keywords
    format_result: Callable[[Any], str]


def format_model(model: fabia.BeliefNet) -> str:
    record = model.history[-1]
    return f"{format_widths(model.hidden)}, {record.step:,} steps, {record.bound:.2f}"


def format_mean(values: Any) -> str:
    return f"{values.mean():.3f}"


def make_training_job(title: str, **options: Any) -> Job:
    return Job(
        title,
        lambda inputs: partial(fabia.train, inputs.train, progress=False, **options),
        format_model,
    )


JOBS = {
    "default": make_training_job("MNIST, default options"),
    "two-layer": make_training_job(
        "MNIST from 200-200, 3,300 steps", hidden=(200, 200), steps=3300
    ),
    "one-layer": make_training_job("MNIST from 200, until converged", hidden=200),
    **{
        estimator: make_training_job(
            f"{FIXED_STEP_COUNT:,} `{estimator}` steps, 784-200",
            hidden=200,
            estimator=estimator,
            select=None,
            steps=FIXED_STEP_COUNT,
        )
        for estimator in ("nvil", "local")
    },
    "log_likelihood": Job(
        f"`log_likelihood` of {SCORED_ROW_COUNT:,} rows",
        lambda inputs: partial(inputs.model.log_likelihood, inputs.test),
        format_mean,
    ),
    "impute": Job(
        f"`impute` of {SCORED_ROW_COUNT:,} rows, 20% missing",
        lambda inputs: partial(inputs.model.impute, mask_values(inputs.test)),
        format_mean,
    ),
    "transform": Job(
        "`transform` of 60,000 rows",
        lambda inputs: partial(inputs.model.transform, inputs.train),
        format_mean,
    ),
    "factorize": Job(
        "Linear `factorize`, 15,000 ratings",
        lambda _: partial(
            fabia.factorize, fabia.datasets.planted_ratings().ratings, progress=False
        ),
        lambda model: f"rank {model.rank}",
    ),
    "blockmodel": Job(
        "`blockmodel`, 300 nodes",
        lambda _: partial(fabia.blockmodel, fabia.datasets.planted_graph().graph, progress=False),
        lambda model: f"{model.n_blocks} blocks",
    ),
}


def measure_call(call: Callable[[], Any], max_call_count: int) -> tuple[float, Any]:
    seconds, result = time_call(call)
    if seconds <= MAX_REPEATED_SECONDS:
        for _ in range(max_call_count - 1):
            seconds = min(seconds, time_call(call)[0])
    return seconds, result


def generate_rows(
    jobs: list[Job], inputs: Inputs, devices: dict[str, DeviceOptions], max_call_count: int
) -> Iterator[list[str]]:
    for job in jobs:
        call = job.make_call(inputs)
        cells = []
        for options in devices.values():
            seconds, result = measure_call(partial(call, **options), max_call_count)
            cells.append(f"{seconds:.3g} ({job.format_result(result)})")
        yield [job.title, *cells]


def main() -> None:
    core_count = get_core_count()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains mnist-binarized-gan/mnist.mat")
    parser.add_argument("--job", nargs="+", choices=JOBS, default=list(JOBS), help="default: all")
    parser.add_argument(
        "--threads",
        nargs="*",
        type=int,
        default=[count for count in DEFAULT_THREAD_COUNTS if count <= core_count],
        help="CPU thread counts, or none for the GPU alone; default: %(default)s",
    )
    parser.add_argument("--no-cuda", action="store_true", help="time only the CPU")
    parser.add_argument("--repeat", type=int, default=3, help="default: %(default)s")
    args = parser.parse_args()

    devices: dict[str, DeviceOptions] = {} if args.no_cuda else {'`"cuda"`': {"device": "cuda"}}
    for count in sorted(args.threads, reverse=True):
        devices[f"`threads={count}`"] = {"threads": count}
    if not devices:
        parser.error("--no-cuda requires at least one value of --threads")

    inputs = Inputs(args.data_directory, next(iter(devices.values())))
    for options in devices.values():
        fabia.train(inputs.test, 200, select=None, steps=10, progress=False, **options)
    jobs = [JOBS[name] for name in args.job]
    print_table(["Job", *devices], generate_rows(jobs, inputs, devices, args.repeat))


if __name__ == "__main__":
    main()
