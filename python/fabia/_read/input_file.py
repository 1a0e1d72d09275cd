"""Access to the bytes and the decoded text of an input file."""

import codecs
import gzip
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from fabia import _core
from fabia._common.errors import ParameterError
from fabia._common.validation import FilePath
from fabia._read.workbook import convert_sheet_to_csv

_BOM = "\ufeff"  # concatenated files also have it after the first line
_BLOCK_SIZE = 1 << 22
_MEMORY_FACTOR = 4  # lower bound on the memory that parsing takes, per byte of input
_HEAD_LINE_COUNT = 100
_WIDE_HEAD_LINE_COUNT, _WIDE_HEAD_SIZE = 10, 1 << 16  # fewer lines once the head has this size


class InputFile:
    """A file and its text options. The text of a workbook is one sheet converted to CSV."""

    def __init__(
        self,
        path: FilePath,
        encoding: str = "utf-8",
        separator: str | None = None,
        sheet: str | int | None = None,
    ) -> None:
        self.path = Path(path)
        self.name = self.path.name.lower().removesuffix(".gz")
        self.suffix = Path(self.name).suffix
        self.is_gzipped = self.path.suffix.lower() == ".gz"
        self.is_workbook = self.suffix in (".xlsx", ".xlsm")
        self.separator = "," if self.is_workbook else separator
        self.sheet = sheet
        try:
            "".encode(encoding)  # unlike codecs.lookup, rejects binary codecs such as "hex"
            self.encoding = codecs.lookup(encoding).name
        except LookupError:
            raise _make_encoding_error(f"there is no encoding {encoding!r}") from None
        if separator not in (None, "::", *(set(map(chr, range(1, 128))) - set('"\r\n'))):
            raise ValueError(f"separator must be '::' or one ASCII character, not {separator!r}")
        if self.path.is_fifo() or self.path.is_char_device():  # the file is opened more than once
            raise ValueError(f"{path} is a pipe or a device: save its content as a file first")
        if sheet is not None and not self.is_workbook:
            raise ParameterError(f"{path} is not an xlsx workbook", "sheet", "omit {sheet}")

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], gzip.open(self.path)) if self.is_gzipped else self.path.open("rb")

    def read_bytes(self) -> bytes:
        """Return the whole content, decompressed."""
        if not self.is_gzipped:
            _core.require_memory(_MEMORY_FACTOR * self.path.stat().st_size, "reading the file")
            return self.path.read_bytes()
        with self.open() as stream, io.BytesIO() as buffer:
            while buffer.write(stream.read(_BLOCK_SIZE)):  # gzip stores no reliable total size
                _core.require_memory(_MEMORY_FACTOR * buffer.tell(), "unzipping the file this far")
            return buffer.getvalue()

    @cached_property
    def text(self) -> bytes:
        """The whole text as UTF-8, with LF line endings and no byte order mark."""
        text = self.read_bytes()
        if self.is_workbook:
            text = convert_sheet_to_csv(text, self.sheet).encode()
        elif self.encoding != "utf-8" or not text.isascii():
            try:
                text = text.decode(self.encoding).replace(_BOM, "").encode()
            except UnicodeDecodeError as error:
                line_number = get_line_number(text, error.start)
                raise _make_encoding_error(f"line {line_number} is not {self.encoding}") from None
        if (offset := text.find(b"\0")) >= 0:
            reason = f"line {get_line_number(text, offset)} has a null byte"
            raise _make_encoding_error(f"{reason}, so the file is binary or not {self.encoding}")
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text

    @cached_property
    def head(self) -> list[str]:
        """The first lines of `text`. Usually does not read the rest of the file."""
        if not self.is_workbook:
            with io.TextIOWrapper(self.open(), self.encoding, "replace") as stream:
                lines = _read_head(iter(lambda: stream.readline(_BLOCK_SIZE), ""))
            if all(len(line) < _BLOCK_SIZE and "\0" not in line for line in lines):
                return [line.replace(_BOM, "") for line in lines]
        return _read_head(iter_lines(self.text))

    def remove_matches(self, pattern: bytes) -> None:
        self.text = re.sub(pattern, b"", self.text)
        self.head = _read_head(iter_lines(self.text))


@contextmanager
def add_error_prefix(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to the message of any ValueError raised in the block."""
    try:
        yield
    except ParameterError as error:
        raise error.add_prefix(prefix) from None
    except ValueError as error:
        raise ValueError(f"{prefix}{error}") from None


def iter_lines(text: bytes) -> Iterable[str]:
    return map(bytes.decode, io.BytesIO(text))


def get_line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def _make_encoding_error(reason: str) -> ParameterError:
    suggestion = "specify {encoding}, such as 'cp1252' (Excel's CSV), 'latin-1' or 'utf-16'"
    return ParameterError(reason, "encoding", suggestion)


def _read_head(lines: Iterable[str]) -> list[str]:
    """Return enough lines to infer the layout. Comments and blank lines do not count."""
    head: list[str] = []
    line_count = size = 0
    for line in lines:
        head.append(line)
        line_count += line.lstrip(",; \t\n")[:1] not in "#%"
        size += len(line)
        if line_count >= (_HEAD_LINE_COUNT if size < _WIDE_HEAD_SIZE else _WIDE_HEAD_LINE_COUNT):
            break
        if size > _BLOCK_SIZE:
            _core.require_memory(100.0 * size, "reading the first lines")
    return head
