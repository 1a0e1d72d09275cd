"""Splits delimited text into rows with line numbers, and classifies cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

MISSING_MARKERS = ("", "na", "n/a", "nan", "#n/a", "null", "?")
NUMBER_PATTERN = re.compile(r"(?i)[+-]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]+)?|inf)")
COMMENT_PATTERN = re.compile(r"[#%]+(\s|$)")
# A leading apostrophe stops a spreadsheet from evaluating text as a formula.
FORMULA_ESCAPE_PATTERN = re.compile(r"'[=+\-@]")
UNIT_SEPARATOR = "\x1f"  # replaces "::", because csv and Arrow take a one-character delimiter
_BOOLEAN_WORDS = ("yes", "no", "y", "n", "true", "false", "t", "f")

Cells = Sequence[str]


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


def tokenize_rows(
    lines: Iterable[str],
    separator: str,
    is_pair_list: bool,
    skipped_line_count: int = 0,
    strict: bool = True,
    keep_empty_rows: bool = False,
) -> Iterator[Row]:
    """Yield the non-blank rows, with cells trimmed. Unless `strict`, ignore quoting errors."""
    previous_row_end = line_number = skipped_line_count

    def preprocess_lines() -> Iterator[str]:
        nonlocal line_number
        for line in lines:
            line_number += 1
            if line_number == previous_row_end + 1:  # not inside a quoted cell
                may_be_row = not is_pair_list and separator != " " and separator in line
                line = "" if COMMENT_PATTERN.match(line) and not may_be_row else line
            if separator == "::":
                line = line.replace("::", UNIT_SEPARATOR)
            yield line.replace("\t", " ").strip(" \n") + "\n" if separator == " " else line

    delimiter = separator.replace("::", UNIT_SEPARATOR)
    try:
        for cells in csv.reader(
            preprocess_lines(), delimiter=delimiter, skipinitialspace=True, strict=strict
        ):
            if any(map("".join(cells).__contains__, " \t'")):  # faster than testing each cell
                cells = [_strip_formula_escape(cell.strip(" \t")) for cell in cells]
            if any(cells) or (keep_empty_rows and len(cells) > 1):
                yield Row(previous_row_end + 1, line_number, cells)
            previous_row_end = line_number
    except csv.Error as error:
        if strict:
            raise ValueError(
                f"line {previous_row_end + 1} has a stray or unclosed quote, or a cell over the "
                f"size limit ({error})"
            ) from None


def _strip_formula_escape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA_ESCAPE_PATTERN.match(cell) else cell


def is_comment(row: Row, column_count: int) -> bool:
    """A line with `column_count` cells is data, because names and ids can start with #."""
    return len(row.cells) != column_count and row.cells[0].startswith("#")


def make_row_length_error(row: Row, column_count: int) -> ValueError:
    return ValueError(
        f"line {row.first_line} has {len(row.cells)} cell{'s' * (len(row.cells) != 1)}, "
        f"but the other rows have {column_count}"
    )


def classify_cell(cell: str) -> Literal["number", "missing", "boolean", "text"]:
    if NUMBER_PATTERN.fullmatch(cell):
        return "number"
    word = cell.lower()
    return "missing" if word in MISSING_MARKERS else "boolean" if word in _BOOLEAN_WORDS else "text"
