"""Reads the input file of a command."""

__lazy_modules__ = ["fabia._read"]

from argparse import Namespace
from typing import Any, Literal

from fabia._data.input_table import get_column_names
from fabia._models.belief_net import BeliefNet
from fabia._read import detect_format, read, read_table_verbatim

type PairKind = Literal["ratings", "edges"]

COUNT_FORMATS = ("svmlight", "lda_c", "docword", "texts")
_PAIR_KIND_BY_FORMAT: dict[str, PairKind] = {"ratings": "ratings", "edges": "edges", "gml": "edges"}


def load_rows(options: Namespace, model: BeliefNet | None = None) -> tuple[Any, str]:
    """Return the rows for a belief network, and the file's format."""
    file_format = _resolve_format(options)
    if file_format in _PAIR_KIND_BY_FORMAT:
        raise ValueError(
            f"{options.file} looks like {'ratings' if file_format == 'ratings' else 'a graph'}, "
            "the input of `fabia factorize` and `fabia cluster`; for a table, pass --format table"
        )
    return load_file(options, file_format, model), file_format


def load_pairs(options: Namespace, default_kind: PairKind) -> tuple[Any, PairKind]:
    """Return the ratings or edges, and their kind: `default_kind` if the file could be either."""
    file_format = _resolve_format(options)
    data = load_file(options, file_format)
    if file_format in _PAIR_KIND_BY_FORMAT:
        return data, _PAIR_KIND_BY_FORMAT[file_format]
    data = getattr(data, "counts", data)
    is_square = data.shape[0] == data.shape[1] > 2
    if file_format != "table":
        return data, default_kind if is_square else "ratings"
    return (data, "edges") if is_square else (load_file(options, default_kind), default_kind)


def load_file(
    options: Namespace, file_format: str, model: BeliefNet | None = None, path: str | None = None
) -> Any:
    """Read `path`, by default FILE. Counts are read in the vocabulary of `model`."""
    vocabulary = options.vocabulary
    if vocabulary is None and model is not None and file_format in COUNT_FORMATS:
        vocabulary = model.columns or len(model.column_means)
    data = read(
        path or options.file,
        file_format,
        encoding=options.encoding,
        separator=options.separator,
        header=options.header,
        index=options.index,
        sheet=options.sheet,
        vocabulary=vocabulary,
    )
    if not options.drop and not options.categorical:
        return data
    names = get_column_names(data) or []
    label_by_name = dict(zip(names, getattr(data, "columns", ()), strict=False))
    for name in options.drop + options.categorical:
        if name not in label_by_name:
            raise ValueError(f"{options.file} has no column {name!r}; it has {names[:50]}")
    data = data.astype({label_by_name[name]: "category" for name in options.categorical})
    return data.drop(columns=[label_by_name[name] for name in options.drop])


def load_verbatim_table(options: Namespace) -> Any:
    """Read FILE with each cell as its original text."""
    names = "file", "encoding", "separator", "sheet", "header", "index"
    return read_table_verbatim(*(vars(options)[name] for name in names))


def get_runtime_options(options: Namespace) -> dict[str, Any]:
    names = "seed", "device", "threads", "progress"
    return {name: value for name, value in vars(options).items() if name in names}


def _resolve_format(options: Namespace) -> str:
    if options.format is None and (options.index or options.drop or options.categorical):
        return "table"
    return options.format or detect_format(
        options.file, options.encoding, options.separator, options.sheet
    )
