"""Converts a sheet of an xlsx workbook to CSV, so that the CSV rules apply to it."""

import csv
import io
import warnings
import zipfile
from typing import Any

from fabia import _core
from fabia._common.errors import ParameterError

_Rows = list[list[Any]]


def convert_sheet_to_csv(content: bytes, sheet: str | int | None) -> str:
    rows = _load_sheet(content, sheet, cached_values=False)
    if any(map(_is_formula, (cell for row in rows for cell in row))):
        # A formula with no cached value stays text instead of becoming a missing cell.
        for row, values in zip(rows, _load_sheet(content, sheet, cached_values=True), strict=False):
            row[: len(values)] = [
                cell if value is None else value for cell, value in zip(row, values, strict=False)
            ]
    width = max(map(len, rows), default=0)
    _core.require_memory(8.0 * len(rows) * width, f"a sheet of {len(rows)} x {width} cells")
    buffer = io.StringIO()
    csv.writer(buffer).writerows(row + [None] * (width - len(row)) for row in rows)
    return buffer.getvalue()


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def _load_sheet(content: bytes, sheet: str | int | None, cached_values: bool) -> _Rows:
    import openpyxl  # the other formats must work without it, even where imports are eager

    stream = io.BytesIO(content)
    try:
        with zipfile.ZipFile(stream) as archive:
            _core.require_memory(sum(entry.file_size for entry in archive.filelist), "the workbook")
        with warnings.catch_warnings(action="ignore"):  # about unsupported styles and extensions
            sheets = openpyxl.load_workbook(
                stream, read_only=True, data_only=cached_values
            ).worksheets
            candidates = {
                worksheet.title: _read_rows(worksheet)
                for index, worksheet in enumerate(sheets)
                if sheet in (worksheet.title, index)
                or (sheet is None and worksheet.sheet_state == "visible")
            }
    except MemoryError:
        raise
    except Exception as error:  # openpyxl propagates the exceptions of its parsers
        raise ValueError(f"not an xlsx workbook, or a corrupt or encrypted one ({error})") from None
    if not candidates:
        titles = [worksheet.title for worksheet in sheets]
        raise ValueError(f"there is no sheet {sheet!r} in {titles}")
    titles = [title for title, rows in candidates.items() if any(rows)]
    if len(titles) > 1:
        raise ParameterError(f"the sheets {titles} all have cells", "sheet", "specify {sheet}")
    return candidates[titles[0]] if titles else []


def _read_rows(worksheet: Any) -> _Rows:
    worksheet.reset_dimensions()  # some writers declare too small a range
    rows = []
    for row in worksheet.iter_rows():
        # A formula that evaluated to "" has no value, but has the data type "str".
        cells = [
            "" if cell.value is None and cell.data_type == "str" else cell.value for cell in row
        ]
        while cells and cells[-1] is None:
            cells.pop()
        rows.append(cells)
    return rows
