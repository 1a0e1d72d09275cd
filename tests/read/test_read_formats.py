"""Reading counts, arrays, graphs and texts."""

import struct
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import fabia
from fabia._read import detect_format

COUNTS = [[2, 0, 1], [0, 0, 0], [0, 3, 0]]
SPARSE_HEADER = "%%MatrixMarket matrix coordinate integer general\n"
DENSE_HEADER = "%%MatrixMarket matrix array real "
COUNT_FILES = {
    "svmlight": "# counts\n1 3:1 1:2\n0\n1 2:3 # last\n\n",
    "lda_c": "2 0:2 2:1\n0\n1 1:3\n\n",
    "docword": "3\n3\n3\n1 1 2\n# note\n1 3 1\n3 2 3\n\n",
    "matrix_market": SPARSE_HEADER + "% by column\n3 3 3\n1 1 2\n3 2 3\n1 3 1\n\n",
}


@pytest.mark.parametrize("format", COUNT_FILES)
@pytest.mark.parametrize(("name", "line_ending"), [("data", "\n"), ("data.txt.gz", "\r\n")])
def test_count_formats_are_detected_and_parsed(write_file, format, name, line_ending):
    path = write_file("\ufeff" + COUNT_FILES[format].replace("\n", line_ending), name)
    counts = fabia.read(path)
    assert (detect_format(path), type(counts)) == (format, sparse.csr_array)
    assert counts.toarray().tolist() == COUNTS


@pytest.mark.parametrize("format", ["svmlight", "lda_c", "docword"])
@pytest.mark.parametrize("words", ["a\nC#\nNA\n\n", "NA 3\na 1\nC# 2\n", "a\t0\nC#\t1\nNA\t2"])
def test_vocabulary_makes_the_result_a_corpus(write_file, format, words):
    for vocabulary in [write_file(words, "vocab"), ("a", "C#", "NA")]:
        corpus = fabia.read(write_file(COUNT_FILES[format]), vocabulary=vocabulary)
        assert (corpus.words, corpus.counts.toarray().tolist()) == (["a", "C#", "NA"], COUNTS)


