"""Every container, dtype and layout gives the same model; errors name the invalid cell."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from support.comparison import get_parameter_bytes

ROW_COUNT, COLUMN_COUNT = 53, 19
TABLE = fabia.datasets.planted_network(ROW_COUNT, COLUMN_COUNT, (3,)).data
TABLE.setflags(write=False)
COLUMN_NAMES = [f"q{column}" for column in range(COLUMN_COUNT)]


def train_briefly(data, **options):
    return fabia.train(data, 4, select=None, steps=6, batch_size=20, **options)


def compute_scores(model, data):
    return [model.elbo(data), model.log_likelihood(data), model.transform(data)]


@pytest.fixture(scope="module")
def unnamed_model():
    return train_briefly(TABLE)


@pytest.fixture(scope="module")
def named_model():
    return train_briefly(make_frame())


def make_frame(dtype=None):
    return pd.DataFrame(TABLE, columns=COLUMN_NAMES, dtype=dtype)


def make_mixed_frame(*dtypes):
    return make_frame().astype(
        {name: dtypes[index % len(dtypes)] for index, name in enumerate(COLUMN_NAMES)}
    )


def make_strided_array():
    padded = np.full((2 * ROW_COUNT, 3 * COLUMN_COUNT), 7, np.float32)
    padded[::2, 1::3] = TABLE
    return padded[::2, 1::3]


def make_unaligned_array():
    array = np.zeros(8 * TABLE.size + 1, np.uint8)[1:].view(np.float64).reshape(TABLE.shape)
    array[:] = TABLE
    return array


def make_read_only_array():
    return np.frombuffer(TABLE.astype(np.float32).tobytes(), np.float32).reshape(TABLE.shape)


def make_noncanonical_csr(index_type):
    """Return the table with descending indices, duplicate entries and explicit zeros."""
    indices = np.tile(np.arange(COLUMN_COUNT)[::-1], 2 * ROW_COUNT)
    matrix = sparse.csr_array(TABLE.shape)
    matrix.data = np.tile(TABLE[:, ::-1] / 2, 2).ravel()
    matrix.indices = indices.astype(index_type)
    matrix.indptr = (2 * COLUMN_COUNT * np.arange(ROW_COUNT + 1)).astype(index_type)
    return matrix


def make_noncanonical_coo():
    """Return the table in random order, with each 1 stored as the duplicates 3 and -2."""
    rows, columns = np.tile(np.nonzero(TABLE), 2)
    values = np.repeat([3, -2], TABLE.sum())
    order = np.random.default_rng(0).permutation(len(values))
    return sparse.coo_array((values[order], (rows[order], columns[order])), TABLE.shape)


LAYOUTS = {
    "fortran": lambda: np.asfortranarray(TABLE),
    "fortran float": lambda: np.asfortranarray(TABLE, np.float64),
    "strided": make_strided_array,
    "negative strides": lambda: TABLE[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": make_unaligned_array,
    "read-only": make_read_only_array,
    "negative zeros": lambda: np.where(TABLE, 1.0, -0.0),
    # Pillow's 1-bit images convert to such arrays.
    "bools stored as 255": lambda: (TABLE * np.uint8(255)).view(bool),
    "matrix": lambda: TABLE.view(np.matrix),
    "empty mask": lambda: np.ma.masked_array(TABLE, np.zeros(TABLE.shape, bool)),
    "lists": TABLE.tolist,
    "lists of bools": lambda: TABLE.astype(bool).tolist(),
    "tuples": lambda: tuple(map(tuple, TABLE.tolist())),
    "list of arrays": lambda: list(TABLE),
    "noncanonical csr": lambda: make_noncanonical_csr(np.int32),
    "noncanonical csr, 64-bit": lambda: make_noncanonical_csr(np.int64),
    "noncanonical coo": make_noncanonical_coo,
    "bool csr": lambda: sparse.csr_array(TABLE.astype(bool)),
    "frame": make_frame,
    "frame without labels": lambda: pd.DataFrame(TABLE),
    "frame with row labels": lambda: make_frame().set_axis(
        [f"r{row % 5}" for row in range(ROW_COUNT)]
    ),
    "frame with descending index": lambda: make_frame("Int8").set_axis(range(ROW_COUNT, 0, -1)),
    "mixed frame": lambda: make_mixed_frame(bool, np.int64, np.float32),
    "mixed nullable frame": lambda: make_mixed_frame(
        "boolean", "Int64", bool, "category", "Float32"
    ),
    "categories of bools": lambda: make_frame(bool).astype("category"),
    "categories in reverse": lambda: make_frame().astype(pd.CategoricalDtype([1, 0])),
    "sparse frame": lambda: make_frame().astype(pd.SparseDtype(np.float64, 0)),
    "column named tocsr": lambda: make_frame().rename(columns={"q3": "tocsr"}),
}


def assert_equivalent_to_table(data, unnamed_model):
    original_bytes = pickle.dumps(data)
    assert get_parameter_bytes(train_briefly(data)) == get_parameter_bytes(unnamed_model)
    for actual, expected in zip(
        compute_scores(unnamed_model, data), compute_scores(unnamed_model, TABLE), strict=True
    ):
        np.testing.assert_array_equal(actual, expected, strict=True)
    if isinstance(data, pd.DataFrame):
        pd.testing.assert_frame_equal(data, pickle.loads(original_bytes))
    elif sparse.issparse(data):
        np.testing.assert_equal(
            get_stored_arrays(data), get_stored_arrays(pickle.loads(original_bytes))
        )
    else:
        assert pickle.dumps(data) == original_bytes


def get_stored_arrays(matrix):
    attributes = ("data", "indices", "indptr", "coords", "offsets", "rows")
    return [matrix.toarray(), *(getattr(matrix, attribute, None) for attribute in attributes)]


def test_changing_one_cell_changes_the_parameters(unnamed_model):
    data = TABLE.copy()
    data[-1, -1] ^= 1
    assert get_parameter_bytes(train_briefly(data)) != get_parameter_bytes(unnamed_model)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_affect_results(layout, unnamed_model):
    assert_equivalent_to_table(LAYOUTS[layout](), unnamed_model)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("type_code", "?bBhHiIqQefdgO")
def test_dtype_and_byte_order_do_not_affect_results(type_code, byte_order, unnamed_model):
    assert_equivalent_to_table(
        TABLE.astype(np.dtype(type_code).newbyteorder(byte_order)), unnamed_model
    )


@pytest.mark.parametrize("mode", ["r", "r+"])
@pytest.mark.parametrize(("dtype", "order"), [("u1", "C"), (">f4", "F")])
def test_memmap_gives_the_same_results_and_is_not_modified(
    dtype, order, mode, unnamed_model, tmp_path
):
    path = tmp_path / "table.npy"
    np.save(path, TABLE.astype(dtype, order=order))
    original_bytes = path.read_bytes()
    assert_equivalent_to_table(np.load(path, mmap_mode=mode), unnamed_model)
    assert path.read_bytes() == original_bytes


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_sparse_format_does_not_affect_results(layout, kind, unnamed_model):
    assert_equivalent_to_table(getattr(sparse, f"{layout}_{kind}")(TABLE), unnamed_model)


@pytest.mark.parametrize(
    "dtype", [bool, "float32", "object", "boolean", "Int8", "UInt64", "Float64", "category"]
)
def test_frame_dtype_does_not_affect_results(dtype, unnamed_model):
    assert_equivalent_to_table(make_frame().astype(dtype), unnamed_model)


parametrize_containers = pytest.mark.parametrize(
    "container",
    [np.asarray, np.asfortranarray, np.ma.masked_array, sparse.csc_array, pd.DataFrame],
    ids=lambda container: container.__name__,
)


@parametrize_containers
def test_large_table_is_converted_and_validated_across_blocks(container, unnamed_model, rng):
    row_indices = rng.integers(ROW_COUNT, size=30_000)
    data = TABLE[row_indices]
    actual = unnamed_model.transform(container(data))
    np.testing.assert_array_equal(actual, unnamed_model.transform(TABLE)[row_indices])
    data[29_876, 17] = 2
    with pytest.raises(ValueError, match=r"29876, '?17'?\] is 2"):
        train_briefly(container(data))


@parametrize_containers
def test_empty_table_can_be_scored_but_not_trained_on(container, model, table):
    empty = container(table[:0])
    assert model.elbo(empty).shape == model.log_likelihood(empty).shape == (0,)
    assert model.transform(empty).shape == (0, 20)
    assert model.transform(empty, 2).shape == (0, 9)
    with pytest.raises(ValueError, match="no rows"):
        train_briefly(empty)


def test_empty_table_is_accepted_by_exact_scoring_and_sampling(named_model):
    assert named_model.log_likelihood(make_frame("Int8").iloc[:0, ::-1]).shape == (0,)
    assert named_model.sample(0).shape == (0, COLUMN_COUNT)


def test_mutating_a_binary_table_during_training_has_no_effect():
    data = TABLE.copy()
    model = fabia.train(data, 4, steps=150, callback=lambda _: data.fill(1))
    assert get_parameter_bytes(model) == get_parameter_bytes(fabia.train(TABLE, 4, steps=150))


@pytest.mark.parametrize(
    "data",
    [TABLE[:1], TABLE[:3], TABLE[:, :1], [[1]], np.zeros((9, 4)), np.ones((9, 4))],
    ids=["one row", "three rows", "one column", "one cell", "zeros", "ones"],
)
def test_degenerate_tables_give_finite_scores(data):
    model = fabia.train(data, steps=300)
    for rows in (data, 1 - np.asarray(data)):
        assert all(np.isfinite(score).all() for score in compute_scores(model, rows))


def test_column_names_are_stored_from_any_sequence(unnamed_model, named_model):
    assert unnamed_model.columns == ()
    assert named_model.columns == tuple(COLUMN_NAMES)
    for columns in (
        COLUMN_NAMES,
        tuple(COLUMN_NAMES),
        np.array(COLUMN_NAMES),
        pd.Index(COLUMN_NAMES),
    ):
        assert train_briefly(TABLE, columns=columns).columns == tuple(COLUMN_NAMES)
        assert train_briefly(make_frame(), columns=columns).columns == tuple(COLUMN_NAMES)


def test_column_mapping_is_ordered_by_index():
    """scikit-learn's `vocabulary_` maps each word to its column index, in arbitrary order."""
    vocabulary = {name: COLUMN_NAMES.index(name) for name in reversed(COLUMN_NAMES)}
    assert train_briefly(TABLE, columns=vocabulary).columns == tuple(COLUMN_NAMES)


