"""Plots of belief networks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from fabia._common.validation import create_score_options, validate_int
from fabia._models.belief_net import BeliefNet
from fabia.plot._figure import (
    DIVERGING_COLORMAP,
    FIGURE_WIDTH,
    MUTED_COLOR,
    NEGATIVE_COLOR,
    POSITIVE_COLOR,
    SEQUENTIAL_COLORMAP,
    TEXT_COLOR,
    Figure,
    create_figure,
    create_placeholder,
    get_literal_text_style,
    truncate_label,
    validate_model_type,
)
from fabia.plot._unit_effects import (
    compute_effects,
    get_top_words,
    resolve_image_shape,
    select_top_units,
)

_MAX_TILES = 100
_MAX_TOPICS = 24
_MAX_TOP = 50
_MAX_NAMES = 50
_LAYER_COLORS = (POSITIVE_COLOR, NEGATIVE_COLOR, "#2e8b57", "#8a5fb0", "#b8960c", "#1a9ba1")
_NO_UNITS_MESSAGE = "No hidden units: the columns are modelled as independent."


def history(model: BeliefNet) -> Figure:
    """Plot the width of each layer and the bound against the training step."""
    validate_model_type(model, BeliefNet, "history", "fabia.train")
    records = model.history
    if not records:
        return create_placeholder("This model has no record of training.")
    figure = create_figure("Size and fit during training", 4.6)
    size_axes, fit_axes = figure.subplots(2, sharex=True)
    steps = [record.step for record in records]
    end_marker: dict[str, Any] = {"marker": "o", "markevery": [-1], "clip_on": False}

    depth = max(1, *(len(record.hidden) for record in records))
    widths = np.array([(record.hidden + (0,) * depth)[:depth] for record in records])
    size_axes.set_prop_cycle(color=[*_LAYER_COLORS, MUTED_COLOR, TEXT_COLOR])
    for layer, width in enumerate(widths.T, 1):
        label = f"layer {layer}: ends at {width[-1]}"
        size_axes.step(steps, width, where="post", label=label, **end_marker)
    size_axes.set(ylabel="hidden units", ylim=(0, 1.08 * widths.max() + 1))
    size_axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))

    bounds = [record.bound for record in records]
    fit_axes.plot(steps, bounds, c=TEXT_COLOR, label="training bound", **end_marker)
    # For counts, the validation score covers a fifth of each document, so its scale differs.
    if records[-1].validation is not None and model.likelihood == "bernoulli":
        scores = np.array([record.validation for record in records], float)
        fit_axes.plot(steps, scores, "--", c=NEGATIVE_COLOR, label="held-out rows", **end_marker)
    fit_axes.set(xlabel="step", ylabel="fit (nats a row)")
    fit_axes.set_xlim(left=0)
    fit_axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    fit_axes.locator_params("x", nbins=6)

    for axes in size_axes, fit_axes:
        axes.legend(frameon=False)
        axes.grid(axis="y", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
    return figure


def units(model: BeliefNet, shape: tuple[int, int] | None = None) -> Figure:
    """Plot the weights of the most used first-layer units as `(height, width)` images.

    Without a `shape` the images are square. If the column count is not a square, each unit is one
    row of a matrix.
    """
    shape = _validate_image_arguments(model, shape, "units")
    top_units = list(select_top_units(model, _MAX_TILES))
    if not top_units:
        return create_placeholder(_NO_UNITS_MESSAGE)
    weights = model.weights[0][np.subtract(top_units, 1)]
    for group in model.groups:  # softmax is invariant to a common offset
        weights[:, group] -= weights[:, group].mean(axis=1, keepdims=True)
    weights /= abs(weights).max(axis=1, keepdims=True).clip(min=1e-30)
    title = _format_unit_title(len(top_units), model)
    title += "\nOrange makes a 1 likelier, and blue less likely"
    return _plot_rows(
        model, weights, shape, title, top_units, cmap=DIVERGING_COLORMAP, vmin=-1, vmax=1
    )


def samples(
    model: BeliefNet, n: int = 40, shape: tuple[int, int] | None = None, seed: int = 0
) -> Figure:
    """Plot the rows of `model.sample(n, seed)`, with the same layout as `units`."""
    shape = _validate_image_arguments(model, shape, "samples")
    if not 1 <= validate_int("n", n) <= 4 * _MAX_TILES:
        raise ValueError(f"n must be from 1 to {4 * _MAX_TILES}, not {n}")
    # `model.sample` would decode the 0/1 rows to labels.
    rows = model._model.sample(n, create_score_options(seed, "cpu", None))
    title = f"Samples from the model ({n}); dark is 1"
    return _plot_rows(model, rows, shape, title, (), cmap=SEQUENTIAL_COLORMAP, vmin=0, vmax=1)


def topics(model: BeliefNet, top: int = 10) -> Figure:
    """Plot the `top` words of the most used first-layer units.

    For a binary table, plot the columns whose probability each unit changes most.
    """
    validate_model_type(model, BeliefNet, "topics", "fabia.train")
    if not 1 <= validate_int("top", top) <= _MAX_TOP:
        raise ValueError(f"top must be from 1 to {_MAX_TOP}, not {top}")
    top_units = select_top_units(model, _MAX_TOPICS, top)
    if not top_units:
        return create_placeholder(_NO_UNITS_MESSAGE)
    is_multinomial = model.likelihood == "multinomial"
    title = _format_unit_title(len(top_units), model)
    if not is_multinomial:
        title += "\nChange in the chance of a yes, in percentage points"
    grid_width, panel_width, max_label_length = (4, 2.1, 22) if is_multinomial else (3, 3.2, 34)
    grid_width = min(grid_width, len(top_units))
    grid_height, line_count = math.ceil(len(top_units) / grid_width), min(top, len(model.biases[0]))
    height = 0.6 + grid_height * (0.45 + 0.21 * line_count)
    figure = create_figure(title, height, max(FIGURE_WIDTH, grid_width * panel_width))
    style = get_literal_text_style()
    style.update(va="center", color=TEXT_COLOR, size=9, in_layout=False)

    for index, (unit, topic) in enumerate(top_units.items(), 1):
        axes = figure.add_subplot(
            grid_height, grid_width, index, xlim=(0, 1), ylim=(line_count - 0.5, -0.5)
        )
        axes.set_title(f"Unit {unit}: on in {topic.usage:.0%}", loc="left", size=10, weight="bold")
        axes.set_axis_off()
        if is_multinomial:
            bars = get_top_words(topic)
        else:
            bars = [(effect.name, effect.change) for effect in compute_effects(model, unit, top)]
        for line, (name, value) in enumerate(sorted(bars, key=lambda bar: -bar[1])):
            color = POSITIVE_COLOR if value > 0 else NEGATIVE_COLOR
            axes.barh(line, 0.94 * abs(value), 0.86, color=color, alpha=0.3)
            axes.text(0.015, line, truncate_label(name, max_label_length), **style)
            if not is_multinomial:
                axes.text(0.94, line, f"{100 * value:+z.0f}", ha="right", **style)
    return figure


def _format_unit_title(unit_count: int, model: BeliefNet) -> str:
    if unit_count < model.hidden[0]:
        return f"The {unit_count} most used of {model.hidden[0]:,} units"
    return f"All {unit_count} units, the most used first" if unit_count > 1 else "The only unit"


def _validate_image_arguments(
    model: BeliefNet, shape: tuple[int, int] | None, plot_name: str
) -> tuple[int, int] | None:
    validate_model_type(model, BeliefNet, plot_name, "fabia.train")
    if model.likelihood != "bernoulli":
        raise ValueError(f"plot.{plot_name} is for binary data; for word counts use plot.topics")
    return resolve_image_shape(model, shape)


def _plot_rows(
    model: BeliefNet,
    rows: NDArray[Any],
    shape: tuple[int, int] | None,
    title: str,
    labels: Sequence[int],
    **color_options: Any,
) -> Figure:
    """Plot each row as an image of `shape`, or all rows as one matrix if `shape` is None."""
    if shape:
        return _plot_tiles(rows.reshape(-1, *shape), title, labels, **color_options)
    names = model.columns if len(model.columns) <= _MAX_NAMES else ()
    height = 1.4 + min(len(rows), 70) * (0.2 if labels else 0.08) + (1.4 if names else 0)
    figure = create_figure(title, height, max(FIGURE_WIDTH, 0.8 + 0.16 * len(names)))
    axes = figure.add_subplot(ylabel="unit" if labels else "sample")
    axes.imshow(rows, aspect="auto", **color_options)
    axes.set_yticks(range(len(labels)), map(str, labels), size=8)
    if names:
        tick_labels = [truncate_label(name, 24) for name in names]
        axes.set_xticks(
            range(len(names)), tick_labels, rotation=90, size=8, **get_literal_text_style()
        )
    else:
        axes.set_xlabel("column")
        axes.locator_params("x", integer=True)
    axes.spines[:].set_visible(False)
    return figure


def _plot_tiles(
    images: NDArray[Any], title: str, labels: Sequence[int], **color_options: Any
) -> Figure:
    # All tiles share one Axes, because the layout of 100 Axes takes seconds.
    aspect_ratio = float(np.clip(images.shape[1] / images.shape[2], 0.1, 4))
    grid_width = min(10, max(5, math.ceil(math.sqrt(1.5 * len(images) * aspect_ratio))))
    pitch_x, pitch_y = 1.08, aspect_ratio + (0.035 * grid_width if labels else 0.08)
    width, height = grid_width * pitch_x, math.ceil(len(images) / grid_width) * pitch_y
    figure = create_figure(title, 0.6 + FIGURE_WIDTH * height / width)
    axes = figure.add_subplot()
    for index, image in enumerate(images):
        left, bottom = index % grid_width * pitch_x, (index // grid_width + 1) * pitch_y
        top = bottom - aspect_ratio
        extent = left, left + 1, bottom, top
        axes.imshow(image, extent=extent, origin="upper", interpolation="nearest", **color_options)
        if labels:
            axes.text(left, top, str(labels[index]), va="bottom", size=9, color=MUTED_COLOR)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure
