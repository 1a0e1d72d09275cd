"""Figure 2: planted networks of one and two layers."""

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import fabia
from bench.support.reporting import format_widths, make_width_matrix, print_table

from . import plots
from .runs import (
    DEFAULTS_LABEL,
    NVIL_FULL_LABEL,
    NVIL_TRUE_LABEL,
    PAPER_LABEL,
    Config,
    Method,
    Run,
    RunCache,
)
from .tracing import Trace

TRAINING_ROW_COUNT = 1_000
TEST_ROW_COUNT = 250
COLUMN_COUNT = 30
MAX_SCORING_INTERVAL = 5_000  # steps; scoring costs as much as hundreds of them
SELECTING_LABELS = (DEFAULTS_LABEL, PAPER_LABEL)  # the methods that change the widths


class Case(NamedTuple):
    true_widths: tuple[int, ...]
    initial_widths: tuple[int, ...]


CASES = [Case((5,), (25,)), Case((10, 5), (25, 15))]


@dataclass(frozen=True)
class PlantedRun(Run):
    samples: int
    true_widths: tuple[int, ...]

    @property
    def dataset_name(self) -> str:
        return f"planted{format_widths(self.true_widths)}"

    def train_and_score(self, data_directory: Path) -> Trace:
        data = fabia.datasets.planted_network(
            TRAINING_ROW_COUNT + TEST_ROW_COUNT, COLUMN_COUNT, self.true_widths, seed=self.seed
        ).data
        train, test = data[:TRAINING_ROW_COUNT], data[TRAINING_ROW_COUNT:]

        def score_model(model: fabia.BeliefNet) -> float:
            return float(model.log_likelihood(test, self.samples, threads=self.threads).mean())

        final_metrics = {"log_likelihood": score_model}
        return self.train_model(train, score_model, MAX_SCORING_INTERVAL, final_metrics)


def make_labeled_runs(config: Config, case: Case) -> dict[str, list[Run]]:
    def make_trials(method: Method, initial_widths: tuple[int, ...]) -> list[Run]:
        steps = method.get_step_count(config.default_steps, config.planted_steps)
        return [
            PlantedRun(method, initial_widths, steps, seed, 1, config.samples, case.true_widths)
            for seed in range(config.seed, config.seed + config.trials)
        ]

    return {
        DEFAULTS_LABEL: make_trials(Method.DEFAULTS, case.initial_widths),
        PAPER_LABEL: make_trials(Method.PAPER, case.initial_widths),
        NVIL_FULL_LABEL: make_trials(Method.NVIL, case.initial_widths),
        NVIL_TRUE_LABEL: make_trials(Method.NVIL, case.true_widths),
    }


def list_figure2_runs(cache: RunCache) -> list[Run]:
    groups = (runs for case in CASES for runs in make_labeled_runs(cache.config, case).values())
    return [run for runs in groups for run in runs]


def format_row(case: Case, label: str, traces: list[Trace]) -> list[str]:
    widths = make_width_matrix([trace.hidden for trace in traces], len(case.true_widths))
    exact_count = sum(trace.hidden == case.true_widths for trace in traces)
    return [
        format_widths(case.true_widths),
        label,
        ", ".join(f"{layer.mean():.1f} ± {layer.std():.1f}" for layer in widths.T),
        f"{exact_count} of {len(traces)}" if label in SELECTING_LABELS else "-",
        f"{statistics.mean(trace.scores['log_likelihood'] for trace in traces):.2f}",
        f"{statistics.median(trace.step_count for trace in traces):,.0f}",
        f"{statistics.median(trace.seconds for trace in traces):.2f}",
    ]


def report_figure2(cache: RunCache) -> None:
    figure, panels = plots.make_grid(len(CASES))
    rows = []
    for case, (width_axes, score_axes) in zip(CASES, panels, strict=True):
        width_axes.set_title(
            f"{format_widths(case.true_widths)} planted, from {format_widths(case.initial_widths)}"
        )
        plots.plot_true_widths(width_axes, case.true_widths)
        for label, runs in make_labeled_runs(cache.config, case).items():
            traces = [cache.get_trace(run) for run in runs]
            if label in SELECTING_LABELS:
                plots.plot_widths_by_step(width_axes, label, traces)
            plots.plot_mean_curve(score_axes, label, traces, "Test log-likelihood")
            rows.append(format_row(case, label, traces))
        plots.limit_score_range(score_axes, min_span=3)
    plots.save_figure(figure, cache.config.output_directory / "figure2.png")

    print(
        f"Figure 2: {cache.config.trials} trials on one thread, each with {TRAINING_ROW_COUNT:,}"
        f" training and {TEST_ROW_COUNT} test rows. Widths are mean ± SD; steps and seconds are"
        " medians.\n"
    )
    header = ["Planted", "Method", "Widths", "Exact", "Test log-likelihood", "Steps", "Seconds"]
    print_table(header, rows, label_count=2)
