"""From a folder to a checked table, in a terminal."""

import json
import os
import shutil
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
import yaml
from building import chain, flow, registry
from invoicing import FIELDS, clerk, invoicing, write_invoice
from labwork import read_csv

from promptblocks.common.errors import UserError
from promptblocks.lab.running.rows import RowOptions
from promptblocks.lab.table.batch import Batch
from promptblocks.lab.table.results import Results
from promptblocks.lab.table.source import SourceOptions, read_source
from promptblocks.lab.table.staleness import Staleness
from promptblocks.nodes.documents import reading


@pytest.fixture
def batch(command, saved, endpoint):
    """Runs one on three invoices, and gives the table's rows, the number of calls and what it said."""
    endpoint.script = clerk
    saved(invoicing())
    for number, name in enumerate(["b.txt", "a.txt", "sub/a.txt"]):
        write_invoice(f"in/{name}", number)

    def run(*flags, status=0):
        endpoint.requests.clear()
        told = command("batch", "flow.json", "in", "-o", "out.csv", *flags, status=status).stderr
        return {row["file"]: row for row in read_csv("out.csv")}, len(endpoint.requests), told

    return run


def test_each_file_is_a_row_and_only_what_changed_is_paid_for(batch, saved, command):
    rows, calls, told = batch("--try", 1)
    assert (list(rows), calls) == (["a.txt", "b.txt", "sub/a.txt"], 2) and "the 2 to run will take" in told
    assert [row["status"] for row in rows.values()] == ["done", "new", "new"]
    rows, calls, _ = batch()
    assert (calls, [rows["b.txt"][name] for name in ("company", "date", "total")]) == (
        4,
        ["Firm 0", "2026-03-01", "1.5"],
    )
    os.rename("in/b.txt", "in/c.txt")
    write_invoice("in/a.txt", 7)
    rows, calls, _ = batch()
    assert (calls, rows["a.txt"]["company"], rows["c.txt"]["company"]) == (2, "Firm 7", "Firm 0")
    saved(invoicing("Shorten: {{InMessage}}"))
    shown = command("table", "show", "flow.json", "in").stdout.splitlines()[1]
    assert "stale" in shown and "~Sum" in shown and "~Firm" not in shown
    rows, calls, _ = batch("--only", "stale", "--row", "c.txt")
    assert (calls, rows["c.txt"]["summary"][:8], rows["a.txt"]["status"]) == (1, "Shorten:", "stale")


def test_a_damaged_file_fails_its_own_row_by_name(batch):
    Path("in/broken.pdf").write_bytes(b"%PDF-1.7 no more")
    Path("in/song.mp3").write_bytes(b"ID3")
    rows, _, told = batch(status=1)
    assert [name for name, row in rows.items() if row["status"] == "failed"] == ["broken.pdf", "song.mp3"]
    assert "broken.pdf" in rows["broken.pdf"]["error"] and "song.mp3 was not read" in told


def test_the_output_and_what_the_flow_wrote_are_no_rows_and_a_rename_writes_nothing(command, saved, endpoint):
    endpoint.script = clerk
    write_invoice("in/a.txt", 1)
    arguments = ("batch", saved(invoicing(write={"path": "book.csv"})), "in", "-o", "in/out.csv", "--folder", "in")
    command(*arguments)
    os.rename("in/a.txt", "in/b.txt")
    command(*arguments)
    assert ([row["file"] for row in read_csv("in/out.csv")], len(read_csv("in/book.csv"))) == (["b.txt"], 1)


def test_a_result_that_gives_the_files_name_follows_a_rename(command, saved):
    wires = ("in.Output -> read.Invoke, read.Output -> out.Invoke", "read.Documents.0.source -> out.InMessage")
    saved(flow({"in": "InputMessage", "read": "ReadFiles", "out": "OutMessage"}, *wires))
    write_invoice("in/a.txt", 1)
    command("batch", "flow.json", "in", "-o", "out.csv")
    os.rename("in/a.txt", "in/b.txt")
    command("batch", "flow.json", "in", "-o", "out.csv")
    assert read_csv("out.csv")[0]["output"] == "b.txt"


def test_waiting_rows_hold_up_no_other_and_an_answer_outlasts_an_edit(batch, command, saved):
    write_invoice("in/0.txt", 5, Date="03/04/2026")
    write_invoice("in/1.txt", 6, Total="")
    rows, _, told = batch(status=3)
    assert [row["status"] for row in rows.values()] == ["waiting", "waiting", "done", "done", "done"]
    assert rows["0.txt"]["date"] == "03/04/2026" and "table review" in told
    asked = command("table", "review", "flow.json", "in", typed="date=2026-04-03\nyes\nno\n").stdout
    assert "could be 2026-04-03 or 2026-03-04" in asked
    saved(invoicing("Shorten: {{InMessage}}"))
    rows, calls, _ = batch()
    assert (calls, rows["0.txt"]["date"], rows["0.txt"]["corrected"]) == (4, "2026-04-03", "date")
    assert (rows["1.txt"]["output"], rows["1.txt"]["company"]) == ("Rejected.", "")


