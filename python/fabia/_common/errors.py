"""Errors whose suggested fix is spelled differently in Python and on the command line."""

from collections.abc import Callable
from string import Formatter

# Maps a parameter name and its suggested value, if any, to the syntax of one interface.
ParameterFormatter = Callable[[str, object], str]


class ParameterError(ValueError):
    """Invalid input that the caller can fix by setting `parameter`, to `value` if that is given.

    `reason` is literal text. `suggestion` is empty, or a template in which each `{name}` stands
    for a parameter: `ParameterError("the header is ambiguous", "header", "specify {header}")`.
    """

    def __init__(self, reason: str, parameter: str, suggestion: str, value: object = None) -> None:
        super().__init__(reason, parameter, suggestion, value)
        self.reason = reason
        self.parameter = parameter
        self.suggestion = suggestion
        self.value = value

    def __str__(self) -> str:
        return self.format_message(format_python_parameter)

    def format_message(self, format_parameter: ParameterFormatter) -> str:
        if not self.suggestion:
            return self.reason
        fields = {
            name: format_parameter(name, self.value if name == self.parameter else None)
            for _, name, _, _ in Formatter().parse(self.suggestion)
            if name
        }
        return f"{self.reason}: {self.suggestion.format_map(fields)}"

    def add_prefix(self, prefix: str) -> "ParameterError":
        """Return a copy whose reason starts with `prefix`, such as a file path."""
        return ParameterError(prefix + self.reason, self.parameter, self.suggestion, self.value)


def format_python_parameter(name: str, value: object) -> str:
    match name:
        # In Python these three are DataFrame methods, not keyword arguments.
        case "row_label":
            return "set_index" if value is None else f"set_index({value!r})"
        case "categorical":
            return "astype('category')"
        case "drop":
            return "DataFrame.drop"
    return f"`{name}`" if value is None else f"{name}={value!r}"
