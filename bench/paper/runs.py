"""Descriptions of training runs, and the cache that executes each only once."""

import json
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bench.support.datasets import Table
from bench.support.reporting import format_widths

from .tracing import Metric, Trace, trace_training

InitialWidths = tuple[int, ...] | Literal["auto"]


class Config(NamedTuple):
    """The command-line options."""

    data_directory: Path
    output_directory: Path
    cache_directory: Path | None
    trials: int
    planted_steps: int
    mnist_steps: int
    default_steps: int | None
    samples: int
    threads: int
    seed: int


class Method(Enum):
    """Listed in training order."""

    DEFAULTS = "defaults"
    FIXED_WIDTHS = "fixed"  # the defaults with select=None
    PAPER = "paper"
    NVIL = "nvil"

    def get_step_count(self, default_steps: int | None, nvil_steps: int) -> int | None:
        return nvil_steps if self in (Method.PAPER, Method.NVIL) else default_steps


NVIL_OPTIONS = {"estimator": "nvil", "learning_rate": 0.001, "weight_precision": 0}
METHOD_OPTIONS: dict[Method, dict[str, Any]] = {
    Method.DEFAULTS: {},
    Method.FIXED_WIDTHS: {"select": None},
    Method.PAPER: {**NVIL_OPTIONS, "select": "shrinkage"},
    Method.NVIL: {**NVIL_OPTIONS, "select": None},
}

DEFAULTS_LABEL = "fabia defaults"
SHRINKAGE_LABEL = "fabia, shrinkage only"
PAPER_LABEL = "The paper's recipe"
NVIL_FULL_LABEL = "NVIL, full size"
NVIL_TRUE_LABEL = "NVIL, true size"
NVIL_SELECTED_LABEL = "NVIL, selected size"


@dataclass(frozen=True)
class Run(ABC):
    method: Method
    initial_widths: InitialWidths
    steps: int | None
    seed: int
    threads: int
    samples: int | None  # per row of the log-likelihood; None skips it

    @property
    @abstractmethod
    def dataset_name(self) -> str: ...

    @abstractmethod
    def train_and_score(self, data_directory: Path) -> Trace: ...

    @property
    def cache_key(self) -> str:
        values = {key: getattr(self, key) for key in ("steps", "seed", "threads", "samples")}
        fields = [f"{key}{value}" for key, value in values.items() if value is not None]
        widths = f"from{format_widths(self.initial_widths)}"
        return "_".join([self.dataset_name, self.method.value, widths, *fields])

    def train_model(
        self, data: Table, curve_metric: Metric, max_interval: int, final_metrics: dict[str, Metric]
    ) -> Trace:
        options = {
            "hidden": self.initial_widths,
            "steps": self.steps,
            "seed": self.seed,
            "threads": self.threads,
            **METHOD_OPTIONS[self.method],
        }
        return trace_training(data, options, curve_metric, max_interval, final_metrics)


class RunCache:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._traces: dict[Run, Trace] = {}
        if config.cache_directory:
            config.cache_directory.mkdir(parents=True, exist_ok=True)

    def get_trace(self, run: Run) -> Trace:
        """Return the trace of `run` from memory or from disk, or else train."""
        if run not in self._traces:
            self._traces[run] = self._load_or_train(run)
        return self._traces[run]

    def _load_or_train(self, run: Run) -> Trace:
        directory = self.config.cache_directory
        path = directory / f"{run.cache_key}.json" if directory else None
        if path and path.exists():
            return Trace.from_json(json.loads(path.read_text()))
        trace = run.train_and_score(self.config.data_directory)
        if path:
            # An atomic rename, so that an interruption cannot leave a truncated file.
            temporary_path = path.with_suffix(".partial")
            temporary_path.write_text(json.dumps(trace._asdict()))
            temporary_path.replace(path)
        scores = ", ".join(f"{name} {value:.2f}" for name, value in trace.scores.items())
        size = f"{format_widths(trace.hidden)} after {trace.step_count:,} steps"
        print(f"{run.cache_key}: {size} in {trace.seconds:.1f} s; {scores}", file=sys.stderr)
        return trace
