"""One encoder class per column type. To add a type, subclass `ColumnEncoder` and register it."""

__lazy_modules__ = ["pandas"]

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fabia import _core
from fabia._data.categorical import (
    Label,
    Labels,
    get_distinct_values,
    infer_categories,
    is_binary,
    normalize_label,
    to_json_label,
)
from fabia._data.input_table import NUMERIC_KINDS, TEXT_KINDS

# Rows x the `width` model columns of one table column.
type Cells = NDArray[Any]


class ColumnProfile:
    """A training column, with statistics that are computed once for all encoder types."""

    def __init__(self, column: pd.Series, table_name: str) -> None:
        self.column = column
        self.table_name = table_name

    @cached_property
    def labels(self) -> Labels:
        return infer_categories(self.column, self.table_name)


class ColumnEncoder(ABC):
    """Converts between one column of a table and `width` adjacent columns of a model."""

    dtype_kinds: ClassVar[str]  # `infer` is called only for these values of `dtype.kind`
    notes_key: ClassVar[str]  # the entry of a model file's notes that stores `get_state()`
    width = 1

    @classmethod
    @abstractmethod
    def infer(cls, profile: ColumnProfile) -> Self | None:
        """Return an encoder fitted to the column, or None if the column is of another type."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: Any) -> Self | None:
        """Invert `get_state`. Return None for the state of another type with this `notes_key`."""

    @abstractmethod
    def get_state(self) -> object:
        """Return the fitted parameters as a JSON-serializable value."""

    def get_model_column_names(self, name: str) -> list[str]:
        return [name]

    def create_group(self, first_column: int) -> _core.Group | None:
        """Return the softmax group of the model columns, if they form one."""
        return None

    @abstractmethod
    def encode(self, column: pd.Series, table_name: str) -> NDArray[Any]:
        """Return values that broadcast to `width` x rows, with NaN for a missing cell."""

    @abstractmethod
    def decode(self, cells: Cells) -> ArrayLike:
        """Return the table value of each sampled row."""

    @abstractmethod
    def decode_row(self, cells: Cells, row: int) -> Label:
        """Return the table value of one observed row, as a built-in type."""

    @abstractmethod
    def fill_missing(
        self, column: pd.Series, missing_mask: NDArray[np.bool_], predicted: Cells
    ) -> pd.Series:
        """Return `column` with its missing cells imputed. `predicted` has one row for each."""

    @abstractmethod
    def compute_likelihood(self, observed: Cells, predicted: Cells) -> NDArray[Any]:
        """Return the likelihood of each observed value under its prediction; NaN if missing."""


class _LabelEncoder(ColumnEncoder):
    """Base of the discrete types. Two labels share one model column, which is 1 for the second."""

    # `infer_categories` rejects complex and time dtypes with an error that names the column.
    dtype_kinds = TEXT_KINDS + "VcmM"
    notes_key = "labels"

    def __init__(self, labels: Labels = ()) -> None:
        self.labels = labels

    @classmethod
    def infer(cls, profile: ColumnProfile) -> Self | None:
        return cls.from_state(profile.labels) if profile.labels else None

    def get_state(self) -> Labels:
        return self.labels

    def decode(self, cells: Cells) -> ArrayLike:
        if not self.labels:
            return cells[:, 0]
        return pd.Index(self.labels)[self._compute_probabilities(cells).argmax(axis=1)]

    def decode_row(self, cells: Cells, row: int) -> Label:
        return (self.labels or (0, 1))[self._compute_probabilities(cells[[row]]).argmax()]

    def fill_missing(
        self, column: pd.Series, missing_mask: NDArray[np.bool_], predicted: Cells
    ) -> pd.Series:
        """Impute the most probable label, in the spelling and dtype that `column` uses."""
        labels = self._get_fill_labels(column, missing_mask)
        present = get_distinct_values(column)
        exact = {to_json_label(value): value for value in present}
        normalized = {
            normalize_label(value): value for value in present if to_json_label(value) not in labels
        }
        spellings = [exact.get(x, normalized.get(normalize_label(x), x)) for x in labels]
        label_indices = self._compute_probabilities(predicted).argmax(axis=1)
        values = column.to_numpy(object, copy=True)
        values[missing_mask] = np.array(spellings, object)[label_indices]
        filled = pd.Series(values, column.index, object)
        dtype = column.dtype
        if dtype == "category":
            dtype = pd.CategoricalDtype(list(dict.fromkeys(present + spellings)), dtype.ordered)
        with suppress(ValueError):  # an all-missing column is float, which cannot hold text
            filled = filled.astype(dtype)
        return filled

    def compute_likelihood(self, observed: Cells, predicted: Cells) -> NDArray[Any]:
        products = self._compute_probabilities(observed) * self._compute_probabilities(predicted)
        return products.sum(axis=1)

    def _compute_probabilities(self, cells: Cells) -> NDArray[Any]:
        """Return rows x labels."""
        return np.hstack([1 - cells, cells]) if len(self.labels) in (0, 2) else cells

    def _get_fill_labels(self, column: pd.Series, missing_mask: NDArray[np.bool_]) -> Labels:
        return self.labels


class BinaryEncoder(_LabelEncoder):
    """A column of 0 and 1, of probabilities, or of words for no and yes.

    `labels` is the pair of words in the training data, or empty if that had numbers.
    """

    @classmethod
    def from_state(cls, state: Sequence[Label]) -> Self | None:
        return cls(labels) if is_binary(labels := tuple(state)) else None

    def encode(self, column: pd.Series, table_name: str) -> NDArray[np.float64]:
        if column.dtype.kind in NUMERIC_KINDS:
            return column.to_numpy(np.float64, na_value=np.nan)
        return _map_distinct_values(column, normalize_label, "a number, yes or no", table_name)

    def _get_fill_labels(self, column: pd.Series, missing_mask: NDArray[np.bool_]) -> Labels:
        labels = self.labels if missing_mask.all() else infer_categories(column, "data")
        return (False, True) if column.dtype.kind == "b" else labels or (0, 1)


class CategoricalEncoder(_LabelEncoder):
    """A column of unordered categories. Three or more are one-hot encoded, and share a softmax."""

    def __init__(self, labels: Labels) -> None:
        super().__init__(labels)
        self.width = len(labels) if len(labels) > 2 else 1

    @classmethod
    def from_state(cls, state: Sequence[Label]) -> Self | None:
        return None if is_binary(labels := tuple(state)) else cls(labels)

    def get_model_column_names(self, name: str) -> list[str]:
        return [f"{name}={label}" for label in self.labels[-self.width :]]

    def create_group(self, first_column: int) -> _core.Group | None:
        return _core.Group(first_column, self.width) if self.width > 1 else None

    def encode(self, column: pd.Series, table_name: str) -> NDArray[np.float64]:
        index_by_label = {label: index for index, label in enumerate(self.labels)}
        index_by_key = {normalize_label(label): index for label, index in index_by_label.items()}

        def find_index(value: object) -> int | str | None:
            if (key := normalize_label(value)) is None:
                return None
            return index_by_label.get(to_json_label(value), index_by_key.get(key, "unknown"))

        expected = f"one of {list(self.labels[:20])}"
        indices = _map_distinct_values(column, find_index, expected, table_name)
        encoded_indices = np.arange(len(self.labels))[-self.width :, None]
        return np.where(np.isnan(indices), np.nan, indices == encoded_indices)


def _map_distinct_values(
    column: pd.Series,
    to_number: Callable[[object], float | str | None],
    expected: str,
    table_name: str,
) -> NDArray[np.float64]:
    """Apply `to_number` once per distinct value. It returns None if missing, a str if invalid."""
    codes, values = column.factorize()
    numbers = []
    for code, value in enumerate(values):
        number = to_number(value)
        if isinstance(number, str):
            location = f"{table_name}[{np.argmax(codes == code)}, {column.name!r}]"
            raise ValueError(f"{location} is {value!r}, but the model expects {expected}")
        numbers.append(number)
    return np.array([*numbers, None], np.float64)[codes]  # code -1 is a missing cell


# Inference tries these in order. A column that none of them accepts gets `DEFAULT_ENCODER`.
ENCODER_TYPES: list[type[ColumnEncoder]] = [BinaryEncoder, CategoricalEncoder]
DEFAULT_ENCODER: ColumnEncoder = BinaryEncoder()


def infer_encoders(
    frame: pd.DataFrame, names: Sequence[str], table_name: str
) -> dict[str, ColumnEncoder]:
    """Return the encoder of each column that does not use `DEFAULT_ENCODER`."""
    # Selecting a column is slow, so columns that no type inspects are skipped by dtype.
    inspected_kinds = "".join(encoder_type.dtype_kinds for encoder_type in ENCODER_TYPES)
    encoders = {}
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in inspected_kinds:
            continue
        profile = ColumnProfile(frame.iloc[:, index], table_name)
        for encoder_type in ENCODER_TYPES:
            if dtype.kind in encoder_type.dtype_kinds and (encoder := encoder_type.infer(profile)):
                encoders[names[index]] = encoder
                break
    return encoders


def load_encoders(notes: Mapping[str, Any]) -> dict[str, ColumnEncoder]:
    return {
        name: encoder
        for encoder_type in ENCODER_TYPES
        for name, state in notes.get(encoder_type.notes_key, {}).items()
        if (encoder := encoder_type.from_state(state))
    }