def test_a_correction_survives_is_exported_and_becomes_a_case_and_an_example(batch, command, saved):
    batch()
    command("table", "correct", "flow.json", "in", "b.txt", "total=1.234,50")
    assert "no result named" in command("table", "correct", "flow.json", "in", "1", "totl=1", status=2).stderr
    command("table", "keep", "flow.json", "in", "b.txt")
    assert yaml.safe_load(Path("flow.cases.yaml").read_text())[0]["expect"]["json"]["total"] == 1234.5
    assert "1.5" in command("test", "flow.json", "--offline", status=1).stdout
    command("table", "teach", "flow.json", "in", "b.txt", "total")
    example = json.loads(Path("flow.json").read_text())["blocks"]["take"]["settings"]["examples"][0]
    assert example["values"] == {"company": "Firm 0", "date": "2026-03-01", "total": 1234.5}
    os.rename("in/b.txt", "in/c.txt")
    assert batch()[0]["c.txt"]["total"] == batch("--restart")[0]["c.txt"]["total"] == "1234.5"
    shutil.copy("in/a.txt", "in/c.txt")
    assert batch()[0]["c.txt"]["total"] == "2.5"


def test_an_xlsx_has_typed_cells_and_the_lines_on_a_sheet_of_their_own(command, saved, endpoint):
    lines = {"name": "lines", "type": "list", "fields": [{"name": "item"}, {"name": "price", "type": "amount"}]}
    items = [{"item": "=Bolt", "price": "1,50"}, {"item": "Nut", "price": "2,00"}]
    endpoint.reply_with(json.dumps({"company": "007", "date": "4 March 2026", "total": "3,50", "lines": items}))
    blocks = {"in": "InputMessage", "read": "ReadFiles", "take": ("Extract", {"fields": [*FIELDS, lines]})}
    events = "in.Output -> read.Invoke, read.Output -> take.Invoke, take.Output -> out.Invoke"
    saved(
        flow(blocks | {"out": "OutMessage"}, events, "read.OutMessage -> take.InMessage, take.Fields -> out.InMessage")
    )
    write_invoice("in/a.txt", 1)
    command("batch", "flow.json", "in", "-o", "out.xlsx", "--column", "read.OutMessage")
    book = openpyxl.load_workbook("out.xlsx")
    row = dict(zip(*book["Rows"].values, strict=True))
    assert [row[name] for name in ("company", "date", "total", "lines")] == ["007", datetime(2026, 3, 4), 3.5, 2]
    assert row["read.OutMessage"].startswith("Company: Firm 1")
    assert list(book["lines"].values) == [
        ("row", "file", "item", "price"),
        (1, "a.txt", "=Bolt", 1.5),
        (1, "a.txt", "Nut", 2),
    ]
    assert book["lines"]["C2"].data_type == "s"


def test_only_the_cells_that_an_edit_could_change_are_stale():
    def stale(old, new, *columns):
        found = Staleness(old, new, registry())
        return [column for column in columns if found.is_stale(column)]

    columns = ("company", "summary", "read.OutMessage", "take.total")
    assert stale(invoicing(), invoicing("Other {{InMessage}}"), *columns) == ["summary"]
    assert stale(invoicing(), invoicing(system="Other"), *columns) == ["company", "summary", "take.total"]
    one, two = (chain(a="Basic", b=("Template", {"text": f"{word} {{{{InMessage}}}}"}), c="Basic") for word in "xy")
    assert stale(one, two, "a.OutMessage", "c.OutMessage", "output") == ["c.OutMessage", "output"]


async def test_a_scan_that_could_not_be_read_is_read_anew_when_its_row_is_tried_again(bench, endpoint, monkeypatch):
    async def unread(name, content, encoding):
        raise UserError("It needs OCR.")

    endpoint.script = clerk
    write_invoice("in/a.txt", 1)
    document = invoicing()
    results = Results(bench, document, await read_source(bench, document, Path("in"), SourceOptions()), RowOptions())
    with monkeypatch.context() as patch:
        patch.setattr(reading, "read_file", unread)
        await Batch(results).run()
    failed = results.rows[0]
    await Batch(results).run()
    assert (failed.status, results.rows[0].status, results.rows[0].run) == ("failed", "done", failed.run)
