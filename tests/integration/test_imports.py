"""Import cost, optional dependencies, and the syntax that the GPU check's Python can parse."""

import ast
import subprocess
import sys

import pytest

from support import REPOSITORY_ROOT

EXPENSIVE_LIBRARIES = {
    *("jinja2", "matplotlib", "networkx", "openpyxl", "pandas"),
    *("pyarrow", "scipy", "sklearn", "tqdm"),
}


def run_python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.skipif(sys.version_info < (3, 15), reason="imports are eager before Python 3.15")
def test_array_workflow_imports_no_expensive_library():
    loaded_modules = run_python(
        "import pickle, sys, fabia, fabia._cli\n"
        "model = pickle.loads(pickle.dumps(fabia.train([[0, 1], [1, 0]], 2, steps=1)))\n"
        "model.transform(model.sample(2)), model.impute([[0, float('nan')]], labels=True)\n"
        "fabia.factorize(([0, 1], [0, 1], [1, 2])).interval(0, 1)\n"
        "fabia._cli.create_parser()\n"
        "print(*sys.modules)"
    )
    assert not EXPENSIVE_LIBRARIES & set(loaded_modules.split())


def test_help_works_without_optional_dependencies():
    help_text = run_python(
        "import sys\nsys.modules.update(matplotlib=None, sklearn=None)\nimport fabia\nhelp(fabia)"
    )
    assert "class BeliefNet" in help_text


@pytest.mark.parametrize("directory", ["bench", "python", "tests"])
def test_sources_parse_as_python_3_12(directory):
    paths = list((REPOSITORY_ROOT / directory).rglob("*.py"))
    assert paths
    for path in paths:
        ast.parse(path.read_bytes(), path, feature_version=(3, 12))
