"""`device="cuda"` through the public API. The kernel tests run on every backend."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import fabia


def run_info_command(**variables):
    command = [sys.executable, "-m", "fabia", "info"]
    return subprocess.check_output(command, text=True, env=os.environ | variables)


@cache
def is_emulated():
    return "CUDA shim" in run_info_command()


def test_info_describes_the_cpu_and_cuda():
    lines = run_info_command(OMP_NUM_THREADS="1").splitlines()
    assert f"cpu: {fabia.kernels.instruction_sets()[0]}, 1 thread" in lines
    assert lines[-1].startswith(("cuda: ", "device 'cuda' is not available: "))


def test_cuda_without_a_gpu_raises_device_error():
    script = "import fabia; fabia.train([[0, 1]], steps=1, device='cuda')"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "FABIA_SHIM_LACKS": "gpu"}
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    message = result.stderr.splitlines()[-1]
    assert message.startswith("fabia.DeviceError: device 'cuda' is not available")
    assert any(part in message for part in ("no CUDA backend", "NVIDIA driver", "sees no GPU"))


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"FABIA_SHIM_LACKS": "driver"}, "there is no NVIDIA driver"),
        ({"FABIA_SHIM_LACKS": "new-driver"}, "driver is for CUDA 11.8, and this build needs 13.0"),
        ({"FABIA_SHIM_LACKS": "gpu"}, "the driver sees no GPU"),
        ({"FABIA_SHIM_CAPABILITY": "70"}, "needs compute capability 7.5"),
    ],
)
def test_cuda_error_names_the_missing_component(cuda, variables, reason):
    if not is_emulated():
        pytest.skip("only the emulator can remove a component")
    assert reason in run_info_command(**variables)


def test_cuda_models_load_on_either_device(cuda, table, model_path):
    rows = table[:20]
    for training_device in ("cpu", cuda):
        model = fabia.train(table, (13, 3), steps=12, batch_size=9, device=training_device)
        model.save(model_path)
        loaded = fabia.load(model_path)
        np.testing.assert_allclose(loaded.elbo(rows, device=cuda), model.elbo(rows), atol=1e-4)


@pytest.mark.parametrize("executor", ["fused", "composed"])
def test_cuda_training_is_deterministic(cuda, table, monkeypatch, executor):
    monkeypatch.setenv("FABIA_CUDA_EXECUTOR", executor)
    options = {"steps": 7, "batch_size": 9, "estimator": "nvil", "device": cuda}
    first, second = (fabia.train(table, 5, **options) for _ in range(2))
    np.testing.assert_array_equal(first.recognition_weights[0], second.recognition_weights[0])


def test_cuda_network_larger_than_gpu_memory_is_rejected(cuda):
    with pytest.raises(MemoryError, match="GB of free GPU memory"):
        fabia.train(np.eye(3), (10**6, 10**6), device=cuda)


@pytest.mark.parametrize("executor", ["fused", "composed"])
def test_cuda_default_training_finds_the_planted_size(cuda, table, monkeypatch, executor):
    if is_emulated():
        pytest.skip("too slow on the emulator")
    monkeypatch.setenv("FABIA_CUDA_EXECUTOR", executor)
    assert fabia.train(table, device=cuda).hidden == (5,)
