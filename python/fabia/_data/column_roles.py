"""Finds the id and value columns of a ratings or edge table by name."""

__lazy_modules__ = ["pandas"]

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

# Maps each role to the stems of the column names that indicate it.
ColumnRoles = Mapping[str, tuple[str, ...]]

RATING_COLUMNS: ColumnRoles = {
    "user": ("user", "customer"),
    "item": ("item", "movie", "product"),
    "rating": ("rating", "value", "score"),
}
EDGE_COLUMNS: ColumnRoles = {
    "source": ("source", "from", "src", "fromnode", "node1"),
    "target": ("target", "to", "dst", "tonode", "node2"),
}


def match_column_names(labels: Iterable[object], stems: Sequence[str]) -> list[int]:
    """Return the indices of the labels that match a stem, as "User ID" and "users" match "user"."""
    spellings = {stem + suffix for stem in stems for suffix in ("", "id", "s")}
    normalized = ("".join(filter(str.isalnum, str(label).lower())) for label in labels)
    return [index for index, label in enumerate(normalized) if label in spellings]


def select_role_columns(
    frame: pd.DataFrame, roles: ColumnRoles, alternative: str
) -> list[pd.Series]:
    """Return one column per role. `alternative` is an input form that the error message offers."""
    columns = []
    for role, stems in roles.items():
        indices = match_column_names(frame.columns, stems)
        if len(indices) != 1:
            raise ValueError(
                f"{'more than one column' if indices else 'no column'} of {list(frame.columns)} "
                f"is named like {role!r}; rename it, or pass {alternative}"
            )
        columns.append(frame.iloc[:, indices[0]])
    return columns
