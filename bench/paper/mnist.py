"""Table 1 and Figure 3, the effect of the initial widths, and the cost of size selection."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import fabia
from bench.support.datasets import load_mnist
from bench.support.reporting import format_widths, print_table
from bench.support.timing import time_call

from . import plots
from .runs import (
    DEFAULTS_LABEL,
    NVIL_FULL_LABEL,
    NVIL_SELECTED_LABEL,
    PAPER_LABEL,
    Config,
    InitialWidths,
    Method,
    Run,
    RunCache,
)
from .tracing import Metric, Trace

CURVE_ROW_COUNT = 1_000
MAX_SCORING_INTERVAL = 1_000  # steps
RESULT_HEADER = ["Size", "Steps", "Training seconds", "Test bound"]


class PublishedResult(NamedTuple):
    hidden: tuple[int, ...]
    bound: float
    test_seconds: float


# The paper's results for FABIA and for NVIL, by initial widths.
TABLE1: dict[InitialWidths, tuple[PublishedResult, PublishedResult]] = {
    (200,): (PublishedResult((107,), -114.96, 6.88), PublishedResult((200,), -115.63, 8.47)),
    (200, 200): (
        PublishedResult((135, 93), -104.92, 9.18),
        PublishedResult((200, 200), -105.62, 12.34),
    ),
    (200, 200, 200): (
        PublishedResult((136, 77, 72), -101.14, 10.97),
        PublishedResult((200, 200, 200), -101.99, 15.66),
    ),
}
FIGURE3_WIDTHS = [(200, 200, 200), (500, 500, 500)]
COMPARED_LAYER_WIDTHS = [200, 500]
SELECTION_COST_WIDTHS = [(200,), (200, 200)]

load_cached_mnist = functools.cache(load_mnist)


@dataclass(frozen=True)
class MnistRun(Run):
    @property
    def dataset_name(self) -> str:
        return "mnist"

    def train_and_score(self, data_directory: Path) -> Trace:
        train, test = load_cached_mnist(data_directory)
        curve_rows = test[:: len(test) // CURVE_ROW_COUNT]  # strided, in case the rows are sorted

        def estimate_bound(model: fabia.BeliefNet) -> float:
            return float(model.elbo(curve_rows, 1, threads=self.threads).mean())

        def compute_bound(model: fabia.BeliefNet) -> float:
            return float(model.elbo(test, threads=self.threads).mean())

        final_metrics: dict[str, Metric] = {
            "bound": compute_bound,
            "test_seconds": lambda model: time_call(lambda: compute_bound(model))[0],
        }
        if self.samples:
            final_metrics["log_likelihood"] = lambda model: float(
                model.log_likelihood(test, self.samples, threads=self.threads).mean()
            )
        return self.train_model(train, estimate_bound, MAX_SCORING_INTERVAL, final_metrics)


def make_run(config: Config, method: Method, widths: InitialWidths) -> Run:
    """Equal arguments give equal runs, so that sections share cache entries."""
    steps = method.get_step_count(config.default_steps, config.mnist_steps)
    samples = config.samples if method is Method.DEFAULTS and widths in TABLE1 else None
    return MnistRun(method, widths, steps, config.seed, config.threads, samples)


def make_labeled_runs(config: Config, widths: InitialWidths) -> dict[str, Run]:
    return {
        DEFAULTS_LABEL: make_run(config, Method.DEFAULTS, widths),
        PAPER_LABEL: make_run(config, Method.PAPER, widths),
        NVIL_FULL_LABEL: make_run(config, Method.NVIL, widths),
    }


def format_result(trace: Trace) -> list[str]:
    return [
        format_widths(trace.hidden),
        f"{trace.step_count:,}",
        f"{trace.seconds:.1f}",
        f"{trace.scores['bound']:.2f}",
    ]


def make_table1_runs(cache: RunCache, widths: InitialWidths) -> dict[str, Run]:
    runs = make_labeled_runs(cache.config, widths)
    selected_widths = cache.get_trace(runs[DEFAULTS_LABEL]).hidden
    return {**runs, NVIL_SELECTED_LABEL: make_run(cache.config, Method.NVIL, selected_widths)}


def list_table1_runs(cache: RunCache) -> list[Run]:
    return [run for widths in TABLE1 for run in make_table1_runs(cache, widths).values()]


def report_table1(cache: RunCache) -> None:
    rows = []
    for widths, (fabia_result, nvil_result) in TABLE1.items():
        published = {
            DEFAULTS_LABEL: fabia_result,
            PAPER_LABEL: fabia_result,
            NVIL_FULL_LABEL: nvil_result,
        }
        for label, run in make_table1_runs(cache, widths).items():
            trace = cache.get_trace(run)
            row = [format_widths(widths), label, *format_result(trace)]
            row.append(f"{trace.scores['log_likelihood']:.2f}" if run.samples else "-")
            row.append(f"{trace.scores['test_seconds']:.2f}")
            if label in published:
                hidden, bound, test_seconds = published[label]
                row += [format_widths(hidden), f"{bound:.2f}", f"{test_seconds:.2f}"]
            else:
                row += ["-"] * 3
            rows.append(row)
    print(
        f"Table 1: MNIST, threads={cache.config.threads}. The log-likelihood uses"
        f" {cache.config.samples:,} samples per row. Test seconds are those of `elbo` on the test"
        " set; the paper's are from its own machine.\n"
    )
    header = ["Initial", "Method", *RESULT_HEADER, "Log-likelihood", "Test seconds"]
    header += ["Paper's size", "Paper's bound", "Paper's test seconds"]
    print_table(header, rows, label_count=2)


def list_figure3_runs(cache: RunCache) -> list[Run]:
    groups = (make_labeled_runs(cache.config, widths) for widths in FIGURE3_WIDTHS)
    return [run for runs in groups for run in runs.values()]


def report_figure3(cache: RunCache) -> None:
    figure, panels = plots.make_grid(len(FIGURE3_WIDTHS), share_x=True)
    rows = []
    for widths, (score_axes, width_axes) in zip(FIGURE3_WIDTHS, panels, strict=True):
        score_axes.set_title(f"MNIST from {format_widths(widths)}")
        for label, run in make_labeled_runs(cache.config, widths).items():
            trace = cache.get_trace(run)
            score_name = f"Bound on {CURVE_ROW_COUNT:,} test rows"
            plots.plot_mean_curve(score_axes, label, [trace], score_name)
            if run.method is not Method.NVIL:  # its constant widths would hide the other lines
                plots.plot_widths_by_time(width_axes, label, trace)
            rows.append([format_widths(widths), label, *format_result(trace)])
        plots.limit_score_range(score_axes, min_span=50)
    plots.save_figure(figure, cache.config.output_directory / "figure3.png")

    print("Figure 3: the end of each curve. These bounds are on the whole test set.\n")
    print_table(["Initial", "Method", *RESULT_HEADER], rows, label_count=2)


def list_initial_width_runs(cache: RunCache) -> list[Run]:
    auto_run = make_run(cache.config, Method.DEFAULTS, "auto")
    depths = sorted({1, max(1, len(cache.get_trace(auto_run).hidden))})
    sizes = [(width,) * depth for depth in depths for width in COMPARED_LAYER_WIDTHS]
    return [*(make_run(cache.config, Method.DEFAULTS, widths) for widths in sizes), auto_run]


def report_initial_widths(cache: RunCache) -> None:
    rows = []
    for run in list_initial_width_runs(cache):
        trace = cache.get_trace(run)
        widths = map(format_widths, (run.initial_widths, trace.hidden[:1]))
        rows.append([*widths, *format_result(trace)])
    print("Initial widths: the defaults on MNIST, with one layer and at the depth of `auto`.\n")
    print_table(["Initial", "First layer", *RESULT_HEADER], rows)


def list_selection_cost_runs(cache: RunCache) -> list[Run]:
    return [
        make_run(cache.config, method, widths)
        for widths in SELECTION_COST_WIDTHS
        for method in (Method.DEFAULTS, Method.FIXED_WIDTHS)
    ]


def report_selection_cost(cache: RunCache) -> None:
    rows = []
    for run in list_selection_cost_runs(cache):
        trace = cache.get_trace(run)
        fixed = cache.get_trace(make_run(cache.config, Method.FIXED_WIDTHS, run.initial_widths))
        label = DEFAULTS_LABEL if run.method is Method.DEFAULTS else "`select=None`"
        ratio = f"{trace.seconds / fixed.seconds:.2f}x"
        rows.append([format_widths(run.initial_widths), label, *format_result(trace), ratio])
    print("The cost of selection: the defaults on MNIST, and the same with fixed widths.\n")
    print_table(["Initial", "Method", *RESULT_HEADER, "Relative time"], rows, label_count=2)
