"""The fused CUDA executors against the NumPy reference and the composed operators.

The fused kernels round weights, centers and logit gradients to half precision, a relative error of
2^-11 each. Inputs that halves represent exactly make both sides sample the same units.
"""

import numpy as np
import pytest

import fabia
from fabia import _core, kernels, reference
from support.random_inputs import make_random_network

GRADIENT_TOLERANCE = 2e-3  # relative to the largest gradient of a matrix
SCORE_TOLERANCE = 0.02  # nats


@pytest.fixture
def select_executor(cuda, monkeypatch):
    def select(name):
        monkeypatch.setenv("FABIA_CUDA_EXECUTOR", name)

    select("fused")
    return select


def make_arguments(rng, widths, estimator, batch_size, scale):
    network = make_random_network(rng, widths, estimator, scale)
    for name in ("generative", "recognition", "baselines"):
        for layer in network.get(name, ()):
            layer[0] = layer[0].astype(np.float16).astype(float)
    return network | {
        "data": rng.random((64, widths[0])) < 0.3,  # column means are multiples of 1/64
        "batch_size": batch_size,
        "select": "gfic",
        "weight_precision": 1.5,
        "seed": 7,
    }


def assert_gradients_match_reference(arguments):
    with kernels.using(device="cuda"):
        actual = kernels.gradients(**arguments)
    expected = reference.gradients(**arguments)
    assert actual.bound == pytest.approx(expected.bound, rel=1e-5, abs=1e-4)
    for name in ("generative", "recognition", "baselines"):
        for layers in zip(getattr(actual, name), getattr(expected, name), strict=True):
            for actual_array, expected_array in zip(*layers, strict=True):
                tolerance = GRADIENT_TOLERANCE * np.abs(expected_array).max(initial=1)
                np.testing.assert_allclose(actual_array, expected_array, rtol=0, atol=tolerance)


@pytest.mark.usefixtures("select_executor")
@pytest.mark.parametrize("estimator", ["local", "nvil"])
@pytest.mark.parametrize(
    ("widths", "batch_size", "multiprocessor_count"),
    [
        ((1, 1), 1, 3),
        ((32, 32), 32, 1),
        ((131, 21), 100, 3),
        ((131, 21), 50, 20),
        ((45, 33, 17, 3), 37, 7),
        ((20, 9, 18), 300, 2),
        ((37, 35), 800, 5),
    ],
    ids=str,
)
def test_cuda_fused_gradients_match_reference(
    rng, monkeypatch, estimator, widths, batch_size, multiprocessor_count
):
    monkeypatch.setenv("FABIA_SHIM_MULTIPROCESSORS", str(multiprocessor_count))
    assert_gradients_match_reference(make_arguments(rng, widths, estimator, batch_size, scale=0.3))


@pytest.mark.usefixtures("select_executor")
@pytest.mark.parametrize("estimator", ["local", "nvil"])
def test_cuda_fused_gradients_match_reference_with_large_weights_and_logits(
    rng, monkeypatch, estimator
):
    """Logits reach 80, and with one block a thread's product of flip factors overflows."""
    monkeypatch.setenv("FABIA_SHIM_MULTIPROCESSORS", "1")
    arguments = make_arguments(rng, (600, 4), estimator, 128, scale=0.05)
    arguments["generative"][0][0] = rng.integers(-40, 41, (4, 600)).astype(float)
    assert_gradients_match_reference(arguments)


def test_cuda_fused_and_composed_executors_are_distinct(select_executor, model, table):
    if "compute capability 7" in _core.Device.named("cuda", None).description():
        pytest.skip("the fused executors need compute capability 8.0")
    fused = model.elbo(table[:4], device="cuda")
    select_executor("composed")
    assert not np.array_equal(fused, model.elbo(table[:4], device="cuda"))


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("refine", [False, True])
def test_cuda_fused_scores_match_composed(select_executor, rng, table, missing_fraction, refine):
    model = fabia.train(table, 35, select=None, steps=300)
    rows = np.where(rng.random((9, 30)) < missing_fraction, np.nan, table[:9])
    fused = model.log_likelihood(rows, 21, refine=refine, device="cuda")
    select_executor("composed")
    composed = model.log_likelihood(rows, 21, refine=refine, device="cuda")
    np.testing.assert_allclose(fused, composed, rtol=0, atol=SCORE_TOLERANCE)


@pytest.mark.usefixtures("select_executor")
def test_cuda_fused_stream_matches_cpu(table):
    bounds = []
    for device in ("cpu", "cuda"):
        stream = fabia.Stream(3, batch_size=8, learning_rate=0.001, device=device)
        stream.partial_fit(table[:24])
        stream.partial_fit(table[24:64])
        bounds.append(stream.model().elbo(table[:50]).mean())
    assert bounds[1] == pytest.approx(bounds[0], abs=1e-3)


def test_cuda_unknown_executor_is_rejected(select_executor, table):
    select_executor("fastest")
    with pytest.raises(ValueError, match="FABIA_CUDA_EXECUTOR must be 'fused' or 'composed'"):
        fabia.train(table, 3, steps=1, device="cuda")
