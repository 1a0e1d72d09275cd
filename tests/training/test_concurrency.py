"""Threads, forked processes and the caller's process state."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fabia
from support.comparison import get_parameter_bytes
from support.scripts import TIMEOUT_SECONDS, get_stdout, run_script


def test_forked_process_can_train_and_score():
    script = """
        import multiprocessing

        def train_model():
            return fabia.train(table, 64, steps=20, threads=2)

        def compute_scores(_):
            return model.elbo(table, threads=2), train_model().elbo(table, threads=2)

        model = train_model()
        expected = compute_scores(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_equal(pool.map(compute_scores, range(2)), [expected] * 2)
        np.testing.assert_equal(compute_scores(0), expected)
    """
    with run_script(script) as process:
        get_stdout(process)


def test_concurrent_scoring_matches_serial_scoring(model, table, model_path):
    def compute_scores(model, seed):
        rows = table[seed : seed + 50 + seed]
        return (
            model.elbo(rows, seed=seed),
            model.log_likelihood(rows, 100, seed, threads=2),
            model.transform(rows, 2, seed=seed),
            model.sample(50, seed),
        )

    def compute_scores_concurrently(seed):
        barrier.wait(TIMEOUT_SECONDS)
        return compute_scores(loaded_model, seed)

    # A newly loaded model, so that the threads also race on its lazy initialization.
    model.save(model_path)
    loaded_model = fabia.load(model_path)
    barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compute_scores_concurrently, range(12)))
    np.testing.assert_equal(results, [compute_scores(model, seed) for seed in range(12)])


def test_snapshots_from_another_thread_are_safe_during_pruning():
    script = """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        table = fabia.datasets.planted_network().data
        statuses, finished = [], threading.Event()

        def take_snapshots():
            while not finished.wait(1e-5):
                if statuses:
                    statuses[-1].model()

        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(take_snapshots)
            try:
                for seed in range(6):
                    options = {"prune_threshold": 0.2, "threads": 1, "callback": statuses.append}
                    fabia.train(table, (200, 100), steps=800, seed=seed, **options)
            finally:
                finished.set()
            future.result()
    """
    with run_script(script) as process:
        get_stdout(process)


def test_concurrent_training_matches_serial_training(table):
    def train_model(seed):
        return get_parameter_bytes(fabia.train(table, 40, steps=120, seed=seed, threads=2))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(train_model, range(3))) == [train_model(seed) for seed in range(3)]


def are_denormals_enabled():
    denormal = np.array([2], np.uint32).view(np.float32)
    return (denormal * np.float32(2)).view(np.uint32)[0] == 4


@pytest.mark.parametrize("threads", [1, 2])
def test_callers_floating_point_mode_is_preserved(threads):
    table = fabia.datasets.planted_network(200, 200).data
    denormal_states = [are_denormals_enabled()]
    model = fabia.train(
        table,
        64,
        steps=101,
        threads=threads,
        callback=lambda _: denormal_states.append(are_denormals_enabled()),
    )
    denormal_states.append(are_denormals_enabled())
    for method in (model.elbo, model.transform):
        method(table, threads=threads)
        denormal_states.append(are_denormals_enabled())
    model.sample(500, threads=threads)
    assert [*denormal_states, are_denormals_enabled()] == [True] * 7


@pytest.mark.parametrize("call", ["fabia.train(rows, steps=10**7)", "model.elbo(rows, 10**7)"])
def test_interpreter_exits_cleanly_while_a_daemon_thread_computes(call):
    script = f"""
import fabia, threading, time
class SlowFinalizer:
    def __del__(self, sleep=time.sleep): sleep(0.25)
finalizer, rows = SlowFinalizer(), fabia.datasets.planted_network().data
model = fabia.train(rows, steps=5)
threading.Thread(target=lambda: {call}, daemon=True).start()
time.sleep(0.1)
"""
    script += "import sys; sys.finalizer = finalizer; del finalizer"
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0
