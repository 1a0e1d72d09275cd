"""C++ programs built against the installed package with `find_package(fabia)`."""

import os
import re
import subprocess
import sys
import sysconfig

import numpy as np
import pytest

import fabia
from support import REPOSITORY_ROOT

EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "examples" / "embed"


def run_command(*command):
    # The scripts directory contains the cmake that pip installed.
    search_path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PATH": search_path}
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_project(source_directory, build_directory, *options):
    cmake_directory = run_command(sys.executable, "-m", "fabia", "--cmake-dir").strip()
    run_command(
        "cmake",
        "-S",
        source_directory,
        "-B",
        build_directory,
        f"-Dfabia_DIR={cmake_directory}",
        *options,
    )
    run_command("cmake", "--build", build_directory)
    return build_directory


@pytest.fixture(scope="module")
def executable(tmp_path_factory):
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    return build_project(EXAMPLE_DIRECTORY, tmp_path_factory.mktemp("embed"), flags) / "embed"


def test_python_loads_a_model_trained_in_cpp(executable, tmp_path):
    output = run_command(executable, tmp_path / "model")
    model = fabia.load(tmp_path / "model")
    assert model.hidden == (3,)
    assert model.summary() in output
    held_out_score, zero_row_score = map(
        float, re.findall(r": (-\d+\.\d{4})$", output, re.MULTILINE)
    )
    assert model.log_likelihood(np.zeros((1, 24)))[0] == pytest.approx(zero_row_score, abs=1e-4)
    entropy = 3 * np.log(2) - 24 * (0.1 * np.log(0.1) + 0.9 * np.log(0.9))
    assert held_out_score == pytest.approx(-entropy, abs=0.35)


def test_cpp_program_catches_typed_errors(executable, tmp_path):
    result = subprocess.run(
        [executable, tmp_path / "absent" / "model"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "absent/model: No such file" in result.stderr


def test_cpp_documentation_examples_compile_and_run(tmp_path, monkeypatch):
    page = (REPOSITORY_ROOT / "docs" / "cpp.md").read_text()
    lines = "".join(re.findall(r"```cpp\n(.*?)```", page, re.DOTALL)).splitlines(keepends=True)
    includes = "".join(line for line in lines if line.startswith("#"))
    body = "".join(line for line in lines if not line.startswith("#"))
    return_statement = "return !(perplexity > 1 && filled(2, 1) > 0 && filled(2, 1) < 1);"
    (tmp_path / "main.cpp").write_text(f"{includes}int main() {{\n{body}{return_statement}\n}}\n")
    (cmake_example,) = re.findall(r"```cmake\n(.*?)```", page, re.DOTALL)
    cmake_preamble = (
        "cmake_minimum_required(VERSION 3.22)\nproject(host CXX)\nadd_executable(host main.cpp)\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(cmake_preamble + cmake_example)
    monkeypatch.chdir(tmp_path)
    run_command(build_project(tmp_path, tmp_path / "build") / "host")
    assert fabia.load("model.safetensors").history[-1].step == 1000


@pytest.mark.skipif(sys.platform != "linux", reason="needs ldd")
def test_cpp_program_does_not_link_python(executable):
    libraries = [line.split()[0] for line in run_command("ldd", executable).splitlines()]
    assert "libfabia.so" in libraries
    assert not any("python" in library for library in libraries)
