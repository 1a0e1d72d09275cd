"""The description of a feature benchmark, and its time and memory measurements. Requires Linux."""

import ctypes
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from bench.support.processes import get_core_count, make_environment, read_memory_megabytes

MIN_SECONDS = 0.25  # summed over the repetitions

Job = Callable[[], object]


@dataclass(frozen=True)
class Benchmark:
    feature: str
    case: str
    job: Job
    baseline_name: str
    baseline_job: Job | None = None
    measure_baseline: Callable[[], float] | None = None  # for a baseline with its own timer
    cli_arguments: Sequence[object] = ()
    cpp_arguments: Sequence[object] = ()  # for cpp/main.cpp
    flop_count: float = 0  # of the job as dense products
    byte_count: float = 0  # that the job must read and write
    uses_kernels: bool = True  # whether threads and instruction sets affect it


class MachineLimits(NamedTuple):
    flops_per_second: float
    bytes_per_second: float


def measure_median_seconds(job: Job) -> float:
    times: list[float] = []
    while sum(times) < MIN_SECONDS or (len(times) < 3 and sum(times) < 4 * MIN_SECONDS):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure_in_subprocess(
    job: Job, process_count: int = 1, thread_count: int | None = None, **environment: str
) -> tuple[float, float]:
    """Return the seconds of the slowest process, and its increase in peak memory in megabytes."""
    context = multiprocessing.get_context("fork")
    queue, barrier = context.SimpleQueue(), context.Barrier(process_count)

    def run_child() -> None:
        os.environ.update(environment)
        try:
            with threadpool_limits(thread_count):
                ctypes.CDLL(None).malloc_trim(0)  # reuse of the parent's heap would go uncounted
                Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
                initial = read_memory_megabytes("VmRSS") - read_memory_megabytes("RssFile")
                barrier.wait()
                seconds = measure_median_seconds(job)
                peak = read_memory_megabytes("VmHWM") - read_memory_megabytes("RssFile")
                queue.put((seconds, peak - initial))
        except Exception as error:
            queue.put(error)

    processes = [context.Process(target=run_child) for _ in range(process_count)]
    for process in processes:
        process.start()
    results = [queue.get() for _ in processes]
    for process, result in zip(processes, results, strict=True):
        process.join()
        if isinstance(result, Exception):
            raise result
    return max(results)


def make_python_job(*arguments: object) -> Job:
    command = [sys.executable, *map(str, arguments)]
    env = make_environment(get_core_count())
    return lambda: subprocess.run(command, check=True, capture_output=True, env=env)


def build_cpp_timer(build_directory: Path) -> Path:
    cmake_directory = subprocess.check_output(
        [sys.executable, "-m", "fabia", "--cmake-dir"], text=True
    ).strip()
    source_directory = Path(__file__).parent / "cpp"
    configure = ["-S", source_directory, "-B", build_directory, f"-Dfabia_DIR={cmake_directory}"]
    for arguments in configure, ["--build", build_directory]:
        subprocess.run([sys.executable, "-m", "cmake", *arguments], check=True, capture_output=True)
    return build_directory / "feature_timer"


def save_raw_matrix(path: Path, array: Any, dtype: type) -> Path:
    """Write the input of cpp/main.cpp: the row and column counts as int64, then the values."""
    matrix = np.ascontiguousarray(array, dtype).reshape(len(array), -1)
    path.write_bytes(np.array(matrix.shape, np.int64).tobytes() + matrix.tobytes())
    return path


def measure_machine_limits() -> MachineLimits:
    """Time OpenBLAS's matrix product and a memory copy."""
    matrix, source = np.ones((2048, 2048), np.float32), np.ones(1 << 26, np.float32)
    product_seconds = measure_in_subprocess(lambda: matrix @ matrix)[0]
    destination = np.ones_like(source)
    copy_seconds = measure_in_subprocess(lambda: np.copyto(destination, source))[0]
    return MachineLimits(2 * 2048**3 / product_seconds, 2 * source.nbytes / copy_seconds)
