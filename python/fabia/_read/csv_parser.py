"""Parses the data rows of delimited text into a DataFrame, with `pyarrow.csv`.

Arrow does not skip comments, reject malformed quotes or report line numbers. Text that is not
standard CSV is therefore first normalized by the tokenizer, which does.
"""

__lazy_modules__ = ["fabia._read.column_conversion", "pyarrow", "pyarrow.compute", "pyarrow.csv"]

import csv
import io
import re
from collections.abc import Collection, Iterator
from functools import reduce
from itertools import islice, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from fabia import _core
from fabia._read.column_conversion import (
    ColumnConverter,
    find_null_values,
    is_inference_reliable,
    reject_thousands_separators,
)
from fabia._read.csv_layout import CsvLayout
from fabia._read.csv_tokenizer import (
    COMMENT_PATTERN,
    FORMULA_ESCAPE_PATTERN,
    UNIT_SEPARATOR,
    Row,
    is_comment,
    make_row_length_error,
    tokenize_rows,
)
from fabia._read.input_file import InputFile, iter_lines

_MIN_BLOCK_SIZE = 1 << 20
_MIN_BLOCK_SIZE_PER_COLUMN = 1 << 10  # Arrow has a fixed cost for each column of each block
# Arrow's allocator caches freed buffers, which would add about 8 bytes per cell at each stage.
_MIN_CELLS_TO_RELEASE = 1 << 22
# Each pattern is keyed by a character that it contains, which is much faster to search for.
_COMMENTS_AND_ESCAPES = dict.fromkeys("#%", r"\n" + COMMENT_PATTERN.pattern)
_COMMENTS_AND_ESCAPES["'"] = FORMULA_ESCAPE_PATTERN.pattern
# Arrow would infer an integer from 0x1F, and a float from +1.
_MISINFERRED_NUMBERS = {"x": "0x", "X": "0X", "+": r"\+(?<![eE]\+)[0-9]"}


