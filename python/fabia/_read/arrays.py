"""Reads arrays in the NumPy, MatrixMarket and IDX formats."""

__lazy_modules__ = ["scipy", "scipy.io"]

import io
import math
import re
import tokenize
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.io import mminfo, mmread

from fabia import _core
from fabia._read.input_file import InputFile, get_line_number

NPY_MAGIC, ZIP_MAGIC = b"\x93NUMPY", b"PK"
_IDX_DTYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def read_numpy(file: InputFile) -> Any:
    with file.open() as stream:
        magic = stream.read(len(NPY_MAGIC))
    if not magic.startswith((NPY_MAGIC, ZIP_MAGIC)):  # NumPy would suggest unpickling the file
        raise ValueError("not an npy or npz file")
    try:
        if magic != NPY_MAGIC:
            return _read_npz(file.read_bytes())
        if file.is_gzipped:
            return np.load(io.BytesIO(file.read_bytes()))
        return np.load(file.path, mmap_mode="r")
    except (zipfile.BadZipFile, tokenize.TokenError, KeyError, ValueError) as error:
        raise ValueError(f"expected one complete numeric array: {error}") from None


def _read_npz(content: bytes) -> Any:
    with np.load(io.BytesIO(content)) as archive:
        _core.require_memory(sum(entry.file_size for entry in archive.zip.filelist), "the archive")
        if len(archive) == 1:
            return archive[archive.files[0]]
        if not {"format", "shape", "data"} <= set(archive):
            raise ValueError(f"the archive has {archive.files}; select one with numpy.load")
    matrix = sparse.load_npz(io.BytesIO(content))
    if hasattr(matrix, "check_format"):  # SciPy's routines do not check index bounds
        matrix.check_format()
    return matrix


def read_matrix_market(file: InputFile) -> Any:
    text = file.text if file.text.endswith(b"\n") else file.text + b"\n"
    try:
        row_count, column_count, entry_count, storage, field, symmetry = mminfo(io.BytesIO(text))
        is_dense, shape = storage == "array", f"{row_count} x {column_count}"
        size = 8.0 * row_count * column_count if is_dense else 8.0 * row_count + 32.0 * entry_count
        _core.require_memory(size, f"a matrix of {shape} with {entry_count} entries")
        # SciPy parses the longest valid prefix of a number, and silently drops the rest.
        start = re.match(rb"(?:[ \t]*(?:%.*)?\n)*", text).end()  # type: ignore[union-attr]
        allowed = b"0123456789+- \t\n" + (b"" if field.endswith("integer") else b".eEinfatyINFATY")
        if invalid := text[start:].translate(None, allowed):
            line = get_line_number(text, text.index(invalid[0], start))
            raise ValueError(f"line {line}: {invalid.decode()[0]!r} is invalid in {field} values")
        if symmetry != "general" and row_count != column_count:
            raise ValueError(f"a {symmetry} matrix must be square, not {shape}")
        if is_dense:
            side = row_count - (symmetry == "skew-symmetric")
            cell_count = (
                row_count * column_count if symmetry == "general" else math.comb(side + 1, 2)
            )
            _check_value_count(text, start, cell_count * (2 if field == "complex" else 1))
        matrix = mmread(io.BytesIO(text), spmatrix=False)
        if not is_dense:
            _check_entries(text, start, entry_count, {"pattern": 2, "complex": 4}.get(field, 3))
    except (ValueError, OverflowError) as error:
        message = re.sub("^Line", "line", str(error))
        if message.startswith("Truncated"):
            message = f"line {len(text.splitlines())}: {message}"
        raise ValueError(message) from None
    return matrix if is_dense else sparse.csr_array(matrix)


def _check_value_count(text: bytes, start: int, expected: int) -> None:
    """With the wrong number of values, SciPy may pad with zeros, drop values or crash."""
    actual = _count_tokens(text, start) - 2
    if actual != expected or not expected:
        line = get_line_number(text, start)
        raise ValueError(f"line {line} declares {expected or 'no'} values, and {actual} follow")


def _check_entries(text: bytes, start: int, entry_count: int, expected: int) -> None:
    """Check that each entry has `expected` numbers. SciPy drops any extra ones."""
    if _count_tokens(text, start) != 3 + entry_count * expected:
        size_line = get_line_number(text, start)
        for line, entry in enumerate(io.BytesIO(text), 1):
            if line > size_line and (actual := len(entry.split())) not in (0, expected):
                raise ValueError(f"line {line} has {actual} numbers, but an entry has {expected}")


def _count_tokens(text: bytes, start: int) -> int:
    is_token = np.frombuffer(text, np.uint8, offset=start) > ord(" ")
    return int(np.count_nonzero(is_token[:-1] > is_token[1:]))


def read_idx(file: InputFile) -> NDArray[Any]:
    content = file.read_bytes()
    if not has_idx_magic(content) or len(content) < (header_size := 4 + 4 * content[3]):
        raise ValueError("not an IDX file, or its header is truncated")
    dtype = np.dtype(_IDX_DTYPES[content[2]])
    shape = np.frombuffer(content, ">u4", content[3], 4).tolist()
    expected, actual = math.prod(shape) * dtype.itemsize, len(content) - header_size
    if expected != actual:
        raise ValueError(f"the shape {tuple(shape)} needs {expected} bytes, but {actual} follow")
    flat_values = np.frombuffer(content, dtype, offset=header_size)
    values = flat_values.reshape(shape[0], math.prod(shape[1:]))
    if dtype == np.uint8 and len(shape) > 1 and values.max(initial=0) > 1:
        return np.divide(values, 255, dtype=np.float32)
    return values.astype(dtype.newbyteorder("="))


def has_idx_magic(data: bytes) -> bool:
    return len(data) >= 4 and data[:2] == b"\0\0" and data[2] in _IDX_DTYPES and data[3] > 0
