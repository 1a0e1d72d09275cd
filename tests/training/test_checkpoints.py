"""A stopped or killed run resumes from its checkpoint with bitwise identical results."""

import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.numpy

import fabia
from fabia import datasets
from support.model_files import (
    replace_entries,
    serialize_model,
)


def make_stop_callback(step_interval):
    return lambda status: status.step % step_interval == 0


RUN_OPTIONS = {
    "search": {"hidden": (12, 4)},
    "nvil": {"hidden": 9, "estimator": "nvil", "steps": 9000},
    "validation": {"hidden": 7, "select": "validation", "steps": 9000},
    "counts": {"hidden": 8, "likelihood": "multinomial", "steps": 8000, "batch_size": 16},
}


@pytest.mark.parametrize("run_name", RUN_OPTIONS)
def test_resume_in_every_phase_is_bitwise_identical(table, model_path, run_name):
    data = datasets.planted_topics(300, 30).data if run_name == "counts" else table
    uninterrupted = fabia.train(data, **RUN_OPTIONS[run_name])
    steps = []
    while not steps or steps[-1] < uninterrupted.history[-1].step:
        model = fabia.train(
            data, **RUN_OPTIONS[run_name], checkpoint=model_path, callback=make_stop_callback(300)
        )
        steps.append(model.history[-1].step)
    assert steps[:-1] == list(range(300, steps[-1], 300))
    assert serialize_model(model, model_path.parent) == serialize_model(
        uninterrupted, model_path.parent
    )


def test_resume_after_sigkill_is_bitwise_identical(table, model_path):
    # The script saves after every chunk, and its short chunks end between pruning steps.
    script = """
import sys, fabia
from unittest.mock import patch
patch("fabia._training.checkpoint._MIN_INTERVAL_SECONDS", 0).start()
patch("fabia._training.checkpoint._INTERVAL_TO_WRITE_RATIO", 0).start()
patch("fabia._training.train._CHUNK_SECONDS", 5e-4).start()
data = fabia.datasets.planted_network().data
print(flush=True)
fabia.train(data, 12, checkpoint=sys.argv[1], threads=1)
"""
    steps = []
    for delay in np.random.default_rng(0).uniform(0.02, 0.12, 6):
        with subprocess.Popen(
            [sys.executable, "-c", script, model_path], stdout=subprocess.PIPE
        ) as process:
            process.stdout.readline()
            while not model_path.exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(delay)
            process.kill()
        steps.append(fabia.load(model_path).history[-1].step)
    assert steps == sorted(steps)
    resumed, uninterrupted = fabia.train(table, 12, checkpoint=model_path), fabia.train(table, 12)
    assert serialize_model(resumed, model_path.parent) == serialize_model(
        uninterrupted, model_path.parent
    )


def test_keyboard_interrupt_writes_the_checkpoint(table, model_path):
    def raise_interrupt(status):
        if status.step == 200:
            raise KeyboardInterrupt

    with pytest.raises(fabia.Interrupted):
        fabia.train(table, 4, steps=500, checkpoint=model_path, callback=raise_interrupt)
    callback_steps = []
    fabia.train(
        table,
        4,
        steps=500,
        checkpoint=model_path,
        callback=lambda status: callback_steps.append(status.step),
    )
    assert callback_steps == [300, 400, 500]


def test_finished_checkpoint_returns_the_model_without_training(table, model_path):
    model = fabia.train(table, 4, steps=150, checkpoint=model_path)
    resumed = fabia.train(table, 4, steps=150, checkpoint=model_path, callback=pytest.fail)
    assert (
        serialize_model(resumed, model_path.parent)
        == serialize_model(fabia.load(model_path), model_path.parent)
        == serialize_model(model, model_path.parent)
    )


