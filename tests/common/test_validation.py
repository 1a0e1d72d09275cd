"""Invalid shapes, values and options raise an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia

SCORING_METHODS = ["elbo", "log_likelihood", "transform"]


def parametrize_cases(names, cases):
    """Like `pytest.mark.parametrize`, with each case's first value as its id."""
    return pytest.mark.parametrize(names, cases, ids=[ascii(case[0])[:40] for case in cases])


parametrize_invalid_tables = parametrize_cases(
    ("data", "error", "message"),
    [
        ([0, 1, 1], ValueError, r"rows x columns.*\(3,\)"),
        ([], ValueError, r"rows x columns.*\(0,\)"),
        ([[[0, 1]]], ValueError, r"rows x columns.*\(1, 1, 2\)"),
        (pd.Series([0, 1]), ValueError, r"rows x columns.*\(2,\)"),
        (sparse.coo_array([0, 1]), ValueError, r"rows x columns.*\(2,\)"),
        ([[], []], ValueError, "no columns"),
        (pd.DataFrame(), ValueError, "no columns"),
        ([[0, 1], [1]], ValueError, "rows of data differ in length"),
        (sparse.csr_array((1, 2**24 + 1)), ValueError, "16777217 columns.*limit"),
        (None, TypeError, "data must be a table.*NoneType"),
        (1, TypeError, "data must be a table.*int"),
        ("answers.csv", TypeError, "data must be a table.*str"),
        ({"a": [0, 1]}, TypeError, "data must be a table.*dict"),
        ([[1j, 0]], TypeError, "data.*complex"),
        (np.zeros((1, 2), "datetime64[s]"), TypeError, "data.*datetime"),
    ],
)

INVALID_COMMON_OPTIONS = [
    ({"seed": 1.5}, TypeError, "seed must be an integer, not 1.5"),
    ({"seed": None}, TypeError, "seed must be an integer, not None"),
    ({"seed": 2**64}, ValueError, "seed.*64-bit"),
    ({"device": "tpu"}, ValueError, "device.*'cpu'.*'tpu'"),
    ({"device": 0}, TypeError, "device must be a string"),
    ({"threads": 0}, ValueError, "threads.*not 0"),
    ({"threads": -1}, ValueError, "threads.*not -1"),
    ({"threads": 2**32 + 1}, ValueError, "threads.*not 4294967297"),
    ({"threads": 2.0}, TypeError, "threads must be an integer"),
]


@parametrize_invalid_tables
def test_train_rejects_non_tabular_data(data, error, message):
    with pytest.raises(error, match=message):
        fabia.train(data, steps=1)


@pytest.mark.parametrize("method", SCORING_METHODS)
@parametrize_invalid_tables
def test_scoring_rejects_non_tabular_data(data, error, message, method, model):
    with pytest.raises(error, match=message):
        getattr(model, method)(data)


@parametrize_cases(
    ("options", "error", "message"),
    [
        *INVALID_COMMON_OPTIONS,
        ({"hidden": 0}, ValueError, r"hidden\[0\].*not 0"),
        ({"hidden": (5, -1)}, ValueError, r"hidden\[1\].*not -1"),
        ({"hidden": 2**32 + 5}, ValueError, r"hidden\[0\].*not 4294967301"),
        ({"hidden": 10**30}, ValueError, "hidden.*64-bit"),
        ({"hidden": [2] * 65}, ValueError, "hidden has 65 layers.*64"),
        ({"hidden": "200"}, ValueError, "hidden must be 'auto' or widths.*'200'"),
        ({"hidden": (5, 2.5)}, TypeError, r"hidden\[1\] must be an integer, not 2.5"),
        ({"hidden": [[5]]}, TypeError, r"hidden\[0\] must be an integer"),
        ({"hidden": True}, TypeError, "hidden.*True"),
        ({"hidden": None}, TypeError, "hidden.*None"),
        ({"hidden": {200, 50}}, TypeError, "hidden"),
        ({"likelihood": "gaussian"}, ValueError, "likelihood.*'bernoulli'.*'gaussian'"),
        ({"likelihood": None}, TypeError, "likelihood must be a string"),
        ({"estimator": "NVIL"}, ValueError, "estimator.*'local'.*'nvil'.*'NVIL'"),
        ({"select": "bic"}, ValueError, "select.*'gfic'.*'bic'"),
        ({"select": False}, TypeError, "select.*False"),
        ({"steps": 0}, ValueError, "steps.*not 0"),
        ({"steps": -5}, ValueError, "steps.*not -5"),
        ({"steps": 2**62}, ValueError, "steps must be between"),
        ({"steps": 1e4}, TypeError, "steps must be an integer"),
        ({"batch_size": 0}, ValueError, "batch_size.*not 0"),
        ({"batch_size": 2**32 + 1}, ValueError, "batch_size.*not 4294967297"),
        ({"batch_size": "all"}, TypeError, "batch_size must be an integer"),
        ({"learning_rate": 0}, ValueError, "learning_rate.*not 0"),
        ({"learning_rate": -0.1}, ValueError, "learning_rate.*not -0.1"),
        ({"learning_rate": np.nan}, ValueError, "learning_rate.*not nan"),
        ({"learning_rate": np.inf}, ValueError, "learning_rate.*not inf"),
        ({"learning_rate": "0.1"}, TypeError, "learning_rate must be a number"),
        ({"prune_threshold": -0.1}, ValueError, "prune_threshold.*not -0.1"),
        ({"prune_threshold": 0.5}, ValueError, "prune_threshold.*not 0.5"),
        ({"prune_threshold": np.nan}, ValueError, "prune_threshold.*not nan"),
        ({"prune_threshold": ()}, ValueError, "prune_threshold has 0 values"),
        ({"prune_threshold": (0.1, 0.1)}, ValueError, "prune_threshold has 2 values"),
        ({"prune_threshold": None}, TypeError, "prune_threshold must be a number"),
        ({"weight_precision": -1}, ValueError, "weight_precision.*not -1"),
        ({"weight_precision": np.nan}, ValueError, "weight_precision.*not nan"),
        ({"columns": ["a", "b"]}, ValueError, "columns has 2 names.*3 columns"),
        ({"columns": "abc"}, ValueError, "columns has 1 name.*3 columns"),
        ({"columns": ["a", "b", "a"]}, ValueError, "two columns are named 'a'"),
        ({"columns": {1, 2, 3}}, TypeError, "columns"),
        ({"columns": ["a", "b", "caf\udce9"]}, ValueError, "columns.*UTF-8"),
        ({"callback": "print"}, TypeError, "callback must be callable"),
        ({"progress": "off"}, TypeError, "progress"),
        ({"epochs": 3}, TypeError, "epochs"),
    ],
)
def test_train_rejects_invalid_options(options, error, message):
    with pytest.raises(error, match=message):
        fabia.train(np.eye(3), **{"steps": 1, **options})


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": np.array([3, 2]), "prune_threshold": np.array([0, 0.49])},
        {"hidden": np.uint8(3), "steps": np.int64(2), "seed": np.uint32(7)},
        {"hidden": [1] * 64},
        {"hidden": (), "prune_threshold": ()},
        {"batch_size": 1, "learning_rate": 1, "weight_precision": 0},
        {"learning_rate": np.float32(0.5), "seed": 2**63 - 1, "threads": 3},
    ],
)
def test_train_accepts_boundary_options(options):
    model = fabia.train(np.eye(3), **{"steps": 2, **options})
    assert np.isfinite(model.elbo(np.eye(3))).all()


