import asyncio
import gc
import sqlite3
from contextlib import closing
from dataclasses import replace
from random import Random

import pytest
from building import chain, counting_loop, each, flow, until
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common import database
from promptblocks.common.errors import UserError
from promptblocks.flows.engine.record import StepRecord
from promptblocks.flows.engine.staging import is_held_back
from promptblocks.flows.journal.packing import Packer, Unpacker
from promptblocks.flows.journal.run_file import export_run, import_run
from promptblocks.flows.journal.store import Journal
from promptblocks.runtime.live_run import LiveRun

TEXT = st.builds(
    lambda a, b, n: a + b * n,
    st.sampled_from(["", "@", "@@", "\ud800"]),
    st.text(max_size=4),
    st.sampled_from([1, 300]),
)


@given(
    st.recursive(
        TEXT | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12
    )
)
def test_any_value_comes_back_from_its_cell(value):
    packer = Packer()
    cells = [packer.cell(value), packer.shared_cell(value)]
    assert [Unpacker(packer.unsaved.__getitem__).value(cell) for cell in cells] == [value, value]


@given(st.lists(st.dictionaries(TEXT, TEXT | st.lists(TEXT, max_size=2), max_size=2), max_size=30), st.integers(1, 9))
def test_any_conversation_comes_back_from_its_cell(turns, times):
    packer, request = Packer(), {"history": turns * times, "other": ["@"]}
    assert Unpacker(packer.unsaved.__getitem__).value(packer.conversation_cell(request)) == request


async def test_a_long_conversation_is_stored_once_and_each_run_keeps_its_part_until_it_is_deleted(bench, home):
    conversation, runs = bench.conversation("ann"), []
    for number in range(250):
        request = conversation.request(f"secret {number:03} " * 25)
        runs.append(await conversation.following(bench.prepare(chain(), request)).run_recorded())
    with closing(sqlite3.connect(home / "journal.db")) as database:
        stored = "SELECT total(length(content)) FROM blobs"
        assert database.execute(stored).fetchone()[0] < 250 * 4000  # the 200 turns of one run's history are 110,000
        order = Random(1).sample(runs, len(runs))
        for start in range(0, 250, 50):
            for run in order[start:][:20]:
                assert bench.journal.load(run.id).start.request == run.start.request
            bench.journal.delete([run.id for run in order[start : start + 50]])
        assert database.execute(stored).fetchone()[0] == 0


async def test_a_loaded_or_exported_run_equals_the_live_one(bench, endpoint, tmp_path):
    live = await bench.run(chain(ask="Basic", e=each(chain(d="Dice", t="Timer"))), "你好 " + "x" * 2000)
    export_run(live, bench.registry, tmp_path / "run.json")
    for copy in (bench.journal.load(live.id[:6]), import_run(tmp_path / "run.json")):
        assert (copy.steps, copy.end, copy.start.request) == (live.steps, live.end, live.start.request)
        assert copy.scopes.keys() == live.scopes.keys()
    assert bench.journal.runs() == [live.summary()]


async def test_a_large_value_is_stored_once(bench, home):
    document = flow(
        {"in": "InputMessage", "count": ("E_CTU", {}, {"PV": 333}), "pass": "Template", "done": "E_SWITCH"},
        "in.Output -> count.CU, count.CUO -> pass.Invoke, pass.Output -> done.EI, done.EO0 -> count.CU",
        "count.Q -> done.G, in.OutMessage -> pass.InMessage",
    )
    assert len((await bench.run(document, "x" * 100_000)).steps) == 1000
    bench.journal.close()
    assert (home / "journal.db").stat().st_size < 1_000_000


async def test_an_effects_intent_is_on_disk_while_it_is_under_way(bench, open_bench):
    running, other = bench.start(chain(a=("Act", {"seconds": 60, "repeatable": False}))), open_bench()
    task = asyncio.create_task(running.run())
    await until(lambda: running.step_count == 2 and running.running[2].effects_in_flight)
    seen = other.journal.load("last")
    assert (seen.status, seen.step(2).status, seen.step(2).effects[0].end) == ("running", "running", None)
    with pytest.raises(UserError, match="still running"):
        other.journal.delete([seen.id])
    running.stop()
    await task
    await other.close()


