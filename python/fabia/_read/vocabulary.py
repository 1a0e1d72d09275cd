"""Loads the words that name the columns of a count matrix."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from fabia._common.validation import FilePath, validate_column_names
from fabia._read.input_file import InputFile, add_error_prefix

Vocabulary = FilePath | Sequence[str] | int | None


def load_vocabulary(vocabulary: Vocabulary, encoding: str) -> list[str]:
    if isinstance(vocabulary, str | os.PathLike):
        with add_error_prefix(f"in the vocabulary {vocabulary}, "):
            words = _parse_word_list(InputFile(vocabulary, encoding).text.decode())
    else:
        words = validate_column_names(vocabulary)
    if duplicates := [word for word, count in Counter(words).items() if count > 1]:
        raise ValueError(f"the vocabulary has {duplicates[0]!r} more than once")
    if not words:
        raise ValueError("the vocabulary has no words")
    return words


def _parse_word_list(text: str) -> list[str]:
    """Parse lines of `word`, or of `word id` with ids from 0 or 1."""
    lines = [line.strip() for line in text.rstrip().split("\n")]
    if "" in lines:
        raise ValueError(f"line {lines.index('') + 1} has no word")
    matches = [re.fullmatch(r"(.*\S)\s+([0-9]{1,18})", line) for line in lines]
    if 2 * matches.count(None) >= len(lines):
        return lines
    min_id = 0 if any(match and int(match[2]) == 0 for match in matches) else 1
    words = [""] * len(lines)
    for line_number, match in enumerate(matches, 1):
        if not match or not 0 <= (index := int(match[2]) - min_id) < len(words) or words[index]:
            max_id = min_id + len(words) - 1
            raise ValueError(f"line {line_number} needs a unique id from {min_id} to {max_id}")
        words[index] = match[1]
    return words
