"""Fuzzes `fabia.read`: python tests/fuzz/read.py TARGET -max_total_time=600

The targets are `delimited` (tables, ratings and edges), `counts` (svmlight, LDA-C, docword and
vocabularies) and `inferred` (format detection, and the validation around library readers).
"""

import struct
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fabia._read"]):
    import fabia
    from fabia._read import read_table_verbatim
    from fabia._read.csv_layout import infer_layout
    from fabia._read.csv_parser import CsvParser
    from fabia._read.header_detection import is_table_header
    from fabia._read.input_file import InputFile

TABLE_SEEDS = [
    b'Title\n,a,b\nx,1,"0,5"\n,,\n# note\n\'=y,NA,"p\nq"\n',
    b"\xef\xbb\xbfa;b\r\n0,5;yes\r\n1;no\r\n",
    b"1::2::3::4\n5::6::7::8\n",
    b"user\titem\trating\n007\t2\t3.5\n",
    b"% c\n1 2\n2 3\n",
    b"0 1 {'weight': 4}\n1 2 {}\n",
    b"source,target\nC#,NA\n",
    b"0,1,2\n1,0,1\n",
]
COUNT_SEEDS = [b"1 3:1 1:2\n0 qid:1 2:1 # c\n", b"2 0:2 2:1\n0\n", b"2\n3\n2\n1 1 2\n2 3 1\n"]
VOCABULARY_SEEDS = [b"a\nb\nc\n", b"a 1\nc 3\nb 2\n"]
OTHER_SEEDS = [
    b"%%MatrixMarket matrix coordinate integer general\n% c\n2 2 2\n1 1 1\n2 1 3\n",
    b"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3.5\n",
    b'graph [\nnode [ id 1 label "a" ]\nnode [ id 2 label "b" ]\nedge [ source 1 target 2 ] ]\n',
    struct.pack(">4i4B", 2051, 2, 1, 2, 0, 255, 51, 0),
    b"the cat sat on the mat\nand the dog sat on the cat all day\n",
]


def suppress_input_errors() -> suppress:
    return suppress(ValueError, MemoryError, OSError)


def fuzz_delimited(path: Path) -> None:
    for format, options in [("table", {}), ("table", {"index": 0}), ("ratings", {}), ("edges", {})]:
        with suppress_input_errors():
            frame = fabia.read(path, format, **options)
            assert frame.columns.is_unique
            assert format == "table" or frame.notna().all(axis=None)
    with suppress_input_errors():
        frame = fabia.read(path, "table")
        verbatim = read_table_verbatim(path, "utf-8", None, None, None, None)
        assert verbatim.shape == frame.shape
        assert (verbatim.isna().to_numpy() <= frame.isna().to_numpy()).all()
    for is_pair_list in (False, True):
        with suppress_input_errors():
            file = InputFile(path)
            layout = infer_layout(file, None, is_table_header, is_pair_list)
            check_normalization(CsvParser(file, layout), (0,) if is_pair_list else ())


def check_normalization(parser: CsvParser, id_columns: tuple[int, ...]) -> None:
    """Where Arrow parses the unmodified text, the normalized text must give the same table."""
    table = parser.parse_unmodified(id_columns)
    if table is None:
        return
    try:
        expected = parser.parse_normalized(id_columns)
    except ValueError as error:
        raise AssertionError("Arrow accepted text that the tokenizer rejects") from error
    assert table.equals(expected), (table.to_pydict(), expected.to_pydict())
    for column in id_columns:
        ids = ["" if value is None else str(value) for value in table[column].to_pylist()]
        assert ids == [row.cells[column] for row in parser.iter_rows()]


def fuzz_counts(path: Path) -> None:
    for format in ("svmlight", "lda_c", "docword"):
        for vocabulary in (None, 3):
            with suppress_input_errors():
                matrix = fabia.read(path, format, vocabulary=vocabulary)
                assert vocabulary in (None, matrix.shape[1])
                assert ((matrix.indices >= 0) & (matrix.indices < matrix.shape[1])).all()
    documents = path.with_name("documents")
    documents.write_bytes(b"1 0:1\n")
    with suppress_input_errors():
        words = fabia.read(documents, "lda_c", vocabulary=path).words
        assert all(words)
        assert len(set(words)) == len(words)


def fuzz_inferred(path: Path) -> None:
    with suppress_input_errors():
        fabia.read(path)


TARGETS: dict[str, tuple[Callable[[Path], None], list[bytes]]] = {
    "delimited": (fuzz_delimited, TABLE_SEEDS),
    "counts": (fuzz_counts, COUNT_SEEDS + VOCABULARY_SEEDS),
    "inferred": (fuzz_inferred, TABLE_SEEDS + COUNT_SEEDS + OTHER_SEEDS),
}


def main() -> None:
    target, seeds = TARGETS[sys.argv[1]]
    directory = Path(tempfile.mkdtemp(prefix="fabia-fuzz-"))  # libFuzzer exits without unwinding
    (directory / "seeds").mkdir()
    for index, seed in enumerate(seeds):
        (directory / "seeds" / str(index)).write_bytes(seed)
    require_memory = fabia._core.require_memory
    # A valid header can declare gigabytes. Simulate a memory limit of 100 MB.
    fabia._core.require_memory = lambda size, description: require_memory(
        size if size < 1e8 else 1e30, description
    )

    def run_target(content: bytes) -> None:
        (directory / "input").write_bytes(content)
        target(directory / "input")

    inputs = (
        []
        if any(not argument.startswith("-") for argument in sys.argv[2:])
        else [directory / "seeds"]
    )
    atheris.Setup([sys.argv[0], "-max_len=256", *sys.argv[2:], *map(str, inputs)], run_target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
