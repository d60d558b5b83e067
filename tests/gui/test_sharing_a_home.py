import sqlite3
from concurrent.futures import ThreadPoolExecutor

import httpx2
from labwork import read_csv, write_csv

from promptblocks.runtime.flow_files import shipped


def test_the_editor_a_server_and_a_batch_use_one_journal_at_once(open_editor, command, endpoint, home, size):
    editor, count, told = open_editor(shipped("recall")), size(40, 1000), 0
    editor.window.raise_dock("Runs")
    with command.start("serve", "recall", "--port", 0, "--user", "ann") as server, ThreadPoolExecutor(4) as threads:
        try:
            client = httpx2.Client(base_url=server.stderr.readline().split(" at ")[1].split()[0], timeout=60)

            def tell(number):
                reply = client.post("/Request", json={"Method": "SendMessage", "Message": f"Served fact {number}."})
                return reply.status_code

            rows = write_csv([["message"], *([f"Batch fact {n}."] for n in range(count))])
            with command.start("batch", "recall", rows, "-o", "out.csv") as batch:
                served = []
                while batch.poll() is None:
                    served += [threads.submit(tell, len(served) + n) for n in range(3)]
                    assert editor.say(f"Editor fact {(told := told + 1)}.").status == "done"
                assert {call.result() for call in served} == {200} and batch.returncode == 0, batch.stderr.read()
        finally:
            server.kill()
    assert [row["status"] for row in read_csv("out.csv")] == ["done"] * count
    journal, memory = (sqlite3.connect(home / name) for name in ("journal.db", "memory.db"))
    assert journal.execute("SELECT status, count(*) FROM runs GROUP BY 1").fetchall() == [
        ("done", count + len(served) + told)
    ]
    assert memory.execute("SELECT count(*) FROM facts").fetchone() == (len(served) + told,)
    assert journal.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
