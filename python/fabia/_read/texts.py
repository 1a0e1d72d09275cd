"""Reads plain text documents, and counts their words with scikit-learn."""

__lazy_modules__ = ["scipy"]

import unicodedata
from numbers import Integral
from typing import Any

from scipy import sparse

from fabia._data.corpus import Corpus
from fabia._read.input_file import InputFile, add_error_prefix
from fabia._read.vocabulary import Vocabulary, load_vocabulary

_MIN_DOCUMENTS_TO_FILTER = 100  # with fewer, document frequencies are too noisy to filter by


def read_texts(file: InputFile, vocabulary: Vocabulary = None) -> Corpus:
    try:
        from sklearn.feature_extraction.text import CountVectorizer  # an optional dependency
    except ImportError as error:
        raise ImportError(
            'reading texts needs scikit-learn: `pip install ".[sklearn]"` in a clone of fabia, '
            "or `pip install scikit-learn`"
        ) from error

    names, texts = _read_documents(file)
    # \w excludes combining marks, such as the vowel signs of Hindi and Tamil.
    code_points = range(0 if all(map(str.isascii, texts)) else 1 << 16)
    marks = "".join(char for char in map(chr, code_points) if unicodedata.category(char)[0] == "M")
    letter = rf"[\w{marks}]"
    options: dict[str, Any]
    if vocabulary is None or isinstance(vocabulary, Integral):
        options = {"stop_words": "english", "token_pattern": rf"(?<!{letter})[^\W\d_]{letter}+"}
        options |= {"max_features": vocabulary}
        options |= {"min_df": 2, "max_df": 0.9} if len(texts) >= _MIN_DOCUMENTS_TO_FILTER else {}
    else:
        words = load_vocabulary(vocabulary, file.encoding)
        is_lowercase = all(word == word.lower() for word in words)
        options = {"vocabulary": words, "token_pattern": f"{letter}+", "lowercase": is_lowercase}
    vectorizer = CountVectorizer(**options)
    normalized_texts = (unicodedata.normalize("NFC", text) for text in texts)
    counts = sparse.csr_array(vectorizer.fit_transform(normalized_texts))
    return Corpus(counts, vectorizer.get_feature_names_out().tolist(), names)


def _read_documents(file: InputFile) -> tuple[list[str] | None, list[str]]:
    """Return the names and texts of the files in a directory, or the lines of one file."""
    if not file.path.is_dir():
        return None, file.text.decode().rstrip().split("\n")
    names, texts = [], []
    for path in sorted(file.path.rglob("*")):
        name = path.relative_to(file.path)
        if path.is_file() and not any(part.startswith(".") for part in name.parts):
            with add_error_prefix(f"in {name}, "):
                texts.append(InputFile(path, file.encoding).text.decode())
            names.append(name.as_posix())
    if not names:
        raise ValueError("the directory has no files")
    return names, texts
