"""The accepted forms of a table, and their classification."""

__lazy_modules__ = ["pandas", "scipy"]

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from fabia._common.validation import validate_column_names
from fabia._data.corpus import Corpus

# Values of `dtype.kind`.
NUMERIC_KINDS = "biuf"
TEXT_KINDS = "OSUT"


class SparseRows(NamedTuple):
    """Compressed sparse rows in three arrays of any dtypes, such as memmaps, which are not copied.

    Row `r` has `values[k]` in column `indices[k]`, for `offsets[r] <= k < offsets[r + 1]`. So
    there is one more offset than there are rows, and a slice of the offsets is a range of rows.
    """

    offsets: NDArray[Any]
    indices: NDArray[Any]
    values: NDArray[Any]
    columns: int


type TableLike = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix | SparseRows | Corpus


class InputTable:
    """A table argument, validated and converted to an array at most once.

    `name` is the parameter's name in error messages. `column_names` is None unless the table is a
    DataFrame.
    """

    __slots__ = ("column_names", "is_array", "is_text_array", "name", "source", "values")

    def __init__(self, source: TableLike, name: str = "data") -> None:
        self.source: Any = source
        self.name = name
        self.column_names = get_column_names(source)
        self.values: Any = source
        if not isinstance(source, (SparseRows, Corpus)):
            self.values = validate_table(source, name)
        self.is_array = isinstance(self.values, np.ndarray)
        self.is_text_array = self.is_array and self.values.dtype.kind in TEXT_KINDS

    @property
    def column_count(self) -> int:
        if isinstance(self.values, Corpus):
            return len(self.values.words)
        return self.values.columns if isinstance(self.values, SparseRows) else self.values.shape[1]

    def to_frame(self, names: Sequence[str]) -> pd.DataFrame:
        """Return an array or a DataFrame as a DataFrame of the columns `names`, if any."""
        if self.column_names is not None:
            return self.align_columns(names)
        if names and len(names) != self.column_count:
            raise ValueError(
                f"the data has {self.column_count} columns, and there are {len(names)} names"
            )
        # Nested lists keep a dtype per column, which `values` has lost.
        return pd.DataFrame(self.source, columns=list(names) or None)

    def align_columns(self, names: Sequence[str]) -> Any:
        """Return `values`, with a DataFrame's columns in the order of `names`."""
        actual = self.column_names
        if actual is None or not names or actual == list(names):
            return self.values
        index_by_name = {name: index for index, name in enumerate(actual)}
        expected = set(names)
        mismatches = {
            "missing": [name for name in names if name not in index_by_name],
            "unknown": [name for name in actual if name not in expected],
            "repeated": [name for index, name in enumerate(actual) if index_by_name[name] != index],
        }
        if any(mismatches.values()):
            details = "; ".join(
                f"{kind}: {columns[:10]}" for kind, columns in mismatches.items() if columns
            )
            raise ValueError(f"the columns of {self.name} differ from the model's ({details})")
        return self.values.iloc[:, [index_by_name[name] for name in names]]


# These two test attributes rather than types, so that they import neither pandas nor SciPy.
def is_dataframe(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def is_sparse_matrix(data: object) -> bool:
    return hasattr(data, "tocsr") and not is_dataframe(data)


def get_column_names(data: Any) -> list[str] | None:
    """Return a DataFrame's column labels as strings, or None for any other type."""
    return validate_column_names(data.columns.tolist()) if is_dataframe(data) else None


def has_only_numeric_columns(frame: pd.DataFrame) -> bool:
    return all(dtype.kind in NUMERIC_KINDS for dtype in set(frame.dtypes.tolist()))


def validate_table(data: Any, name: str) -> Any:
    """Return `data` as a two-dimensional DataFrame, sparse matrix or array."""
    if type(data) is np.ndarray and data.ndim == 2:
        return data
    if not is_dataframe(data) and not is_sparse_matrix(data):
        data = _to_array(data, name)
    if len(data.shape) != 2:
        hint = "reshape one row with [None, :], and images with reshape(n, -1)"
        raise ValueError(f"{name} must be rows x columns, but has shape {data.shape}; {hint}")
    return data


def _to_array(data: object, name: str) -> NDArray[Any]:
    try:
        array = data if isinstance(data, np.ma.MaskedArray | np.memmap) else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    if array.ndim == 0:
        hint = "; fabia.read reads a file" if isinstance(data, str | os.PathLike) else ""
        raise TypeError(f"{name} must be a table of numbers, not a {type(data).__name__}{hint}")
    return array
