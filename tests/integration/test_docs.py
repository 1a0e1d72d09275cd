"""The examples in the README, the manual and `examples/` run."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from support import REPOSITORY_ROOT

PAGES = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]


def get_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


PYTHON_PAGES = [page for page in PAGES if get_code_blocks(page, "python")]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=lambda page: page.name)
def test_python_examples_print_the_values_in_their_comments(page, capsys, request, monkeypatch):
    code = "\n".join(get_code_blocks(page, "python"))
    if 'device="cuda"' in code:
        request.getfixturevalue("cuda")
        monkeypatch.delenv("FABIA_CUDA_EXECUTOR")
    exec(code, {})
    output = capsys.readouterr().out
    assert output
    for expected_line in re.findall(
        r"^print\(.*\)  # ([(\[\d][^a-z\n]*)(?<!\.)$", code, re.MULTILINE
    ):
        assert expected_line in output.splitlines()


def run_shell_script(script):
    for command, arguments in {"python": "", "fabia": "-m fabia"}.items():
        script = f'{command}() {{ "{sys.executable}" {arguments} "$@"; }}\n{script}'
    return subprocess.check_output(["bash", "-ec", script], text=True)


def test_command_line_examples_run():
    assert "node,block,probability" in run_shell_script(
        "".join(get_code_blocks(REPOSITORY_ROOT / "docs/command-line.md", "sh"))
    )
    assert "held-out rows" in Path("report.html").read_text(encoding="utf-8")


def test_readme_commands_run(table):
    """The first block is skipped: it installs the package and runs the tests."""
    pd.DataFrame(table[:50, :3]).add_prefix("q").rename_axis("id").to_excel("survey.xlsx")
    assert "hidden units" in run_shell_script(
        "".join(get_code_blocks(REPOSITORY_ROOT / "README.md", "sh")[1:])
    )
    assert Path("filled.csv").read_text().startswith("id,q0,q1,q2\n0,")


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        ("survey", "hidden units    2,"),
        ("topics", "hidden units    3,"),
        ("graph", "block 3: 30 nodes"),
    ],
)
def test_example_scripts_recover_the_planted_structure(name, expected_text, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(REPOSITORY_ROOT / "examples" / f"{name}.py")
    assert expected_text in capsys.readouterr().out
