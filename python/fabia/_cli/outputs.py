"""Writes the output of a command."""

__lazy_modules__ = ["pandas"]

import csv
import errno
import os
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from fabia import _core
from fabia._common.validation import encode_path
from fabia._data.input_table import NUMERIC_KINDS
from fabia._read import NUMBER_PATTERN


def validate_output_path(options: Namespace) -> None:
    """Raise before any computation if `--output` is unwritable or would overwrite an input."""
    if options.output is None:
        return
    output = Path(options.output)
    if output.suffix.lower() in (".xlsx", ".xls", ".gz"):
        raise ValueError(f"fabia does not write {output.suffix} files; use another extension")
    if output.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), options.output)
    for path in map(vars(options).get, ("file", "model", "validation", "vocabulary")):
        if isinstance(path, str) and output.resolve().is_relative_to(Path(path).resolve()):
            raise ValueError(f"--output {output} is also an input, or is in an input directory")
    try:
        tempfile.TemporaryFile(dir=output.resolve().parent).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, options.output) from None


def write_text(text: str, path: str | None) -> None:
    """Write UTF-8 to standard output, or to `path`, which is replaced atomically."""
    if path is None:
        sys.stdout.buffer.write(text.encode())
    else:
        _core.write_file(encode_path(path), text.encode())


def write_table(table: object, path: str | None, force_index: bool = False) -> None:
    """Write CSV. Row labels are included, and with `force_index` so is a default 0, 1, ..."""
    frame = pd.DataFrame(table).rename(columns=_escape_formula)
    has_labels = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))
    frame = frame.rename_axis(_escape_formula(frame.index.name))
    if frame.index.dtype.kind not in "iu":
        frame = frame.rename(index=_escape_formula)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in NUMERIC_KINDS:
            frame.isetitem(index, frame.iloc[:, index].astype(object).map(_escape_formula))
    write_text(_format_csv(frame, has_labels or force_index), path)


def _format_csv(frame: pd.DataFrame, include_index: bool) -> str:
    csv_options = {"index": include_index, "lineterminator": "\n"}
    if frame.shape[1] < 2 or set(frame.dtypes) not in ({np.dtype("f4")}, {np.dtype("u1")}):
        return frame.to_csv(float_format=_format_float, **csv_options)
    # pandas takes twenty times as long to format a large numeric matrix.
    lines = _core.format_rows(np.ascontiguousarray(frame))
    if include_index:
        prefixes: list[str] = []
        writer = csv.writer(SimpleNamespace(write=prefixes.append))
        writer.writerows((label, "") for label in frame.index.fillna(""))
        lines = [
            prefix.removesuffix("\r\n") + line for prefix, line in zip(prefixes, lines, strict=True)
        ]
    return frame[:0].to_csv(**csv_options) + "".join(lines)


def _format_float(number: float) -> str:
    """Return the shortest text that round-trips."""
    return str(number).removesuffix(".0")


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if not isinstance(value, str) or (value[:1] == "-" and NUMBER_PATTERN.fullmatch(value)):
        return value
    return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
