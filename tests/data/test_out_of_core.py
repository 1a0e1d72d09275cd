"""Memory-mapped and sparse inputs, which training reads without a dense copy."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia import datasets

MULTINOMIAL = {"likelihood": "multinomial"}


@pytest.fixture(scope="module")
def counts():
    return datasets.planted_topics(300, 40).data


def save_and_map(path, array):
    np.save(path, array)
    return np.load(path.with_suffix(".npy"), mmap_mode="r")


def assert_same_model(data, expected_data, **options):
    actual_model, expected_model = (
        fabia.train(rows, 3, steps=45, **options) for rows in (data, expected_data)
    )
    np.testing.assert_array_equal(actual_model.weights[0], expected_model.weights[0])
    np.testing.assert_array_equal(actual_model.elbo(data), actual_model.elbo(expected_data))


def split_and_shuffle_entries(matrix):
    """Return an equal CSR array with duplicate entries and unsorted indices."""
    rows = np.arange(matrix.shape[0]).repeat(2 * np.diff(matrix.indptr))
    values = np.column_stack([matrix.data // 2, matrix.data - matrix.data // 2]).ravel()
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    return sparse.csr_array(
        (values[order], matrix.indices.repeat(2)[order], 2 * matrix.indptr), matrix.shape
    )


INPUT_FORMATS = {
    "dense": lambda matrix, _: matrix.toarray(),
    "fortran float": lambda matrix, _: np.asfortranarray(matrix.toarray(), np.float32),
    "frame": lambda matrix, _: pd.DataFrame(matrix.toarray()),
    "csc": lambda matrix, _: matrix.tocsc(),
    "duplicate entries": lambda matrix, _: split_and_shuffle_entries(matrix),
    "memmap": lambda matrix, directory: save_and_map(
        directory / "cells", matrix.toarray().astype(np.uint16)
    ),
    "big-endian memmap": lambda matrix, directory: save_and_map(
        directory / "cells", matrix.toarray().astype(">i4")
    ),
    "memmap SparseRows": lambda matrix, directory: fabia.SparseRows(
        save_and_map(directory / "offsets", matrix.indptr.astype(np.int64)),
        save_and_map(directory / "indices", matrix.indices.astype(np.uint16)),
        save_and_map(directory / "values", matrix.data.astype(np.uint8)),
        matrix.shape[1],
    ),
}


@pytest.mark.parametrize("input_format", INPUT_FORMATS)
@pytest.mark.parametrize("likelihood", ["bernoulli", "multinomial"])
def test_all_input_formats_give_the_same_model(counts, tmp_path, input_format, likelihood):
    rows = counts if likelihood == "multinomial" else counts.sign()
    assert_same_model(
        INPUT_FORMATS[input_format](rows, tmp_path), rows, likelihood=likelihood, validation=0.1
    )


def test_sparse_input_above_the_packing_limit_matches_dense_input():
    rows = sparse.random_array((9000, 30_000), density=1e-4, rng=0, format="csr").astype(bool)
    sparse_model, dense_model = (
        fabia.train(data, 2, steps=45, batch_size=30) for data in (rows, rows.toarray())
    )
    np.testing.assert_array_equal(sparse_model.weights[0], dense_model.weights[0])


@pytest.mark.parametrize("likelihood", ["bernoulli", "multinomial"])
def test_sparse_rows_are_not_densified(likelihood):
    # A dense bit matrix of this shape would need 25 GB.
    script = f"""
import resource, numpy as np, fabia
offsets = np.arange(2_000_001)
rows = fabia.SparseRows(offsets, offsets % 100_000, np.ones(len(offsets)), 100_000)
fabia.train(rows, 2, steps=3, likelihood={likelihood!r})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 1_000_000


def test_sparse_rows_accept_offsets_above_32_bits(tmp_path):
    start = 2**32 + 5
    indices, values = (np.memmap(tmp_path / name, np.uint8, "w+", shape=start + 3) for name in "iv")
    indices[start:], values[start:] = [2, 0, 1], [4, 1, 3]
    rows = fabia.SparseRows(start + np.array([0, 2, 3]), indices, values, 3)
    assert_same_model(rows, [[1, 0, 4], [0, 3, 0]], **MULTINOMIAL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [3], [1], 3), "row 0 of data has an entry in column 3"),
        (([0, 1], [-1], [1], 3), "column -1"),
        (([0, 2], [0], [1], 3), "offset 0 to 2, and there are 1 entries"),
        (([0, 1, 0], [0], [1], 3), "row 1 of data runs from offset 1 to 0"),
        (([0, 1], [0], [1, 1], 3), "1 indices and 2 values"),
        (([0.0, 1.0], [0], [1], 3), "integer type"),
        (([[0, 1]], [0], [1], 3), "1 dimension"),
        (([0, 1], [0], [1], 0), "no columns"),
    ],
)
def test_malformed_sparse_rows_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        fabia.train(fabia.SparseRows(*arguments), **MULTINOMIAL)
