"""Converts ratings in any accepted form to the core's type."""

from typing import Any

import numpy as np

from fabia import _core
from fabia._data.column_roles import RATING_COLUMNS, select_role_columns
from fabia._data.ids import IdIndex
from fabia._data.input_table import TableLike, is_dataframe, validate_table
from fabia._data.side_features import encode_features, get_feature_ids


def get_rating_columns(ratings: Any) -> tuple[list[Any], list[IdIndex | None]]:
    """Return the users, items and values; and the user and item ids if a matrix defines them."""
    id_indexes: list[IdIndex | None] = [None, None]
    if is_dataframe(ratings):
        columns = select_role_columns(ratings, RATING_COLUMNS, "(users, items, values)")
    elif hasattr(ratings, "tocoo"):
        entries = validate_table(ratings, "ratings").tocoo(copy=True)
        if ratings.format == "bsr":  # its blocks are padded with explicit zeros
            entries.eliminate_zeros()
        columns = [entries.row, entries.col, entries.data]
        id_indexes = list(map(IdIndex.from_count, ("user", "item"), entries.shape))
    elif isinstance(ratings, tuple) and len(ratings) == 3:
        columns = list(ratings)
    else:
        raise TypeError(
            "ratings must be a tuple (users, items, values), a DataFrame or a sparse matrix, "
            f"not a {type(ratings).__name__}"
        )
    if len({len(column) for column in columns}) != 1:
        raise ValueError(f"users, items and values differ in length: {list(map(len, columns))}")
    users, items, values = columns
    try:
        values = np.ma.asarray(values).astype(
            np.float64, casting="same_kind" if np.iscomplexobj(values) else "unsafe"
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"every rating must be a number: {error}") from None
    return [users, items, np.ma.filled(values, np.nan)], id_indexes


def encode_ratings(
    ratings: object, user_features: TableLike | None, item_features: TableLike | None
) -> tuple[_core.Ratings, IdIndex, IdIndex]:
    (users, items, values), (user_ids, item_ids) = get_rating_columns(ratings)
    user_ids = user_ids or IdIndex.from_columns("user", users, get_feature_ids(user_features))
    item_ids = item_ids or IdIndex.from_columns("item", items, get_feature_ids(item_features))
    core_ratings = _core.Ratings(
        len(user_ids),
        len(item_ids),
        np.stack([user_ids.encode_ids(users), item_ids.encode_ids(items)], axis=1),
        values,
        encode_features(user_features, user_ids, "user_features"),
        encode_features(item_features, item_ids, "item_features"),
    )
    return core_ratings, user_ids, item_ids
