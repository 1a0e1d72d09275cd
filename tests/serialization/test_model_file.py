"""Saving and loading belief networks: exact round trips, file validation and atomic writes."""

import errno
import json
import os
import pickle
import resource
import stat
import struct
import zlib

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import fabia
from support.model_files import (
    ZERO_CHECKSUM,
    build_model_bytes,
    get_load_error,
    join_header_and_body,
    replace_entries,
    split_header_and_body,
)

UNUSUAL_NAMES = [
    "",
    " a ",
    "é",
    "e\u0301",
    "名前",
    "🙂",
    "\0",
    "\n\\",
    '"crc32":"',
    "<script>",
    "=1+1",
]


@pytest.fixture(scope="module")
def small_model(table):
    return fabia.train(table[:, :4], (3, 2), select=None, steps=150, columns=list("abcd"))


@pytest.fixture
def saved_bytes(small_model, model_path):
    small_model.save(model_path)
    return model_path.read_bytes()


def assert_same_model(actual, expected, rows):
    for name in ("hidden", "columns", "history"):
        assert getattr(actual, name) == getattr(expected, name)
    assert actual.summary() == expected.summary()
    for name in ("weights", "biases", "recognition_weights", "recognition_biases"):
        for actual_array, expected_array in zip(
            getattr(actual, name), getattr(expected, name), strict=True
        ):
            assert (actual_array.shape, actual_array.tobytes()) == (
                expected_array.shape,
                expected_array.tobytes(),
            )
    for name in ("elbo", "log_likelihood", "transform"):
        np.testing.assert_array_equal(getattr(actual, name)(rows), getattr(expected, name)(rows))
    np.testing.assert_array_equal(actual.sample(9), expected.sample(9))


def assert_load_fails(path, contents, *fragments):
    reason = get_load_error(path, contents)
    assert all(fragment in reason for fragment in fragments), reason


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": (20, 9), "select": None},
        {"hidden": (7, 5, 3), "estimator": "nvil"},
        {"hidden": (25, 10), "steps": 2550},
        {"hidden": 1, "steps": 1},
        {"hidden": ()},
    ],
    ids=str,
)
def test_round_trip_is_exact(options, table, model_path):
    model = fabia.train(table, **{"steps": 250, **options})
    model.save(model_path)
    contents = model_path.read_bytes()
    loaded = fabia.load(model_path)
    assert_same_model(loaded, model, table[:5])
    loaded.save(model_path)
    assert model_path.read_bytes() == contents


def test_round_trip_is_exact_without_hidden_units(rng, model_path):
    noise = rng.random((300, 8)) < 0.5
    model = fabia.train(noise, (4, 3))
    assert model.hidden == ()
    model.save(model_path)
    assert_same_model(fabia.load(model_path), model, noise[:5])


def test_round_trip_preserves_unusual_column_names(model_path):
    rows = np.eye(len(UNUSUAL_NAMES))
    fabia.train(rows, 2, steps=1, columns=UNUSUAL_NAMES).save(model_path)
    assert fabia.load(model_path).columns == tuple(UNUSUAL_NAMES)
    with safetensors.safe_open(model_path, "numpy") as file:
        assert json.loads(file.metadata()["columns"]) == UNUSUAL_NAMES


def test_pickle_round_trip_is_exact(model, table):
    """joblib and multiprocessing transfer models by pickling."""
    assert_same_model(pickle.loads(pickle.dumps(model)), model, table[:5])


def test_arrays_outlive_the_model_and_the_file(small_model, saved_bytes, model_path):
    weights = fabia.load(model_path).weights
    model_path.write_bytes(bytes(len(saved_bytes)))
    np.testing.assert_equal(weights, small_model.weights)


