"""Prints, after `pytest bench`, each kernel's speedup over its NumPy reference."""

import os
from collections import defaultdict
from collections.abc import Callable

import pytest

from bench.support.processes import OPENBLAS_OVERRIDES

for variable in OPENBLAS_OVERRIDES:  # must precede the import of NumPy
    os.environ.pop(variable, None)

_seconds_by_kernel: dict[str, dict[str, float]] = defaultdict(dict)


@pytest.fixture
def record_timing() -> Callable[[str, str, float], None]:
    """Return a function that takes a kernel's title, a mode and its seconds."""
    return lambda title, mode, seconds: _seconds_by_kernel[title].update({mode: seconds})


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    write_line = terminalreporter.write_line
    write_line("| Kernel | NumPy, µs | fabia call, µs | Ratio | fabia resident, µs | Ratio |")
    write_line("|---|---:|---:|---:|---:|---:|")
    for title, seconds in _seconds_by_kernel.items():
        if seconds.keys() == {"numpy", "call", "resident"}:
            cells = (
                f"{seconds[mode] * 1e6:,.1f} | {seconds['numpy'] / seconds[mode]:.1f}x"
                for mode in ("call", "resident")
            )
            write_line(f"| {title} | {seconds['numpy'] * 1e6:,.1f} | {' | '.join(cells)} |")
