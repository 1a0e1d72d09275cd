"""Converts Python arguments to the types that the core takes. The core checks their ranges."""

import os
from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Integral, Real

from fabia import _core

FilePath = str | os.PathLike[str]

# Takes the parameter's name, for error messages, and its value.
type Validator[T] = Callable[[str, object], T]


def validate_int(name: str, value: object) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not -(2**63) <= int(value) < 2**63:
        raise ValueError(f"{name} must fit in a signed 64-bit integer; got {value}")
    return int(value)


def validate_float(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def validate_bool(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def validate_str(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"{name} is {value!r}, which cannot be encoded as UTF-8") from None
    return value


def validate_optional[T](validate: Validator[T], name: str, value: object) -> T | None:
    return None if value is None else validate(name, value)


def validate_list[T](validate: Validator[T], name: str, value: object) -> list[T]:
    """Validate each item of an ordered iterable. A scalar becomes a list of one item."""
    if isinstance(value, Set | Mapping):
        raise TypeError(f"{name} must be an ordered sequence, not a {type(value).__name__}")
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [validate(f"{name}[{index}]", item) for index, item in enumerate(value)]
    return [validate(name, value)]


def validate_column_names(columns: object) -> list[str]:
    """Return the names as strings, in order. A mapping gives the index of each name."""
    if isinstance(columns, Mapping):
        if set(columns.values()) != set(range(len(columns))):
            raise ValueError("columns, as a mapping, must give each name a position counted from 0")
        columns = sorted(columns, key=columns.__getitem__)
    if type(columns) is list and "".join(names := list(map(str, columns))).isascii():
        return names  # ASCII is valid UTF-8, so the per-name check is skipped
    return validate_list(lambda name, label: validate_str(name, str(label)), "columns", columns)


def encode_path(path: FilePath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"the path {path!r} contains a null character")
    return encoded


def create_device(device: str, threads: int | None) -> _core.Device:
    return _core.Device.named(
        validate_str("device", device), validate_optional(validate_int, "threads", threads)
    )


def create_score_options(
    seed: int, device: str, threads: int | None, refine: bool = True
) -> _core.ScoreOptions:
    return _core.ScoreOptions(validate_int("seed", seed), create_device(device, threads), refine)
