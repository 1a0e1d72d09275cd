"""The `fabia` command in a subprocess: help, version, usage errors and exit codes."""

import os
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fabia
from fabia import _cli
from fabia._cli import demo
from support import REPOSITORY_ROOT

COMMAND = [sys.executable, "-m", "fabia"]
PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]


def run_fabia(*arguments, stdout=subprocess.PIPE):
    result = subprocess.run(
        [*COMMAND, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=120
    )
    assert "Traceback" not in result.stderr
    return result


def test_demo_recovers_the_planted_size():
    result = run_fabia("demo")
    assert (result.returncode, result.stderr) == (0, "")
    rows = re.findall(r"^(true|found|independent) .* (\d+) +(-[\d.]+)$", result.stdout, re.M)
    assert [row[:2] for row in rows] == [("true", "5"), ("found", "5"), ("independent", "0")]
    true_score, trained_score, independent_score = (float(row[2]) for row in rows)
    assert trained_score == pytest.approx(true_score, abs=0.3)
    assert trained_score > independent_score + 2


def test_version_matches_the_project_metadata():
    result = run_fabia("--version")
    assert (result.returncode, result.stdout) == (0, f"fabia {fabia.__version__}\n")
    assert fabia.__version__ == PROJECT["version"]


def test_cmake_dir_contains_the_package_config():
    result = run_fabia("--cmake-dir")
    assert result.returncode == 0
    directory = Path(result.stdout.removesuffix("\n"))
    assert directory.is_absolute()
    assert (directory / "fabiaConfig.cmake").is_file()


@pytest.mark.parametrize(
    ("arguments", "expected_text"), [(["--help"], "demo"), (["demo", "--help"], "--seed")], ids=str
)
def test_help_prints_usage(arguments, expected_text):
    result = run_fabia(*arguments)
    assert result.returncode == 0
    assert result.stdout.startswith("usage: fabia")
    assert expected_text in result.stdout


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ([], 2, "a command is required.*fabia demo"),
        (["dmeo"], 2, "'dmeo'.*demo"),
        (["demo", "--sead", "1"], 2, "--sead"),
        (["demo", "--seed", "abc"], 2, "--seed.*'abc'"),
        (["demo", "--seed", "-1"], 1, "fabia: seed.*-1"),
        (["demo", "--seed", str(2**64)], 1, "fabia: seed.*64-bit"),
    ],
    ids=str,
)
def test_invalid_arguments_are_reported(arguments, exit_code, message):
    result = run_fabia(*arguments)
    assert result.returncode == exit_code
    assert re.search(message, result.stderr)


def test_cli_exits_141_on_broken_pipe():
    """As in `fabia demo | head -1`."""
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with open(write_descriptor, "wb") as pipe:
        result = run_fabia("demo", stdout=pipe)
    assert (result.returncode, result.stderr) == (141, "")


def test_cli_exits_130_on_interrupt(monkeypatch, capsys, model):
    def train(*_, **__):
        raise fabia.Interrupted(model)

    monkeypatch.setattr(demo, "train", train)
    assert _cli.main(["demo"]) == 130
    assert capsys.readouterr().err == ""


def test_console_script_resolves_to_main():
    assert pkgutil.resolve_name(PROJECT["scripts"]["fabia"]) is _cli.main
