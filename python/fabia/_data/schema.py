"""The mapping between the columns of a table and the columns of a model."""

__lazy_modules__ = ["json", "pandas"]

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fabia import _core
from fabia._common.validation import validate_column_names, validate_str
from fabia._data.array_conversion import to_cell_data, to_sparse_data
from fabia._data.corpus import Corpus
from fabia._data.encoders import DEFAULT_ENCODER, ColumnEncoder, infer_encoders, load_encoders
from fabia._data.id_detection import reject_id_columns
from fabia._data.input_table import InputTable, TableLike, has_only_numeric_columns

type ColumnNames = Sequence[str] | Mapping[str, int]

# What arbitrary JSON, or other bytes, can raise when it is read as a schema.
_INVALID_NOTES_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


class SchemaColumn(NamedTuple):
    """A column of the table, and the model columns that encode it."""

    name: str
    encoder: ColumnEncoder
    model_columns: slice


@dataclass(frozen=True)
class TableSchema:
    """The names and encoders of a table's columns. A model file stores it in its notes."""

    names: Sequence[str] = ()  # empty if the columns are unnamed
    encoders: dict[str, ColumnEncoder] = field(default_factory=dict)  # other than the default
    is_frame: bool = False  # whether the training table was a DataFrame

    @classmethod
    def infer(cls, table: InputTable, columns: ColumnNames | None = None) -> Self:
        """Infer the schema of a training table. `columns` names the columns of an array."""
        table_names = table.column_names
        if isinstance(table.values, Corpus):
            table_names = validate_column_names(table.values.words)
        names = (table_names or []) if columns is None else validate_column_names(columns)
        if table_names not in (None, names):
            raise ValueError("columns differs from the data's labels; rename or select them there")
        is_frame = table.column_names is not None
        if is_frame:
            reject_id_columns(table.values, table.name)
        encoders = cls._infer_encoders(table, names)
        if encoders and not names:
            names = _get_index_names(table.column_count)
        return cls(names, encoders, is_frame)

    @classmethod
    def from_model(cls, model: _core.Model) -> Self:
        """Read the schema from a model's notes.

        A C++ program may store any notes, or none. The table's columns are then the model's.
        """
        model_names = model.columns()
        with suppress(*_INVALID_NOTES_ERRORS):
            notes = json.loads(model.notes())
            schema = cls(notes["names"], load_encoders(notes), notes["is_frame"])
            has_same_groups = _get_extents(schema.create_groups()) == _get_extents(model.groups())
            if schema.model_column_names == model_names and has_same_groups:
                return schema
        return cls(model_names)

    def to_notes(self) -> bytes:
        if not self.is_frame and not self.encoders:
            return b""
        states: dict[str, dict[str, object]] = {DEFAULT_ENCODER.notes_key: {}}
        for name in filter(self.encoders.__contains__, self.names):
            encoder = self.encoders[name]
            states.setdefault(encoder.notes_key, {})[name] = encoder.get_state()
        return json.dumps({"names": self.names, **states, "is_frame": self.is_frame}).encode()

    def iterate_columns(self, unnamed_count: int = 0) -> Iterator[SchemaColumn]:
        """Yield each column. A schema without names yields `unnamed_count`, named by index."""
        start = 0
        for name in self.names or _get_index_names(unnamed_count):
            encoder = self.encoders.get(name, DEFAULT_ENCODER)
            yield SchemaColumn(name, encoder, slice(start, start := start + encoder.width))

    @cached_property
    def model_column_names(self) -> list[str]:
        if not self.encoders:
            return list(self.names)
        return [
            model_name
            for name, encoder, _ in self.iterate_columns()
            for model_name in encoder.get_model_column_names(name)
        ]

    def create_groups(self) -> list[_core.Group]:
        return [
            group
            for _, encoder, model_columns in (self.iterate_columns() if self.encoders else ())
            if (group := encoder.create_group(model_columns.start))
        ]

    def encode(self, data: TableLike | InputTable, name: str = "data") -> _core.Data:
        """Convert a table to the core's input. `name` is the parameter's name in error messages."""
        table = data if isinstance(data, InputTable) else InputTable(data, name)
        labels = self._core_labels
        if table.column_names and not self.names:
            labels = _core.Labels(table.column_names)
        return self._to_core_data(self.to_model_columns(table), table.name, labels)

    def to_model_columns(self, table: InputTable) -> TableLike:
        """Return a numeric table of the model's columns, in the model's order."""
        if isinstance(corpus := table.values, Corpus):
            return (corpus.with_words(self.names) if self.names else corpus).counts
        if not self.needs_encoding(table):
            return table.align_columns(self.model_column_names)
        frame = table.to_frame(self.names)
        cells = np.empty((len(self.model_column_names) or frame.shape[1], len(frame)), np.float32)
        for column, (_, values) in zip(
            self.iterate_columns(len(cells)), frame.items(), strict=True
        ):
            encoded = column.encoder.encode(values, table.name)
            with np.errstate(over="ignore"):  # the core rejects the resulting infinity
                cells[column.model_columns] = encoded
        return cells.T

    def needs_encoding(self, table: InputTable) -> bool:
        """Return False if `table` already consists of the model's numeric columns."""
        if table.column_names is not None:
            if not self.encoders:
                return not has_only_numeric_columns(table.values)
            return not set(table.column_names) == set(self.model_column_names) != set(self.names)
        if not self.encoders:
            return table.is_text_array
        is_encoded = table.column_count == len(self.model_column_names) != len(self.names)
        return table.is_array and not is_encoded

    def decode(self, cells: NDArray[Any]) -> Any:
        """Convert sampled rows to the form of the training table."""
        if not self.encoders:
            return pd.DataFrame(cells, columns=self.model_column_names) if self.is_frame else cells
        frame = pd.DataFrame(
            {
                name: encoder.decode(cells[:, model_columns])
                for name, encoder, model_columns in self.iterate_columns()
            }
        )
        return frame if self.is_frame else frame.to_numpy()

    @cached_property
    def _core_labels(self) -> _core.Labels:
        return _core.Labels(self.model_column_names)

    _to_core_data = staticmethod(to_cell_data)

    @staticmethod
    def _infer_encoders(table: InputTable, names: Sequence[str]) -> dict[str, ColumnEncoder]:
        if table.column_names is None and not table.is_text_array:
            return {}
        column_names = names or _get_index_names(table.column_count)
        return infer_encoders(table.to_frame(names), column_names, table.name)


class CountSchema(TableSchema):
    """The schema of word counts. All columns form one multinomial, so none has an encoder."""

    def needs_encoding(self, table: InputTable) -> bool:
        return False

    _to_core_data = staticmethod(to_sparse_data)

    @staticmethod
    def _infer_encoders(table: InputTable, names: Sequence[str]) -> dict[str, ColumnEncoder]:
        return {}


_SCHEMA_TYPES: dict[str, type[TableSchema]] = {"bernoulli": TableSchema, "multinomial": CountSchema}


def get_schema_type(likelihood: str) -> type[TableSchema]:
    """An unknown `likelihood` gets `TableSchema`, and is rejected by the core."""
    return _SCHEMA_TYPES.get(validate_str("likelihood", likelihood), TableSchema)


def create_schema(likelihood: str, names: Sequence[str] = ()) -> TableSchema:
    """Return the schema of a table that already consists of a model's columns."""
    return get_schema_type(likelihood)(names)


def _get_index_names(column_count: int) -> list[str]:
    return list(map(str, range(column_count)))


def _get_extents(groups: list[_core.Group]) -> list[tuple[int, int]]:
    return [(group.first, group.count) for group in groups]
