"""A folder in a message, and in a collection."""

import json
from pathlib import Path

import pytest

from promptblocks.flows.journal.files import Upload


@pytest.fixture
def bills():
    names = ("spring/bill.txt", "autumn/bill.txt", "notes.txt", ".secret", ".git/config", "~$bill.docx", "Thumbs.db")
    for name in names:
        (path := Path("bills", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"The text of {name}.")
    return Path("bills")


def sources(command):
    return sorted(source["name"] for source in json.loads(command("documents", "list", "--json").stdout))


def test_a_folder_is_attached_with_its_paths_and_without_what_is_hidden(command, bills):
    assert command("run", "documents", "-a", bills).stdout == "Indexed autumn/bill.txt, notes.txt, spring/bill.txt.\n"


def test_namesakes_go_into_one_message(bench, bills):
    given = [bills / "spring/bill.txt", bills / "autumn/bill.txt", Upload("a.txt", b"1"), Upload("a.txt", b"2")]
    names = [file["name"] for file in bench.journal.files.attach(given)]
    assert names == ["spring/bill.txt", "autumn/bill.txt", "a.txt", "a (2).txt"]


def test_adding_a_folder_again_reads_only_what_changed_and_a_bad_file_costs_no_other(command, bills):
    command("documents", "add", bills)
    assert command("documents", "add", bills).stdout == "Nothing was added. Unchanged: 3 files.\n"
    (bills / "notes.txt").write_text("Newer.")
    (bills / "cut.docx").write_bytes(b"PK\x03\x04")
    again = command("documents", "add", bills, status=1)
    assert (again.stdout, "cut.docx is damaged" in again.stderr) == (
        "Added notes.txt to documents. Unchanged: 2 files.\n",
        True,
    )
    command("documents", "delete", "notes.txt")
    command("documents", "add", bills / "notes.txt")
    assert sources(command) == ["autumn/bill.txt", "notes.txt", "spring/bill.txt"]


def test_a_namesake_that_is_added_later_does_not_replace_the_first_and_a_moved_file_does(command, bills):
    for season in ("spring", "autumn", "autumn"):
        command("documents", "add", bills / season)
    assert sources(command) == ["autumn/bill.txt", "bill.txt"]
    command("documents", "add", (bills / "spring").rename("may"))
    assert sources(command) == ["autumn/bill.txt", "bill.txt"]


def test_many_files_are_added_with_progress(command, tmp_path):
    (folder := tmp_path / "many").mkdir()
    for number in range(120):
        (folder / f"{number}.txt").write_text(f"Note {number}.")
    assert "Read 100 of 120 files" in command("documents", "add", folder).stderr
    assert len(sources(command)) == 120
