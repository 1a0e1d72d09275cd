"""The `callback` option, `fabia.Status` and the training history."""

import dataclasses
import json

import numpy as np
import pytest

import fabia
from support.comparison import get_parameter_bytes


def make_progress(status):
    return fabia.Progress(status.step, status.bound, status.gfic, status.hidden)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [(1, [1]), (99, [99]), (100, [100]), (101, [100, 101]), (300, [100, 200, 300])],
)
def test_callback_and_history_occur_every_100_steps_and_at_the_end(steps, expected, table):
    statuses = []
    model = fabia.train(table, 6, steps=steps, callback=statuses.append)
    assert [status.step for status in statuses] == expected
    assert {status.total_steps for status in statuses} == {steps}
    assert model.history == [make_progress(status) for status in statuses]


def test_history_of_a_converged_run_is_consistent(table):
    statuses = []
    model = fabia.train(table, 12, callback=statuses.append)
    history, last_entry = model.history, model.history[-1]
    assert history == [make_progress(status) for status in statuses]
    assert [entry.step for entry in history] == list(range(100, last_entry.step + 1, 100))
    assert statuses[0].total_steps is None
    assert {status.total_steps for status in statuses} == {None, last_entry.step}
    widths = [sum(entry.hidden) for entry in history]
    assert widths == sorted(widths, reverse=True)
    assert last_entry.hidden == model.hidden < (12,)
    assert all(entry.gfic < entry.bound < 0 for entry in history)
    assert last_entry.bound > history[0].bound
    assert last_entry.bound == pytest.approx(model.elbo(table).mean(), abs=0.2)
    for expected_text in (
        f"{last_entry.step} steps",
        "1000 rows",
        "from 12",
        f"{last_entry.bound:.2f}",
    ):
        assert expected_text in model.summary()


@pytest.mark.parametrize("steps", [1000, None])
@pytest.mark.parametrize("return_value", [True, np.True_], ids=["bool", "numpy"])
def test_callback_returning_true_stops_training(return_value, steps, table):
    models = []

    def callback(status):
        models.append(status.model())
        return return_value if status.step == 200 else None

    model = fabia.train(table, 6, steps=steps, callback=callback)
    assert [entry.step for entry in model.history] == [100, 200]
    assert len(models) == 2
    assert get_parameter_bytes(model) == get_parameter_bytes(models[-1])


@pytest.mark.parametrize("return_value", [None, False, np.False_, 1, "stop", np.ones(2)], ids=repr)
def test_callback_returning_another_value_does_not_stop_training(return_value, table):
    assert fabia.train(table, 6, steps=200, callback=lambda _: return_value).history[-1].step == 200


def test_falsy_callable_is_still_called(table):
    class StepLog(list):
        def __call__(self, status):
            self.append(status.step)

    log = StepLog()
    fabia.train(table, 6, steps=200, callback=log)
    assert log == [100, 200]


def test_status_converts_to_a_json_serializable_dict(table):
    statuses = []
    fabia.train(table, 6, steps=1, callback=statuses.append)
    assert json.loads(json.dumps(dataclasses.asdict(statuses[0])))["step"] == 1


def test_snapshots_are_immutable_and_do_not_affect_training(table):
    snapshots = []

    def callback(status):
        model = status.model()
        assert model.hidden == status.hidden
        assert model.history[-1] == make_progress(status)
        snapshots.append((model, get_parameter_bytes(model), model.elbo(table[:9])))

    final_model = fabia.train(table, (25, 10), steps=3000, callback=callback)
    assert sum(final_model.hidden) < sum(snapshots[0][0].hidden)
    assert (
        get_parameter_bytes(final_model)
        == snapshots[-1][1]
        == get_parameter_bytes(fabia.train(table, (25, 10), steps=3000))
    )
    for model, parameters, scores in snapshots:
        assert get_parameter_bytes(model) == parameters
        np.testing.assert_array_equal(model.elbo(table[:9]), scores)


def test_callback_exception_propagates(table):
    statuses = []

    def callback(status):
        statuses.append(status)
        raise KeyError("from callback")

    with pytest.raises(KeyError, match="from callback"):
        fabia.train(table, 6, steps=500, callback=callback)
    assert [entry.step for entry in statuses[0].model().history] == [100]
