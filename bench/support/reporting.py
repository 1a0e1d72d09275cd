"""Markdown tables and layer widths as the benchmarks print them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray


def format_widths(hidden: Sequence[int] | str) -> str:
    return hidden if isinstance(hidden, str) else "-".join(map(str, hidden)) or "none"


def make_width_matrix(sizes: Sequence[Sequence[int]], min_depth: int = 1) -> NDArray[np.int64]:
    """Return one row per model size and one column per layer. An absent layer has width 0."""
    depth = max(min_depth, *map(len, sizes))
    return np.array([[*size, *[0] * (depth - len(size))] for size in sizes])


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], label_count: int = 1) -> None:
    """Print each row as it is generated. Only the first `label_count` columns align left."""
    print_row(header)
    print_row(["---"] * label_count + ["---:"] * (len(header) - label_count))
    for row in rows:
        print_row(row)