def test_integer_vocabulary_sets_the_column_count(write_file):
    assert fabia.read(write_file(COUNT_FILES["lda_c"]), vocabulary=7).shape == (3, 7)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a\n\nb\n", "line 2 has no word"),
        ("a\nb\na\n", "'a' more than once"),
        ("a 1\nb 2\nc 40\n", "line 3 needs a unique id from 1 to 3"),
        (b"a\ncaf\xe9\n", "vocab, line 2 .*`encoding`"),
        ("a\nb\n", "data: line 1"),
    ],
)
def test_invalid_vocabulary_raises_with_the_cause(write_file, words, message):
    with pytest.raises(ValueError, match=message):
        fabia.read(write_file(COUNT_FILES["lda_c"]), vocabulary=write_file(words, "vocab"))


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("svmlight", "1 1:1\n1 -2:1\n", "line 2"),
        ("svmlight", "1 1:1\n1 2:", "line 2"),
        ("lda_c", "1 0:1\n3 0:1 1:1\n", "line 2"),
        ("docword", "2\n3\n", "line 3: the file ends"),
        ("docword", "2\nmany\n1\n", "line 2 must be one number"),
        ("docword", "2\n3\n2\n1 1 1\n2 4 1\n", "line 5: the word id '4' is not .* from 1 to 3"),
        ("docword", "2\n3\n2\n1 -1 1\n2 1 1\n", "line 4: the word id '-1'"),
        ("docword", "2\n3\n2\n1 1 1\n3 1 1\n", "line 5: the document id '3'"),
        ("docword", "2\n3\n2\n1 1 1\n2 1 0.5\n", "line 5: the count '0.5'"),
        ("docword", "2\n3\n3\n1 1 1\n2 1 1\n", "line 3 declares 3 entries, but 2 follow"),
        ("docword", "2\n3\n2\n1 1 1\n2 1", "line 5 has 2 cells"),
        ("matrix_market", SPARSE_HEADER + "2 2 2\n1 1 1\n1 3 1\n", "line 4: .*out of bounds"),
        ("matrix_market", SPARSE_HEADER + "2 2 2\n1 1 1\n", "line 3: Truncated"),
        ("matrix_market", SPARSE_HEADER + "2 2 1\n1 1 1\n1 2 1\n", "line 4: Too many lines"),
        ("matrix_market", SPARSE_HEADER + "2 2 1\n1 1 1.5\n", "line 3: '.' is invalid in integer"),
        ("matrix_market", SPARSE_HEADER + "2 2 1\n1 1 1k\n", "line 3: 'k' is invalid"),
        (
            "matrix_market",
            SPARSE_HEADER + "2 2 1\n1 1 1 7\n",
            "line 3 has 4 numbers, but an entry has 3",
        ),
        (
            "matrix_market",
            DENSE_HEADER + "symmetric\n2 2\n1\n2\n",
            "line 2 declares 3 values, and 2",
        ),
        (
            "matrix_market",
            DENSE_HEADER + "symmetric\n1 2\n1\n2\n",
            "a symmetric matrix must be square",
        ),
        ("matrix_market", DENSE_HEADER + "general\n0 2\n1\n", "line 2 declares no values"),
        ("gml", "graph [\nnode [ id 1 ]\n", "not valid GML: .*EOF"),
        ("gml", "graph [ node 1 ]", "not valid GML"),
        ("idx", b"\0\0\x08\x02\0\0", "not an IDX file"),
        ("idx", b"\0\0\x08\x01\xff\xff\xff\xff\0", ".*4294967295 bytes, but 1 follow"),
        ("numpy", "1,2\n", "not an npy or npz file"),
        ("texts", b"one\ncaf\xe9\n", "line 2 .*`encoding`"),
        (None, "1 3:1\n1 2:5\n", "the format could be 'lda_c' or 'svmlight'"),
    ],
)
def test_invalid_content_raises_with_the_file_and_line(write_file, format, text, message):
    with pytest.raises(ValueError, match=f"data: {message}"):
        fabia.read(write_file(text), format)


@pytest.mark.parametrize(
    "text",
    [
        f"{10**15}\n3\n1\n1 1 1\n",
        f"{SPARSE_HEADER}{10**15} 2 1\n1 1 1\n",
        f"{SPARSE_HEADER}2 2 {10**15}\n1 1 1\n",
    ],
)
def test_oversized_header_raises_memory_error_with_the_size(write_file, text):
    with pytest.raises(MemoryError, match=rf"{10**15}.*\d \w?i?B"):
        fabia.read(write_file(text))


def test_dense_matrix_market_is_column_major(write_file):
    text = DENSE_HEADER + "general\n2 2\n1\n2\n3\n4.5"
    assert fabia.read(write_file(text, "a.mtx")).tolist() == [[1, 3], [2, 4.5]]


def test_npy_and_npz_files_return_their_array(tmp_path, write_file):
    np.save(tmp_path / "a.npy", COUNTS)
    np.savez(tmp_path / "one.npz", x=COUNTS)
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_array(COUNTS))
    compressed = write_file((tmp_path / "a.npy").read_bytes(), "a.npy.gz")
    assert isinstance(fabia.read(tmp_path / "a.npy"), np.memmap)
    for path in [tmp_path / "a.npy", compressed, tmp_path / "one.npz"]:
        assert fabia.read(path).tolist() == COUNTS
    assert fabia.read(tmp_path / "sparse.npz").toarray().tolist() == COUNTS