async def test_search_delete_and_prune_leave_other_runs_whole(bench):
    shared = "long " * 500
    runs = [await bench.run(chain(), f"{word} {shared}") for word in ("Äpple", "100%", "苹果")]
    waiting = await bench.run(chain(q="Question"))
    for search, found in (("äpple LONG", runs[0]), ("%", runs[1]), ("苹", runs[2])):
        assert [run.run for run in bench.journal.runs(search=search)] == [found.id]
    assert [run.run for run in bench.journal.runs(status="waiting")] == [waiting.id]
    assert bench.journal.delete([runs[0].id]) == 1
    assert bench.journal.prune(older_than_days=1) == 0
    assert bench.journal.prune(keep=2) == 1
    assert bench.journal.load(runs[2].id).steps == runs[2].steps
    assert (bench.journal.prune(), [run.run for run in bench.journal.runs()]) == (1, [waiting.id])


async def test_a_damaged_journal_is_reported_and_left_alone(bench, home):
    home.mkdir()
    (home / "journal.db").write_bytes(rubbish := b"not a database " * 100)
    record = await bench.run(chain(a="Act"))
    assert "journal.db" in record.end.error.message and "damaged" in record.end.error.message
    assert ((home / "journal.db").read_bytes(), bench.world.acts) == (rubbish, [])


async def test_a_newer_journal_is_refused(bench, home):
    home.mkdir()
    connection = sqlite3.connect(home / "journal.db")
    connection.execute("PRAGMA user_version=99")
    connection.close()
    with pytest.raises(UserError, match="newer promptblocks"):
        bench.journal.runs()


async def test_an_action_that_was_held_back_is_known_as_such_also_in_an_older_journal(bench, home):
    request = replace(bench.conversation().request("go"), sealed="actions")
    engine = bench.prepare(chain(a=("Act", {"repeatable": False})), request)
    await engine.run()
    assert is_held_back(bench.journal.load("last").end.error) and not bench.world.acts
    with closing(sqlite3.connect(home / "journal.db")) as connection:
        connection.execute("ALTER TABLE blobs DROP COLUMN uses")
        connection.executescript("ALTER TABLE runs DROP COLUMN error_code; PRAGMA user_version=12")
    with closing(Journal(home / "journal.db")) as reopened:
        assert is_held_back(reopened.load("last").end.error)


async def test_a_locked_journal_fails_the_run_and_works_again_later(bench, home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    await bench.run(chain())
    holder = sqlite3.connect(home / "journal.db", isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    assert "Another program is holding it" in (await bench.run(chain())).end.error.message
    holder.close()
    assert (await bench.run(chain())).status == "done"


async def test_a_full_disk_fails_the_run_and_keeps_what_was_recorded(bench):
    first = await bench.run(chain())
    with bench.journal._store.reading() as db:
        (used,) = db.execute("PRAGMA page_count").fetchone()
        db.execute(f"PRAGMA max_page_count={used + 25}")
    record = await bench.run(counting_loop(4000))
    assert "Free some disk space" in record.end.error.message
    assert [run.status for run in bench.journal.runs()] == ["stopped", "done"]
    assert bench.journal.load(first.id).steps == first.steps
    assert 0 < len(bench.journal.load(record.id).steps) < len(record.steps)


async def test_a_long_run_is_followed_in_little_memory_and_read_back_whole(bench):
    def steps_in_memory():
        gc.collect()
        return sum(type(each) is StepRecord for each in gc.get_objects())

    before = steps_in_memory()
    live = LiveRun(bench, bench.start(counting_loop(4000, budgets={"steps": 10_000})))
    record = await live.finished()
    assert steps_in_memory() - before <= 2000
    assert (record.summary().step_count, record.end.output) == (8002, "4000")
    assert [step.number for step in record.steps] == list(range(1, 8003))
    assert record.step(2).outcome.outputs["CV"] == 1
