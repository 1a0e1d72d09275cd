"""Reproduce Table 2 and Figure 4 of Song et al. 2017 on other corpora, as Markdown and a PNG file.

Every run has the same step count, at the paper's batch size of 200 documents. As in the paper,
NVIL uses early stopping on held-out documents.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

import fabia
from bench.support.datasets import CORPUS_LOADERS
from bench.support.reporting import format_widths, print_table

from . import plots
from .runs import METHOD_OPTIONS, NVIL_FULL_LABEL, PAPER_LABEL, SHRINKAGE_LABEL, Method

FIGURE_WIDTHS = (100, 400, 1_000, 2_000)  # of the first layer
TABLE_WIDTH = 400  # of the first layer in Table 2, and of the second in every run
OPTIONS_BY_LABEL: dict[str, dict[str, Any]] = {
    SHRINKAGE_LABEL: {"select": "shrinkage"},
    PAPER_LABEL: METHOD_OPTIONS[Method.PAPER],
    NVIL_FULL_LABEL: {**METHOD_OPTIONS[Method.NVIL], "validation": 0.05},
}


class Result(NamedTuple):
    perplexity: float
    hidden: tuple[int, ...]


def plot_perplexities(corpus_name: str, curves: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for label, perplexities in curves.items():
        axes.plot(FIGURE_WIDTHS, perplexities, "o-", color=plots.COLORS[label], label=label)
    axes.set(
        xscale="log",
        xlabel="Starting units in the first layer",
        ylabel="Test perplexity",
        title=corpus_name,
    )
    axes.set_xticks(FIGURE_WIDTHS, [f"{width:,}" for width in FIGURE_WIDTHS])
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("data_directory", type=Path, help="contains a directory per corpus")
    add_argument(
        "--figure-corpus",
        choices=CORPUS_LOADERS,
        default="20news-dpfa",
        help="default: %(default)s",
    )
    add_argument(
        "--output-directory", type=Path, default=Path("docs/figures"), help="default: %(default)s"
    )
    add_argument("--steps", type=int, default=3_000, help="default: %(default)s")
    args = parser.parse_args()

    @cache
    def evaluate_method(corpus_name: str, label: str, width: int) -> Result:
        train, observed, held_out, _ = CORPUS_LOADERS[corpus_name](args.data_directory)
        model = fabia.train(
            train,
            (width, TABLE_WIDTH),
            likelihood="multinomial",
            batch_size=200,
            steps=args.steps,
            progress=False,
            **OPTIONS_BY_LABEL[label],
        )
        return Result(model.perplexity(observed, held_out), model.hidden)

    def measure_row(corpus_name: str, width: int) -> list[str]:
        results = (evaluate_method(corpus_name, label, width) for label in OPTIONS_BY_LABEL)
        cells = (f"{perplexity:,.0f} ({format_widths(hidden)})" for perplexity, hidden in results)
        return [corpus_name, format_widths((width, TABLE_WIDTH)), *cells]

    cases = [(name, TABLE_WIDTH) for name in CORPUS_LOADERS]
    cases += [(args.figure_corpus, width) for width in FIGURE_WIDTHS if width != TABLE_WIDTH]
    print("Test perplexity (size).\n")
    header = ["Corpus", "Initial", *OPTIONS_BY_LABEL]
    print_table(header, (measure_row(*case) for case in cases), label_count=2)

    curves = {
        label: [evaluate_method(args.figure_corpus, label, w).perplexity for w in FIGURE_WIDTHS]
        for label in OPTIONS_BY_LABEL
    }
    figure = plot_perplexities(args.figure_corpus, curves)
    plots.save_figure(figure, args.output_directory / "figure4.png")


if __name__ == "__main__":
    main()