def test_invalid_numpy_files_raise_value_error(tmp_path, write_file):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.savez(tmp_path / "pickled.npz", np.array([{}]))
    np.savez(tmp_path / "two.npz", x=[1], y=[2])
    np.savez(
        tmp_path / "bad_index.npz", format="csr", shape=[1, 1], data=[1], indices=[9], indptr=[0, 1]
    )
    np.save(tmp_path / "truncated.npy", COUNTS)
    write_file((tmp_path / "truncated.npy").read_bytes()[:-1], "truncated.npy")
    write_file((tmp_path / "two.npz").read_bytes()[:-30], "truncated.npz")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name}: expected one complete numeric array"):
            fabia.read(path)


def test_idx_returns_one_row_per_image_and_scales_grey_levels(write_file):
    images = fabia.read(write_file(struct.pack(">4i4B", 2051, 2, 1, 2, 0, 255, 51, 0), "images.gz"))
    np.testing.assert_array_equal(images, np.float32([[0, 1], [0.2, 0]]), strict=True)
    assert fabia.read(write_file(struct.pack(">3i2B", 2050, 1, 2, 0, 1))).tolist() == [[0, 1]]
    assert fabia.read(write_file(struct.pack(">2i2B", 2049, 2, 7, 9))).tolist() == [[7], [9]]
    assert fabia.read(write_file(struct.pack(">3if", 0xD02, 1, 1, 0.5))).tolist() == [[0.5]]


@pytest.mark.parametrize(("second_label", "edge"), [("b", ("é", "b")), ("é", (4, 5))])
def test_gml_nodes_are_their_labels_if_labels_are_unique(write_file, second_label, edge):
    nodes = f'node [ id 4 label "é" ]\nnode [ id 5 label "{second_label}" ]'
    graph = fabia.read(write_file(f"graph [\n{nodes}\nedge [ source 4 target 5 ] ]", "graph.gz"))
    assert list(graph.edges) == [edge]


def test_text_files_and_directories_return_word_counts(write_file, tmp_path):
    path = write_file(
        "The cat sat on the café in 1999.\n\nA Cat, a cat and a dog.\n\n", "lines.txt"
    )
    corpus = fabia.read(path)
    assert (corpus.words, corpus.documents) == (["café", "cat", "dog", "sat"], None)
    assert corpus.counts.toarray().tolist() == [[1, 1, 0, 1], [0, 0, 0, 0], [0, 2, 1, 0]]
    fixed_vocabulary_corpus = fabia.read(path, vocabulary=["the", "a", "bird"])
    assert fixed_vocabulary_corpus.counts.toarray().tolist() == [[2, 0, 0], [0, 0, 0], [0, 3, 0]]
    assert fabia.read(path, vocabulary=1).words == ["cat"]

    for name in ["in/z.txt", "in/a/b.txt.gz", "in/.hidden"]:
        write_file("dog\ndog", name)
    directory_corpus = fabia.read(tmp_path / "in")
    assert directory_corpus.documents == ["a/b.txt.gz", "z.txt"]
    assert directory_corpus.counts.toarray().tolist() == [[2], [2]]


def test_tokens_include_combining_marks(write_file):
    path = write_file("हिन्दी caf\u00e9\ncafe\u0301 हिन्दी\n")
    for vocabulary in None, ["caf\u00e9", "हिन्दी"]:
        corpus = fabia.read(path, "texts", vocabulary=vocabulary)
        assert (corpus.words, corpus.counts.sum()) == (["caf\u00e9", "हिन्दी"], 4)


def test_large_corpus_is_filtered_by_document_frequency(write_file):
    path = write_file("".join(f"der word{line} pair{line // 2}\n" for line in range(100)))
    assert set(fabia.read(path, "texts").words) == {f"pair{line}" for line in range(50)}


def test_texts_without_scikit_learn_raise_with_the_install_command(write_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.feature_extraction.text", None)
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        fabia.read(write_file("words"), "texts")


def test_importing_fabia_imports_no_reader_library():
    code = "import fabia, sys; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    modules = set(process.stdout.split())
    assert not {"pandas", "scipy", "networkx", "sklearn", "openpyxl"} & modules
    assert not {"pyarrow", "jinja2", "matplotlib"} & modules
