"""Reading tables from delimited text and workbooks."""

import gzip
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fabia
from fabia._common.errors import ParameterError
from fabia._read import detect_format
from support.frame_cells import get_cells

CLEAN = "café,b,c\n1,0.5,yes\n0,,no\n1,0.25,None\n"
EXPECTED = pd.DataFrame({"café": [1, 0, 1], "b": [0.5, np.nan, 0.25], "c": ["yes", "no", "None"]})
CELLS = [["café", "b", "c"], [1, 0.5, "yes"], [0, None, "no"], [1, 0.25, "None"]]


VARIANTS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'café,b,c\n1,"0,5",yes\n0,,no\n1,"0,25",None\n',
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "aligned": "café    b     c\n   1  0.5   yes\n   0   NA    no\n   1\t0.25  None\n",
    "title": "Survey of 2020\n\n" + CLEAN,
    "padded titles": "Survey,,\nWave 2,,\n,,\n" + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n\n  \n") + ",,\n,,\n",
    "empty outer columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "comments": "# made by me, you, them\n#x\n" + CLEAN.replace("yes\n", 'yes\n# a 5" note\n'),
    **{
        marker: CLEAN.replace(",,", f",{marker},")
        for marker in ["NA", "n/a", "nAn", "#N/A", "null", "?"]
    },
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_table_variants_parse_to_the_same_frame(read_content, text):
    assert_frame_equal(read_content(text, "data.txt", "table"), EXPECTED)


def test_gzip_and_declared_encodings_parse_to_the_same_frame(read_content):
    assert_frame_equal(read_content(CLEAN, "data.csv.gz"), EXPECTED)
    for encoding in ["cp1252", "utf-16", "utf-16-le"]:
        assert_frame_equal(read_content(CLEAN.encode(encoding), encoding=encoding), EXPECTED)
        with pytest.raises(ValueError, match=r"data\.csv: line 1 .*`encoding`"):
            read_content(CLEAN.encode(encoding))


def test_truncated_gzip_raises_value_error(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-10])
    with pytest.raises(ValueError, match=r"data\.csv\.gz: the file is truncated"):
        fabia.read(tmp_path / "data.csv.gz")


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("0,1\n1,1\n", [0, 1], 2),
        ("yes,no\nno,no\n", [0, 1], 2),
        ("NA,1,0\n1,1,0\n", [0, 1, 2], 2),
        (",1,0\n0,1,1\n1,0,0\n", [0, 1, 2], 3),
        ("yes,,\nno,yes,no\nno,no,no\n", [0, 1, 2], 3),
        ("ann,1,0\nbob,0,1\n", [0, 1, 2], 2),
        ("red,big\nblue,big\n", [0, 1], 2),
        ("0,5;1,5\n0,25;2,5\n", [0, 1], 2),
        ("1,0,\n0,1,\n", [0, 1], 2),
        ("maybe,no\nyes,no\n", [0, 1], 2),
        ("# my data\n1 0 1\n0 0 1\n", [0, 1, 2], 2),
        ("# of visits,city\nfew,Paris\nmany,Rome\n", ["# of visits", "city"], 2),
        ("x,y\n1,0\n", ["x", "y"], 1),
        ("q1,q2\nyes,no\n", ["q1", "q2"], 1),
        ("#1,=1+1,NA\n1,0,1\n", ["#1", "=1+1", "NA"], 1),
        ("# of visits,age\n1,30\n", ["# of visits", "age"], 1),
        ("0,1,2\n1,0,1\n", ["0", "1", "2"], 1),
        ("2019,2020,2021\n1,0,1\n", ["2019", "2020", "2021"], 1),
        ("city\nNew York\nLos Angeles\n", ["city"], 2),
        ("city,trip\n" + "Rome,city\nOslo,beach\n" * 5, ["city", "trip"], 10),
        ("a,b\nNA,NA\n1,0\n", ["a", "b"], 2),
    ],
)
def test_header_is_distinguished_from_data(read_content, text, columns, rows):
    frame = read_content(text)
    assert (list(frame.columns), len(frame)) == (columns, rows)


def test_header_and_separator_options_override_inference(read_content):
    assert list(read_content("5,7\n1,0\n", header=True)) == ["5", "7"]
    assert get_cells(read_content("a,b\n1,0\n", header=False)) == [["a", "b"], ["1", "0"]]
    assert get_cells(read_content("x\n0,5\n1,5\n", separator=";")) == [[0.5], [1.5]]


def test_text_cells_are_not_converted(read_content):
    assert get_cells(read_content("a,b\nTrue,1\nFalse,0\n")) == [["True", 1], ["False", 0]]
    late_text = read_content("a,b\n" + "1,\n" * 300_000 + "yes,TRUE\n")
    assert get_cells(late_text.iloc[[0, -1]]) == [["1", None], ["yes", "TRUE"]]
    assert get_cells(read_content('a\tb\n1,234\t"x\n# y"\n')) == [["1,234", "x\n# y"]]


