"""Converts Arrow columns of cell text to integers, floats or cleaned text."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fabia._read.csv_layout import CsvLayout
from fabia._read.csv_tokenizer import MISSING_MARKERS, classify_cell

# Every letter case of every marker, because Arrow compares them exactly.
_NULL_VALUES = {
    "".join(chars)
    for marker in MISSING_MARKERS
    for chars in product(*zip(marker, marker.upper(), strict=True))
}
_GROUPED_NUMBER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 may be 1234
_FLOAT = r"(?i)[+-]?(([0-9]+([{0}][0-9]*)?|[{0}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
_DECIMAL_COMMA_NUMBER = r"[+-]?[0-9]+(,[0-9]+)?([eE][+-]?[0-9]+)?"


class ColumnConverter:
    """Decides the type of each column. `word_columns` are known to be text from the sample."""

    def __init__(self, layout: CsvLayout, id_columns: Collection[int]) -> None:
        self.id_columns = id_columns
        self.has_semicolons = layout.separator == ";"
        self.samples = dict(enumerate(map(set, zip(*layout.sample_rows, strict=True))))
        types = {cell: classify_cell(cell) for cell in set().union(*self.samples.values())}
        words = {cell for cell in types if types[cell] in ("text", "boolean")}
        self.word_columns = {index for index, sample in self.samples.items() if sample & words}
        has_commas = any("," in cell and types[cell] == "number" for cell in types)
        self.decimal_point = "," if self.has_semicolons and has_commas else "."

    def convert_column(self, index: int, cells: Any) -> Any:
        is_id, may_be_numeric = index in self.id_columns, index not in self.word_columns
        if is_id and may_be_numeric:  # most ids need no trimming
            cells = _convert_ids(cells)
        if cells.type != pa.string():
            return cells.cast(pa.float64()) if cells.type == pa.null() else cells
        null_values = {""} if is_id else _NULL_VALUES
        if _are_letter_codes(self.samples.get(index, set())):
            null_values = null_values - {"NA"}
        cells = pc.ascii_trim(cells, " \t")
        if pc.any(is_null := pc.is_in(cells, pa.array(null_values))).as_py():
            cells = pc.if_else(is_null, None, cells)
        if not may_be_numeric:
            return cells
        return _convert_ids(cells) if is_id else self._convert_numbers(cells)

    def _convert_numbers(self, cells: Any) -> Any:
        """Return numbers if every cell is one, else `cells`."""
        numbers = pc.ascii_trim_whitespace(cells)
        if _match_all(numbers, "[+-]?[0-9]+"):
            for dtype in [pa.int64()] if cells.null_count else [pa.int64(), pa.uint64()]:
                with suppress(pa.ArrowInvalid):
                    return pc.ascii_ltrim(numbers, "+").cast(dtype)
        elif _match_all(numbers, _FLOAT.format(self.decimal_point)) or (
            _match_all(cells, _DECIMAL_COMMA_NUMBER)
            and (self.has_semicolons or not _match_all(cells, f"[^,]*|{_GROUPED_NUMBER}"))
        ):
            return pc.replace_substring(numbers, ",", ".").cast(pa.float64())
        return cells


def is_inference_reliable(cells: Any) -> bool:
    """False for booleans and dates, and for floats parsed from "-nan" or integers over 63 bits."""
    if cells.type == pa.float64():
        return (abs(cells.to_numpy()) < 2.0**63).sum() == len(cells) - cells.null_count
    return cells.type in (pa.int64(), pa.string(), pa.null())


def find_null_values(text: bytes, start: int) -> list[str]:
    """Return the markers that can occur in `text[start:]`. Each costs Arrow time per column."""
    chars = {char for char in set("".join(_NULL_VALUES)) if text.find(char.encode(), start) >= 0}
    return [value for value in _NULL_VALUES if chars.issuperset(value)]


def reject_thousands_separators(layout: CsvLayout, id_columns: Collection[int]) -> None:
    """In a semicolon-separated column of integers, 1.234 is probably an integer too."""
    if layout.separator != ";":
        return
    for column, cells in enumerate(zip(*layout.sample_rows, strict=True)):
        dotted_cells = [cell for cell in cells if "." in cell]
        is_mixed = column not in id_columns and dotted_cells and any(map(str.isdigit, cells))
        if is_mixed and all(re.fullmatch(_GROUPED_NUMBER, cell) for cell in dotted_cells):
            raise ValueError(
                f"the point in {dotted_cells[0]!r} may mark thousands or decimals: save the "
                "file without thousands separators, or with commas between cells"
            )


def _are_letter_codes(sample: set[str]) -> bool:
    """Among two-letter codes such as EU, AS and SA, NA is North America or Namibia."""
    values = [cell for cell in sample if classify_cell(cell) != "missing"]
    return len(values) > 2 and all(re.fullmatch("[A-Z]{2}", value) for value in values)


def _convert_ids(cells: Any) -> Any:
    """Return integers if every id is one in canonical form, unlike 007 or +7, else `cells`."""
    with suppress(pa.ArrowInvalid):
        # The cast accepts a non-canonical form only if it starts with "0" or "-".
        suspects = cells.filter(pc.less(cells, "1"))
        if not cells.null_count and suspects.cast(pa.int64()).cast(pa.string()).equals(suspects):
            return cells.cast(pa.int64())
    return cells


def _match_all(cells: Any, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(cells, f"^(?:{pattern})$"), min_count=0).as_py()
