import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labwork import read_csv

from promptblocks.common.errors import UserError
from promptblocks.lab.dataset.files import read_dataset, write_dataset
from promptblocks.lab.dataset.table import Dataset

ROWS = [{"message": "Hello, world", "expected": "007"}, {"message": "1,5 or 1.50?", "expected": ""}]


def read(text, name="rows.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_dataset(Path(name))


@pytest.mark.parametrize(
    "text",
    [
        'message,expected\n"Hello, world",007\n"1,5 or 1.50?",\n',
        'message,expected\r"Hello, world",007\r"1,5 or 1.50?"',
        "message;expected\r\nHello, world;007\r\n1,5 or 1.50?;\r\n",
        "sep=;\nmessage;expected\nHello, world;007\n1,5 or 1.50?;\n",
        "message\texpected\n\nHello, world\t007\n\t\n1,5 or 1.50?\t\n",
        'message, expected\n"Hello, world", 007\n"1,5 or 1.50?", \n',
        "My cases, May\n;;\nmessage;expected;\nHello, world;007;\n1,5 or 1.50?;;\n",
        'Cases,\nmessage,expected\n"Hello, world",007\nmessage,expected\n"1,5 or 1.50?",\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_is_the_same_however_it_was_saved(text, encoding):
    assert read(text, encoding=encoding).rows == ROWS


def test_one_column_keeps_its_commas_and_quotes():
    rows = read('Message\nHello, world\n"Hi" she said; twice\n').rows
    assert rows == [{"Message": "Hello, world"}, {"Message": '"Hi" she said; twice'}]


def test_a_value_that_looks_like_a_header_is_not_taken_for_one():
    assert read("sentence,kind\nWhy?,question\nSo.,statement\n").columns == ["sentence", "kind"]


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.csv", "\n\n", "a.csv is empty"),
        ("a.csv", "message,expected\na,1\nHello, world,2\n", "line 3: '2' is beyond the last column"),
        ("a.csv", 'message,expected\na,1\n"open,2\nb,3\n', "line 3: a cell opens with a quote"),
        ("a.csv", "message,Message\na,b\n", "line 1: 2 columns are named 'message'"),
        ("a.jsonl", '{"message": "a"}\n\n{"message": \n', "line 3, is not valid JSON"),
        ("a.jsonl", '{"message": "a"}\n4\n', "line 2: a row must be an object"),
        ("a.xlsx", "PK\x03\x04 cut off", "a.xlsx is damaged"),
    ],
)
def test_a_fault_is_named_with_its_place(name, text, fault):
    with pytest.raises(UserError, match=fault):
        read(text, name)


def test_json_keeps_its_types_and_may_be_one_list():
    rows = [{"message": "a\u2028b", "n": 3}, {"message": "c", "tags": ["x"]}]
    assert read('{"message": "a\u2028b", "n": 3}\r\n\r\n{"Message": "c", "tags": ["x"]}', "a.jsonl").rows == rows
    assert read('[{"message": "a\u2028b", "n": 3},\n{"message": "c", "tags": ["x"]}]', "a.json").rows == rows


def test_a_workbook_gives_its_cells_as_they_are_shown():
    book = openpyxl.Workbook()
    for cells in (["My cases"], [], ["message", "expected"]):
        book.active.append(cells)
    for value, shape in ((7, "000"), (0.15, "0%"), (3.0, "General"), (datetime(2026, 3, 1), "d/m/yy"), ("007", "@")):
        book.active.append(["a", value])
        book.active.cell(book.active.max_row, 2).number_format = shape
    book.save("a.xlsx")
    dataset = read_dataset(Path("a.xlsx"))
    assert [row["expected"] for row in dataset.rows] == ["007", "15%", "3", "2026-03-01", "007"]
    assert dataset.partial


def test_a_sheet_of_notes_before_the_rows_is_passed_over():
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("Tickets")
    for row in (["message"], ["Hello"]):
        sheet.append(row)
    book.save("a.xlsx")
    dataset = read_dataset(Path("a.xlsx"))
    assert (dataset.rows, "'Tickets'" in dataset.notices[0]) == ([{"message": "Hello"}], True)


def test_written_cells_are_never_formulas():
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-5"]
    dataset = Dataset(["=message"], [{"=message": cell} for cell in cells])
    for name in ("a.csv", "a.xlsx"):
        write_dataset(dataset, Path(name))
    assert [row["'=message"] for row in read_csv("a.csv")] == [*(f"'{cell}" for cell in cells[:-1]), "-5"]
    assert b"<f>" not in zipfile.ZipFile("a.xlsx").read("xl/worksheets/sheet1.xml")
    assert [row[0].value for row in openpyxl.load_workbook("a.xlsx").active] == ["=message", *cells]


def test_a_workbook_holds_control_characters_and_text_that_looks_like_their_escapes():
    write_dataset(dataset := Dataset(["message"], [{"message": "\x1b[0m _x0041_"}]), Path("a.xlsx"))
    assert read_dataset(Path("a.xlsx")).rows == dataset.rows


@pytest.mark.parametrize(("text", "encoding"), [("Wo ist die Straße für Müller?", "cp1252"), ("今天天气怎么样", "gbk")])
def test_the_code_pages_of_excel_are_read(text, encoding):
    assert read(f"message\n{text}\n", encoding=encoding).rows == [{"message": text}]


CELLS = st.text(st.sampled_from("ab07 ,;\t|\"'=-@\né你_x"), max_size=8).filter(str.strip)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".json"])
@given(st.lists(st.fixed_dictionaries({"message": CELLS, "expected": CELLS}), min_size=1, max_size=4))
def test_what_is_written_is_read_back(suffix, rows):
    write_dataset(Dataset(["message", "expected"], rows), path := Path(f"a{suffix}"))
    again = read_dataset(path)
    assert (again.rows, again.partial) == (rows, False)


def test_a_guessed_encoding_is_told_and_another_can_be_named(command, endpoint):
    Path("a.csv").write_bytes("message\nPrice: £5\n".encode("cp1252"))
    assert "a.csv is not plain Unicode, and was read as " in command("dataset", "show", "a.csv").stderr
    shown = command("dataset", "show", "a.csv", "--encoding", "cp1252")
    assert ("Price: £5" in shown.stdout, shown.stderr) == (True, "")
    command("batch", "starter", "a.csv", "-o", "out.jsonl", "--encoding", "a.csv=cp1252")
    assert endpoint.prompts == ["Price: £5"]
