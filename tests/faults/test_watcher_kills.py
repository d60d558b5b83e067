"""However often a watcher is killed, every file is in the table once, and no recorded call is repeated."""

import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest
from invoicing import clerk, invoicing, write_invoice
from labwork import read_csv
from scripted import last_message

from promptblocks.lab.dataset.files import read_dataset


@pytest.mark.timeout(1800)
def test_every_file_is_there_once(command, saved, endpoint, home, size):
    def recorded():
        with closing(sqlite3.connect(home / "journal.db")) as database:
            return database.execute("SELECT count(*) FROM effects WHERE billed_as IS NOT NULL").fetchone()[0]

    def is_whole():
        with suppress(FileNotFoundError):
            return [row["status"] for row in read_csv("out.csv")] == ["done"] * count
        return False

    endpoint.script, chance, kills = clerk, random.Random(7), size(6, 200)
    Path("kept").mkdir()
    flow = saved(invoicing(write={"path": "book.xlsx"}))
    arguments = ("watch", flow, "in", "-o", "out.csv", "--folder", "kept", "--daily-calls", 10**6, "--concurrency", 2)
    for number in range(1, (count := 4 * kills) + 1):
        write_invoice(f"in/{number:04}.txt", number)
    time.sleep(2.1)  # files that are older than that are read once, and need not settle again
    unrecorded = 0
    for _ in range(kills):
        with command.start(*arguments) as process:
            asked = len(endpoint.requests)
            while len(endpoint.requests) == asked and not is_whole():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.06))
            process.kill()
        time.sleep(0.05)
        # Only calls that were in flight, two at most, may be without a record.
        assert 0 <= len(endpoint.requests) - recorded() - unrecorded <= 2
        unrecorded = len(endpoint.requests) - recorded()
    with command.start(*arguments) as process:
        while not is_whole():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.1)
        process.terminate()
    firms = [f"Firm {number}" for number in range(1, count + 1)]
    assert [row["company"] for row in read_csv("out.csv")] == firms
    assert Counter(row["company"] for row in read_dataset(Path("kept/book.xlsx")).rows) == Counter(firms)
    assert (recorded(), len(endpoint.requests)) == (2 * count, 2 * count + unrecorded)
    assert len(set(map(last_message, endpoint.requests))) == 2 * count
