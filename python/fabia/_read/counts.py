"""Reads word counts in the svmlight, LDA-C and UCI docword formats."""

__lazy_modules__ = ["scipy"]

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from fabia import _core
from fabia._common.validation import validate_int
from fabia._data.array_conversion import to_csr_array
from fabia._data.corpus import Corpus
from fabia._read.csv_layout import CsvLayout
from fabia._read.csv_parser import CsvParser
from fabia._read.csv_tokenizer import tokenize_rows
from fabia._read.input_file import InputFile, iter_lines
from fabia._read.vocabulary import Vocabulary, load_vocabulary

_UNSIGNED_INTEGER = re.compile("[0-9]{1,18}")


def _read_counts(
    parse: Callable[[InputFile, int | None], Any], file: InputFile, vocabulary: Vocabulary = None
) -> Any:
    if vocabulary is None:
        return parse(file, None)
    if isinstance(vocabulary, Integral):
        if (word_count := validate_int("vocabulary", vocabulary)) < 1:
            raise ValueError(f"vocabulary, as a word count, must be positive, not {word_count}")
        return parse(file, word_count)
    words = load_vocabulary(vocabulary, file.encoding)
    return Corpus(parse(file, len(words)), words)


def _parse_documents(file: InputFile, vocabulary_size: int | None, is_lda_c: bool) -> Any:
    return to_csr_array(_core.parse_documents(file.text, is_lda_c, vocabulary_size))


def _parse_docword(file: InputFile, vocabulary_size: int | None) -> Any:
    """The header has three lines: the numbers of documents, words and entries."""
    header = list(islice(tokenize_rows(iter_lines(file.text), " ", True), 3))
    for line, _, cells in header:
        if not _UNSIGNED_INTEGER.fullmatch(" ".join(cells)):
            raise ValueError(f"line {line} must be one number: of documents, words or entries")
    if len(header) < 3:
        raise ValueError(f"line {len(header) + 1}: the file ends within its three-line header")
    document_count, word_count, entry_count = (int(row.cells[0]) for row in header)
    if vocabulary_size not in (None, word_count):
        raise ValueError(
            f"line {header[1].first_line} declares {word_count} words, "
            f"but the vocabulary has {vocabulary_size}"
        )
    _core.require_memory(
        8.0 * (document_count + word_count) + 48.0 * entry_count,
        f"{document_count} documents of {word_count} words with {entry_count} entries",
    )

    parser = CsvParser(file, CsvLayout(" ", 3, header[2].last_line, None, [], is_pair_list=True))
    frame = parser.parse()
    bounds = {"document id": (1, document_count), "word id": (1, word_count), "count": (0, 2**53)}
    for column, (name, (low, high)) in enumerate(bounds.items()):
        values = frame[column]
        message = f"the {name} {{!r}} is not an integer from {low} to {high}"
        if values.dtype.kind != "i":
            matches = (_UNSIGNED_INTEGER.fullmatch(row.cells[column]) for row in parser.iter_rows())
            parser.reject_rows(np.array([not match for match in matches]), column, message)
        parser.reject_rows((values < low) | (values > high), column, message)
    if len(frame) != entry_count:
        line = header[2].first_line
        raise ValueError(f"line {line} declares {entry_count} entries, but {len(frame)} follow")
    index_dtype = np.int32 if max(document_count, word_count) < 2**31 else np.int64
    indices = [np.subtract(frame[column].to_numpy(), 1, dtype=index_dtype) for column in (0, 1)]
    return sparse.csr_array((frame[2].to_numpy(np.float64), indices), (document_count, word_count))


read_svmlight = partial(_read_counts, partial(_parse_documents, is_lda_c=False))
read_lda_c = partial(_read_counts, partial(_parse_documents, is_lda_c=True))
read_docword = partial(_read_counts, _parse_docword)
