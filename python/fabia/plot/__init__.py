"""Plots of trained models. Each function returns a matplotlib Figure."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'plots and reports need matplotlib: install the extra with `pip install ".[plot]"` in a '
        "clone of fabia, or run `pip install matplotlib`",
        name="matplotlib",
    ) from error

from fabia.plot._belief_net import history, samples, topics, units
from fabia.plot._graphs import blocks

__all__ = ["blocks", "history", "samples", "topics", "units"]
