"""WriteFile, WriteRow and FindRows."""

import asyncio
import json
import os
import sqlite3
import zipfile
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import openpyxl
import pytest
import xlsxwriter
from building import errors_of, flow
from hypothesis import given, settings
from hypothesis import strategies as st
from labwork import read_csv

from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes
from promptblocks.services.files import text_tables, writer

FORMATS = ["csv", "tsv", "xlsx", "jsonl", "db"]


def alone(kind, settings, inputs):
    return flow({"in": "InputMessage", "it": (kind, settings, inputs)}, "in.Output -> it.Invoke")


@pytest.fixture
def folder(bench, tmp_path):
    (made := tmp_path / "out").mkdir()
    bench.folders.give(made)
    return made


@pytest.fixture
def write(bench, folder):
    return lambda path, row, **settings: bench.run(alone("WriteRow", {"path": path, **settings}, {"Row": row}))


@pytest.fixture
def find(bench, folder):
    async def found(path, table="", **wanted):
        record = await bench.run(alone("FindRows", {"path": path, "table": table, "columns": list(wanted)}, wanted))
        assert record.status == "done", record.end.error
        return record.steps[1].outcome.outputs["Rows"]

    return found


@pytest.mark.parametrize(
    "name",
    [
        "../x.txt",
        "/x.txt",
        "a/../../x.txt",
        "..\\x.txt",
        "C:\\x.txt",
        "~/x.txt",
        ".git/config",
        "link/x.txt",
        "nul",
        "",
    ],
)
async def test_no_path_leaves_the_folder(bench, folder, tmp_path, name):
    (outside := tmp_path / "outside").mkdir()
    (folder / "link").symlink_to(outside)
    record = await bench.run(alone("WriteFile", {"path": "{{name}}"}, {"name": name, "InMessage": "hi"}))
    assert record.status == "failed" and not list(tmp_path.rglob("x.txt")) and os.listdir(folder) == ["link"]


async def test_a_link_is_not_read_through_and_no_folder_is_no_write(bench, folder, tmp_path):
    (tmp_path / "secret.csv").write_text("a\n1\n")
    (folder / "list.csv").symlink_to(tmp_path / "secret.csv")
    assert "leads out" in str((await bench.run(alone("FindRows", {"path": "list.csv"}, {}))).end.error)
    bench.folders.give(None)
    assert "--folder" in str((await bench.run(alone("WriteFile", {}, {"InMessage": "hi"}))).end.error)
    assert "Cannot tell which format" in errors_of(alone("WriteRow", {"path": "rows.txt"}, {}))[0]


async def test_a_file_is_replaced_and_what_a_person_wrote_there_is_kept(bench, folder):
    def writing(value, path="notes/a.md"):
        return bench.run(alone("WriteFile", {"path": path}, {"InMessage": value}))

    await writing("one")
    await writing("zwei ü")
    assert [each.read_text("utf-8") for each in (folder / "notes").iterdir()] == ["zwei ü"]
    (folder / "notes/a.md").write_text("mine")
    assert "is kept as" in (await writing("three")).steps[1].outcome.warnings[0]
    assert {each.read_text() for each in (folder / "notes").iterdir()} == {"mine", "three"}
    await writing("a,b\n=1+1,-2\n", "t.csv")
    assert read_csv(folder / "t.csv") == [{"a": "'=1+1", "b": "-2"}]


@pytest.mark.parametrize("suffix", FORMATS)
async def test_rows_written_at_once_are_all_there_once_and_a_key_replaces(write, find, suffix):
    path = f"rows.{suffix}"
    records = await asyncio.gather(*(write(path, {"id": n, "note": f"=n{n}"}) for n in range(40)))
    assert {record.status for record in records} == {"done"}
    assert sorted(row["note"] for row in await find(path)) == sorted(f"=n{n}" for n in range(40))
    record = await write(path, [{"ID": "7", "more": "ü"}, {"ID": "007", "more": "new"}], key="id")
    assert [record.steps[1].outcome.outputs[name] for name in ("Added", "Replaced")] == [1, 1]
    assert [(row["note"], row["more"]) for row in await find(path, id=7)] == [("=n7", "ü")]
    assert len(await find(path)) == 41 and await find(path, note="nothing") == []


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=12)
@given(texts=st.lists(st.text(st.characters(codec="utf-8", min_codepoint=9)).filter(str.strip), min_size=1, max_size=4))
async def test_any_text_comes_back_as_it_was_written(write, find, folder, suffix, texts):
    path = f"{uuid4().hex}.{suffix}"
    for number, text in enumerate(texts):
        await write(path, {"n": number, "text": text})
    os.utime(folder / path, (1, 1))  # so that the file is read again
    assert [row["text"].strip() for row in await find(path)] == [text.strip() for text in texts]


