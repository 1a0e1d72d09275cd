"""A job that exceeds the available memory is rejected with its size, before allocation."""

import gzip
import json
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import fabia

ESTIMATE_AND_LIMIT = r"would need [\d,.]+ GB of memory, and there are [\d,.]+ GB"


def test_oversized_hidden_widths_raise_memory_error(table):
    with pytest.raises(MemoryError, match=rf"hidden=\(10000000, 10000000\).*{ESTIMATE_AND_LIMIT}"):
        fabia.train(table, (10**7, 10**7))


def test_oversized_batch_raises_memory_error(table):
    with pytest.raises(MemoryError, match=f"batch_size=10000000 {ESTIMATE_AND_LIMIT}"):
        fabia.train(table, 10**5, batch_size=10**7)


@pytest.mark.parametrize("row_count", [10**14, 2**63 - 1])
def test_oversized_sample_raises_memory_error(row_count, model):
    with pytest.raises(MemoryError, match=f"{row_count} rows {ESTIMATE_AND_LIMIT}"):
        model.sample(row_count)


def test_oversized_dense_table_raises_memory_error(model):
    oversized_table = np.broadcast_to(np.uint8(0), (10**14, 30))
    for function in (fabia.train, model.elbo, model.log_likelihood, model.transform):
        with pytest.raises(MemoryError, match=f"{10**14} x 30 cells {ESTIMATE_AND_LIMIT}"):
            function(oversized_table)


def test_oversized_sparse_table_raises_memory_error():
    """One entry produces this shape when an id is used as a row index."""
    with pytest.raises(MemoryError, match=f"{10**17 + 1} rows"):
        fabia.train(sparse.coo_array(([1], ([10**17], [2]))))


def test_oversized_transform_raises_memory_error():
    wide_model = fabia.train([[0], [1]], 100_000, steps=1, batch_size=1)
    with pytest.raises(MemoryError, match=f"transforming 5000000 rows {ESTIMATE_AND_LIMIT}"):
        wide_model.transform(np.zeros((5_000_000, 1), np.uint8))


# Evaluates each argument under RLIMIT_AS. An unchecked allocation fails without stating a size.
MEMORY_LIMITED_SCRIPT = """
import resource, sys
import fabia, pandas, scipy.io, scipy.sparse

model = fabia.train([[0] * 30, [1] * 30], 2, steps=1, threads=1)
with open("/proc/self/statm") as file:
    limit = int(file.read().split()[0]) * resource.getpagesize() + 2**28
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for call in sys.argv[1:]:
    try:
        print("accepted", eval(call))
    except (MemoryError, ValueError) as error:
        print(error)
"""
ESTIMATE = r"would need [\d.]+ GB of memory"
MATRIX_MARKET_BANNER = "%%MatrixMarket matrix {} real general\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_oversized_input_reports_its_size_under_an_address_space_limit(tmp_path):
    metadata = {"format": "fabia", "format_version": "1"}
    tensor = {"dtype": "U8", "shape": [4 * 10**9], "data_offsets": [0, 4 * 10**9]}
    header = json.dumps({"__metadata__": metadata, "a": tensor}).encode()
    for name in "short", "complete":
        (tmp_path / name).write_bytes(struct.pack("<Q", len(header)) + header)
    os.truncate(tmp_path / "complete", 8 + len(header) + 4 * 10**9)  # a sparse file
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"0,1\n" * 2**20) * 1000)
    (tmp_path / "sparse.mtx").write_text(
        MATRIX_MARKET_BANNER.format("coordinate") + "2 2 200000000\n1 1 1\n"
    )
    (tmp_path / "dense.mtx").write_text(MATRIX_MARKET_BANNER.format("array") + "30000 30000\n1\n")
    (tmp_path / "docword.txt").write_text("900000000\n3\n1\n1 1 1\n")
    expected_messages = {
        "fabia.load('short')": "truncated.* 4000000000 bytes",
        "fabia.load('complete')": f"loading complete {ESTIMATE}",
        "fabia.read('large.csv.gz')": f"unzipping .*{ESTIMATE}",
        "fabia.read('sparse.mtx')": f"200000000 entries {ESTIMATE}",
        "fabia.read('dense.mtx')": f"30000 x 30000 .*{ESTIMATE}",
        "fabia.read('docword.txt')": f"900000000 documents .*{ESTIMATE}",
        "fabia.train([[0], [1]], (20000, 20000), threads=1)": f"20000, 20000.*{ESTIMATE}",
        "fabia.train(scipy.sparse.coo_array((10**9, 2)))": f"1000000000 rows {ESTIMATE}",
        "model.sample(200_000_000, threads=1)": f"200000000 rows {ESTIMATE}",
    }
    result = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *expected_messages],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    for expected, message in zip(
        expected_messages.values(), result.stdout.splitlines(), strict=True
    ):
        assert re.search(expected, message)