@pytest.mark.parametrize("likelihood", ["bernoulli", "multinomial"])
def test_stream_resume_is_bitwise_identical(table, model_path, likelihood):
    chunks = np.split(np.tile(table, (3, 1)), 12)
    options = {"hidden": 6, "likelihood": likelihood, "estimator": "nvil", "batch_size": 20}
    uninterrupted = fabia.Stream(**options)
    for chunk in chunks:
        uninterrupted.partial_fit(chunk)
        resumed = fabia.Stream(**options, checkpoint=model_path)
        resumed.partial_fit(chunks[resumed.rows // 250])
    assert serialize_model(resumed.model(), model_path.parent) == serialize_model(
        uninterrupted.model(), model_path.parent
    )


def test_mismatched_run_is_rejected_and_the_file_is_unchanged(table, model_path):
    fabia.train(table, 4, steps=10, checkpoint=model_path)
    saved_bytes = model_path.read_bytes()
    for data, overrides, message in [
        (table[::-1], {}, "on other data"),
        (table, {"validation": table[:5]}, "on other data"),
        (table, {"hidden": 5}, r"with hidden=\(4\)"),
        (table, {"steps": 20}, "with steps=10"),
        (table, {"seed": 1}, "with seed=0"),
        (table, {"learning_rate": 0.1}, "with learning_rate=default"),
    ]:
        with pytest.raises(ValueError, match=message):
            fabia.train(data, **{"hidden": 4, "steps": 10, **overrides}, checkpoint=model_path)
    with pytest.raises(ValueError, match="on other data"):
        fabia.Stream(4, checkpoint=model_path)
    assert model_path.read_bytes() == saved_bytes


def test_checkpoint_keeps_its_column_names(table, model_path):
    stream = fabia.Stream(2, columns=list("abc"), checkpoint=model_path)
    stream.partial_fit(table[:, :3])
    with pytest.raises(ValueError, match="other names"):
        fabia.Stream(2, columns=list("cba"), checkpoint=model_path)
    assert fabia.Stream(2, checkpoint=model_path).model().columns == ("a", "b", "c")


def test_stream_model_updates_the_checkpoint(table, model_path):
    stream = fabia.Stream(2, checkpoint=model_path)
    for _ in range(3):
        stream.partial_fit(table)
    stream.model()
    assert fabia.Stream(2, checkpoint=model_path).rows == 3000


def test_checkpoint_does_not_overwrite_a_file_created_during_the_run(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stream = fabia.Stream(2, checkpoint="run")
    (tmp_path / "run").write_text("notes")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(FileExistsError, match="rows were trained on"):
        stream.partial_fit(table)
    assert (tmp_path / "run").read_text() == "notes"


def test_checkpoint_does_not_overwrite_a_non_checkpoint_file(table, model, model_path):
    model.save(model_path)
    for contents_before, message in [
        (model_path.read_bytes(), "not the state"),
        (b"a plain text file", "not a fabia model"),
    ]:
        model_path.write_bytes(contents_before)
        with pytest.raises(fabia.BadModelFile, match=message):
            fabia.train(table, checkpoint=model_path)
        assert model_path.read_bytes() == contents_before


def test_unwritable_checkpoint_path_fails_before_the_first_callback(table, tmp_path):
    with pytest.raises(FileNotFoundError):
        fabia.train(table, checkpoint=tmp_path / "absent" / "run", callback=pytest.fail)


def test_resume_rejects_each_missing_or_invalid_state_tensor(table, model_path):
    options = {"hidden": 3, "select": "validation", "batch_size": 8, "checkpoint": model_path}
    fabia.train(table[:30], **options, callback=make_stop_callback(2100))
    saved_bytes = model_path.read_bytes()
    tensors = safetensors.numpy.load(saved_bytes)
    assert "state.search.trial.challenger.step" in tensors
    for name in (name for name in tensors if name.startswith("state.")):
        replacements = [None, np.full(1, -1)] if tensors[name].dtype == np.int64 else [None]
        for replacement in replacements:
            model_path.unlink()
            model_path.write_bytes(replace_entries(saved_bytes, {name: replacement}))
            with pytest.raises(fabia.BadModelFile):
                fabia.train(table[:30], **options)


def test_cuda_resume_is_bitwise_identical(cuda, table, model_path):
    options = {"hidden": 3, "steps": 104, "batch_size": 4, "device": cuda}
    fabia.train(table, **options, checkpoint=model_path, callback=make_stop_callback(100))
    resumed, uninterrupted = (
        fabia.train(table, **options, checkpoint=model_path),
        fabia.train(table, **options),
    )
    assert serialize_model(resumed, model_path.parent) == serialize_model(
        uninterrupted, model_path.parent
    )
