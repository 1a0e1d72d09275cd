"""Decides whether the first row of a table is a header."""

import re
from collections import Counter
from collections.abc import Sequence

from fabia._common.errors import ParameterError
from fabia._read.csv_tokenizer import Cells, classify_cell


def is_table_header(first_row: Cells, rows: Sequence[Cells]) -> bool:
    """Compare `first_row` with the `rows` below it. Raise ParameterError if it is ambiguous."""
    columns = [set(column) for column in zip(*rows, strict=True)] or [set() for _ in first_row]
    first_types = list(map(classify_cell, first_row))
    for cell, cell_type, values in zip(first_row, first_types, columns, strict=True):
        if cell_type == "boolean" and cell in values:
            return False
    for cell_type, values in zip(first_types, columns, strict=True):
        if cell_type in ("text", "boolean"):
            value_types = set(map(classify_cell, values)) - {"missing"}
            if value_types and not value_types & {cell_type, "text"}:
                return True
    if "number" in first_types:
        return _is_numeric_header(first_row, rows, columns)
    return "text" in first_types and _is_text_header(first_row, rows)


def make_header_error(reason: str) -> ParameterError:
    return ParameterError(reason, "header", "specify {header}")


def _is_text_header(first_row: Cells, rows: Sequence[Cells]) -> bool:
    """Handle text above text: a category recurs in its column, and a name usually does not."""
    columns = [
        (name, Counter(row[index] for row in rows if classify_cell(row[index]) != "missing"))
        for index, name in enumerate(first_row)
        if classify_cell(name) == "text"
    ]
    name_recurs = any(name in counts for name, counts in columns)
    only_name_is_unique = any(
        name not in counts and counts.total() >= 10 and min(counts.values()) > 1
        for name, counts in columns
    )
    if name_recurs:  # some forms export a checked checkbox as the name of its column
        are_checkboxes = all(
            counts.keys() == {name} and counts[name] < len(rows) for name, counts in columns
        )
        is_ambiguous = only_name_is_unique or (are_checkboxes and len(columns) > 1)
    else:
        values = {cell.casefold() for _, counts in columns for cell in counts}
        name_is_value = any(name.casefold() in values for name, _ in columns)
        is_ambiguous = name_is_value and not only_name_is_unique
    if is_ambiguous and len({name for name, _ in columns}) == len(first_row):
        raise make_header_error("the first row could be a header or data")
    return not name_recurs


def _is_numeric_header(first_row: Cells, rows: Sequence[Cells], columns: list[set[str]]) -> bool:
    """Handle integer column names, such as years or the 0, 1, 2 that pandas writes."""
    start = int(classify_cell(first_row[0]) != "number")  # skips a column of row labels
    if not rows or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in first_row[start:]):
        return False
    numbers = list(map(int, first_row[start:]))
    if len(set(numbers)) < len(numbers):
        return False
    is_zero_based_range = numbers == list(range(len(numbers)))
    labels = [row[0] for row in rows]
    has_labels = start and "" not in labels and len(set(labels)) == len(labels)
    if has_labels and not first_row[0] and (is_zero_based_range or len(labels) > 2):
        return True
    if len(numbers) < 3:
        return False
    values = [cell for cell in set().union(*columns[start:]) if classify_cell(cell) == "number"]
    if all(0 <= float(value.replace(",", ".")) <= 1 for value in values):
        return True
    is_range = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if is_zero_based_range or (has_labels and is_range):
        raise make_header_error("the first row is consecutive integers, which may be a header")
    return False
