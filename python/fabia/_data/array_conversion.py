"""Converts numeric arrays, sparse matrices and DataFrames to the core's data types.

Sparse matrices, memmaps and contiguous arrays with missing values are read in place. Other tables
are converted in blocks of rows, to bound the temporary memory.
"""

__lazy_modules__ = ["pandas", "scipy"]

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from fabia import _core
from fabia._common.errors import ParameterError
from fabia._common.validation import validate_int
from fabia._data.input_table import (
    NUMERIC_KINDS,
    TEXT_KINDS,
    SparseRows,
    TableLike,
    get_column_names,
    is_dataframe,
    is_sparse_matrix,
    validate_table,
)

_CELLS_PER_BLOCK = 1 << 20

type _RowReader = Callable[[slice], NDArray[Any]]


def to_cell_data(
    data: TableLike, name: str = "data", labels: _core.Labels | None = None
) -> _core.Data:
    """Convert a table of 0, 1, probabilities and NaN. One of only 0 and 1 is bit-packed.

    Error messages name the columns by `labels`, which default to those of a DataFrame.
    """
    return _convert_table(data, name, labels, _pack_or_view_dense)


def to_sparse_data(
    data: TableLike, name: str = "data", labels: _core.Labels | None = None
) -> _core.Data:
    """Convert a table of counts or features. A dense one in memory is compressed to CSR."""
    return _convert_table(data, name, labels, _compress_rows)


def to_bit_table(data: TableLike, name: str = "data") -> _core.BitTable:
    bits = _pack_bits(validate_table(data, name), name, _create_labels(data))
    if bits is None:
        raise ValueError(f"{name} must hold only 0 and 1, with no missing values or probabilities")
    return bits


def to_csr_array(rows: tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]) -> sparse.csr_array:
    """Convert the fields of a `SparseRows` to a SciPy CSR array."""
    offsets, indices, values, column_count = rows
    if offsets[-1] <= np.iinfo(np.int32).max:  # scikit-learn rejects 64-bit indices
        offsets = offsets.astype(np.int32)
    return sparse.csr_array((values, indices, offsets), (len(offsets) - 1, column_count))


def _convert_table(
    data: TableLike,
    name: str,
    labels: _core.Labels | None,
    convert_dense: Callable[[Any, str, _core.Labels], _core.Data],
) -> _core.Data:
    labels = labels or _create_labels(data)
    if isinstance(data, SparseRows):
        return _view_sparse(data, name, labels)
    table = validate_table(data, name)
    if is_sparse_matrix(table):
        csr = _to_csr(table)
        rows = SparseRows(csr.indptr, csr.indices, csr.data, csr.shape[1])
        return _view_sparse(rows, name, labels)
    if isinstance(table, np.memmap) and _is_viewable(table):
        return _view_dense(table, name, labels)
    return convert_dense(table, name, labels)


def _create_labels(data: TableLike) -> _core.Labels:
    return _core.Labels(get_column_names(data) or ())


def _to_csr(matrix: Any) -> Any:
    if matrix.format != "csr":
        _core.require_memory(8.0 * matrix.shape[0], f"a sparse table of {matrix.shape[0]} rows")
    return matrix.tocsr()


def _pack_or_view_dense(table: Any, name: str, labels: _core.Labels) -> _core.Data:
    if (bits := _pack_bits(table, name, labels)) is not None:
        return _core.Data(bits)
    if not _is_viewable(table):
        table = np.concatenate([block for _, block in _iterate_blocks(table, name)])
    return _view_dense(table, name, labels)


def _pack_bits(table: Any, name: str, labels: _core.Labels) -> _core.BitTable | None:
    """Return None if the table has missing values or probabilities."""
    bits = _core.BitTable(table.shape[0], table.shape[1], name, labels)
    for first_row, block in _iterate_blocks(table, name):
        try:
            bits.set_rows(first_row, block)
        except ValueError:
            if (np.isnan(block) | ((block > 0) & (block < 1))).any():
                return None
            raise
    return bits


def _compress_rows(table: Any, name: str, labels: _core.Labels) -> _core.Data:
    row_lengths = [np.zeros(1, np.int64)]
    indices = [np.empty(0, np.int32)]
    values = [np.empty(0, np.uint8)]
    for _, block in _iterate_blocks(table, name):
        nonzero_mask = block != 0
        row_lengths.append(nonzero_mask.sum(axis=1))
        indices.append((np.flatnonzero(nonzero_mask) % max(1, block.shape[1])).astype(np.int32))
        values.append(block[nonzero_mask])
    offsets = np.concatenate(row_lengths).cumsum()
    rows = SparseRows(offsets, np.concatenate(indices), np.concatenate(values), table.shape[1])
    return _view_sparse(rows, name, labels)


