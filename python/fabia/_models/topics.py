"""Topics, and the token split that evaluates them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fabia import _core
from fabia._common.validation import validate_float, validate_int
from fabia._data.array_conversion import to_csr_array, to_sparse_data
from fabia._data.corpus import Corpus
from fabia._data.input_table import is_dataframe


class Topic(list[tuple[str | int, float]]):
    """A unit's words as `(name, score)`, by descending score. Unnamed columns are indices.

    `usage` is the fraction of rows in which the unit is active. `coherence`, if it was measured, is
    the mean normalized pointwise mutual information of pairs of the words, from -1 to 1.
    """

    def __init__(
        self, words: Iterable[tuple[str | int, float]], usage: float, coherence: float | None
    ) -> None:
        super().__init__(words)
        self.usage = usage
        self.coherence = coherence

    @property
    def words(self) -> list[str | int]:
        return [word for word, _ in self]

    def __repr__(self) -> str:
        coherence = "" if self.coherence is None else f", coherence {self.coherence:.2f}"
        return (
            f"<fabia.Topic: {', '.join(map(str, self.words))} (usage {self.usage:.1%}{coherence})>"
        )


def split_tokens(counts: Any, share: float = 0.2, seed: int = 0) -> tuple[Any, Any]:
    """Split each document at random into `(observed, held_out)`, for `BeliefNet.perplexity`.

    `share` is the fraction of each document's tokens to hold out, rounded to the nearest token. A
    DataFrame or a `Corpus` gives two of the same type, and any other table two SciPy CSR arrays.
    """
    if isinstance(counts, Corpus):
        observed, held_out = split_tokens(counts.counts, share, seed)
        return replace(counts, counts=observed), replace(counts, counts=held_out)
    data = to_sparse_data(counts, "counts")
    parts = _core.split_tokens(data, validate_float("share", share), validate_int("seed", seed))
    observed, held_out = map(to_csr_array, parts)
    if not is_dataframe(counts):
        return observed, held_out
    frame_type, axes = type(counts), (counts.index, counts.columns)
    return frame_type(observed.toarray(), *axes), frame_type(held_out.toarray(), *axes)
