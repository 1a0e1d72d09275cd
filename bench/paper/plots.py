"""Plots of traces. Color identifies the method, and line style the layer."""

import io
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.typing import LineStyleType
from PIL import Image

from bench.support.reporting import make_width_matrix

from .runs import DEFAULTS_LABEL, NVIL_FULL_LABEL, NVIL_TRUE_LABEL, PAPER_LABEL, SHRINKAGE_LABEL
from .tracing import Trace

# From the Okabe-Ito palette, which is safe for color-blind readers.
COLORS = {
    DEFAULTS_LABEL: "#0072B2",
    SHRINKAGE_LABEL: "#0072B2",
    PAPER_LABEL: "#D55E00",
    NVIL_FULL_LABEL: "#777777",
    NVIL_TRUE_LABEL: "#009E73",
}
LAYER_STYLES: list[LineStyleType] = ["-", "--", ":"]
CURVE_POINT_COUNT = 200


def make_grid(case_count: int, share_x: bool = False) -> tuple[Figure, list[tuple[Axes, Axes]]]:
    """Return a figure, and an upper and a lower panel for each case."""
    figure = Figure(figsize=(4.5 * case_count, 6.2), dpi=110, layout="constrained")
    panels = figure.subplots(2, case_count, sharex="col" if share_x else False, squeeze=False)
    for axes in panels.flat:
        axes.set_xscale("log")  # the methods' times differ by orders of magnitude
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(labelbottom=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
    return figure, [(upper, lower) for upper, lower in panels.T]


def plot_mean_curve(axes: Axes, label: str, traces: Sequence[Trace], score_name: str) -> None:
    """Plot the mean test score against time. A finished run contributes its final score."""
    curves = [np.array(trace.curve).T for trace in traces]
    start, end = max(times[0] for times, _ in curves), max(times[-1] for times, _ in curves)
    seconds = np.geomspace(start, end, CURVE_POINT_COUNT)
    mean = np.mean([np.interp(np.log(seconds), np.log(t), y) for t, y in curves], axis=0)
    axes.plot(seconds, mean, "o-", color=COLORS[label], label=label, markevery=[-1], markersize=4)
    axes.set(xlabel="Training seconds", ylabel=score_name)


def limit_score_range(axes: Axes, min_span: float) -> None:
    """Crop the low initial scores, which would flatten the rest, but show every curve's end."""
    curves = [np.asarray(line.get_ydata()) for line in axes.lines]
    best = max(curve.max() for curve in curves)
    span = max(min_span, 1.2 * (best - min(curve[-1] for curve in curves)))
    axes.set_ylim(best - span, best + 0.05 * span)


def plot_true_widths(axes: Axes, hidden: Sequence[int]) -> None:
    for width in hidden:
        axes.axhline(width, color="black", linewidth=0.7, label="Planted width")


def plot_widths_by_step(axes: Axes, label: str, traces: Sequence[Trace]) -> None:
    """Plot each layer's mean width and SD. A finished run contributes its final widths."""
    # A logarithmic axis cannot show step 0, so the initial widths start at step 100.
    steps = np.unique([max(size.step, 100) for trace in traces for size in trace.sizes])
    depth = max(1, *(len(size.hidden) for trace in traces for size in trace.sizes))
    trials = []
    for trace in traces:
        indices = np.searchsorted([size.step for size in trace.sizes], steps, side="right") - 1
        trials.append(make_width_matrix([size.hidden for size in trace.sizes], depth)[indices])
    color = COLORS[label]
    for mean, sd, style in zip(np.mean(trials, 0).T, np.std(trials, 0).T, cycle(LAYER_STYLES)):
        axes.step(steps, mean, ls=style, where="post", color=color)
        axes.fill_between(steps, mean - sd, mean + sd, step="post", color=color, alpha=0.2, lw=0)
    label_width_axes(axes, "Steps", depth)


def plot_widths_by_time(axes: Axes, label: str, trace: Trace) -> None:
    seconds = np.maximum([size.seconds for size in trace.sizes], trace.curve[0][0])
    layers = make_width_matrix([size.hidden for size in trace.sizes]).T
    for widths, style in zip(layers, cycle(LAYER_STYLES)):
        axes.step(seconds, widths, ls=style, where="post", color=COLORS[label])
    label_width_axes(axes, "Training seconds", len(layers))


def label_width_axes(axes: Axes, x_label: str, depth: int) -> None:
    axes.set(xlabel=x_label, ylabel="Units")
    axes.set_ylim(0, 1.05 * axes.dataLim.ymax)
    if depth > 1:
        handles = [Line2D([], [], color="black", ls=style) for style in LAYER_STYLES[:depth]]
        labels = [f"Layer {layer + 1}" for layer in range(len(handles))]
        axes.legend(handles, labels, frameon=False, fontsize="small")


def save_figure(figure: Figure, path: Path) -> None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    labels = [label for label in [*COLORS, "Planted width"] if label in lines]
    handles = [lines[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    path.parent.mkdir(parents=True, exist_ok=True)
    # A palette makes the file much smaller, with no visible loss.
    Image.open(buffer).convert("RGB").quantize(255).save(path, optimize=True)
