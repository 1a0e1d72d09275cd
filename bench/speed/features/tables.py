"""Belief networks of binary tables."""

import os
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import safetensors.numpy

import fabia
from bench.baselines.belief.numpy_inference import NumpyNetwork
from bench.speed import training_step
from bench.support.datasets import make_random_table, mask_values
from bench.support.processes import get_core_count

from .measurement import Benchmark, save_raw_matrix

STEP_COUNT = 200
SCORED_ROW_COUNT = 20


class Case(NamedTuple):
    title: str
    row_count: int
    column_count: int
    density: float
    hidden: tuple[int, ...]

    @property
    def weight_count(self) -> int:
        return sum(a * b for a, b in pairwise([self.column_count, *self.hidden]))


CASES = [
    Case("small", 1003, 37, 0.5, (11, 7)),
    Case("50% ones", 3001, 901, 0.5, (150, 45)),
    Case("1% ones", 3001, 901, 0.01, (150, 45)),
    Case("10x rows", 30_010, 901, 0.5, (150, 45)),
    Case("10x columns", 3001, 9010, 0.5, (150, 45)),
]
EXTENDED_CASES = CASES[:2]  # these also get other value types and single rows


def generate_benchmarks(directory: Path) -> Iterator[Benchmark]:
    for case in CASES:
        data = make_random_table(case.row_count, case.column_count, case.density)
        yield from generate_training_benchmarks(case, data, directory)
        yield from generate_inference_benchmarks(case, data, directory)
    yield from generate_selection_benchmarks(directory)


def save_inputs(data: Any, directory: Path, name: str) -> tuple[Path, Path]:
    """Return the input paths for the command line and for the C++ timer."""
    np.save(directory / f"{name}.npy", data)
    return directory / f"{name}.npy", save_raw_matrix(directory / name, data, data.dtype)


def train_model(case: Case, data: Any, estimator: str = "local") -> fabia.BeliefNet:
    return fabia.train(
        data, case.hidden, estimator=estimator, select=None, steps=STEP_COUNT, progress=False
    )


