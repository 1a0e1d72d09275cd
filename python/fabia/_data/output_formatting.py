"""Gives a model's results the row labels, column names and spellings of the input table."""

__lazy_modules__ = ["pandas"]

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fabia._data.categorical import Label
from fabia._data.corpus import Corpus
from fabia._data.input_table import InputTable
from fabia._data.schema import TableSchema

# The column's name or index, the observed value, and its probability.
type AnomalousCell = tuple[str | int, Label, float]


def attach_index(table: InputTable, values: NDArray[Any], names: str | Sequence[str]) -> Any:
    """Return `values` as a Series or DataFrame if `table` has row labels, and else unchanged."""
    if isinstance(table.values, Corpus):
        index = table.values.documents
    elif table.column_names is not None:
        index = table.values.index
    else:
        return values
    if values.ndim == 1:
        return pd.Series(values, index, name=names, copy=False)
    return pd.DataFrame(values, index, list(names) or None, copy=False)


def format_probabilities(schema: TableSchema, table: InputTable, imputed: NDArray[Any]) -> Any:
    """Return `imputed`, which has the model's columns, in the column order of `table`."""
    result = attach_index(table, imputed, schema.model_column_names)
    names = table.column_names
    if names is None:
        return result
    if not schema.names:
        return result.set_axis(table.values.columns, axis=1)
    slices = {column.name: column.model_columns for column in schema.iterate_columns()}
    if slices.keys() != set(names):  # `table` was already encoded
        return result[names]
    indices = range(result.shape[1])
    result = result.iloc[:, [index for name in names for index in indices[slices[name]]]]
    return result.rename(columns=dict(zip(names, table.values.columns, strict=True)))


def impute_labels(
    schema: TableSchema, table: InputTable, observed: NDArray[Any], imputed: NDArray[Any]
) -> Any:
    """Return `table` with a value in each missing cell.

    `observed` and `imputed` have the model's columns. `observed` is NaN where a cell is missing.
    """
    columns = list(schema.iterate_columns(table.column_count))
    names = table.column_names
    if names is not None and (not schema.names or set(names) == set(schema.names)):
        frame = table.values
        if schema.names:
            column_by_name = {column.name: column for column in columns}
            columns = [column_by_name[name] for name in names]
    elif names is None and schema.needs_encoding(table):
        frame = table.to_frame(schema.names)
    elif names is None and not schema.create_groups():
        return np.where(np.isnan(observed), imputed > 0.5, observed)
    else:
        raise ValueError("labels=True needs the columns of the training table, not encoded columns")

    arrays = []
    for (_, encoder, model_columns), (_, values) in zip(columns, frame.items(), strict=True):
        missing_mask = np.isnan(observed[:, model_columns.start])
        if missing_mask.any():
            predicted = imputed[missing_mask, model_columns]
            values = encoder.fill_missing(values, missing_mask, predicted)
        arrays.append(values.array)
    result = pd.DataFrame(dict(enumerate(arrays)), frame.index).set_axis(frame.columns, axis=1)
    return result.to_numpy() if names is None else result


def find_anomalous_cells(
    schema: TableSchema, observed: NDArray[Any], predicted: NDArray[Any], cell_count: int
) -> list[list[AnomalousCell]]:
    """Return the `cell_count` least probable observed cells of each row."""
    columns = list(schema.iterate_columns(observed.shape[1]))
    likelihoods = np.array(
        [
            encoder.compute_likelihood(observed[:, model_columns], predicted[:, model_columns])
            for _, encoder, model_columns in columns
        ]
    )

    def describe_cell(row: int, index: int) -> AnomalousCell:
        name, encoder, model_columns = columns[index]
        value = encoder.decode_row(observed[:, model_columns], row)
        return name if schema.names else index, value, float(likelihoods[index, row])

    indices_by_row = np.argsort(likelihoods, axis=0, kind="stable")[:cell_count].T.tolist()
    return [
        [describe_cell(row, index) for index in indices if not np.isnan(likelihoods[index, row])]
        for row, indices in enumerate(indices_by_row)
    ]
