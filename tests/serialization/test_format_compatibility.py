"""Files written by earlier releases load and resume. They are never regenerated."""

import shutil

import numpy as np
import pandas as pd
import pytest

import fabia
from support import STORED_MODELS

ROWS = np.array([[0, 1, 1, 0, 1], [1, 1, 0, 0, 0]])


def test_format_1_model_loads():
    model = fabia.load(STORED_MODELS / "format-1.safetensors")
    assert model.hidden == (3, 2)
    assert model.columns == ("a", "b", "c", "d", "é")
    assert [record.step for record in model.history] == [100, 200, 250]
    assert "250 steps of local on 200 rows" in model.summary()
    assert {record.validation for record in model.history} == {None}
    assert model.log_likelihood(ROWS) == pytest.approx([-3.09491, -4.18457], abs=1e-4)
    assert model.transform(ROWS)[0] == pytest.approx([0.58239, 0.36126, 0.49842], abs=1e-4)


def test_format_2_model_loads():
    model = fabia.load(STORED_MODELS / "format-2.safetensors")
    assert model.hidden == (3, 2)
    assert model.columns == ("a", "b", "c", "d", "é")
    validation = [record.validation for record in model.history]
    assert validation == pytest.approx([-3.53732, -3.50964, -3.50386], abs=1e-4)
    assert "on 20 rows" in model.summary()
    assert model.log_likelihood(ROWS) == pytest.approx([-3.64409, -2.7894], abs=1e-4)


def test_format_3_model_with_categories_loads():
    model = fabia.load(STORED_MODELS / "format-3.safetensors")
    assert model.columns == ("é", "colour=blue", "colour=green", "colour=red", "n")
    rows = pd.DataFrame({"é": ["Yes", None], "colour": [None, "red"], "n": [1, 0]})
    assert list(model.log_likelihood(rows)) == pytest.approx([-0.89406, -1.768], abs=1e-4)
    assert model.impute(rows, labels=True).to_numpy().tolist() == [
        ["Yes", "green", 1],
        ["No", "red", 0],
    ]


def test_format_2_stream_resumes(tmp_path):
    rows = np.arange(24).reshape(6, 4) ** 2 % 7 > 2
    path = shutil.copy(STORED_MODELS / "format-2-stream.safetensors", tmp_path)
    stream = fabia.Stream(2, batch_size=2, checkpoint=path)
    stream.partial_fit(np.full((2, 4), np.nan))
    assert stream.rows == 8
    assert stream.model().column_means == pytest.approx(rows.mean(axis=0))


def test_format_2_count_checkpoint_loads_and_resumes(tmp_path):
    """The checkpoint was written during a search trial."""
    counts = np.arange(24).reshape(6, 4) ** 2 % 7
    path = shutil.copy(STORED_MODELS / "format-2-checkpoint.safetensors", tmp_path)
    saved = fabia.load(path)
    assert (saved.likelihood, saved.history[-1].step) == ("multinomial", 2200)
    assert saved.log_likelihood(counts[:2]) == pytest.approx([-10.11658, -9.73429], abs=1e-4)
    options = {"steps": 8000, "batch_size": 2, "select": "validation", "validation": counts[:2]}
    model = fabia.train(counts, 3, likelihood="multinomial", checkpoint=path, **options)
    assert model.history[:22] == saved.history
    assert model.history[-1].step == 8000


@pytest.mark.parametrize(
    ("name", "model_class", "expected"),
    [
        ("linear", fabia.Factorization, [1.2827, 2.0153]),
        ("neural", fabia.Factorization, [2.05, 2.3416]),
        ("clusters", fabia.UserClusters, [2.5746, 2.733]),
        ("links", fabia.LinkModel, [0.557, 0.5188]),
        ("blocks", fabia.Blockmodel, [0.7298, 0.4865]),
    ],
)
def test_format_2_relational_models_load(name, model_class, expected):
    model = fabia.load(STORED_MODELS / f"format-2-{name}.safetensors")
    assert type(model) is model_class
    assert model.predict(["a", "c"], 0) == pytest.approx(expected, abs=1e-3)
