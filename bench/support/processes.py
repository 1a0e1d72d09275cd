"""The environment and memory usage of benchmark processes. Requires Linux."""

import os
import re
import sys
from pathlib import Path

# Unset, so that OpenBLAS selects the best kernels for the CPU.
OPENBLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def get_core_count() -> int:
    return len(os.sched_getaffinity(0))


def make_environment(thread_count: int) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in OPENBLAS_OVERRIDES}
    for library in ("OMP", "MKL", "OPENBLAS"):
        env[f"{library}_NUM_THREADS"] = str(thread_count)
    # Otherwise glibc returns large temporaries to the kernel, and the baselines incur page faults.
    env["MALLOC_MMAP_THRESHOLD_"] = str(32 << 20)
    env["MALLOC_TRIM_THRESHOLD_"] = str(1 << 30)
    env["JAX_PLATFORMS"] = "cpu"
    env["PYTHONPATH"] = os.pathsep.join(sys.path)
    return env


def read_memory_megabytes(field: str) -> float:
    """Read a `field` of /proc/self/status, such as VmRSS."""
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6
