import os
import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fabia

pytest.register_assert_rewrite("support")

settings.register_profile(
    "fabia",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("fabia")
# A shell starts background jobs with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=fabia.kernels.instruction_sets())
def instruction_set(request, monkeypatch):
    """Run the test once for each instruction set of this machine."""
    monkeypatch.setenv("FABIA_INSTRUCTION_SET", request.param)
    return request.param


@pytest.fixture
def cuda(monkeypatch):
    """Skip the test without a GPU, or fail it if FABIA_REQUIRE_GPU is set.

    The test's name or parameters must contain "cuda", so that `pytest -k cuda` selects it.
    """
    # The fused executors compute in float16, which exceeds these tests' float32 tolerances.
    monkeypatch.setenv("FABIA_CUDA_EXECUTOR", "composed")
    try:
        with fabia.kernels.using(device="cuda"):
            return "cuda"
    except fabia.DeviceError as error:
        (pytest.fail if os.environ.get("FABIA_REQUIRE_GPU") else pytest.skip)(str(error))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Run the test once for each value of the `device` option."""
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture(params=[*fabia.kernels.instruction_sets(), "cuda"])
def every_backend(request):
    """Run the test's `fabia.kernels` calls on each instruction set and on the GPU."""
    if request.param == "cuda":
        options = {"device": request.getfixturevalue("cuda")}
    else:
        options = {"instruction_set": request.param}
    with fabia.kernels.using(**options):
        yield


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def table():
    """1,000 binary rows of 30 columns, sampled from a network with 5 hidden units."""
    return fabia.datasets.planted_network().data


@pytest.fixture(scope="session")
def model(table):
    """A two-layer model with too many units for exact enumeration."""
    return fabia.train(table, (20, 9), select=None, steps=450)
