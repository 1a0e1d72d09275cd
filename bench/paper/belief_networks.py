"""Reproduce Figure 2, Figure 3 and Table 1 of Song et al. 2017, as PNG files and Markdown tables.

Two more tables show how the size selected on MNIST depends on the initial widths, and what the
selection costs. No configuration is trained twice. Runs with the defaults come first, and those
with `nvil` last.
"""

import argparse
from pathlib import Path

from . import mnist, planted
from .runs import Config, Method, RunCache

SECTIONS = {
    "figure2": (planted.list_figure2_runs, planted.report_figure2),
    "table1": (mnist.list_table1_runs, mnist.report_table1),
    "figure3": (mnist.list_figure3_runs, mnist.report_figure3),
    "initial-widths": (mnist.list_initial_width_runs, mnist.report_initial_widths),
    "selection-cost": (mnist.list_selection_cost_runs, mnist.report_selection_cost),
}


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1; got {text}")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("data_directory", type=Path, help="contains mnist-binarized-gan/mnist.mat")
    add_argument(
        "--output-directory", type=Path, default=Path("docs/figures"), help="default: %(default)s"
    )
    add_argument(
        "--cache-directory", type=Path, help="stores finished runs; clear it when training changes"
    )
    add_argument("--section", nargs="+", choices=SECTIONS, default=SECTIONS, help="default: all")
    for option, default, description in [
        ("trials", 20, "per planted case"),
        ("planted-steps", 30_000, "per nvil run on planted data"),
        ("mnist-steps", 20_000, "per nvil run on MNIST"),
        ("default-steps", None, "per other run; None trains until converged"),
        ("samples", 1_000, "per row of the log-likelihood"),
        ("threads", 2, "on MNIST; planted runs use one"),
    ]:
        add_argument(
            f"--{option}",
            type=parse_positive_int,
            default=default,
            metavar="N",
            help=f"{description}; default: %(default)s",
        )
    add_argument("--seed", type=int, default=0, help="of the MNIST runs and first planted trial")
    args = parser.parse_args()
    if args.seed < 0:
        parser.error("--seed must not be negative")
    return args


def main() -> None:
    options = vars(parse_arguments())
    section_names = options.pop("section")
    sections = [section for name, section in SECTIONS.items() if name in section_names]
    cache = RunCache(Config(**options))

    # Listing trains the runs whose selected sizes define other runs. They all use the defaults.
    runs = [run for list_runs, _ in sections for run in list_runs(cache)]
    for run in sorted(runs, key=lambda run: list(Method).index(run.method)):
        cache.get_trace(run)
    for _, report_section in sections:
        report_section(cache)
        print()


if __name__ == "__main__":
    main()
