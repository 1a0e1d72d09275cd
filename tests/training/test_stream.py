"""`fabia.Stream`: incremental training with `partial_fit`."""

import signal
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fabia
from fabia import datasets

MULTINOMIAL = {"likelihood": "multinomial"}


def test_stream_recovers_planted_topics():
    planted = datasets.planted_topics(201_000)
    stream = fabia.Stream(12, **MULTINOMIAL)
    for first_row in range(0, 200_000, 2500):
        progress = stream.partial_fit(planted.data[first_row : first_row + 2500])
    model, held_out = stream.model(), planted.data[200_000:]
    assert (stream.rows, progress.step, progress.hidden) == (200_000, 2000, model.hidden)
    assert "on 200000 rows" in model.summary()
    true_scores = fabia.reference.log_likelihood(
        planted.weights, planted.biases, held_out.toarray(), "multinomial"
    )
    baseline_scores = fabia.train(held_out, (), steps=1, **MULTINOMIAL).log_likelihood(held_out)
    assert (
        model.log_likelihood(held_out, 100).mean()
        > 0.9 * true_scores.mean() + 0.1 * baseline_scores.mean()
    )


def test_stream_penalty_uses_the_cumulative_row_count(table):
    stream = fabia.Stream(4)
    for _ in range(30):
        progress = stream.partial_fit(table)
    means = stream.model().transform(table).mean(axis=0)
    penalty = 30 / (2 * 30_000) * np.log(30_000 * np.minimum(means, 1 - means)).sum()
    assert progress.bound - progress.gfic == pytest.approx(penalty, rel=0.02)


def test_stream_accepts_any_chunk_size_and_aligns_columns(table):
    frame = pd.DataFrame(table).add_prefix("c")
    models = []
    for column_step in (1, -1):
        stream = fabia.Stream(3)
        stream.partial_fit(frame[:7])
        steps = [
            stream.partial_fit(chunk.iloc[:, ::column_step]).step
            for chunk in (frame[:1], frame[:0], frame[:15])
        ]
        assert (steps, stream.rows) == ([2, 2, 5], 23)
        models.append(stream.model())
    assert models[0].columns == tuple(frame.columns)
    np.testing.assert_array_equal(models[0].weights[0], models[1].weights[0])


def test_stream_learns_words_absent_from_the_first_chunk():
    stream = fabia.Stream(1, **MULTINOMIAL)
    stream.partial_fit(np.tile([2, 0], (100, 1)))
    stream.partial_fit(np.tile([0, 10], (300, 1)))
    assert stream.model().sample(1).sum() == 8
    assert all(score != 0 for _, score in stream.model().topics()[0])


def test_interrupted_chunk_is_not_counted(table):
    stream = fabia.Stream(300, batch_size=1)
    stream.partial_fit(table[:5])
    chunk = sparse.csr_array((200_000, 30))
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        stream.partial_fit(chunk)
    stream.partial_fit(table[:5])
    assert stream.rows == 10


def test_invalid_chunk_leaves_the_stream_unchanged(table):
    stream = fabia.Stream(3)
    for call, message in [
        (stream.model, "no rows yet"),
        (lambda: stream.partial_fit(table[:0]), "no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    stream.partial_fit(table)
    weights_before = stream.model().weights[0]
    for rows, message in [
        (table[:, :5], "5 columns, but the stream has 30"),
        (sparse.csr_array(2 * table), "is 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            stream.partial_fit(rows)
    assert stream.rows == 1000
    np.testing.assert_array_equal(stream.model().weights[0], weights_before)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"select": "validation"}, "no validation"), ({"batch_size": 0}, "batch_size")],
)
def test_stream_constructor_rejects_invalid_options(options, message):
    with pytest.raises(ValueError, match=message):
        fabia.Stream(**options)


def test_cuda_stream_matches_cpu(cuda, table):
    weights = []
    for device in ("cpu", cuda):
        stream = fabia.Stream(3, batch_size=8, learning_rate=0.001, device=device)
        for chunk in np.split(table[:72], 3):
            stream.partial_fit(chunk)
        weights.append(stream.model().weights[0])
    np.testing.assert_allclose(*weights, atol=1e-4)
