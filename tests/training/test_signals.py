"""SIGINT and other signal handlers during training and scoring."""

import signal

import numpy as np
import pytest

import fabia
from support.comparison import get_parameter_bytes
from support.scripts import get_stdout, run_script, send_interrupt


@pytest.mark.parametrize("threads", ["1", "2"])
def test_sigint_during_training_raises_interrupted_with_the_model(threads, model_path):
    script = """
        def callback(status):
            if status.step == 100:
                print("ready")

        try:
            fabia.train(table, 64, steps=10**10, threads=int(sys.argv[2]), callback=callback)
        except KeyboardInterrupt as error:
            assert isinstance(error, fabia.Interrupted) and ".model" in str(error)
            error.model.save(sys.argv[1])
    """
    with run_script(script, model_path, threads) as process:
        send_interrupt(process)
        get_stdout(process)
    model = fabia.load(model_path)
    assert model.history[-1].step >= 100
    table = fabia.datasets.planted_network(200, 200).data
    assert model.elbo(table).mean() > fabia.train(table, (), steps=1).elbo(table).mean()


def test_sigint_in_the_callback_raises_interrupted_with_the_model(table):
    with pytest.raises(fabia.Interrupted) as caught:
        fabia.train(table, 6, callback=lambda _: signal.default_int_handler(signal.SIGINT, None))
    assert get_parameter_bytes(caught.value.model) == get_parameter_bytes(
        fabia.train(table, 6, callback=lambda _: True)
    )


@pytest.mark.parametrize(
    "call", ["log_likelihood(table, 10**7)", "transform(table, 2, samples=10**7)"]
)
def test_sigint_during_scoring_leaves_the_model_usable(call):
    script = f"""
        model = fabia.train(table, (64, 32), steps=1)
        before = model.elbo(table)
        try:
            print("ready")
            model.{call}
        except KeyboardInterrupt:
            print("stopped", np.array_equal(model.elbo(table), before))
    """
    with run_script(script) as process:
        send_interrupt(process)
        assert get_stdout(process) == "stopped True\n"


def test_stream_rejects_reentry_from_a_signal_handler(table):
    stream, rows = fabia.Stream(20, batch_size=1), np.tile(table, (1000, 1))
    previous_handler = signal.signal(signal.SIGALRM, lambda *_: stream.model())
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(RuntimeError, match="Stream is not reentrant"):
            stream.partial_fit(rows)
    finally:
        signal.signal(signal.SIGALRM, previous_handler)
    assert stream.rows == 0