def test_interior_empty_rows_are_kept_unless_rows_have_labels(read_content, write_workbook):
    rows = [[1, 0], [None, None], [0, 1]]
    assert get_cells(read_content("a,b\n1,0\n,\n0,1\n,\n")) == rows
    assert get_cells(read_content("1\t0\n\t\n0\t1\n")) == rows
    assert get_cells(fabia.read(write_workbook(a=[["a", "b"], *rows]))) == rows
    assert get_cells(read_content("id,b\n1,0\n,\n0,1\n", index="id")) == [[0], [1]]


def test_na_among_two_letter_codes_is_not_missing(read_content):
    frame = read_content("region,pet\nEU,cat\nNA,NA\nAS,dog\nSA,fish\nn/a,cat\n")
    assert get_cells(frame.iloc[[1, 4]]) == [["NA", None], [None, "cat"]]


def test_pipe_is_rejected_before_it_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="is a pipe"):
        fabia.read(tmp_path / "pipe")


def test_label_column_becomes_the_index(read_content):
    assert list(read_content('"","a"\n"007",1\n"NA",\n').index) == ["007", "NA"]
    frame = read_content("a,id\n1,7\n0,9\n", index="id")
    assert (frame.index.name, list(frame.index), list(frame)) == ("id", [7, 9], ["a"])
    assert_frame_equal(
        read_content("ann,1\nbob,0\n", index=0), pd.DataFrame([1, 0], ["ann", "bob"])
    )
    assert read_content(pd.DataFrame(np.eye(2)).to_csv()).to_numpy().tolist() == np.eye(2).tolist()


def test_formula_escapes_are_stripped(read_content):
    frame = read_content("'=1+1,'b\n'@x,it's\n'-y,''=z\n", header=True)
    assert [list(frame), *get_cells(frame)] == [["=1+1", "'b"], ["@x", "it's"], ["-y", "''=z"]]