def test_train_rejects_conflicting_column_names():
    with pytest.raises(ValueError, match="columns differs from the data"):
        fabia.train(pd.DataFrame({"a": [0], "b": [1]}), columns=["b", "a"])
    with pytest.raises(ValueError, match="two columns are named 'a'"):
        fabia.train(pd.DataFrame([[0, 1]], columns=["a", "a"]))


@pytest.mark.parametrize("method", SCORING_METHODS)
@parametrize_cases(
    ("options", "error", "message"),
    [
        *INVALID_COMMON_OPTIONS,
        ({"samples": 0}, ValueError, "samples.*not 0"),
        ({"samples": -1}, ValueError, "samples.*not -1"),
        ({"samples": 2**32 + 1}, ValueError, "samples.*not 4294967297"),
        ({"samples": 1e3}, TypeError, "samples must be an integer"),
    ],
)
def test_scoring_rejects_invalid_options(options, error, message, method, model, table):
    with pytest.raises(error, match=message):
        getattr(model, method)(table[:2], **options)


@pytest.mark.parametrize("method", SCORING_METHODS)
@pytest.mark.parametrize("shape", [(2, 29), (2, 31), (30, 1), (0, 29)], ids=str)
def test_scoring_rejects_a_wrong_column_count(shape, method, model):
    with pytest.raises(ValueError, match=f"data has {shape[1]} columns?, but the model has 30"):
        getattr(model, method)(np.zeros(shape))


@pytest.mark.parametrize("layer", [0, -1, 3, 2**32 + 1])
def test_transform_rejects_an_out_of_range_layer(layer, model, table):
    with pytest.raises(ValueError, match=f"no layer {layer}: the model has 2"):
        model.transform(table[:2], layer)


def test_transform_without_hidden_layers_accepts_only_layer_1(table):
    model = fabia.train(table, (), steps=1)
    assert model.transform(table[:2]).shape == (2, 0)
    with pytest.raises(ValueError, match="no layer 2: the model has 0"):
        model.transform(table[:2], 2)
    with pytest.raises(TypeError, match="layer must be an integer"):
        model.transform(table[:2], "top")


@parametrize_cases(
    ("options", "error", "message"),
    [
        *INVALID_COMMON_OPTIONS,
        ({"n": -1}, ValueError, "-1 rows"),
        ({"n": 2.0}, TypeError, "n must be an integer"),
        ({"n": 10**30}, ValueError, "n must fit"),
    ],
)
def test_sample_rejects_invalid_options(options, error, message, model):
    with pytest.raises(error, match=message):
        model.sample(**{"n": 1, **options})


@parametrize_cases(
    ("path", "error", "message"),
    [(None, TypeError, "PathLike"), (3, TypeError, "PathLike"), ("a\0b", ValueError, "null")],
)
def test_save_and_load_reject_invalid_paths(path, error, message, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for function in (model.save, fabia.load):
        with pytest.raises(error, match=message):
            function(path)


def test_unknown_instruction_set_lists_the_available_ones(model, monkeypatch):
    monkeypatch.setenv("FABIA_INSTRUCTION_SET", "mmx")
    with pytest.raises(ValueError, match=f"'mmx'.*{fabia.kernels.instruction_sets()[0]}"):
        model.sample(1)


def test_parameter_arrays_cannot_be_made_writable(model):
    for array in model.weights + model.biases + model.recognition_weights:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
