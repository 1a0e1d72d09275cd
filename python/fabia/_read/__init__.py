"""Reads data files into the objects that the models accept."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from gzip import BadGzipFile
from typing import Any

from fabia._common.errors import ParameterError
from fabia._common.validation import FilePath
from fabia._read import arrays, counts, gml, pairs, tables, texts
from fabia._read.csv_tokenizer import NUMBER_PATTERN
from fabia._read.format_detection import infer_format
from fabia._read.input_file import InputFile, add_error_prefix

__all__ = ["FORMATS", "NUMBER_PATTERN", "detect_format", "read", "read_table_verbatim"]

_LAYOUT_OPTIONS = ("separator", "header", "sheet")
# The reader of each format, and the options that apply to it.
_READERS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "table": (tables.read_table, (*_LAYOUT_OPTIONS, "index")),
    "ratings": (pairs.read_ratings, _LAYOUT_OPTIONS),
    "edges": (pairs.read_edges, _LAYOUT_OPTIONS),
    "gml": (gml.read_gml, ()),
    "numpy": (arrays.read_numpy, ()),
    "matrix_market": (arrays.read_matrix_market, ()),
    "svmlight": (counts.read_svmlight, ("vocabulary",)),
    "lda_c": (counts.read_lda_c, ("vocabulary",)),
    "docword": (counts.read_docword, ("vocabulary",)),
    "idx": (arrays.read_idx, ()),
    "texts": (texts.read_texts, ("vocabulary",)),
}
FORMATS = tuple(_READERS)


def read(
    path: FilePath,
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    header: bool | None = None,
    index: str | int | None = None,
    sheet: str | int | None = None,
    vocabulary: FilePath | Sequence[str] | int | None = None,
) -> Any:
    """Read a data file, optionally gzip-compressed, into an object that the models accept.

    Args:
        path: A file, or a directory of text files.
        format: "table", "ratings" and "edges" return a DataFrame; "gml" a NetworkX graph; "numpy",
            "matrix_market" and "idx" a dense or sparse array; "svmlight", "lda_c" and "docword"
            sparse counts; "texts" a `Corpus`. None infers it from the name and the first lines.
        encoding: The text encoding, such as "cp1252" or "utf-16".
        separator: The cell delimiter. " " matches any run of spaces and tabs.
        header: Whether the file has a header row.
        index: The name or position of the table column that holds the row labels.
        sheet: The name or position of the worksheet to read.
        vocabulary: A word list or its path, which makes the result a `Corpus`; or the word count.

    Raises:
        ValueError: The content is invalid. The message names the file and, if known, the line.
        MemoryError: The result would exceed the available memory.
    """
    if format not in (None, *FORMATS):
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    if not isinstance(header, bool | None):  # in pandas, header=0 means that there is a header
        raise TypeError(f"header must be True, False or None, not {header!r}")

    file = InputFile(path, encoding, separator, sheet)
    options = {"header": header, "index": index, "vocabulary": vocabulary}
    options = {name: value for name, value in options.items() if value is not None}
    with _add_path_to_errors(path):
        format = format or ("table" if index is not None else infer_format(file))
        reader, supported_options = _READERS[format]
        for name, value in {**options, "separator": separator, "sheet": sheet}.items():
            if value is not None and name not in supported_options:
                reason = f"an option does not apply to the format {format!r}"
                raise ParameterError(reason, name, f"omit {{{name}}}")
        return reader(file, **options)


def detect_format(
    path: FilePath, encoding: str = "utf-8", separator: str | None = None, sheet: str | None = None
) -> str:
    """Return the format that `read` would infer."""
    with _add_path_to_errors(path):
        return infer_format(InputFile(path, encoding, separator, sheet))


def read_table_verbatim(
    path: FilePath,
    encoding: str,
    separator: str | None,
    sheet: str | None,
    header: bool | None,
    index: str | None,
) -> Any:
    """Read a table as `read` does, but keep the source text of each cell, such as 007 or n/a."""
    with _add_path_to_errors(path):
        return tables.read_table(InputFile(path, encoding, separator, sheet), header, index, True)


@contextmanager
def _add_path_to_errors(path: FilePath) -> Iterator[None]:
    try:
        with add_error_prefix(f"{path}: "):
            yield
    except MemoryError as error:
        raise MemoryError(f"{path}: {str(error) or 'not enough memory to read the file'}") from None
    except (EOFError, BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: the file is truncated or corrupt ({error})") from None
