"""Infers the delimiter, the column count and the preamble of delimited text from its head."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fabia._read.csv_tokenizer import (
    COMMENT_PATTERN,
    NUMBER_PATTERN,
    Cells,
    Row,
    classify_cell,
    is_comment,
    make_row_length_error,
    tokenize_rows,
)
from fabia._read.input_file import InputFile

# In order of priority: a later delimiter can occur inside the cells of an earlier one.
DELIMITERS = ("::", "\t", ";", ",", "|")

HeaderPredicate = Callable[[Cells, Sequence[Cells]], bool]


class CsvLayout(NamedTuple):
    separator: str
    column_count: int
    skipped_line_count: int  # lines before the first data row
    column_names: Cells | None
    sample_rows: Sequence[Cells]  # the first data rows
    is_pair_list: bool = False  # ratings or edges, in which "# " always starts a comment
    keep_empty_rows: bool = False  # rows of delimiters only, except at the end of the file


def infer_layout(
    file: InputFile, header: bool | None, is_header: HeaderPredicate, is_pair_list: bool = False
) -> CsvLayout:
    separator = file.separator or _detect_delimiter(file)
    rows = list(tokenize_rows(file.head, separator, is_pair_list, strict=False))
    if not rows:
        list(tokenize_rows(file.head, separator, is_pair_list))  # raises if a quote is the cause
        raise ValueError("the file has no rows")
    column_count = _infer_column_count(rows)[0]
    rows = [row for row in rows if not is_comment(row, column_count)]

    def get_rows_after(index: int) -> list[Cells]:
        return [row.cells for row in rows[index + 1 :] if len(row.cells) == column_count]

    start = 0 if header is False else _count_preamble_rows(rows, column_count)
    if len(rows[start].cells) != column_count or not (
        header or (start and is_header(rows[start].cells, get_rows_after(start)))
    ):
        start = 0  # with no header below it, a preamble may be data rows with missing cells
    first_row, sample = rows[start], get_rows_after(start)
    if len(first_row.cells) != column_count:
        raise make_row_length_error(first_row, column_count)
    if is_header(first_row.cells, sample) if header is None else header:
        skipped_line_count, names = first_row.last_line, first_row.cells
    else:
        skipped_line_count, names, sample = first_row.first_line - 1, None, get_rows_after(-1)
    return CsvLayout(separator, column_count, skipped_line_count, names, sample, is_pair_list)


def score_delimiter(file: InputFile, delimiter: str) -> float:
    """Return the fraction of the first rows that `delimiter` splits into equally many cells."""
    rows = list(tokenize_rows(file.head, delimiter, True, strict=False))
    column_count, fraction = _infer_column_count(rows) if rows else (1, 0.0)
    return fraction if column_count > 1 else 0.0


def _detect_delimiter(file: InputFile) -> str:
    # csv.Sniffer misreads space-aligned columns, "sep=" lines and short files with a ragged row.
    text = "".join(file.head)
    scores = {char: score_delimiter(file, char) for char in DELIMITERS if char in text}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores.get(best, 0.0) > 0.5 or score_delimiter(file, " ") <= scores.get(best, 0.0):
        return best
    ends_with_text = not any(map(NUMBER_PATTERN.fullmatch, text.split()[-2:]))
    return best if ends_with_text and file.suffix in (".csv", ".tsv") else " "


def _infer_column_count(rows: list[Row]) -> tuple[int, float]:
    """Return the modal row length and its frequency. One-cell rows, such as titles, rank last."""
    lengths = [len(row.cells) for row in rows if not row.cells[0].startswith("#")]
    lengths = lengths or [len(row.cells) for row in rows]
    multicell_lengths = [length for length in lengths if length > 1]
    column_count, row_count = Counter(multicell_lengths or lengths).most_common(1)[0]
    return column_count, row_count / len(lengths)


def _count_preamble_rows(rows: list[Row], column_count: int) -> int:
    """Count the leading rows that may be comments, or titles that fill few of the columns."""
    used_columns = sorted(
        {column for row in rows for column, cell in enumerate(row.cells[:column_count]) if cell}
    )
    for index, (_, _, cells) in enumerate(rows[:-1]):
        if COMMENT_PATTERN.match(cells[0]) and _is_text(rows[index + 1]) and not _is_text(rows[-1]):
            continue
        has_full_length = len(cells) == column_count
        if has_full_length and all(cells[column] for column in used_columns[1:]):
            return index
        nonempty = [cell for cell in cells if cell]
        if len(nonempty) > max(1, len(used_columns) // 2) or classify_cell(nonempty[0]) != "text":
            return index if has_full_length and len(nonempty) >= len(used_columns) - 1 else 0
    return 0


def _is_text(row: Row) -> bool:
    return all(classify_cell(cell) == "text" for cell in row.cells if cell)
