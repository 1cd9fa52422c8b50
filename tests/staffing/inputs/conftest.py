import openpyxl
import pytest

from pyline import staffing


@pytest.fixture
def saved(tmp_path):
    """Save text in which | ends a line."""

    def save(text, name="calls.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.replace("|", "\n").encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    return lambda text, **options: staffing.read_demand(saved(text), **options)


@pytest.fixture
def workbook(tmp_path):
    """Save rows, or sheets of rows by name. `formats` are by column, and `edit` may change the book."""

    def save(sheets, formats=(), edit=lambda book: None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in (sheets if isinstance(sheets, dict) else {"Calls": sheets}).items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for column, number_format in dict(formats).items():
                for cell in sheet[column]:
                    cell.number_format = number_format
        edit(book)
        book.save(tmp_path / "calls.xlsx")
        return tmp_path / "calls.xlsx"

    return save
