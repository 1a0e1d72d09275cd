"""Converts the feature tables of users, items and nodes."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fabia import _core
from fabia._data.array_conversion import to_sparse_data
from fabia._data.column_roles import RATING_COLUMNS, match_column_names
from fabia._data.ids import IdIndex
from fabia._data.input_table import InputTable, has_only_numeric_columns, is_dataframe
from fabia._data.schema import TableSchema


def get_feature_ids(features: Any) -> Iterable[Hashable]:
    """Return the id of each row: a DataFrame's index, or 0, 1, ... for an array."""
    if features is None:
        return []
    return features.index if is_dataframe(features) else np.arange(np.shape(features)[0])


def encode_features(
    features: Any, ids: IdIndex, name: str, by_position: bool = False
) -> _core.Data | None:
    """Return one row per id, in the order of `ids`.

    With `by_position`, the rows of an array are already in that order.
    """
    if features is None:
        return None
    if is_dataframe(features):
        id_stems = ("id", *RATING_COLUMNS.get(ids.role, ("node",)))
        if id_columns := match_column_names(features.columns, id_stems):
            label = list(features.columns)[id_columns[0]]
            raise ValueError(f"{name} has a column {label!r} of ids: use set_index({label!r})")
        features = features.iloc[_find_rows(features, ids, name, "its index")]
        if not has_only_numeric_columns(features):
            table = InputTable(features, name)
            features = TableSchema.infer(table).to_model_columns(table)
    elif not by_position:
        hint = "an array's rows are for the ids 0, 1, ...; pass a DataFrame"
        rows = _find_rows(features, ids, name, hint)
        features = features.tocsr() if hasattr(features, "tocsr") else np.asanyarray(features)
        features = features[rows]
    return to_sparse_data(features, name)


def _find_rows(features: Any, ids: IdIndex, name: str, hint: str) -> NDArray[np.int32]:
    row_ids = IdIndex(ids.role, get_feature_ids(features))
    if not row_ids.is_unique:
        raise ValueError(f"{name} has more than one row for a {ids.role}")
    return row_ids.encode_ids(ids.labels, f" in {name} ({hint})")