@pytest.mark.parametrize("dtype", ["uint8", "Int8"])
def test_columns_are_aligned_by_label(dtype, named_model, rng):
    shuffled = make_frame(dtype).iloc[:, rng.permutation(COLUMN_COUNT)]
    labels = list(shuffled.columns)
    np.testing.assert_equal(
        compute_scores(named_model, shuffled), compute_scores(named_model, TABLE)
    )
    assert list(shuffled.columns) == labels


@pytest.mark.parametrize(
    "labels",
    [range(COLUMN_COUNT), pd.MultiIndex.from_arrays([COLUMN_NAMES, range(COLUMN_COUNT)])],
    ids=["integers", "two levels"],
)
def test_non_string_column_labels_are_aligned(labels):
    data = pd.DataFrame(TABLE, columns=labels)
    model = train_briefly(data)
    np.testing.assert_array_equal(model.elbo(data.iloc[:, ::-1]), model.elbo(TABLE))


def test_model_without_column_names_aligns_by_position(unnamed_model):
    reversed_frame = make_frame().iloc[:, ::-1]
    np.testing.assert_array_equal(
        unnamed_model.elbo(reversed_frame), unnamed_model.elbo(TABLE[:, ::-1])
    )


@pytest.mark.parametrize("method", ["elbo", "log_likelihood", "transform"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.drop(columns=["q4", "q11"]), "missing.*'q4', 'q11'"),
        (lambda data: data.assign(age=1), "unknown.*'age'"),
        (lambda data: data.rename(columns={"q2": "Q2"}), "missing.*'q2'.*unknown.*'Q2'"),
        (lambda data: data[[*COLUMN_NAMES, "q5"]], "repeated.*'q5'"),
    ],
    ids=["missing", "extra", "renamed", "repeated"],
)
def test_column_mismatch_error_names_the_columns(change, message, method, named_model):
    with pytest.raises(ValueError, match=message):
        getattr(named_model, method)(change(make_frame()))


