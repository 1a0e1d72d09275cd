"""The kernels for binary units against `fabia.reference`, on every instruction set and the GPU."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabia import kernels, reference
from support.comparison import assert_close
from support.random_inputs import sample_normal

pytestmark = pytest.mark.usefixtures("every_backend")

# (rows, inputs, outputs): size 1, odd sizes, and sizes around the vector, panel, lookup table and
# tile limits.
SHAPES = [
    (1, 1, 1),
    (3, 5, 7),
    (4, 16, 16),
    (17, 15, 33),
    (100, 112, 9),
    (113, 113, 17),
    (257, 31, 20),
    (520, 230, 47),
    (9, 1030, 5),
    (2049, 17, 3),
]
parametrize_shapes = pytest.mark.parametrize("shape", SHAPES, ids=str)
parametrize_densities = pytest.mark.parametrize("density", [0.0, 0.1, 0.5, 1.0])


def make_layer(rng, shape, density):
    row_count, input_count, output_count = shape
    return {
        "inputs": rng.random((row_count, input_count)) < density,
        "weights": sample_normal(rng, input_count, output_count, scale=2 / input_count**0.5),
        "bias": sample_normal(rng, output_count),
        "centre": rng.random(input_count, np.float32),
    }


def make_extreme_layer(rng):
    """Return a layer with weights of +-30 and logits up to +-80, all exact in float32."""
    inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5)
    weights = rng.choice([-30.0, 30.0], (2, 37))
    bias = rng.choice([-20.0, 0.0, 20.0], 37)
    weights[:, :2], bias[:2] = [-30, 30], [-20, 20]
    logits = inputs @ weights + bias
    assert (logits.min(), logits.max()) == (-80, 80)
    return {"inputs": inputs, "weights": weights, "bias": bias}


def check_sigmoid_layer(arguments):
    assert_close(kernels.sigmoid_layer(**arguments), reference.sigmoid_layer(**arguments), 1e-6)


def check_score_layer(arguments, units):
    actual = kernels.score_layer(units=units, **arguments)
    expected = reference.score_layer(units=units, **arguments)
    assert_close(actual[0], expected[0], 1e-5)
    assert_close(actual[1], expected[1], 3e-6)


def check_sample_layer(arguments, rng):
    keys = rng.integers(0, 2**64, len(arguments["inputs"]), np.uint64)
    units, log_q = kernels.sample_layer(keys=keys, level=3, **arguments)
    expected, _ = reference.sample_layer(keys=keys, level=3, **arguments)
    assert (units != expected).sum() <= units.size // 10_000  # float32 rounding can flip a tie
    assert_close(log_q, reference.score_layer(units=units, **arguments)[0], 1e-5)


def check_flip_scores(below, logits, weights, units):
    """Compare with the definition, since the kernel and the reference use the same identity."""
    logits, weights = np.float64(logits), np.float64(weights)
    expected = np.empty(units.shape)
    for unit, unit_weights in enumerate(weights):
        logits_if_off = logits - units[:, [unit]] * unit_weights
        softplus_change = np.logaddexp(0, logits_if_off + unit_weights) - np.logaddexp(
            0, logits_if_off
        )
        expected[:, unit] = below @ unit_weights - softplus_change.sum(axis=1)
    arguments = below, reference.sigmoid(logits), reference.sigmoid(-logits), weights, units
    assert_close(reference.flip_scores(*arguments), expected, 1e-9, 1e-9)
    tolerance = 2e-7 * (np.abs(weights).sum(axis=1).max() + 2 * weights.shape[1] + 5)
    assert_close(kernels.flip_scores(*arguments), expected, tolerance)


@parametrize_shapes
@parametrize_densities
def test_sigmoid_layer_matches_reference(rng, shape, density):
    check_sigmoid_layer(make_layer(rng, shape, density))


@parametrize_shapes
@parametrize_densities
def test_score_layer_matches_reference(rng, shape, density):
    check_score_layer(make_layer(rng, shape, density), rng.random((shape[0], shape[2])) < 0.5)


@parametrize_shapes
@parametrize_densities
def test_sample_layer_matches_reference(rng, shape, density):
    check_sample_layer(make_layer(rng, shape, density), rng)


def test_layers_match_reference_at_extreme_logits(rng):
    arguments = make_extreme_layer(rng)
    # Relative error only: a probability of 1e-35 must keep its precision.
    assert_close(kernels.sigmoid_layer(**arguments), reference.sigmoid_layer(**arguments), 0, 1e-6)
    check_score_layer(arguments, rng.random((20, 37)) < 0.5)
    check_sample_layer(arguments, rng)
    readout = sample_normal(rng, 37)
    expected = reference.baseline(readout=readout, **arguments)
    assert_close(kernels.baseline(readout=readout, **arguments), expected, 1e-5)


def test_sigmoid_has_small_relative_error_over_its_range():
    logits = np.linspace(-85, 85, 20_001, dtype=np.float32)
    probabilities = kernels.sigmoid_layer([[0]], np.zeros((1, len(logits))), logits)
    assert_close(probabilities[0], reference.sigmoid(logits), 0, 1e-6)


def test_score_layer_is_exact_where_exp_overflows():
    log_prob, residual = kernels.score_layer([[0]], np.zeros((1, 2)), [1e4, -1e4], [[0, 1]])
    assert log_prob.tolist() == [-2e4]
    assert residual.tolist() == [[-1, 1]]


def test_samples_are_independent_with_the_expected_frequencies():
    row_count, logits = 50_000, np.array([-7, -2, -0.1, 0, 0.1, 2, 7])
    keys = np.arange(row_count, dtype=np.uint64)  # consecutive keys are the worst case
    units, _ = kernels.sample_layer(np.zeros((row_count, 1)), np.zeros((1, 7)), logits, keys)
    probabilities = reference.sigmoid(logits)
    z_scores = (units - probabilities) / np.sqrt(probabilities * (1 - probabilities))
    assert np.abs(z_scores.mean(axis=0)).max() < 4 / row_count**0.5
    adjacent_rows = np.hstack([z_scores[1:, 1:-1], z_scores[:-1, 1:-1]])
    assert np.abs(np.corrcoef(adjacent_rows.T) - np.eye(10)).max() < 4 / row_count**0.5


@parametrize_shapes
@parametrize_densities
def test_baseline_matches_reference(rng, shape, density):
    arguments = make_layer(rng, shape, density) | {"readout": sample_normal(rng, shape[2])}
    assert_close(kernels.baseline(**arguments), reference.baseline(**arguments), 3e-5)


@parametrize_shapes
@pytest.mark.parametrize("density", [0.1, 0.5])
@pytest.mark.parametrize("scale", [0.1, 5])
def test_flip_scores_match_their_definition(rng, shape, density, scale):
    row_count, column_count, unit_count = shape
    check_flip_scores(
        rng.random((row_count, column_count)) < density,
        sample_normal(rng, row_count, column_count, scale=4),
        sample_normal(rng, unit_count, column_count, scale=scale),
        rng.random((row_count, unit_count)) < 0.5,
    )


@pytest.mark.parametrize("column_count", [3199, 3201, 6419])
def test_flip_scores_are_correct_around_the_repacking_threshold(rng, column_count):
    check_flip_scores(
        rng.random((3, column_count)) < 0.5,
        sample_normal(rng, 3, column_count, scale=4),
        sample_normal(rng, 9, column_count, scale=0.1),
        rng.random((3, 9)) < 0.5,
    )


@pytest.mark.parametrize("logits", [[-80], [80], [17], [-80, -17, 0, 18, 80]], ids=str)
@pytest.mark.parametrize("weights", [[-30], [30], [-30, 0, 30]], ids=str)
def test_flip_scores_are_correct_at_extreme_values(rng, logits, weights):
    check_flip_scores(
        rng.random((5, 403)) < 0.5,
        rng.choice(logits, (5, 403)),
        rng.choice(weights, (11, 403)),
        rng.random((5, 11)) < 0.5,
    )


@pytest.mark.parametrize("row_count", [1, 7, 16, 100, 257])
@pytest.mark.parametrize("term_count", [1, 6, 75])
@pytest.mark.parametrize("scale", [0.01, 30])
def test_learning_signals_match_reference(rng, row_count, term_count, scale):
    arguments = (
        sample_normal(rng, term_count, row_count, scale=scale) - 4,
        sample_normal(rng, row_count),
        -4.0 * term_count,
        0.5,
    )
    for actual, expected in zip(
        kernels.learning_signals(*arguments), reference.learning_signals(*arguments), strict=True
    ):
        assert_close(actual, expected, 2e-4)


@parametrize_shapes
def test_shrinkage_matches_reference(rng, shape):
    logits = sample_normal(rng, shape[0], shape[2]) + rng.choice(
        [-80, -18, -2, 2, 18, 80], shape[2]
    )
    arguments = reference.sigmoid(logits), reference.sigmoid(-logits), shape[1], 1234
    assert_close(kernels.shrinkage(*arguments), reference.shrinkage(*arguments), 0)


@parametrize_shapes
@parametrize_densities
@pytest.mark.parametrize("step", [0, 5000])
def test_update_layer_matches_reference(rng, shape, density, step):
    row_count, input_count, output_count = shape
    arguments = {
        "inputs": rng.random((row_count, input_count)) < density,
        "deltas": sample_normal(rng, row_count, output_count),
        "weights": rng.choice([-30, -0.01, 0, 0.01, 30], (input_count, output_count)),
        "first": sample_normal(rng, input_count, output_count),
        "second": 1 + sample_normal(rng, input_count, output_count, scale=10) ** 2,
        "centre": rng.random(input_count, np.float32),
        "step": step,
        "rate": 0.01,
        "decay": 0.1,
        "tail": 3.0 if step else 0.0,
    }
    actual, expected = kernels.update_layer(**arguments), reference.update_layer(**arguments)
    assert_close(actual[0], expected[0], 3e-6, 2e-7)
    assert_close(actual[1], expected[1], 3e-5)
    assert_close(actual[2], expected[2], 1e-4)


@parametrize_shapes
@pytest.mark.parametrize("scale", [0, 1, 100])
@pytest.mark.parametrize("sample_count", [2, 7])
def test_weigh_samples_matches_reference(rng, shape, scale, sample_count):
    values = sample_normal(rng, shape[0], sample_count) * np.float32(scale) - np.float32(300)
    for actual, expected in zip(
        kernels.weigh_samples(values), reference.weigh_samples(values), strict=True
    ):
        assert_close(actual, expected, 1e-5)


@parametrize_shapes
def test_refine_shifts_matches_reference(rng, shape):
    row_count, _, unit_count = shape
    current_logits, target_logits = sample_normal(rng, 2, row_count * 3, unit_count) + rng.choice(
        [-60, -18, 0, 18, 60], (2, 1, unit_count)
    )
    weights = rng.dirichlet(np.ones(3), row_count)
    arguments = (
        weights,
        reference.sigmoid(current_logits),
        reference.sigmoid(-current_logits),
        target_logits,
        0.4,
    )
    assert_close(kernels.refine_shifts(*arguments), reference.refine_shifts(*arguments), 2e-5)


def test_first_adam_step_moves_weights_with_nonzero_gradient_by_the_rate():
    zeros = np.zeros((2, 3))
    weights, _, _ = kernels.update_layer(
        [[1, 0]], [[1e-4, -1e6, 0]], zeros, zeros, zeros, [0, 0], step=0, rate=0.5
    )
    assert_close(weights, [[0.5, -0.5, 0], [0, 0, 0]], 0, 3e-5)


@parametrize_shapes
def test_compact_matches_reference(rng, shape):
    matrix = sample_normal(rng, *shape[:2])
    rows, columns = (rng.integers(-1, size, shape[2]) for size in matrix.shape)
    expected = reference.compact(matrix, rows, columns)
    np.testing.assert_array_equal(kernels.compact(matrix, rows, columns), expected)
    np.testing.assert_array_equal(
        kernels.compact(matrix, rows, range(shape[1]))[rows >= 0], matrix[rows[rows >= 0]]
    )


@given(
    shape=st.tuples(st.integers(1, 300), st.integers(1, 260), st.integers(1, 50)),
    density=st.floats(0, 1),
    seed=st.integers(0, 2**32),
)
def test_kernels_match_reference_for_arbitrary_shapes(shape, density, seed):
    rng = np.random.default_rng(seed)
    arguments = make_layer(rng, shape, density)
    units = rng.random((shape[0], shape[2])) < 0.5
    check_sigmoid_layer(arguments)
    check_score_layer(arguments, units)
    logits = sample_normal(rng, *shape[:2], scale=3)
    check_flip_scores(arguments["inputs"], logits, arguments["weights"].T, units)


def test_every_kernel_has_a_reference_with_the_same_signature():
    for name in set(kernels.__all__) - {"using", "instruction_sets"}:
        kernel_signature, reference_signature = (
            inspect.signature(getattr(module, name)) for module in (kernels, reference)
        )
        assert kernel_signature.parameters == reference_signature.parameters, name


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.sigmoid_layer([[1, 0]], np.ones((3, 2)), [0, 0]), "weights has 3 rows"),
        (lambda: kernels.sigmoid_layer([[1]], [[1, 1]], [0]), "bias has 1 values, not 2"),
        (lambda: kernels.sigmoid_layer([[2]], [[1]], [0]), r"inputs\[0, 0\] is 2"),
        (lambda: kernels.sigmoid_layer([[1]], [1], [0]), "weights must have 2 dimensions"),
        (lambda: kernels.score_layer([[1]], [[1]], [0], [[1], [0]]), "units has 2 rows, not 1"),
        (lambda: kernels.sample_layer([[1]], [[1]], [0], [1, 2]), "keys has 2 values"),
        (lambda: kernels.compact([[1]], [1], [0]), "rows must be between -1 and 0, not 1"),
        (lambda: kernels.using("mmx").__enter__(), "'mmx' is not available here; choose from"),
    ],
)
def test_invalid_argument_error_names_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        call()
