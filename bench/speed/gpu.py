"""Time training steps and scoring on a GPU in fabia, JAX and PyTorch; print a Markdown table.

Each implementation runs all its cases in one subprocess, alone on the device, and logs each result
to standard error. Training synchronizes with the device every 100 steps; scoring is timed from rows
on the host to scores on the host. The first chunk of steps or pass over the rows, which includes
any compilation, is not timed; the figure is the median of the rest. Both PyTorch baselines replay
CUDA graphs. The baselines may use TF32, and sample their batches with replacement. The exit status
is 1 if any cell has no valid timing.
"""

import argparse
import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.baselines.belief.scoring import SCORING_BATCH_SIZE, Network
from bench.baselines.belief.shared_config import CHUNK_STEP_COUNT, ESTIMATORS, Callback, Estimator
from bench.support.datasets import Table, load_mnist, make_random_table
from bench.support.reporting import print_table
from bench.support.timing import MIN_INTERVAL_COUNT, Timing, format_speedup, time_loop

IMPLEMENTATIONS = {
    "fabia-fused": "fabia fused",
    "fabia-composed": "fabia composed",
    "jax": "JAX",
    "torch": "PyTorch eager",
    "torch-compiled": "PyTorch compiled",
}
BATCH_CLASSES = ("small", "large")
CASE_NAMES = [f"{name}-{size}" for size in BATCH_CLASSES for name in ESTIMATORS] + ["scoring"]
DENSITY = 0.13  # as in MNIST


class Sizes(NamedTuple):
    row_count: int
    column_count: int
    unit_count: int
    batch_sizes: tuple[int, int]  # in the order of BATCH_CLASSES
    scored_row_count: int
    sample_count: int
    min_seconds: float  # of timing per cell


FULL_SIZES = Sizes(60_000, 784, 200, (100, 4096), 32 * SCORING_BATCH_SIZE, 1000, 1.0)
# 256 columns are the fewest for which JAX uses the same flip product as at the full size.
QUICK_SIZES = Sizes(500, 256, 16, (8, 32), 2 * SCORING_BATCH_SIZE, 10, 0.0)


class TrainingCase(NamedTuple):
    data: Table
    hidden: tuple[int, ...]
    estimator: Estimator
    batch_size: int

    steps_per_callback = CHUNK_STEP_COUNT

    @property
    def title(self) -> str:
        return f"`{self.estimator}` step, batch {self.batch_size:,}"

    def run_loop(self, implementation: str, device: str, callback: Callback) -> None:
        arguments = self.data, self.hidden, self.estimator, callback
        if implementation.startswith("fabia"):
            from bench.baselines.belief import fabia_training

            fabia_training.train_network(*arguments, batch_size=self.batch_size, device=device)
        elif implementation == "jax":
            from bench.baselines.belief import jax_gpu

            jax_gpu.train_network(*arguments, batch_size=self.batch_size)
        else:
            from bench.baselines.belief import torch_gpu

            compiled = implementation == "torch-compiled"
            torch_gpu.train_network(
                *arguments, batch_size=self.batch_size, device=device, compiled=compiled
            )


class ScoringCase(NamedTuple):
    data: Table
    sample_count: int
    pickled_model: bytes  # so that the baselines' processes do not import fabia
    network: Network

    steps_per_callback = 1

    @property
    def title(self) -> str:
        return f"Scoring {len(self.data):,} rows, {self.sample_count:,} samples"

    def run_loop(self, implementation: str, device: str, callback: Callback) -> None:
        arguments = self.network, self.data, self.sample_count, callback
        if implementation.startswith("fabia"):
            model = pickle.loads(self.pickled_model)
            score = partial(model.log_likelihood, refine=False, device=device)
            while not callback(score(self.data, self.sample_count).mean()):
                pass
        elif implementation == "jax":
            from bench.baselines.belief import jax_gpu

            jax_gpu.score_rows(*arguments)
        else:
            from bench.baselines.belief import torch_gpu

            compiled = implementation == "torch-compiled"
            torch_gpu.score_rows(*arguments, device=device, compiled=compiled)


Case = TrainingCase | ScoringCase
Result = Timing | str  # a timing, or the reason why there is none


