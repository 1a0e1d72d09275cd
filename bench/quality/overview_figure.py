"""Plot the README's figure: noisy images, the width during training, and the learned units."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure
from numpy.typing import NDArray

import fabia
from fabia.plot._figure import (
    DIVERGING_COLORMAP,
    MUTED_COLOR,
    POSITIVE_COLOR,
    SEQUENTIAL_COLORMAP,
    TEXT_COLOR,
)

IMAGE_SIZE = 16
INITIAL_WIDTH = 64


def make_shapes() -> NDArray[np.bool_]:
    y, x = np.mgrid[:IMAGE_SIZE, :IMAGE_SIZE] - (IMAGE_SIZE - 1) / 2
    return np.array(
        [
            abs(np.hypot(x, y) - 5.5) < 0.9,  # ring
            abs(abs(x) - abs(y)) < 0.5,  # cross
            np.maximum(abs(x), abs(y)) > 7,  # frame
            (np.minimum(abs(x), abs(y)) < 1) & (np.maximum(abs(x), abs(y)) < 5),  # plus
            np.hypot(x + 4, y + 4) < 2.6,  # disc
            (y > 1) & (y < 7) & (abs(x - 3) < (y - 0.4) * 0.7),  # triangle
            abs(y + 4 - 1.6 * np.sin(0.8 * x)) < 0.9,  # wave
            abs(x + 3.5) + abs(y - 3.5) == 3,  # diamond
            (abs(x - 5) < 1) & (abs(y) < 7),  # bar
        ]
    ).reshape(-1, IMAGE_SIZE * IMAGE_SIZE)


def generate_images(image_count: int) -> NDArray[np.bool_]:
    """Each image has about a quarter of the shapes; a shape raises the logits of its pixels."""
    rng, shapes = np.random.default_rng(0), make_shapes()
    logits = 5.0 * (rng.random((image_count, len(shapes))) < 0.25) @ shapes - 3
    return rng.logistic(logits) > 0


def plot_tiles(
    panel: SubFigure, rows: NDArray[np.floating | np.bool_], **color_options: object
) -> None:
    grid_size = int(np.ceil(np.sqrt(len(rows))))
    for index, row in enumerate(rows, 1):
        axes = panel.add_subplot(grid_size, grid_size, index)
        axes.imshow(row.reshape(IMAGE_SIZE, IMAGE_SIZE), **color_options)
        axes.set_axis_off()


def plot_widths(panel: SubFigure, model: fabia.BeliefNet) -> None:
    steps = [0, *(record.step for record in model.history)]
    widths = [INITIAL_WIDTH, *(record.hidden[0] for record in model.history)]
    true_width = len(make_shapes())
    axes = panel.add_subplot(
        xlabel="training step", ylim=(0, INITIAL_WIDTH + 4), xlim=(0, steps[-1])
    )
    axes.axhline(true_width, color=MUTED_COLOR, linestyle=":")
    axes.step(steps, widths, where="post", color=POSITIVE_COLOR, linewidth=2.5, clip_on=False)
    text_style = {
        "textcoords": "offset points",
        "color": POSITIVE_COLOR,
        "size": 12,
        "weight": "bold",
    }
    axes.annotate(f"starts with {INITIAL_WIDTH} units", (0, INITIAL_WIDTH), (22, -6), **text_style)
    axes.annotate(f"keeps {widths[-1]}", (steps[-1], widths[-1]), (0, 7), ha="right", **text_style)
    axes.text(
        steps[-1],
        true_width - 2,
        f"the true number: {true_width}",
        ha="right",
        va="top",
        color=MUTED_COLOR,
    )
    axes.locator_params(nbins=4)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default_path = Path(__file__).parents[2] / "docs/figures/overview.png"
    parser.add_argument("output", nargs="?", type=Path, default=default_path)
    output_path = parser.parse_args().output

    data = generate_images(500)
    model = fabia.train(data, (INITIAL_WIDTH,), threads=1)
    print(model.summary())

    figure = Figure((11, 3.7), layout="constrained")
    data_panel, width_panel, unit_panel = figure.subfigures(
        1, 3, width_ratios=[1, 1.3, 1], wspace=0.06
    )
    for panel, title in [
        (data_panel, "Given 500 noisy mixtures,"),
        (width_panel, "fabia drops the units it does not need"),
        (unit_panel, "and keeps the hidden parts"),
    ]:
        panel.suptitle(title, size=13, weight="bold", color=TEXT_COLOR)
    plot_tiles(data_panel, data[:9], cmap=SEQUENTIAL_COLORMAP)
    plot_widths(width_panel, model)
    weights = model.weights[0]
    plot_tiles(
        unit_panel,
        weights / weights.max(axis=1, keepdims=True),
        cmap=DIVERGING_COLORMAP,
        vmin=-1,
        vmax=1,
    )
    figure.get_layout_engine().set(w_pad=0.06, h_pad=0.06)
    figure.savefig(output_path, dpi=150)


if __name__ == "__main__":
    main()
