"""Word counts with their vocabulary."""

__lazy_modules__ = ["scipy"]

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """A sparse documents x words matrix of `counts`, with the `words` and the document names.

    A model stores the words and matches a later corpus to them, ignoring unknown words.
    """

    counts: Any
    words: Sequence[str]
    documents: Sequence[Hashable] | None = None

    def __post_init__(self) -> None:
        row_count, column_count = self.counts.shape
        if len(self.words) != column_count:
            raise ValueError(
                f"counts has {column_count} columns, but there are {len(self.words)} words"
            )
        if self.documents is not None and len(self.documents) != row_count:
            raise ValueError(
                f"counts has {row_count} rows, but there are {len(self.documents)} names"
            )

    def __repr__(self) -> str:
        return f"<fabia.Corpus: {self.counts.shape[0]} documents, {len(self.words)} words>"

    def with_words(self, words: Sequence[str]) -> "Corpus":
        """Return the same documents with one column for each of `words`."""
        if tuple(words) == tuple(self.words):
            return self
        index_by_word = {word: index for index, word in enumerate(words)}
        index_pairs = [
            (old_index, index_by_word[word])
            for old_index, word in enumerate(self.words)
            if word in index_by_word
        ]
        if not index_pairs:
            raise ValueError("the corpus has none of the model's words")
        projection = sparse.csr_array(
            (np.ones(len(index_pairs), np.int8), tuple(np.array(index_pairs, np.int32).T)),
            (len(self.words), len(words)),
        )
        return Corpus(sparse.csr_array(self.counts) @ projection, words, self.documents)
