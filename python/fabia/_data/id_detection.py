"""Rejects integer id columns, which would otherwise be accepted as counts."""

__lazy_modules__ = ["pandas"]

import re

import numpy as np
import pandas as pd

from fabia._data.categorical import make_column_error

_ID_NAME_PATTERN = r"(?i:(^|[\s_.-])id)$|[a-z]I[Dd]$"
_INSPECTED_ROW_COUNT = 10


def reject_id_columns(frame: pd.DataFrame, table_name: str) -> None:
    """Raise for a column of unique integers that is named like an id or starts consecutively."""
    head = frame.iloc[:_INSPECTED_ROW_COUNT].select_dtypes("integer")
    differences = np.diff(head.to_numpy(np.float64, na_value=np.nan), axis=0)
    for index in np.flatnonzero((differences != 0).all(axis=0) & (len(head) > 2)):
        label = head.columns[index]
        is_consecutive = len(head) == _INSPECTED_ROW_COUNT and (differences[:, index] == 1).all()
        is_candidate = is_consecutive or re.search(_ID_NAME_PATTERN, str(label))
        if is_candidate and not frame[[label]].duplicated().any():
            raise make_column_error(label, table_name, "looks like ids")
