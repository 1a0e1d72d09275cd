"""Maps user, item and node ids to the zero-based indices that the core uses."""

__lazy_modules__ = ["json"]

import json
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fabia import _core

UNSEEN = -1  # the index of an id that was not in the training data

_BYTES_PER_ID = 100.0


class IdIndex:
    """The distinct ids of one `role`: "user", "item" or "node"."""

    def __init__(self, role: str, labels: Iterable[Hashable]) -> None:
        self.role = role
        self.labels = tuple(labels)

    @classmethod
    def from_columns(cls, role: str, *columns: Iterable[Hashable]) -> Self:
        """Index the ids of `columns`, sorted if possible so that row order does not matter."""
        labels: dict[Any, None] = {}
        for column in columns:
            new_labels = [label for label in _factorize_ids(role, column)[0] if label not in labels]
            if new_labels and labels and set(map(type, new_labels)) != set(map(type, labels)):
                label_by_text = {str(label): label for label in labels}
                for label in new_labels:
                    if str(label) in label_by_text:
                        raise ValueError(
                            f"{role} {label!r} is also written {label_by_text[str(label)]!r}; "
                            "give the ids one type"
                        )
            labels |= dict.fromkeys(new_labels)
        for label in labels:
            if label is None or (label == label) is not True:  # NaN and pandas.NA
                raise ValueError(f"a {role} id is {label!r}; drop the rows with missing ids")
        try:
            return cls(role, sorted(labels))
        except TypeError:
            return cls(role, labels)

    @classmethod
    def from_count(cls, role: str, id_count: int) -> Self:
        """Index the ids 0 to `id_count` - 1."""
        _core.require_memory(_BYTES_PER_ID * id_count, f"a model of {id_count} {role}s")
        return cls(role, range(id_count))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def index_by_id(self) -> dict[Hashable, int]:
        return {label: index for index, label in enumerate(self.labels)}

    @property
    def is_unique(self) -> bool:
        return len(self.index_by_id) == len(self)

    def is_scalar(self, value: object) -> bool:
        """Return whether `value` is one id rather than a collection of ids."""
        if isinstance(value, tuple):
            return any(isinstance(label, tuple) for label in self.labels)
        return isinstance(value, str | bytes | frozenset) or not isinstance(value, Iterable)

    def encode_ids(self, values: Iterable[Hashable], hint: str | None = "") -> NDArray[np.int32]:
        """Return each id's index.

        An unknown id raises an error that ends in `hint`, or gives `UNSEEN` if `hint` is None.
        """
        labels, codes = _factorize_ids(self.role, values)
        indices = np.array([self.index_by_id.get(label, UNSEEN) for label in labels], np.int32)
        if hint is not None and (indices == UNSEEN).any():
            unknown = [labels[code] for code in np.flatnonzero(indices == UNSEEN)]
            raise ValueError(self._format_unknown_ids(unknown) + hint)
        return indices[codes]

    def _format_unknown_ids(self, unknown: list[Hashable]) -> str:
        others = f", nor are {len(unknown) - 1} more" if len(unknown) > 1 else ""
        message = f"{self.role} {unknown[0]!r} is not known{others}"
        for label in self.labels:
            if str(label) == str(unknown[0]):
                return f"{message}, but {label!r} is: the ids are of type {type(label).__name__}"
        return message


def _factorize_ids(role: str, values: Iterable[Hashable]) -> tuple[list[Any], NDArray[np.intp]]:
    """Return the distinct values as Python objects, and the index of each value among them."""
    if np.ma.is_masked(values):
        raise ValueError(f"a {role} id is masked; drop the rows with missing ids")
    if hasattr(values, "__array__"):  # np.asarray would turn the list [1, "1"] into strings
        array = np.asarray(values)
        if array.ndim != 1:
            raise ValueError(f"{role} ids must have 1 dimension, not the shape {array.shape}")
        if array.dtype.kind in "iu" and len(array) and 0 <= array.min() <= array.max() < len(array):
            is_present = np.bincount(array.astype(np.intp)) > 0  # linear, unlike sorting
            return np.flatnonzero(is_present).tolist(), (is_present.cumsum() - 1)[array]
        if array.dtype.kind in "biufSU":
            labels, codes = np.unique(array, return_inverse=True)
            return labels.tolist(), codes
    code_by_id: dict[Hashable, int] = {}
    codes = np.fromiter((code_by_id.setdefault(x, len(code_by_id)) for x in values), np.intp)
    return [_to_builtin(label) for label in code_by_id], codes


def _to_builtin(label: object) -> object:
    return label.item() if isinstance(label, np.number | np.str_ | np.bool_) else label


def serialize_ids(id_indexes: Iterable[IdIndex]) -> bytes:
    """Return the notes of a model file."""

    def to_json_value(label: object) -> object:
        if (value := _to_builtin(label)) is not label:
            return value
        raise TypeError(
            f"the id {label!r} cannot be saved: a file takes strings, numbers and tuples of them"
        )

    return json.dumps([ids.labels for ids in id_indexes], default=to_json_value).encode()


def deserialize_ids(notes: bytes, id_counts: dict[str, int]) -> list[IdIndex]:
    """Return an index for each role of `id_counts`.

    A C++ program may store any notes, or none. The ids are then the indices themselves.
    """

    def to_hashable(value: Any) -> Any:
        return tuple(map(to_hashable, value)) if isinstance(value, list) else value

    with suppress(ValueError, TypeError, RecursionError):
        stored = zip(id_counts, to_hashable(json.loads(notes)), strict=True)
        id_indexes = [IdIndex(role, labels) for role, labels in stored]
        if all(ids.is_unique and len(ids) == id_counts[ids.role] for ids in id_indexes):
            return id_indexes
    return [IdIndex(role, range(id_count)) for role, id_count in id_counts.items()]
