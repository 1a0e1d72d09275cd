"""A `ParameterError` suggests its fix in the syntax of the interface that reports it."""

import pickle

import pytest

from fabia._cli import _format_error
from fabia._common.errors import ParameterError


@pytest.mark.parametrize(
    ("parameter", "value", "python_syntax", "command_line_syntax"),
    [
        ("encoding", None, "`encoding`", "--encoding"),
        ("batch_size", 8, "batch_size=8", "--batch-size 8"),
        ("likelihood", "multinomial", "likelihood='multinomial'", "--likelihood multinomial"),
        ("header", None, "`header`", "--header or --no-header"),
        ("header", True, "header=True", "--header"),
        ("header", False, "header=False", "--no-header"),
        ("row_label", "Person {ID}", "set_index('Person {ID}')", "--index 'Person {ID}'"),
        ("row_label", 0, "set_index(0)", "--index 0"),
        ("categorical", None, "astype('category')", "--categorical"),
    ],
)
def test_suggestion_is_formatted_per_interface(
    parameter, value, python_syntax, command_line_syntax
):
    error = ParameterError("reason", parameter, f"use {{{parameter}}}", value)
    assert str(error) == f"reason: use {python_syntax}"
    assert _format_error(error) == f"reason: use {command_line_syntax}"


def test_user_text_in_the_reason_is_not_rewritten():
    reason = "column '{drop} it' has the value 'format=set_index'"
    assert _format_error(ParameterError(reason, "drop", "use {drop}")) == f"{reason}: use --drop"


def test_error_without_a_suggestion_is_its_reason():
    error = ParameterError("steps must be positive", "steps", "")
    assert str(error) == _format_error(error) == "steps must be positive"


def test_parameter_error_survives_pickling():
    error = pickle.loads(pickle.dumps(ParameterError("reason", "sheet", "use {sheet}", "a")))
    assert (error.parameter, str(error)) == ("sheet", "reason: use sheet='a'")