@given(
    st.lists(st.tuples(st.text("aé#,;'\"\n|", min_size=1), st.integers(-9, 9)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_pandas_csv_round_trips(read_content, rows, separator):
    frame = pd.DataFrame(rows, columns=["word", "count"])
    actual = read_content(frame.to_csv(sep=separator), separator=separator)
    assert (list(actual), get_cells(actual)) == (list(frame), get_cells(frame))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n", {}, "no data rows"),
        ("a,b,c\n1,0,1\n1,0\n", {}, "line 3 has 2 cells, but the other rows have 3"),
        ("a,b\n1,0\n\n1,0,1\n1\n", {}, "line 4 has 3 cells"),
        ("a,b\n1,0,1\n0,0,1\n", {}, "line 1 has 2 cells"),
        ("1\n1,0,1\n0,0,1\n", {}, "line 1 has 1 cell,"),
        ("x\n0,5\n1,5\n", {}, "line 1 has 1 cell,"),
        ('a,b\n"x,1\n"y,2\nz,3\n', {}, "line 2 has a stray or unclosed quote"),
        ('a,b\n1,2\n3,"4\n', {}, "line 3 has a stray or unclosed quote"),
        ('a,b\n1,2\n"x"y,2\n', {}, "line 3 has a stray or unclosed quote"),
        ("a,b,a\n1,0,1\n", {}, "line 1: more than one column is named 'a'"),
        ("a,,c\n1,0,1\n", {}, "line 2: '0' is in column 2, which has no name"),
        ("a;b\n1.234;1\n950;0\n", {}, "'1.234' may mark thousands"),
        ("0,1,2\n5,3,9\n", {}, "`header`"),
        ("often,never\nrarely,often\nnever,rarely\n", {}, "a header or data"),
        ("Red,Big\nred,big\nblue,small\n", {}, "a header or data"),
        ("colour,other\n" + "red,other\nblue,none\n" * 5, {}, "a header or data"),
        ("Dog,Cat\nDog,\n,Cat\n", {}, "a header or data"),
        ("a,b\n1,0\n", {"index": "id"}, r"'id', but the columns are \['a', 'b'\]"),
        ("id,b\n1,0\n,1\n", {"index": "id"}, "line 3: the row has no label"),
        (
            "a,b\n1,0\n",
            {"vocabulary": 3},
            "does not apply to the format 'table': omit `vocabulary`",
        ),
    ],
)
def test_invalid_table_raises_with_the_cause(read_content, text, options, message):
    with pytest.raises(ValueError, match=rf"data\.csv: .*{message}"):
        read_content(text, **options)


def test_long_row_at_a_block_boundary_is_rejected(read_content):
    row = ",".join("01" * 256) + "\n"  # 1,024 rows fill one block
    with pytest.raises(ValueError, match="line 1025 has 513 cells"):
        read_content(row * 1024 + "1," + row * 3)


def test_multi_block_file_is_typed_and_validated_to_its_last_row(read_content):
    row = f"{'x' * 500},1,0\n"
    text = "Title\n\nname,a,b\n" + row * 12_000
    assert read_content(text + "y,yes,\n").iloc[[0, -1], 1].tolist() == ["1", "yes"]
    with pytest.raises(ValueError, match="line 12004 has 2 cells"):
        read_content(text + "y,1\n" + row)


def test_invalid_options_raise_with_the_option_name(read_content):
    with pytest.raises(ValueError, match="format must be one of table, "):
        read_content(CLEAN, "data.csv", "csv")
    with pytest.raises(TypeError, match="header must be True, False or None"):
        read_content(CLEAN, header=0)
    with pytest.raises(ValueError, match="no encoding 'hex'"):
        read_content(CLEAN, encoding="hex")
    for option in [{"separator": r"\s+"}, {"encoding": "klingon"}, {"sheet": "a"}]:
        with pytest.raises(ValueError, match=next(iter(option))):
            read_content(CLEAN, **option)


def test_workbooks_follow_the_csv_rules_and_the_sheet_option(write_workbook, read_content):
    assert_frame_equal(fabia.read(write_workbook(a=CELLS)), EXPECTED)
    titled = [["Survey"], [], *([None, *row] for row in CELLS), [None, ""]]
    assert_frame_equal(fabia.read(write_workbook(a=titled)), EXPECTED)
    assert list(fabia.read(write_workbook(a=[["=1+1", "#1"], [1, 0]]))) == ["=1+1", "#1"]
    ratings = fabia.read(write_workbook(a=[["user", "item", "rating"], ["007", 1, 4.5]]))
    assert get_cells(ratings) == [["007", 1, 4.5]]

    path = write_workbook(notes=[["hello"]], answers=CELLS)
    assert detect_format(path) == "table"
    assert_frame_equal(fabia.read(path, sheet="answers"), EXPECTED)
    with pytest.raises(ValueError, match=r"\['notes', 'answers'\] all have cells.*`sheet`"):
        fabia.read(path)
    with pytest.raises(ValueError, match="no sheet 'b'"):
        fabia.read(path, sheet="b")
    with pytest.raises(ValueError, match="not an xlsx workbook"):
        read_content(path.read_bytes()[:-50], "truncated.xlsx")


def test_multiline_header_drops_no_rows(tmp_path):
    file = tmp_path / "table.csv"
    file.write_text('a;"b\n\n\nc"\n2;3\n1\n')
    with pytest.raises(ValueError, match="line 6 has 1 cell"):
        fabia.read(file)
    file.write_text('a;"b\nc"\n2;3\n4;5\n')
    assert fabia.read(file).to_numpy().tolist() == [[2, 3], [4, 5]]


@pytest.mark.parametrize(
    ("cell", "expected", "dtype"),
    [
        ("+1", 1, "int64"),
        ("1e+3", 1000, "float64"),
        ("inf", np.inf, "float64"),
        (" n/a", None, "float64"),
        (str(2**63 + 1), 2**63 + 1, "uint64"),
        (str(2**64), str(2**64), "str"),
        ("0x1F", "0x1F", "str"),
        ("-nan", "-nan", "str"),
        ("true", "true", "str"),
    ],
)
def test_cell_after_the_sampled_rows_decides_the_column_type(read_content, cell, expected, dtype):
    frame = read_content("a,b\n" + "1,2\n" * 200 + f"{cell},2\n")
    assert (get_cells(frame)[-1], frame["a"].dtype) == ([expected, 2], dtype)


def test_dates_after_the_sampled_rows_stay_text(read_content):
    frame = read_content("a,b,c\n" + ",,1\n" * 200 + "2020-01-02,12:30,1\n")
    assert get_cells(frame)[-1] == ["2020-01-02", "12:30", 1]


def test_row_longer_than_a_block_is_parsed(read_content):
    row = ["x" * 100_000] * 30
    assert get_cells(read_content(f"{','.join(row)}\n" * 2, header=False)) == [row, row]


@pytest.mark.parametrize("text", ["a\n1\n2\n", "a,b\n1,0.5\n2,0.5\n"])
def test_frame_is_writable(read_content, text):
    frame = read_content(text)
    frame.iloc[0, :] = 7
    assert (frame.iloc[0] == 7).all()


@pytest.mark.parametrize(
    ("content", "name", "options", "parameter"),
    [
        ("0,1,2\n5,3,9\n", "data.csv", {}, "header"),
        ("1 2 3\n4 5 6\n", "data.txt", {}, "format"),
        (CLEAN.encode("cp1252"), "data.csv", {}, "encoding"),
        (CLEAN, "data.csv", {"index": "{id}"}, "index"),
        (CLEAN, "data.csv", {"sheet": 0}, "sheet"),
        (CLEAN, "data.csv", {"vocabulary": 3}, "vocabulary"),
    ],
)
def test_option_errors_carry_their_parameter(read_content, content, name, options, parameter):
    with pytest.raises(ParameterError, match=f"{name}.*`{parameter}`") as raised:
        read_content(content, name, **options)
    assert raised.value.parameter == parameter


def test_csv_is_read_with_eager_imports_and_no_optional_library(write_file):
    code = (
        "import sys; sys.set_lazy_imports_filter(lambda *arguments: False)\n"
        "sys.modules.update(openpyxl=None, matplotlib=None, sklearn=None)\n"
        "import fabia; print(fabia.read(sys.argv[1]).shape)"
    )
    output = subprocess.check_output([sys.executable, "-c", code, write_file(CLEAN)], text=True)
    assert output == "(3, 3)\n"
