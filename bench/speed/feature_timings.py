"""Time every feature through Python, the command line and C++; print a Markdown table.

The inputs are synthetic, in sizes that nothing was tuned on. Each figure is a median, measured in
a separate process. Requires Linux and a C++ compiler.

Baseline / Python is above 1 where fabia is faster. Command is the whole process, including start-up
and file I/O. One thread, AVX2 and Two processes are times relative to the Python column.
Utilization is the larger of the fractions of OpenBLAS's arithmetic rate and of memory-copy
bandwidth; it counts a job as its dense products, so it can exceed 100%. MB is the increase in peak
resident memory.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fabia
from bench.speed.features import documents, files, relational, tables
from bench.speed.features.measurement import (
    Benchmark,
    MachineLimits,
    build_cpp_timer,
    make_python_job,
    measure_in_subprocess,
    measure_machine_limits,
    measure_median_seconds,
)
from bench.support.processes import get_core_count, make_environment
from bench.support.reporting import print_table

GROUPS = {"tables": tables, "documents": documents, "relational": relational, "files": files}
HEADER = [
    "Feature", "Case", "Baseline", "Python, ms", "Baseline / Python", "C++, ms", "Command, ms",
    "One thread", "AVX2", "Two processes", "Utilization", "MB",
]  # fmt: skip


def format_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3g}" if seconds < 1 else f"{1000 * seconds:,.0f}"


def format_utilization(benchmark: Benchmark, seconds: float, limits: MachineLimits) -> str:
    fractions = {
        "arithmetic": benchmark.flop_count / limits.flops_per_second / seconds,
        "memory": benchmark.byte_count / limits.bytes_per_second / seconds,
    }
    resource, fraction = max(fractions.items(), key=lambda item: item[1])
    return f"{fraction:.{0 if fraction > 0.1 else 2}%} {resource}" if fraction else ""


def measure_benchmark(
    benchmark: Benchmark, cpp_timer: Path | None, limits: MachineLimits, brief: bool
) -> list[str]:
    seconds, megabytes = measure_in_subprocess(benchmark.job)
    if benchmark.baseline_job:
        baseline_seconds = measure_in_subprocess(benchmark.baseline_job)[0]
    else:
        baseline_seconds = benchmark.measure_baseline()

    def format_slowdown(**options: int | str) -> str:
        return f"{measure_in_subprocess(benchmark.job, **options)[0] / seconds:.2f}x"

    cpp = command = one_thread = avx2 = two_processes = ""
    if benchmark.cpp_arguments and not brief:
        output = subprocess.check_output([cpp_timer, *map(str, benchmark.cpp_arguments)])
        cpp = format_milliseconds(float(output))
    if benchmark.cli_arguments and not brief:
        job = make_python_job("-m", "fabia", *benchmark.cli_arguments)
        command = format_milliseconds(measure_median_seconds(job))
    if benchmark.uses_kernels:
        one_thread = format_slowdown(thread_count=1)
    if benchmark.uses_kernels and not brief:
        if "avx2" in fabia.kernels.instruction_sets():
            avx2 = format_slowdown(FABIA_INSTRUCTION_SET="avx2")
        two_processes = format_slowdown(process_count=2)
    return [
        benchmark.feature,
        benchmark.case,
        benchmark.baseline_name,
        format_milliseconds(seconds),
        f"{baseline_seconds / seconds:.2f}x",
        cpp,
        command,
        one_thread,
        avx2,
        two_processes,
        format_utilization(benchmark, seconds, limits),
        f"{max(0, megabytes):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", nargs="+", choices=GROUPS, default=GROUPS, help="default: all")
    parser.add_argument("--only", default="", help="a regular expression for 'feature: case'")
    parser.add_argument("--brief", action="store_true", help="only Python, baseline and one thread")
    args = parser.parse_args()
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:  # libraries read the environment at load time
        os.execve(sys.executable, sys.orig_argv, make_environment(get_core_count()))
    np.seterr(over="ignore")  # the exponential in the NumPy baseline's sigmoid may overflow
    limits = measure_machine_limits()
    print(
        f"Machine limits: {limits.flops_per_second / 1e9:.0f} GFLOP/s and "
        f"{limits.bytes_per_second / 1e9:.0f} GB/s.\n"
    )
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        cpp_timer = None if args.brief else build_cpp_timer(directory / "build")
        rows = (
            measure_benchmark(benchmark, cpp_timer, limits, args.brief)
            for group in args.group
            for benchmark in GROUPS[group].generate_benchmarks(directory)
            if re.search(args.only, f"{benchmark.feature}: {benchmark.case}")
        )
        print_table(HEADER, rows, label_count=3)


if __name__ == "__main__":
    main()