def make_case(name: str, data: Table, sizes: Sizes) -> Case:
    if name != "scoring":
        estimator, batch_class = name.split("-")
        batch_size = sizes.batch_sizes[BATCH_CLASSES.index(batch_class)]
        return TrainingCase(data, (sizes.unit_count,), estimator, batch_size)

    import fabia

    # Every implementation scores the same model, trained briefly on the CPU.
    model = fabia.train(data, sizes.unit_count, select=None, steps=500, progress=False)
    arrays = *model.weights, *model.biases, *model.recognition_weights, *model.recognition_biases
    network = Network(*(np.array(array, np.float32, order="C") for array in arrays))
    rows = data[: sizes.scored_row_count]
    return ScoringCase(rows, sizes.sample_count, pickle.dumps(model), network)


def format_result(result: Result) -> str:
    if isinstance(result, str):
        return result
    return f"{result.seconds_per_step * 1e6:,.1f} ({result.objective:.2f})"


def run_worker(result_path: Path) -> None:
    """Time the cases pickled on standard input, appending one JSON line each to `result_path`."""
    cases, implementation, device, min_seconds = pickle.load(sys.stdin.buffer)
    for case in cases:
        run_loop = partial(case.run_loop, implementation, device)
        try:
            timing = time_loop(run_loop, case.steps_per_callback, min_seconds)
            result = timing if math.isfinite(timing.objective) else "not finite"
        except Exception:  # the remaining cases may still succeed
            traceback.print_exc()
            result = "failed"
        print(f"{implementation}: {case.title}: {format_result(result)}", flush=True)
        with result_path.open("a") as file:
            print(json.dumps(result), file=file)


def measure_implementation(
    implementation: str, cases: list[Case], device: str, min_seconds: float, timeout: float
) -> list[Result]:
    environment = os.environ | {"JAX_PLATFORMS": device}  # prevents JAX's fallback to the CPU
    if implementation.startswith("fabia"):
        environment["FABIA_CUDA_EXECUTOR"] = implementation.removeprefix("fabia-")
    missing_reason = "failed"
    with tempfile.NamedTemporaryFile("r") as file:
        try:
            subprocess.run(
                [sys.executable, "-m", __spec__.name, "--worker", file.name],
                input=pickle.dumps((cases, implementation, device, min_seconds)),
                stdout=sys.stderr,
                env=environment,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            missing_reason = "timed out"
        records = [json.loads(line) for line in file]
    results = [record if isinstance(record, str) else Timing(*record) for record in records]
    return results + [missing_reason] * (len(cases) - len(results))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIRECTORY",
        help="contains mnist-binarized-gan/mnist.mat; default: a random table",
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, as a smoke test")
    parser.add_argument(
        "--case",
        nargs="+",
        choices=CASE_NAMES,
        default=CASE_NAMES,
        help="small is batch 100 and large is batch 4,096; default: all",
    )
    parser.add_argument(
        "--implementation",
        nargs="+",
        choices=IMPLEMENTATIONS,
        default=list(IMPLEMENTATIONS),
        help="default: all",
    )
    parser.add_argument("--seconds", type=float, help="minimum timing per cell; default: 1")
    parser.add_argument("--timeout", type=float, default=180, help="seconds per implementation")
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    if args.worker:
        run_worker(args.worker)
        return 0

    sizes = QUICK_SIZES if args.quick else FULL_SIZES
    if args.data:
        train, _ = load_mnist(args.data)
        data = np.ascontiguousarray(train[: sizes.row_count, : sizes.column_count])
    else:
        data = make_random_table(sizes.row_count, sizes.column_count, DENSITY)
    cases = [make_case(name, data, sizes) for name in args.case]
    min_seconds = sizes.min_seconds if args.seconds is None else args.seconds
    results = {
        name: measure_implementation(name, cases, args.device, min_seconds, args.timeout)
        for name in args.implementation
    }

    rows = []
    for index, case in enumerate(cases):
        cells = {name: column[index] for name, column in results.items()}
        timings = {name: cell for name, cell in cells.items() if isinstance(cell, Timing)}
        speedup = format_speedup(timings, "fabia-fused")
        rows.append([case.title, *map(format_result, cells.values()), speedup])
    print(
        f"{'MNIST' if args.data else 'Random rows'}, {sizes.column_count}-{sizes.unit_count}, on "
        f"{args.device}. Microseconds (and the bound at step "
        f"{(MIN_INTERVAL_COUNT + 1) * CHUNK_STEP_COUNT}, or the mean score).\n"
    )
    print_table(["Case", *map(IMPLEMENTATIONS.get, results), "Fastest baseline / fused"], rows)
    return int(any(isinstance(cell, str) for column in results.values() for cell in column))


if __name__ == "__main__":
    sys.exit(main())