async def test_a_workbook_keeps_its_sheets_formulas_shapes_and_gets_typed_cells(write, find, folder):
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        other, sheet = book.add_worksheet("Sums"), book.add_worksheet("Bills")
        other.write_formula("A1", "=SUM(Bills!C:C)", None, 5)
        other.insert_textbox("C3", "Keep me")
        sheet.write("A1", "Our bills")
        sheet.add_table("A3:D4", {"columns": [{"header": name} for name in ("Firm", "Mine", "Total", "Double")]})
        sheet.write_row("A4", ["Old", "paid", 5, "=C4*2"])
    drawing = zipfile.ZipFile(folder / "book.xlsx").read("xl/drawings/drawing1.xml")
    rows = [{"firm": "Old", "total": 6, "double": 0}, {"firm": "=New()", "total": 7.5, "day": "2026-03-04", "ok": True}]
    assert (await write("book.xlsx", rows, table="bills", key="firm")).status == "done"
    await write("book.xlsx", {"a": 1}, table="Log")
    book = openpyxl.load_workbook(folder / "book.xlsx")
    assert [list(row) for row in book["Bills"].values][2:] == [
        ["Firm", "Mine", "Total", "Double", "day", "ok"],
        ["Old", "paid", 6, "=C4*2", None, None],
        ["=New()", None, 7.5, None, datetime(2026, 3, 4), True],
    ]
    assert (book["Bills"]["A5"].data_type, book["Sums"]["A1"].value) == ("s", "=SUM(Bills!C:C)")
    assert (book.sheetnames, book["Bills"].tables["Table1"].ref) == (["Sums", "Bills", "Log"], "A3:D5")
    assert zipfile.ZipFile(folder / "book.xlsx").read("xl/drawings/drawing1.xml") == drawing
    assert (await find("book.xlsx", "Bills", total="7.50"))[0]["day"] == "2026-03-04"


async def test_a_csv_file_keeps_its_own_ways(write, folder):
    before = 'Übersicht\r\n\r\nName;Summe;Formel\r\n"Müller";1,5;=B4*2\r\n'
    (folder / "a.csv").write_bytes(before.encode("cp1252"))
    await write("a.csv", {"name": "Köln; Süd", "summe": 2.5})
    assert (folder / "a.csv").read_bytes().decode("cp1252") == before + '"Köln; Süd";2,5;\r\n'


async def test_sqlite_keeps_types_and_other_tables(write, folder):
    with sqlite3.connect(folder / "a.db") as database:
        database.execute("CREATE TABLE mine (x)")
    await write("a.db", {'odd "name"; --': 1.5, "lines": [1]}, table="bills")
    assert sqlite3.connect(folder / "a.db").execute("SELECT * FROM bills").fetchall() == [(1.5, "[1]")]
    assert "several tables" in str((await write("a.db", {"x": 1})).end.error)


async def test_a_file_that_is_open_in_excel_is_named_and_a_resume_writes_the_row(bench, write, find, folder):
    await write("a.xlsx", {"n": 1})
    (lock := folder / "~$a.xlsx").touch()
    record = await write("a.xlsx", {"n": 2})
    assert "a.xlsx is open in Excel" in str(record.end.error)
    lock.unlink()
    done = await (await time_travel.resume(bench, record.id)).run_recorded()
    await (await time_travel.fork(bench, done, 1, Changes())).run_recorded()
    assert await find("a.xlsx") == [{"n": 1}, {"n": 2}]


async def test_one_bad_row_among_others_fails_alone(write, find):
    rows = [{"t": "a"}, {"t": "x" * 40_000}, {"t": "b"}, "no record"]
    records = await asyncio.gather(*(write("a.xlsx", row) for row in rows))
    assert [record.status for record in records] == ["done", "failed", "done", "failed"]
    assert await find("a.xlsx") == [{"t": "a"}, {"t": "b"}]


class Killed(Exception):
    pass


@pytest.mark.parametrize("moment", ["before", "torn", "after"])
async def test_a_write_that_was_cut_off_is_finished_once(folder, home, monkeypatch, moment):
    def job(action, text):
        return writer.RowsToWrite(action, "flow", [{"t": text}], "")

    def dying(path, content):
        with open(path, "ab") as file:
            file.write({"before": b"", "torn": content[: 4096 - file.tell()], "after": content}[moment])
        raise Killed

    path, first, long = folder / "a.jsonl", writer.FolderWriter(home), "x" * 5000
    await first.write_rows(path, "", job("one", long[:9]))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(text_tables, "_append", dying)
        await first.write_rows(path, "", job("two", long))
    second = writer.FolderWriter(home)
    await second.write_rows(path, "", job("three", "other"))
    await second.write_rows(path, "", job("two", long))
    assert sorted(len(json.loads(line)["t"]) for line in path.read_text().splitlines()) == [5, 9, 5000]


def test_the_command_takes_a_folder_and_a_case_must_stub_the_write(command, saved, tmp_path):
    saved(alone("WriteFile", {"path": "a.txt"}, {"InMessage": "hi"}))
    Path("flow.cases.yaml").write_text("- {name: one, message: hi, expect: {status: done}}")
    assert "has no stub" in command("test", "flow.json", status=1).stdout
    assert "no folder" in command("check", "flow.json").stdout
    (tmp_path / "out").mkdir()
    command("run", "flow.json", "-m", "hi", "--folder", "out")
    assert (tmp_path / "out/a.txt").read_text() == "hi"
