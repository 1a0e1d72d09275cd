"""A new column type needs only a `ColumnEncoder` subclass and a registry entry."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fabia
from fabia._data import encoders


class PercentEncoder(encoders.ColumnEncoder):
    """Maps a float column with values above 1 to probabilities, by its training maximum."""

    dtype_kinds = "f"
    notes_key = "maxima"

    def __init__(self, maximum):
        self.maximum = maximum

    @classmethod
    def infer(cls, profile):
        return cls(maximum) if (maximum := float(profile.column.max())) > 1 else None

    @classmethod
    def from_state(cls, state):
        return cls(state)

    def get_state(self):
        return self.maximum

    def encode(self, column, table_name):
        return column.to_numpy() / self.maximum

    def decode(self, cells):
        return cells[:, 0] * self.maximum

    def decode_row(self, cells, row):
        return float(cells[row, 0] * self.maximum)

    def fill_missing(self, column, missing_mask, predicted):
        filled = column.copy()
        filled[missing_mask] = self.decode(predicted)
        return filled

    def compute_likelihood(self, observed, predicted):
        return 1 - abs(observed - predicted)[:, 0]


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "percent": [0.0, 50.0, 100.0, np.nan] * 15,
            "colour": ["red", "green", "blue"] * 20,
            "probability": [0.25, 1.0] * 30,
        }
    )


def test_registered_encoder_is_used_in_training_inference_and_files(frame, monkeypatch):
    with pytest.raises(ValueError, match=r"'percent'\] is 50"):
        fabia.train(frame, (), steps=5)
    monkeypatch.setattr(encoders, "ENCODER_TYPES", [*encoders.ENCODER_TYPES, PercentEncoder])
    model = pickle.loads(pickle.dumps(fabia.train(frame, (), steps=5)))

    assert model.groups == (range(1, 4),)
    assert model.column_means[0] == pytest.approx(0.5, abs=0.02)
    assert set(model.sample(100).percent) == {0, 100}
    imputed = model.impute(frame, labels=True)
    pd.testing.assert_frame_equal(imputed.mask(frame.isna()), frame)
    assert imputed.percent[3] == pytest.approx(50, abs=2)
    cells = model.odd_rows(frame.iloc[[1]]).cells.iloc[0]
    assert {name: value for name, value, _ in cells}["percent"] == 50


def test_nested_lists_are_converted_to_an_array_once():
    class CountingList(list):
        conversion_count = 0

        def __array__(self, dtype=None, copy=None):
            self.conversion_count += 1
            return np.array(list(self), dtype)

    rows = CountingList([[0, 1], [1, np.nan]])
    model = fabia.train(rows, (), steps=1)
    assert rows.conversion_count == 1
    model.impute(rows, labels=True)
    assert rows.conversion_count == 2