class CsvParser:
    def __init__(self, file: InputFile, layout: CsvLayout) -> None:
        self.text, self.layout = file.text, layout

    def iter_rows(self) -> Iterator[Row]:
        """Yield the data rows from the tokenizer. Raise ValueError at the first malformed one."""
        layout = self.layout
        empty_row_count = 0  # emitted only when a non-empty row follows
        for row in tokenize_rows(
            islice(iter_lines(self.text), layout.skipped_line_count, None),
            layout.separator,
            layout.is_pair_list,
            layout.skipped_line_count,
            keep_empty_rows=layout.keep_empty_rows,
        ):
            if not any(row.cells):
                empty_row_count += len(row.cells) == layout.column_count
            elif len(row.cells) == layout.column_count:
                if empty_row_count:
                    yield from repeat(row._replace(cells=[""] * len(row.cells)), empty_row_count)
                    empty_row_count = 0
                yield row
            elif not is_comment(row, layout.column_count):
                raise make_row_length_error(row, layout.column_count)

    def reject_rows(self, is_invalid: Any, column: int, message: str) -> None:
        """Raise `message`, formatted with the cell in `column`, for the first invalid row."""
        if is_invalid.any():
            row = next(islice(self.iter_rows(), int(np.argmax(is_invalid)), None))
            raise ValueError(f"line {row.first_line}: {message.format(row.cells[column])}")

    def parse(self, id_columns: Collection[int] = ()) -> Any:
        """Return a DataFrame with columns 0, 1, ... Parsing never changes the text of an id."""
        table = self.parse_unmodified(id_columns) or self.parse_normalized(id_columns)
        reject_thousands_separators(self.layout, id_columns)
        is_large = table.num_rows * table.num_columns > _MIN_CELLS_TO_RELEASE
        if is_large:
            pa.default_memory_pool().release_unused()
        frame = table.to_pandas()
        del table
        if is_large:
            pa.default_memory_pool().release_unused()
        frame.columns = range(self.layout.column_count)
        return frame

    def parse_unmodified(self, id_columns: Collection[int]) -> Any:
        """Return an Arrow table, or None if Arrow might split the text unlike the tokenizer."""
        delimiter = self.layout.separator.replace("::", UNIT_SEPARATOR)
        text = self.text
        if delimiter == UNIT_SEPARATOR:
            text = text.replace(b"::", delimiter.encode())
        start = sum(map(len, islice(io.BytesIO(text), self.layout.skipped_line_count)))
        if (
            _has_match(text, max(0, start - 1), _COMMENTS_AND_ESCAPES)
            or (delimiter == " " and text.find(b"\t", start) >= 0)
            or not _has_standard_quoting(text, start, delimiter)
        ):
            return None
        try:
            table = self._read_table(text, start, ParseOptions(delimiter=delimiter), id_columns)
        except pa.ArrowInvalid:  # a row of the wrong length, or one longer than a block
            return None
        has_nulls = [column.null_count > 0 for column in table.columns]
        if delimiter == " " and any(has_nulls):  # possibly a run of spaces
            return None
        if all(has_nulls) and pc.any(reduce(pc.and_, map(pc.is_null, table.columns))).as_py():
            return None  # possibly an empty row, which `iter_rows` may drop
        return table if table.num_rows else None

    def parse_normalized(self, id_columns: Collection[int]) -> Any:
        """Return an Arrow table of the rows of `iter_rows`."""
        buffer = io.StringIO()
        writer = csv.writer(buffer, lineterminator="\n")
        max_row_length = max((writer.writerow(row.cells) for row in self.iter_rows()), default=0)
        if not max_row_length:
            raise ValueError("the file has no data rows")
        text, options = buffer.getvalue().encode(), ParseOptions(newlines_in_values=True)
        return self._read_table(text, 0, options, id_columns, 4 * max_row_length)

    def _read_table(
        self, text: bytes, start: int, options: Any, id_columns: Collection[int], row_size: int = 0
    ) -> Any:
        """Parse `text[start:]`. `row_size` bounds the bytes in a row, if that is known."""
        column_count = self.layout.column_count
        line_count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        cell_count = min(len(text), line_count * column_count)
        _core.require_memory(len(text) + 16.0 * cell_count, f"a table of about {cell_count} cells")
        names = list(map(str, range(column_count)))
        block_size = max(_MIN_BLOCK_SIZE, _MIN_BLOCK_SIZE_PER_COLUMN * column_count, row_size)
        reading = ReadOptions(column_names=names, block_size=min(block_size, 2**31 - 1))
        converter = ColumnConverter(self.layout, id_columns)

        def read_columns(text_columns: Collection[int]) -> list[Any]:
            conversion = ConvertOptions(
                check_utf8=False,
                column_types={names[index]: pa.string() for index in text_columns},
                null_values=find_null_values(text, start),
                decimal_point=converter.decimal_point,
            )
            return read_csv(pa.py_buffer(text)[start:], reading, options, conversion).columns

        text_columns = converter.word_columns.union(id_columns)
        if _has_match(text, start, _MISINFERRED_NUMBERS):
            text_columns = set(range(column_count))
        columns = read_columns(text_columns)
        if unreliable := {i for i, cells in enumerate(columns) if not is_inference_reliable(cells)}:
            columns = read_columns(text_columns | unreliable)
        return pa.table(list(map(converter.convert_column, range(column_count), columns)), names)


def _has_match(text: bytes, start: int, patterns: dict[str, str]) -> bool:
    return any(
        text.find(char.encode(), start) >= 0 and re.compile(pattern.encode()).search(text, start)
        for char, pattern in patterns.items()
    )


def _has_standard_quoting(text: bytes, start: int, delimiter: str) -> bool:
    """Whether every quote encloses a whole single-line cell, or is doubled inside one."""
    if text.find(b'"', start) < 0:
        return True
    boundaries = rf"\x{ord(delimiter):02x}\n"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"{boundaries}]*)'
    body = pa.scalar(memoryview(text)[start:], pa.large_binary())
    return pc.match_substring_regex(body, rf"^{cell}(?:[{boundaries}]{cell})*$").as_py()
