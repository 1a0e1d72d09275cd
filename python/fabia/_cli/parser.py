"""The arguments and help text of each command."""

import argparse
from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable

from fabia import _core
from fabia._cli import inference_commands, training_commands
from fabia._cli.demo import run_demo
from fabia._read import FORMATS
from fabia._training.options import TrainingOptions

_EPILOG = """\
examples:
  fabia train survey.xlsx --index id -o survey.model
  fabia impute survey.model survey.xlsx --index id --labels -o filled.csv
  fabia train texts/ -o topics.model && fabia topics topics.model
  fabia cluster friends.edges -o blocks.model
  fabia report blocks.model friends.edges -o report.html

Tables go to standard output as CSV, and progress to standard error. The exit
code is 1 for invalid input, 2 for a usage error, and 130 for Ctrl-C.
"""


def create_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "fabia",
        description="Latent-variable models that choose their own size.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"fabia {_core.__version__}")
    parser.add_argument(
        "--cmake-dir", action="store_true", help="print the fabia_DIR for find_package(fabia)"
    )
    parser.set_defaults(run=None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add_command(
        run: Callable[[Namespace], None], *argument_groups: Callable[[ArgumentParser], None]
    ) -> Callable[..., Action]:
        """Register `run_<name>` as the command `<name>`. Return its `add_argument`."""
        description = run.__doc__ or ""
        command = commands.add_parser(
            run.__name__.removeprefix("run_"),
            help=description.split("\n")[0].removesuffix("."),
            description=description,
        )
        command.set_defaults(run=run)
        for add_arguments in argument_groups:
            add_arguments(command)
        return command.add_argument

    add = add_command(run_demo)
    add("--seed", type=int, default=0, help="for the data and for training")

    add = add_command(
        training_commands.run_train, _add_file, _add_model_output, _add_columns, _add_fit_options
    )
    _add_training_options(add)

    table_arguments = _add_model, _add_file, _add_csv_output, _add_columns, _add_runtime_options
    add = add_command(inference_commands.run_score, *table_arguments)
    add("--odd", type=int, metavar="N", help="only the N least probable rows, with their cells")
    add("--samples", type=int, default=1000, help="draws per row (default: 1000)")

    add = add_command(inference_commands.run_transform, *table_arguments)
    add("--layer", type=int, default=1, help="1, the default, is next to the data")

    add = add_command(inference_commands.run_impute, *table_arguments)
    add("--labels", action="store_true", help="write the most probable label, not probabilities")

    add = add_command(
        inference_commands.run_sample, _add_model, _add_csv_output, _add_runtime_options
    )
    add("-n", "--rows", type=int, default=10, help="default: 10")
    add("--length", type=int, help="tokens per document (default: the mean in training)")

    add = add_command(inference_commands.run_topics, _add_model, _add_csv_output)
    add("--top", type=int, default=10, help="words per unit (default: 10)")

    add = add_command(
        training_commands.run_factorize, _add_file, _add_model_output, _add_fit_options
    )
    add("--hidden", type=_parse_widths, help="widths of a neural network, such as 50,50, or none")

    add = add_command(training_commands.run_cluster, _add_file, _add_fit_options)
    add("-o", "--output", metavar="MODEL", help="also save the model")

    add = add_command(inference_commands.run_report, _add_model)
    add("-o", "--output", metavar="PAGE", type=_parse_output_path, help="default: standard output")
    add("--shape", type=_parse_widths, metavar="HEIGHT,WIDTH", help="the image size")
    add("--title", help="the page title")
    _add_file(commands.choices["report"], "held-out rows or ratings, or the graph", nargs="?")
    _add_columns(commands.choices["report"])

    add = add_command(inference_commands.run_info)
    add("model", metavar="MODEL", nargs="?", help="a saved model")
    return parser


def _add_training_options(add: Callable[..., Action]) -> None:
    add(
        "--hidden",
        type=_parse_widths,
        default=TrainingOptions.hidden,
        help="initial widths, such as 200,100",
    )
    add("--likelihood", choices=["bernoulli", "multinomial"], help="default: by the file's format")
    add(
        "--estimator",
        choices=["local", "nvil", "vimco"],
        default=TrainingOptions.estimator,
        help="default: %(default)s",
    )
    add(
        "--select",
        choices=["gfic", "validation", "shrinkage", "none"],
        default=TrainingOptions.select,
        help="gfic, the default, is for a concise model, and validation for the best predictions",
    )
    add("--validation", metavar="FRACTION|FILE", help="rows to hold out for early stopping")
    add("--steps", type=int, help="default: until convergence")
    add("--batch-size", type=int, metavar="ROWS", help="rows per step")
    add("--learning-rate", type=float, metavar="RATE", help="the peak learning rate")
    add("--checkpoint", metavar="FILE", help="stores the training state; resumes if it exists")


def _parse_widths(text: str) -> str | tuple[int, ...]:
    if text in ("auto", "none"):
        return "auto" if text == "auto" else ()
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected integers such as 200,100, not {text!r}"
        ) from None


def _parse_output_path(path: str) -> str | None:
    """Return None for standard output. Replacing /dev/stdout would replace its redirect target."""
    return None if path in ("-", "/dev/stdout") else path


def _add_model(command: ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a saved model")


def _add_model_output(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")


def _add_csv_output(command: ArgumentParser) -> None:
    command.add_argument(
        "-o", "--output", metavar="CSV", type=_parse_output_path, help="default: standard output"
    )


def _add_file(
    command: ArgumentParser, help_text: str = "a data file or directory", nargs: str | None = None
) -> None:
    command.add_argument("file", metavar="FILE", help=help_text, nargs=nargs)
    add = command.add_argument_group("reading FILE").add_argument
    add("--format", choices=FORMATS, metavar="FORMAT", help=f"inferred; {', '.join(FORMATS)}")
    add("--encoding", default="utf-8", help="such as cp1252 (default: utf-8)")
    add("--separator", type=lambda text: text.replace(r"\t", "\t"), help="the delimiter; inferred")
    add("--header", action=BooleanOptionalAction, help="the first row has column names; inferred")
    add("--sheet", help="the name of a workbook's sheet")
    command.set_defaults(index=None, drop=[], categorical=[], vocabulary=None)


def _add_columns(command: ArgumentParser) -> None:
    add = command.add_argument_group("columns").add_argument
    add("--index", metavar="COLUMN", help="the column of row labels, such as ids")
    for flag, help_text in [
        ("--drop", "columns to ignore"),
        ("--categorical", "numeric columns to treat as categories"),
    ]:
        add(flag, metavar="COLUMN", nargs="+", action="extend", default=[], help=help_text)
    add(
        "--vocabulary",
        metavar="WORDS",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="for counts: a file with one word per line, or the vocabulary size",
    )


def _add_runtime_options(command: ArgumentParser) -> None:
    add = command.add_argument_group("runtime").add_argument
    add("--seed", type=int, default=0, help="default: 0")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")
    add("--threads", type=int, help="default: all available cores")


def _add_fit_options(command: ArgumentParser) -> None:
    _add_runtime_options(command)
    command.add_argument("--progress", action=BooleanOptionalAction, help="default: on a terminal")
