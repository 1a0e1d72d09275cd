import gzip

import openpyxl
import pytest

import fabia


@pytest.fixture
def write_file(tmp_path):
    """Writes text or bytes to a temporary file, compressed if `name` ends in .gz."""

    def write(content, name="data"):
        content = content.encode() if isinstance(content, str) else content
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return tmp_path / name

    return write


@pytest.fixture
def read_content(write_file):
    """Calls `fabia.read` on a temporary file that holds `content`."""

    def read(content, name="data.csv", *format, **options):
        return fabia.read(write_file(content, name), *format, **options)

    return read


@pytest.fixture
def write_workbook(tmp_path):
    def write(**sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            worksheet = workbook.create_sheet(title)
            for row in rows:
                worksheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write
