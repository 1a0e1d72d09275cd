"""Reads tables from delimited text and workbooks."""

from collections import Counter
from typing import Any

from fabia._common.errors import ParameterError
from fabia._read.csv_layout import CsvLayout, infer_layout
from fabia._read.csv_parser import CsvParser
from fabia._read.header_detection import is_table_header
from fabia._read.input_file import InputFile


def read_table(
    file: InputFile,
    header: bool | None = None,
    index: str | int | None = None,
    verbatim: bool = False,
) -> Any:
    layout = infer_layout(file, header, is_table_header)
    names = layout.column_names
    label_column = _find_label_column(layout, index)
    parser = CsvParser(file, layout._replace(keep_empty_rows=label_column is None))
    frame = parser.parse(() if label_column is None else (label_column,))
    if label_column is not None:
        parser.reject_rows(frame[label_column].isna(), label_column, "the row has no label")
        frame.index = frame.pop(label_column).rename((names and names[label_column]) or None)

    if names is None:  # dropping an interior column would renumber the ones after it
        while frame.shape[1] and _is_empty_column(layout, frame, frame.columns[-1]):
            frame = frame.iloc[:, :-1]
        while frame.shape[1] and _is_empty_column(layout, frame, frame.columns[0]):
            frame = frame.iloc[:, 1:]
    for column in [column for column in frame if names and not names[column]]:
        message = f"{{!r}} is in column {column + 1}, which has no name"
        parser.reject_rows(frame.pop(column).notna(), column, message)
    if verbatim:
        frame = _restore_cell_text(frame, parser)
    if names is None:
        frame.columns = range(frame.shape[1])
        return frame
    frame.columns = [names[column] for column in frame]
    if duplicates := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise ValueError(
            f"line {layout.skipped_line_count}: more than one column is named {duplicates[0]!r}"
        )
    return frame


def _restore_cell_text(frame: Any, parser: CsvParser) -> Any:
    """Return the cells of `frame` as in the file, except that decimal commas become points."""
    cells = parser.parse(range(parser.layout.column_count))[frame.columns].set_axis(frame.index)
    for column in frame.select_dtypes(float):
        if cells[column].dtype.kind == "O":
            cells[column] = cells[column].str.replace(",", ".")
    return cells


def _is_empty_column(layout: CsvLayout, frame: Any, column: int) -> bool:
    return not any(row[column] for row in layout.sample_rows) and frame[column].isna().all()


def _find_label_column(layout: CsvLayout, index: str | int | None) -> int | None:
    names = layout.column_names
    if index is None:  # the first non-empty column to the left of all named ones
        unnamed = range(next((column for column, name in enumerate(names or ()) if name), 0))
        return next((i for i in unnamed if any(row[i] for row in layout.sample_rows)), None)
    if names and index in names:
        return names.index(index)
    if str(index) in map(str, range(layout.column_count)):
        return int(index)
    choices = list(names)[:20] if names else f"numbered 0 to {layout.column_count - 1}"
    reason = f"the label column is {index!r}, but the columns are {choices}"
    raise ParameterError(reason, "index", "set {index} to one of them")