@pytest.mark.parametrize("name", ["model", "模型 1.fabia", "caf\udce9", "m" * 255], ids=ascii)
def test_relative_and_unusual_paths_are_accepted(name, small_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_model.save(name)
    assert os.listdir() == [name]
    assert fabia.load(name).history == small_model.history


def test_safetensors_package_reads_the_same_tensors(model, model_path):
    model.save(model_path)
    tensors = safetensors.numpy.load_file(model_path)
    for pattern, arrays in [
        ("generative.{}.weights", model.weights),
        ("generative.{}.bias", model.biases),
        ("recognition.{}.weights", model.recognition_weights),
        ("recognition.{}.bias", model.recognition_biases),
    ]:
        for layer, array in enumerate(arrays):
            np.testing.assert_array_equal(tensors[pattern.format(layer)], array, strict=True)
    for field in ("step", "bound", "gfic", "hidden"):
        expected = [getattr(record, field) for record in model.history]
        np.testing.assert_array_equal(tensors[f"history.{field}"], expected)
    with safetensors.safe_open(model_path, "numpy") as file:
        assert file.metadata().items() >= {"format": "fabia", "format_version": "3"}.items()


def test_tensors_are_aligned_to_their_item_size(saved_bytes):
    header, _ = split_header_and_body(saved_bytes)
    for name, entry in json.loads(header).items():
        if name != "__metadata__":
            assert (8 + len(header) + entry["data_offsets"][0]) % (
                int(entry["dtype"][1:]) // 8
            ) == 0


@pytest.mark.parametrize("column_count", range(1, 9))
def test_checksum_equals_zlib_crc32(column_count, model_path):
    fabia.train(np.eye(column_count), 2, steps=1).save(model_path)
    header, body = split_header_and_body(model_path.read_bytes())
    checksum = json.loads(header)["__metadata__"]["crc32"]
    zeroed_header = header.replace(
        f'"crc32":"{checksum}"'.encode(), f'"crc32":"{ZERO_CHECKSUM}"'.encode()
    )
    assert checksum == f"{zlib.crc32(zeroed_header + body):08x}"


def test_load_rejects_truncation_at_any_length(saved_bytes, model_path):
    for length in range(len(saved_bytes)):
        assert_load_fails(model_path, saved_bytes[:length], "truncated")


def test_load_rejects_trailing_bytes(saved_bytes, model_path):
    assert_load_fails(model_path, saved_bytes + b"\0", "damaged")


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_load_rejects_any_corrupted_byte(mask, saved_bytes, model_path):
    body_start = 8 + len(split_header_and_body(saved_bytes)[0])
    for position in range(len(saved_bytes)):
        corrupted = bytearray(saved_bytes)
        corrupted[position] ^= mask
        assert_load_fails(model_path, corrupted, "checksum" if position >= body_start else "")


FOREIGN_FILES = {
    "empty": (b"", "empty"),
    "csv": (b"a,b,c\n0,1,1\n1,0,1\n", "not a fabia model"),
    "json": (b'{"weights": [1, 2, 3]}', "not a fabia model"),
    "pickle": (pickle.dumps({"weights": [1.0] * 9}), "not a fabia model"),
    "zeros": (bytes(100), "not a fabia model"),
    "huge header": (b"\xff" * 8 + b"{}", "not a fabia model"),
    "long header": (struct.pack("<Q", 99_000_000) + b"{}", "truncated"),
    "no tensors": (join_header_and_body(b"{}"), "not a fabia model"),
    "other safetensors": (safetensors.numpy.save({"w": np.ones(3)}), "not a fabia model"),
    "torch": (safetensors.numpy.save({"w": np.ones(3)}, {"format": "pt"}), "not a fabia model"),
    "not UTF-8": (join_header_and_body(b'{"\xff":1}'), "header"),
    "deep nesting": (join_header_and_body(b'{"a":' + b"[" * 100_000), "header"),
}


@pytest.mark.parametrize("kind", FOREIGN_FILES)
def test_load_rejects_foreign_files(kind, model_path):
    assert_load_fails(model_path, *FOREIGN_FILES[kind])


def test_bad_model_file_is_a_value_error():
    assert issubclass(fabia.BadModelFile, ValueError)


def test_file_reserialized_by_safetensors_loads(small_model, saved_bytes, model_path, table):
    model_path.write_bytes(replace_entries(saved_bytes))
    assert_same_model(fabia.load(model_path), small_model, table[:5, :4])


@pytest.mark.parametrize(
    ("name", "text", "fragments"),
    [
        ("format_version", "4", ["version 4", "upgrade"]),
        ("format_version", "10", ["version 10", "upgrade"]),
        ("format_version", None, ["format_version"]),
        ("kind", "hypergraph", ["hypergraph", "newer release"]),
        ("kind", None, ["kind"]),
        ("likelihood", "poisson", ["poisson", "newer release"]),
        ("estimator", None, ["estimator"]),
        ("columns", None, ["columns"]),
        ("columns", "a,b,c,d", ["columns", "not a list of strings"]),
        ("columns", "[1,2,3,4]", ["columns", "not a list of strings"]),
        ("columns", '["a"]', ["columns has 1 name", "4 columns"]),
        ("columns", '["a","b","c","a"]', ["two columns", "'a'"]),
    ],
)
def test_load_rejects_invalid_metadata(name, text, fragments, saved_bytes, model_path):
    assert_load_fails(model_path, replace_entries(saved_bytes, metadata={name: text}), *fragments)


def test_format_1_gfic_selection_loads_as_shrinkage(saved_bytes, model_path):
    model_path.write_bytes(
        replace_entries(saved_bytes, metadata={"format_version": "1", "select": "gfic"})
    )
    assert "by shrinkage" in fabia.load(model_path).summary()


def test_load_rejects_each_missing_tensor(saved_bytes, model_path):
    for name in safetensors.numpy.load(saved_bytes):
        if not name.startswith("unit_ids"):
            assert_load_fails(
                model_path, replace_entries(saved_bytes, {name: None}), "no tensor", name
            )


@pytest.mark.parametrize("name", ["unit_ids.0", "unit_ids.1"])
def test_load_rejects_missing_unit_ids(name, saved_bytes, model_path):
    assert_load_fails(model_path, replace_entries(saved_bytes, {name: None}), name)


def test_load_rejects_each_tensor_with_a_wrong_dtype(saved_bytes, model_path):
    for name, array in safetensors.numpy.load(saved_bytes).items():
        assert_load_fails(
            model_path, replace_entries(saved_bytes, {name: array.astype(np.float16)}), name, "F16"
        )


def test_load_rejects_each_tensor_with_a_wrong_rank(saved_bytes, model_path):
    for name, array in safetensors.numpy.load(saved_bytes).items():
        assert_load_fails(
            model_path, replace_entries(saved_bytes, {name: array[None]}), name, "dimensions"
        )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_load_rejects_non_finite_parameters(value, saved_bytes, model_path):
    for name, array in safetensors.numpy.load(saved_bytes).items():
        if name.endswith((".weights", ".bias")) and array.size:
            array.flat[-1] = value
            network, layer, _ = name.split(".")
            assert_load_fails(
                model_path,
                replace_entries(saved_bytes, {name: array}),
                network,
                layer,
                "not finite",
            )


@pytest.mark.parametrize(
    ("name", "array", "fragment"),
    [
        ("generative.0.weights", np.zeros((4, 3), "f4"), "generative layer 0 are 4 x 3, not 3 x 4"),
        ("generative.2.weights", np.zeros((1, 2), "f4"), "generative layer 2 are 1 x 2, not 0 x 2"),
        ("recognition.1.weights", np.zeros((3, 0), "f4"), "recognition layer 1 are 3 x 0"),
        ("generative.1.bias", np.zeros(9, "f4"), "generative layer 1 has 9 biases, not 3"),
        ("column_means", np.zeros(5, "f4"), "not 3 x 5"),
        ("column_means", np.zeros(0, "f4"), "number of columns"),
        ("column_means", np.full(4, 1.5, "f4"), "column mean"),
        ("column_means", np.full(4, np.nan, "f4"), "column mean"),
        ("unit_ids.0", np.zeros(3, "u4"), "two units with one id"),
        ("unit_ids.1", np.zeros(0, "u4"), "hidden[1]"),
        ("history.bound", np.zeros(1), "history"),
        ("history.hidden", np.ones((2, 65), "i4"), "history"),
        ("history.validation", np.zeros(1), "history"),
        ("history.hidden", np.ones((4, 1), "i4"), "history"),
        ("history.hidden", np.full((2, 2), -3, "i4"), "history"),
        ("training.hidden", np.zeros(1, "i4"), "width"),
        ("training.validation_rows", np.array(-1), "validation rows"),
        ("training.rows", np.array(-1), "rows"),
    ],
)
def test_load_rejects_inconsistent_tensors(name, array, fragment, saved_bytes, model_path):
    assert_load_fails(model_path, replace_entries(saved_bytes, {name: array}), fragment)


@pytest.mark.parametrize(
    ("field", "value", "fragment"),
    [
        ("shape", [3, 5], "generative.0.weights"),
        ("shape", [-3, -4], "generative.0.weights"),
        ("shape", [2**31, 2**31], "generative.0.weights"),
        ("shape", [2**62 + 3, 4], "generative.0.weights"),
        ("shape", [2**64 - 1, 4], ""),
        ("shape", [1e300, 4], ""),
        ("shape", [3.5, 4], ""),
        ("shape", ["3", "4"], "header"),
        ("shape", None, "header"),
        ("dtype", 32, "header"),
        ("data_offsets", [0, 48], "overlap"),
        ("data_offsets", [0, 2**63], "header"),
        ("data_offsets", [-48, 0], "header"),
        ("data_offsets", [0], "header"),
    ],
    ids=str,
)
def test_load_rejects_invalid_header_entries(field, value, fragment, saved_bytes, model_path):
    header, body = split_header_and_body(saved_bytes)
    entries = json.loads(header)
    entries["generative.0.weights"][field] = value
    assert_load_fails(model_path, build_model_bytes(entries, body), fragment)


@pytest.mark.parametrize("extent", [2**31, 2**32 + 2, 2**63 - 1, -2])
def test_load_rejects_an_empty_tensor_with_an_out_of_range_extent(extent, saved_bytes, model_path):
    header, body = split_header_and_body(saved_bytes)
    entries = json.loads(header)
    entries["generative.2.weights"]["shape"] = [0, extent]
    assert_load_fails(model_path, build_model_bytes(entries, body), "generative", "2")


def test_load_rejects_a_header_that_declares_an_oversized_body(saved_bytes, model_path):
    header, body = split_header_and_body(saved_bytes)
    entries = json.loads(header)
    entries["more"] = {"dtype": "U8", "shape": [2**50], "data_offsets": [len(body), 2**50]}
    assert_load_fails(model_path, build_model_bytes(entries, body), "truncated")


@given(data=st.data())
def test_load_rejects_arbitrary_wrong_shapes(data, saved_bytes, model_path):
    header, body = split_header_and_body(saved_bytes)
    entries = json.loads(header)
    name = data.draw(
        st.sampled_from([name for name in entries if "ion." in name or "ive." in name])
    )
    shapes = st.lists(st.integers(-2, 12) | st.integers(-(2**63), 2**64), max_size=3)
    entries[name]["shape"] = data.draw(shapes.filter(lambda shape: shape != entries[name]["shape"]))
    assert get_load_error(model_path, build_model_bytes(entries, body))


def test_unusable_paths_raise_os_errors(small_model, saved_bytes, model_path, tmp_path):
    with pytest.raises(FileNotFoundError):
        fabia.load(tmp_path / "absent")
    for unusable_path, error in [
        (tmp_path / "absent" / "model", FileNotFoundError),
        (tmp_path, IsADirectoryError),
        (model_path / "model", NotADirectoryError),
    ]:
        for function in (small_model.save, fabia.load):
            with pytest.raises(error) as caught:
                function(unusable_path)
            assert caught.value.filename == str(unusable_path)
    assert list(tmp_path.iterdir()) == [model_path]
    assert model_path.read_bytes() == saved_bytes


def test_save_and_load_reject_a_fifo_without_blocking(small_model, model_path):
    os.mkfifo(model_path)
    for function in (small_model.save, fabia.load):
        with pytest.raises(OSError, match=model_path.name):
            function(model_path)
    assert model_path.is_fifo()


@pytest.mark.parametrize("max_file_size", [0, 100, 5000])
def test_failed_save_keeps_the_old_file_and_removes_temporary_files(
    max_file_size, model, saved_bytes, model_path
):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, limits[1]))
    try:
        with pytest.raises(OSError, match=model_path.name) as caught:
            model.save(model_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert model_path.read_bytes() == saved_bytes
    assert list(model_path.parent.iterdir()) == [model_path]


def test_overwriting_preserves_permissions_and_open_readers(model, saved_bytes, model_path):
    model_path.chmod(0o640)
    with model_path.open("rb") as reader:
        model.save(model_path)
        assert reader.read() == saved_bytes
    assert fabia.load(model_path).hidden == model.hidden
    assert stat.S_IMODE(model_path.stat().st_mode) == 0o640
    assert list(model_path.parent.iterdir()) == [model_path]


@pytest.mark.parametrize("target_exists", [True, False])
def test_save_follows_a_symlink(target_exists, small_model, tmp_path):
    target, link = tmp_path / "store" / "model", tmp_path / "latest"
    target.parent.mkdir()
    if target_exists:
        target.write_bytes(b"old")
    link.symlink_to("store/model")
    small_model.save(link)
    assert link.is_symlink()
    assert fabia.load(target).history == fabia.load(link).history == small_model.history
    assert list(target.parent.iterdir()) == [target]
