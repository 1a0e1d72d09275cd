"""Infers the format of a file from its name and its first lines."""

import re

from fabia._common.errors import ParameterError
from fabia._data.column_roles import EDGE_COLUMNS, RATING_COLUMNS
from fabia._read.arrays import NPY_MAGIC, ZIP_MAGIC, has_idx_magic
from fabia._read.csv_layout import DELIMITERS, infer_layout, score_delimiter
from fabia._read.csv_tokenizer import COMMENT_PATTERN, classify_cell
from fabia._read.input_file import InputFile
from fabia._read.pairs import MAX_PAIR_COLUMNS, has_role_names

_FORMAT_SUFFIXES = {
    "numpy": (".npy", ".npz"),
    "matrix_market": (".mtx",),
    "gml": (".gml",),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "lda_c": (".ldac", ".lda-c"),
    "edges": (".edges", ".edgelist"),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
_UNSUPPORTED = (".xls", ".ods", ".mat", ".parquet", ".json", ".pkl", ".zip", ".bz2", ".xz", ".sav")
_MOVIELENS_NAME = re.compile(r"u\.data|u\w\.(base|test)|.*ratings?\b.*")
_SPARSE_DOCUMENT = re.compile(r"[^\s:]+(\s+(qid|-?[0-9]+):[^\s:]+)+\s*(#.*)?")


def infer_format(file: InputFile) -> str:
    if file.path.is_dir():
        return "texts"
    with file.open() as stream:
        magic = stream.read(len(NPY_MAGIC))
    for format, suffixes in _FORMAT_SUFFIXES.items():
        if file.suffix in suffixes:
            return format
    if file.suffix in _TABLE_SUFFIXES or file.separator:
        try:
            return _detect_pair_format(file) or "table"
        except ValueError:  # the reader raises it again, unless an option resolves it
            return "table"
    if file.suffix in _UNSUPPORTED or magic.startswith(ZIP_MAGIC + b"\3\4"):
        raise ValueError("the file format is not supported: save the data as CSV, xlsx or npy")
    if magic == NPY_MAGIC:
        return "numpy"
    if has_idx_magic(magic):
        return "idx"
    return _detect_by_signature(file) or _detect_by_statistics(file)


def _detect_by_signature(file: InputFile) -> str | None:
    """Detect the formats whose first lines have a distinctive syntax."""
    if file.head and file.head[0].lower().startswith("%%matrixmarket"):
        return "matrix_market"
    lines = [line.strip() for line in file.head if line.strip() and not line.startswith("#")]
    if re.search(r"(?m)^graph\s*\[", "\n".join(lines[:5])):
        return "gml"
    field_counts = [len(line.split()) for line in lines[:4]]
    has_docword_header = field_counts == [1, 1, 1, 3] and all(map(str.isdigit, lines[:3]))
    if has_docword_header or file.name.startswith("docword"):
        return "docword"
    documents = [
        line.partition("#")[0].split() for line in lines if _SPARSE_DOCUMENT.fullmatch(line)
    ]
    if 2 * len(documents) <= sum(len(line.split()) > 1 for line in lines):
        return None
    # An LDA-C line starts with its number of entries, and an svmlight line with a label.
    prefixed = [fields for fields in documents if fields[0] == str(len(fields) - 1)]
    if 2 * len(prefixed) <= len(documents):
        return "svmlight"
    has_zero_id = any(field.startswith("0:") for fields in documents for field in fields)
    if has_zero_id or len({fields[0] for fields in prefixed}) > 2 or len(prefixed[0]) > 3:
        return "lda_c"
    raise _make_ambiguity_error("lda_c", "svmlight")


def _detect_by_statistics(file: InputFile) -> str:
    """Distinguish prose from delimited text."""
    lines = [line for line in file.head if line.strip() and not COMMENT_PATTERN.match(line)]
    tokens = "".join(lines).split()
    word_count = sum(token.isalpha() and classify_cell(token) == "text" for token in tokens)
    is_prose = 2 * word_count > len(tokens)
    if is_prose and not any(score_delimiter(file, delimiter) > 0.8 for delimiter in DELIMITERS):
        if len(tokens) > 3 * len(lines) and score_delimiter(file, " ") <= 0.8:
            return "texts"
        raise _make_ambiguity_error("texts", "table", "edges", "ratings")
    if lines and all(line.rstrip().endswith("}") and " {" in line for line in lines):
        return "edges"
    return _detect_pair_format(file) or "table"


def _detect_pair_format(file: InputFile) -> str | None:
    """Return "ratings" or "edges", or None for any other delimited text."""
    layout = infer_layout(file, None, lambda row, _: "number" not in map(classify_cell, row), True)
    columns = [column for column in zip(*layout.sample_rows, strict=True) if any(column)]
    if not 2 <= len(columns) <= MAX_PAIR_COLUMNS:
        return None
    if layout.column_names:
        if has_role_names(layout.column_names, RATING_COLUMNS):
            return "ratings"
        return "edges" if has_role_names(layout.column_names, EDGE_COLUMNS) else None
    has_ids = all(cell.isdigit() for column in columns[:2] for cell in column)
    if not has_ids or {*columns[0], *columns[1]} <= {"0", "1"}:
        return None
    if len(columns) > 2 and (layout.separator == "::" or _MOVIELENS_NAME.fullmatch(file.name)):
        return "ratings"
    if file.suffix in _TABLE_SUFFIXES:
        return None
    if len(columns) == 2:
        return "edges" if layout.separator.isspace() else None
    raise _make_ambiguity_error("ratings", "edges", "table")


def _make_ambiguity_error(*formats: str) -> ParameterError:
    reason = f"the format could be {' or '.join(map(repr, formats))}"
    return ParameterError(reason, "format", "specify {format}")
