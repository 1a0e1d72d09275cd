"""Reads ratings and edge lists from delimited text and workbooks."""

__lazy_modules__ = ["pandas"]

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fabia._data.column_roles import EDGE_COLUMNS, RATING_COLUMNS, ColumnRoles, match_column_names
from fabia._read.csv_layout import CsvLayout, infer_layout
from fabia._read.csv_parser import CsvParser
from fabia._read.csv_tokenizer import Cells, classify_cell
from fabia._read.header_detection import make_header_error
from fabia._read.input_file import InputFile

MAX_PAIR_COLUMNS = 4  # two ids, a rating or a weight, and a timestamp
_IGNORED_NAMES = ("time", "timestamp", "date", "weight")
_WEIGHT_NAMES = ("weight", "value", "label", "sign", "count", "rating", "score")


def read_ratings(file: InputFile, header: bool | None = None) -> Any:
    layout = infer_layout(file, header, _is_ratings_header, is_pair_list=True)
    parser, (user, item, rating), frame = _parse_pairs(file, layout, RATING_COLUMNS)
    values, message = frame[rating], "the rating {!r} is not a number"
    if values.dtype.kind == "O":
        cell_types = values.map(classify_cell, na_action="ignore")
        parser.reject_rows(cell_types != "number", rating, message)
        has_comma = values.str.contains(",")
        parser.reject_rows(has_comma, rating, "the comma in {!r} may mark thousands or decimals")
        values = values.astype(float)
    parser.reject_rows(~(values.abs() < math.inf), rating, message)
    return _build_frame(RATING_COLUMNS, [frame[user], frame[item], values])


def read_edges(file: InputFile, header: bool | None = None) -> Any:
    if any(line.endswith("}\n") for line in file.head):  # NetworkX's attribute dictionaries
        file.remove_matches(rb"(?m)[ \t,]\{('.*)?\}$")
    layout = infer_layout(file, header, _is_edges_header, is_pair_list=True)
    names = layout.column_names
    parser, (source, target), frame = _parse_pairs(file, layout, EDGE_COLUMNS)
    weights = match_column_names(names, _WEIGHT_NAMES) if names else frame.columns[target + 1 :][:1]
    for column in weights:
        message = "a weight of {} may mean no edge: read the file as a 'table' and filter its rows"
        parser.reject_rows(pd.to_numeric(frame[column], errors="coerce") <= 0, column, message)

    endpoints = [frame[source], frame[target]]
    if any(nodes.dtype.kind != "i" for nodes in endpoints):  # both columns share one id type
        endpoints = [nodes.astype(str) for nodes in endpoints]
    if header is None and not names and layout.separator != " " and len(frame) > 1:
        first_edge = [nodes.iloc[0] for nodes in endpoints]
        is_text = all(classify_cell(str(node)) != "number" for node in first_edge)
        if is_text and not any(nodes[1:].isin(first_edge).any() for nodes in endpoints):
            raise make_header_error(f"{first_edge} could be a header or an edge")
    return _build_frame(EDGE_COLUMNS, endpoints)


def has_role_names(names: Cells, roles: ColumnRoles) -> bool:
    return all(match_column_names(names, stems) for stems in roles.values())


def _is_ratings_header(first_row: Cells, rows: Sequence[Cells]) -> bool:
    has_rating = {"number", "missing"} & set(map(classify_cell, first_row[2:]))
    return has_role_names(first_row, RATING_COLUMNS) or not has_rating


def _is_edges_header(first_row: Cells, rows: Sequence[Cells]) -> bool:
    is_numeric = [set(map(classify_cell, cells)) == {"number"} for cells in zip(*rows, strict=True)]
    has_numeric_data = is_numeric[:2] == [True, True] or any(is_numeric[2:])
    is_text = "number" not in map(classify_cell, first_row)
    return has_role_names(first_row, EDGE_COLUMNS) or (has_numeric_data and is_text)


def _parse_pairs(
    file: InputFile, layout: CsvLayout, roles: ColumnRoles
) -> tuple[CsvParser, list[int], Any]:
    """Return the parser, the column index of each role, and the frame."""
    columns = _find_role_columns(layout, roles)
    parser = CsvParser(file, layout)
    frame = parser.parse(columns[:2])
    for role, column in zip(roles, columns[:2], strict=False):
        parser.reject_rows(frame[column].isna(), column, f"the {role} is missing")
    if b"#" in file.text and columns[0] == 0 and frame[0].dtype.kind == "O":
        has_hash = frame[0].str.startswith("#")
        if not has_hash.all() and frame[0][~has_hash].str.fullmatch("0|-?[1-9][0-9]{0,18}").all():
            message = "{!r} may be an id or start a comment: put a space after the # of a comment"
            parser.reject_rows(has_hash, 0, message)
    return parser, columns, frame


def _find_role_columns(layout: CsvLayout, roles: ColumnRoles) -> list[int]:
    has_header = bool(layout.column_names)
    names = layout.column_names or [""] * layout.column_count
    used_columns = [
        column
        for column, name in enumerate(names)
        if (name if has_header else any(row[column] for row in layout.sample_rows))
    ]
    matches = [match_column_names(names, stems) for stems in roles.values()]
    ignored_columns = match_column_names(names, _IGNORED_NAMES)
    unassigned = [i for i in used_columns if [i] not in matches and i not in ignored_columns]
    if not has_header and len(roles) <= len(unassigned) <= MAX_PAIR_COLUMNS:
        return list(range(unassigned[0], unassigned[0] + len(roles)))
    if all(len(match) <= 1 for match in matches) and matches.count([]) in (0, len(unassigned)):
        return [match[0] if match else unassigned.pop(0) for match in matches]
    actual = (
        f"the columns {list(names)[:20]}" if has_header else f"{len(used_columns)} unnamed columns"
    )
    raise ValueError(f"the file has {actual}, and needs one each for {', '.join(roles)}")


def _build_frame(roles: ColumnRoles, columns: list[Any]) -> Any:
    return pd.DataFrame(dict(zip(roles, columns, strict=True)), copy=False)