def make_table_with_cell(value, dtype=np.float64):
    data = TABLE.astype(dtype)
    data[7, 3] = value
    return data


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, sparse.coo_array])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (1 + 1e-12, r"1\.000000000001"),
        (-1e-300, "-1e-300"),
        (2, "2.*data == 2"),
        (5, "5.*counts"),
        (255, "255.*data > 127"),
        (-9, "-9.*missing"),
        (np.inf, "inf"),
    ],
)
def test_error_names_the_first_invalid_cell(value, message, container, unnamed_model):
    data = make_table_with_cell(value)
    data[7, 10] = data[30, 0] = 77
    for function in (
        train_briefly,
        unnamed_model.elbo,
        unnamed_model.log_likelihood,
        unnamed_model.transform,
    ):
        with pytest.raises(ValueError, match=rf"data\[7, 3\] is {message}"):
            function(container(data))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(-1, "i1"), (255, "u1"), (256, "i2"), (257, ">u2"), (2**32, "i8"), (2**32 + 1, "u8")],
)
def test_out_of_range_integers_do_not_overflow(value, dtype):
    with pytest.raises(ValueError, match=rf"data\[7, 3\] is {value}\b"):
        train_briefly(make_table_with_cell(value, dtype))


def test_duplicate_sparse_entries_are_summed():
    with pytest.raises(ValueError, match=r"data\[1, 2\] is 2"):
        train_briefly(sparse.coo_array(([1, 1], ([1, 1], [2, 2])), (3, 4)))


def test_invalid_object_error_names_the_cell(unnamed_model):
    with pytest.raises(ValueError, match=r"data\[7, 3\] is 'often'"):
        unnamed_model.elbo(make_table_with_cell("often", object))


def test_invalid_cell_error_uses_the_callers_column_order(named_model):
    data = pd.DataFrame(make_table_with_cell(2), columns=COLUMN_NAMES).iloc[:, ::-1]
    with pytest.raises(ValueError, match=rf"q3|\[7, {data.columns.get_loc('q3')}\]"):
        named_model.elbo(data)


@pytest.mark.parametrize(
    "column",
    [
        [f"person {row}" for row in range(ROW_COUNT)],
        np.arange(1000, 1000 + ROW_COUNT),
        pd.date_range("2020-01-01", periods=ROW_COUNT),
    ],
    ids=["text ids", "integer ids", "dates"],
)
def test_id_and_date_columns_are_rejected_by_name(column):
    with pytest.raises(ValueError, match="respondent"):
        train_briefly(make_frame().assign(respondent=column))
