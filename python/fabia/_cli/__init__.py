"""The `fabia` command."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from fabia import _core
from fabia._cli.parser import create_parser
from fabia._common.errors import ParameterError

# These are reported as one line, without a traceback.
_USER_ERRORS = (
    ValueError,
    TypeError,
    OSError,
    MemoryError,
    ImportError,
    FloatingPointError,
    _core.DeviceError,
)

# The parameters whose flag is not `--<parameter>`.
_FLAG_BY_PARAMETER = {"row_label": "--index", "header": "--header or --no-header"}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = create_parser()
    options = parser.parse_args(arguments)
    try:
        if options.cmake_dir:
            print(Path(_core.__file__).parent / "lib" / "cmake" / "fabia")
        elif options.run is None:
            parser.error("a command is required, such as: fabia demo")
        else:
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Otherwise the flush at interpreter exit raises again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except _USER_ERRORS as error:
        print(f"fabia: {_format_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _format_error(error: Exception) -> str:
    if isinstance(error, ParameterError):
        return error.format_message(_format_flag)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or "out of memory"  # Python's own MemoryError has no message


def _format_flag(parameter: str, value: object) -> str:
    name = parameter.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    flag = _FLAG_BY_PARAMETER.get(parameter, f"--{name}")
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"
