"""Infers the labels of a non-numeric column: two words for 0 and 1, or a list of categories."""

__lazy_modules__ = ["pandas"]

import math
from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fabia._common.errors import ParameterError
from fabia._data.input_table import NUMERIC_KINDS

type Label = str | int | float | bool
type Labels = tuple[Label, ...]

_MAX_CATEGORY_COUNT = 100
_BINARY_WORD_PAIRS = (("no", "yes"), ("n", "y"), ("false", "true"))
_VALUE_BY_WORD = {word: float(bit) for pair in _BINARY_WORD_PAIRS for bit, word in enumerate(pair)}


def normalize_label(value: Any) -> float | str | None:
    """Return `value` as a float or a case-folded string, or None if it is missing."""
    if not isinstance(value, Real | np.bool_):
        text = (value.decode() if isinstance(value, bytes) else str(value)).strip().casefold()
        try:
            value = _VALUE_BY_WORD[text] if text in _VALUE_BY_WORD else float(text or "nan")
        except ValueError:
            return text
    return None if math.isnan(value) else float(value)


def to_json_label(value: object) -> Label:
    """Return `value` as a type that the notes of a model file can store."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float):  # a missing value makes an integer column float
        return int(value) if isinstance(value, float) and value.is_integer() else value
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def is_binary(labels: Labels) -> bool:
    """Return whether `labels` is empty, or is two spellings of 0 and 1 in that order."""
    return list(map(normalize_label, labels)) in ([], [0, 1])


def make_column_error(label: Hashable, table_name: str, reason: str) -> ParameterError:
    return ParameterError(
        f"column {label!r} of {table_name} {reason}",
        "row_label",
        "make it the row label with {row_label}, drop it with {drop}, or mark it as categorical "
        "with {categorical}",
        label,
    )


def get_distinct_values(column: pd.Series) -> list[Any]:
    return list(column.dtype.categories if column.dtype == "category" else column.dropna().unique())


def infer_categories(column: pd.Series, table_name: str) -> Labels:
    """Return `()` for numbers, `(no, yes)` for a binary column, and otherwise the categories."""
    if column.dtype.kind in NUMERIC_KINDS:
        return ()
    if column.dtype.kind in "cmM":
        raise make_column_error(column.name, table_name, f"is of type {column.dtype}")
    is_declared = column.dtype == "category"
    values = get_distinct_values(column)
    spellings_by_key: dict[float | str, set[Label]] = {}
    for value in values:
        if (key := normalize_label(value)) is not None:
            spellings_by_key.setdefault(key, set()).add(to_json_label(value))

    if spellings_by_key.keys() <= {0, 1} and not (is_declared and len(values) > 2):
        return _complete_binary_labels(
            {key: min(spellings, key=str) for key, spellings in spellings_by_key.items()}
        )
    if is_declared:
        labels = (to_json_label(value) for value in values if normalize_label(value) is not None)
        return tuple(dict.fromkeys(labels))
    if not any(isinstance(key, str) for key in spellings_by_key):
        return ()
    if len(spellings_by_key) > max(2, min(_MAX_CATEGORY_COUNT, column.count() // 2)):
        reason = f"looks like ids or free text, with {len(spellings_by_key)} different values"
        raise make_column_error(column.name, table_name, reason)
    labels = (_merge_spellings(spellings, column.name) for spellings in spellings_by_key.values())
    return tuple(sorted(labels, key=str))


def _complete_binary_labels(observed: dict[float | str, Label]) -> Labels:
    """Return `(no, yes)`. A label that was not observed takes the letter case of the other."""
    for label in observed.values():
        if isinstance(label, bool):
            return False, True
        for pair in _BINARY_WORD_PAIRS:
            if isinstance(label, str) and label.casefold() in pair:
                apply_case = (
                    str.lower if label.islower() else str.upper if label.isupper() else str.title
                )
                return tuple(observed.get(bit, apply_case(word)) for bit, word in enumerate(pair))
    return ()


def _merge_spellings(spellings: set[Label], column_label: Hashable) -> Label:
    """Return one label for spellings that normalize alike, or raise if they may be distinct.

    "Red" and "RED" are merged. Genotypes "Aa" and "AA" are not, nor are chromosomes "Y" and "1".
    """
    canonical = min(spellings, key=str)
    text = str(canonical)
    if isinstance(normalize_label(canonical), str):
        case_variants = {text.lower(), text.upper(), text.title(), text.capitalize()}
        can_merge = len(text) >= 3 and spellings <= case_variants
        ambiguity = "differ only in case"
    else:
        forms = {str(label).casefold().removesuffix(".0") for label in spellings}
        can_merge = len(forms) == 1 or forms <= _VALUE_BY_WORD.keys()
        ambiguity = "may be one category or several"
    if len(spellings) > 1 and not can_merge:
        raise ParameterError(
            f"column {column_label!r} has {sorted(map(str, spellings))}, which {ambiguity}",
            "categorical",
            "use one spelling, or keep them distinct with {categorical}",
        )
    return canonical
