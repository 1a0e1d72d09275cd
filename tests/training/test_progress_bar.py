"""The `progress` option of `fabia.train`."""

import contextlib
import os
import re
import sys
import termios

import pytest

import fabia
from support.comparison import get_parameter_bytes


def test_progress_bar_shows_steps_bound_and_widths(table, capfd):
    model = fabia.train(table, (6, 3), select=None, steps=1000, progress=True)
    stdout, stderr = capfd.readouterr()
    assert stdout == ""
    assert stderr.count("\n") == 1
    bound = f"{model.history[-1].bound:.2f}"
    assert re.search(rf"\r100%\|.+\| 1000/1000 \[.*, bound {bound}, units 6-3\] *\n$", stderr)
    assert get_parameter_bytes(model) == get_parameter_bytes(
        fabia.train(table, (6, 3), select=None, steps=1000)
    )


def test_progress_bar_renders_without_a_total_or_hidden_units(table, capfd):
    fabia.train(table, (), progress=True, callback=lambda _: True)
    assert re.search(r"\r100 steps .*units none.*\n$", capfd.readouterr().err)


def test_progress_bar_fits_a_narrow_terminal(table):
    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 30))
    with (
        open(controller, "rb", buffering=0) as reader,
        open(terminal, "w", encoding="utf-8") as stderr,
        contextlib.redirect_stderr(stderr),
    ):
        fabia.train(table, 6, steps=100, progress=True)
        stderr.write("\n")  # the read would block if nothing had been written
        stderr.flush()
        lines = reader.read(4096).decode().splitlines()
    assert 0 < max(map(len, lines)) < 30


def test_progress_bar_ends_its_line_after_an_exception(table, capfd):
    with pytest.raises(ZeroDivisionError):
        fabia.train(table, 6, progress=True, callback=lambda _: 1 / 0)
    assert capfd.readouterr().err.endswith("\n")


@pytest.mark.parametrize("environment", ["pipe", "terminal", "notebook"])
@pytest.mark.parametrize("progress", [None, False])
def test_progress_bar_is_shown_by_default_only_in_terminals_and_notebooks(
    progress, environment, table, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: environment == "terminal")
    if environment == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    fabia.train(table, 6, steps=10, progress=progress)
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert bool(stderr) == (progress is None and environment != "pipe")


def test_training_works_without_stderr(table, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert fabia.train(table, 6, steps=1).hidden == (6,)