def _view_dense(array: NDArray[Any], name: str, labels: _core.Labels) -> _core.Data:
    return _core.Data.dense(_to_native_array(array, name), array.shape[1], name, labels)


def _view_sparse(rows: SparseRows, name: str, labels: _core.Labels) -> _core.Data:
    arrays = [np.asarray(array) for array in rows[:3]]
    if any(array.ndim != 1 for array in arrays):
        raise ValueError(f"the offsets, indices and values of {name} must each have 1 dimension")
    offsets, indices, values = (_to_native_array(array, name) for array in arrays)
    column_count = validate_int("columns", rows.columns)
    return _core.Data.sparse(offsets, indices, values, column_count, name, labels)


def _has_native_dtype(array: NDArray[Any]) -> bool:
    return array.dtype.char in "?bBhHiIlLqQfd" and array.dtype.isnative


def _is_viewable(table: Any) -> bool:
    """Return whether the core can read `table` without a copy."""
    is_unmasked_array = type(table) in (np.ndarray, np.memmap)
    return is_unmasked_array and table.flags.c_contiguous and _has_native_dtype(table)


def _check_numeric_dtype(array: NDArray[Any], name: str) -> None:
    if array.dtype.kind not in NUMERIC_KINDS:
        raise TypeError(f"{name} must hold real numbers, not {array.dtype.name} values")


def _to_native_array(array: NDArray[Any], name: str) -> NDArray[Any]:
    """Return `array` in a dtype and layout that the core reads, copying it only if necessary."""
    _check_numeric_dtype(array, name)
    if not _has_native_dtype(array):
        array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    return _align_array(array.view(np.uint8) if array.dtype == np.bool_ else array)


def _iterate_blocks(table: Any, name: str) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield the index of each block's first row, and the block."""
    read_rows = _create_frame_reader(table, name) if is_dataframe(table) else _create_reader(table)
    rows_per_block = max(1, _CELLS_PER_BLOCK // max(1, table.shape[1]))
    for first_row in range(0, table.shape[0], rows_per_block):
        block = read_rows(slice(first_row, first_row + rows_per_block))
        yield first_row, _to_packable_block(block, name, first_row)


def _create_reader(matrix: Any) -> _RowReader:
    if hasattr(matrix, "tocsr"):
        csr = _to_csr(matrix)
        return lambda rows: csr[rows].toarray()
    if isinstance(matrix, np.ma.MaskedArray):
        return lambda rows: np.ma.filled(matrix[rows].astype(np.float64), np.nan)
    return matrix.__getitem__


def _create_frame_reader(frame: pd.DataFrame, name: str) -> _RowReader:
    dtypes = frame.dtypes.tolist()
    is_homogeneous = len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype)
    if is_homogeneous and dtypes[0].kind in NUMERIC_KINDS:
        return _create_reader(frame.to_numpy())
    # A frame of mixed dtypes is stored by column, and is slow to slice by row.
    columns = [_to_numeric_array(column, name) for _, column in frame.items()]
    return lambda rows: np.array([column[rows] for column in columns]).T


def _to_numeric_array(column: pd.Series, name: str) -> NDArray[Any]:
    try:
        if column.dtype.kind in "cmM":
            raise TypeError(f"its dtype is {column.dtype}")
        values = column.to_numpy()
        if values.dtype.kind in NUMERIC_KINDS:
            return values
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ParameterError(
            f"column {column.name!r} of {name} is not numeric",
            "row_label",
            "recode it as numbers, make it the row label with {row_label}, or drop it with {drop}",
            column.name,
        ) from error


def _to_packable_block(block: NDArray[Any], name: str, first_row: int) -> NDArray[Any]:
    """Return `block` as uint8, float32 or float64, the dtypes that `BitTable.set_rows` takes."""
    if block.dtype == np.uint8:
        return np.ascontiguousarray(block)
    if block.dtype == np.bool_:  # True may be any nonzero byte
        return np.ascontiguousarray(block.view(np.uint8) != 0).view(np.uint8)
    if block.dtype.kind in TEXT_KINDS:
        for (row, column), cell in np.ndenumerate(block.astype(object)):
            if not isinstance(cell, Real | np.bool_):
                location = f"{name}[{first_row + row}, {column}]"
                raise ValueError(f"{location} is {cell!r}, but cells must be numbers")
    else:
        _check_numeric_dtype(block, name)
    return _align_array(block, np.float32 if block.itemsize <= 4 else np.float64)


def _align_array(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return `array` contiguous and aligned, like `np.require` but with less overhead per call."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