def generate_training_benchmarks(case: Case, data: Any, directory: Path) -> Iterator[Benchmark]:
    npy_path, raw_path = save_inputs(data, directory, "table")
    widths = ",".join(map(str, case.hidden))
    product_flop_count = 2 * 100 * STEP_COUNT * case.weight_count

    @cache
    def measure_jax(estimator: Any) -> float:
        job = training_step.Job("jax", data, case.hidden, estimator, get_core_count())
        return STEP_COUNT * training_step.measure_job(job).seconds_per_step

    for estimator, product_count, baseline_name, measure_baseline in [
        ("local", 7, "JAX's steps", partial(measure_jax, "local")),
        ("nvil", 5.3, "JAX's steps", partial(measure_jax, "nvil")),
        ("vimco", 12, "5 nvil steps of JAX", lambda: 5 * measure_jax("nvil")),
    ]:
        flags = f"--hidden {widths} --estimator {estimator} --select none --steps {STEP_COUNT}"
        yield Benchmark(
            f"train, {estimator}",
            case.title,
            partial(train_model, case, data, estimator),
            baseline_name,
            measure_baseline=measure_baseline,
            cli_arguments=["train", npy_path, "-o", directory / "out", *flags.split()],
            cpp_arguments=["train", raw_path, estimator, STEP_COUNT, *case.hidden],
            flop_count=product_count * product_flop_count,
        )
    if case not in EXTENDED_CASES:
        return
    categories = np.random.default_rng(0).integers(4, size=(case.row_count, case.column_count // 4))
    for value_type, table in {
        "missing values": mask_values(data),
        "probabilities": (0.1 + 0.8 * data).astype(np.float32),
        "categories": pd.DataFrame(categories).astype("category"),
    }.items():
        yield Benchmark(
            f"train, {value_type}",
            case.title,
            partial(train_model, case, table),
            "fabia on 0 and 1",
            partial(train_model, case, data),
            flop_count=7 * product_flop_count,
        )


def generate_inference_benchmarks(case: Case, data: Any, directory: Path) -> Iterator[Benchmark]:
    model, model_path, output_path = train_model(case, data), directory / "model", directory / "out"
    model.save(model_path)
    baseline, sample_flop_count = NumpyNetwork(model), 2 * case.weight_count
    inputs = {case.title: data}
    if case in EXTENDED_CASES:
        inputs[f"{case.title}, 1 row"] = data[:1]

    for title, rows in inputs.items():
        npy_path, raw_path = save_inputs(rows, directory, "rows")
        yield Benchmark(
            "transform",
            title,
            partial(model.transform, rows),
            "NumPy",
            partial(baseline.transform, rows),
            cli_arguments=["transform", model_path, npy_path, "-o", output_path],
            cpp_arguments=["transform", raw_path, model_path],
            flop_count=2 * rows.size * case.hidden[0],
            byte_count=rows.size + 4 * len(rows) * case.hidden[0],
        )
        yield Benchmark(
            "elbo",
            title,
            partial(model.elbo, rows),
            "NumPy",
            partial(baseline.compute_log_weights, rows, 10),
            cpp_arguments=["elbo", raw_path, model_path],
            flop_count=11 * sample_flop_count * len(rows),
        )
        yield Benchmark(
            "sample",
            title,
            partial(model.sample, len(rows)),
            "NumPy",
            partial(baseline.sample, len(rows)),
            cli_arguments=["sample", model_path, "-n", len(rows), "-o", output_path],
            cpp_arguments=["sample", raw_path, model_path],
            flop_count=sample_flop_count * len(rows),
            byte_count=rows.size,
        )
        scored_rows = rows[: SCORED_ROW_COUNT * case.row_count // CASES[1].row_count]
        for feature, table, run_baseline, command in [
            ("log_likelihood", scored_rows, baseline.compute_log_weights, "score"),
            ("impute", mask_values(scored_rows), baseline.impute, "impute"),
        ]:
            npy_path, raw_path = save_inputs(table, directory, "rows")
            yield Benchmark(
                feature,
                title,
                partial(getattr(model, feature), table),
                "NumPy, not refined",
                partial(run_baseline, table, 1000),
                cli_arguments=[command, model_path, npy_path, "-o", output_path],
                cpp_arguments=[feature, raw_path, model_path],
                flop_count=1000 * sample_flop_count * len(table),
            )
    if case.title not in ("1% ones", "10x rows"):  # their models have the size of "50% ones"
        yield from generate_storage_benchmarks(case.title, model, model_path)


def generate_storage_benchmarks(
    title: str, model: fabia.BeliefNet, model_path: Path
) -> Iterator[Benchmark]:
    tensors, copy_path = safetensors.numpy.load_file(model_path), model_path.with_name("copy")

    def save_and_sync() -> None:
        safetensors.numpy.save_file(tensors, copy_path)
        with copy_path.open("rb") as file:
            os.fsync(file.fileno())

    common: dict[str, Any] = {"byte_count": 2 * model_path.stat().st_size, "uses_kernels": False}
    yield Benchmark(
        "save",
        title,
        partial(model.save, copy_path),
        "safetensors, fsync",
        save_and_sync,
        cpp_arguments=["save", copy_path, model_path],
        **common,
    )
    yield Benchmark(
        "load",
        title,
        partial(fabia.load, model_path),
        "safetensors",
        partial(safetensors.numpy.load_file, model_path),
        cli_arguments=["info", model_path],
        cpp_arguments=["load", model_path],
        **common,
    )


def generate_selection_benchmarks(directory: Path) -> Iterator[Benchmark]:
    for title, row_count, column_count in [
        ("small", 1003, 37),
        ("10x rows", 10_030, 37),
        ("10x columns", 1003, 370),
    ]:
        data = fabia.datasets.planted_network(row_count, column_count, (7,), seed=11).data
        npy_path, raw_path = save_inputs(data, directory, "table")
        job = partial(fabia.train, data, 29, progress=False)
        step_count = job().history[-1].step
        yield Benchmark(
            "train, size selection",
            title,
            job,
            "fabia, as many fixed steps",
            partial(job, select=None, steps=step_count),
            cli_arguments=["train", npy_path, "--hidden", 29, "-o", directory / "out"],
            cpp_arguments=["select", raw_path, 29],
            flop_count=7 * 2 * 100 * step_count * column_count * 7,
        )
