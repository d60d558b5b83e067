"""kill -9 at seeded random moments."""

import json
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

import pytest
from building import chain, counting_loop, flow
from labwork import read_csv, texts, write_csv
from scripted import Stream, sensible
from website import Website

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.journal.store import Journal
from promptblocks.services.memory.store import MemoryStore

pytestmark = pytest.mark.timeout(3600)
ROUNDS = 6


def busy_flow(url):
    """Each round remembers a fact, asks a model, acts outside, and counts to 300 with no effect."""
    blocks = {
        **{"in": "InputMessage", "round": ("E_CTU", {}, {"PV": ROUNDS + 1}), "last": "E_SWITCH"},
        **{"fact": ("Template", {"text": "Fact {{n}}."}), "keep": "Memory", "ask": ("Basic", {"environment": False})},
        "pay": ("HTTP", {"url": f"{url}/pay", "method": "POST", "body": "{{n}}"}),
        **{"count": ("E_CTU", {}, {"PV": 300}), "enough": "E_SWITCH", "out": "OutMessage"},
    }
    events = (
        "in.Output -> round.CU, round.CUO -> last.EI, last.EO1 -> out.Invoke, last.EO0 -> fact.Invoke,"
        "fact.Output -> keep.Invoke, keep.Output -> ask.Invoke, ask.Output -> pay.Invoke, pay.Output -> count.R,"
        "count.RO -> count.CU, count.CUO -> enough.EI, enough.EO0 -> count.CU, enough.EO1 -> round.CU"
    )
    data = (
        "round.Q -> last.G, round.CV -> fact.n, round.CV -> pay.n, fact.OutMessage -> keep.InMessage,"
        "fact.OutMessage -> ask.InMessage, count.Q -> enough.G, ask.OutMessage -> out.InMessage"
    )
    return flow(blocks, events, data)


def kill_midway(command, endpoint, home, arguments, rng, calls):
    """Gives the runs as another process saw them just before the kill, and as they are after it."""
    wanted, reached, killed = rng.randrange(1, calls), threading.Event(), threading.Event()
    endpoint.requests.clear()

    def script(body):
        if len(endpoint.requests) >= wanted:
            reached.set()
        return Stream([0.003, sensible(body), *[killed.wait] * (len(endpoint.requests) >= calls)])

    endpoint.script = script
    with command.start(*arguments) as process:
        try:
            assert reached.wait(60)
            time.sleep(rng.random() * 0.03)
            seen = runs_in(home)
            time.sleep(rng.random() * 0.01)
        finally:
            process.kill()
            killed.set()
    for name in ("journal.db", "memory.db"):
        if (home / name).exists():
            with closing(sqlite3.connect(home / name)) as connection:
                assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    # What was on its way when the process died is not counted as the next one's.
    time.sleep(0.05)
    endpoint.requests.clear()
    endpoint.script = sensible
    return seen, runs_in(home)


def runs_in(home):
    with closing(Journal(home / "journal.db")) as journal:
        return {run.run: journal.load(run.run) for run in journal.runs()}


def require_nothing_lost(earlier, later):
    for run, record in earlier.items():
        for step in (step for step in record.steps if step.status == "done"):
            assert later[run].step(step.number) == step


def require_no_call_repeated(runs, endpoint):
    answered = [
        call.start.request for record in runs.values() for step in record.steps for call in step.calls if call.end
    ]
    assert not set(texts(answered)) & set(texts(endpoint.requests))


def test_a_killed_run_loses_nothing_and_resumes_without_repeating_an_effect(
    command, endpoint, saved, size, monkeypatch, tmp_path
):
    with Website() as site:
        path, allowed = saved(busy_flow(site.url)), ("--allow-host", site.host)
        for seed in range(size(3, 90)):
            monkeypatch.setenv("PROMPTBLOCKS_HOME", str(home := tmp_path / f"home{seed}"))
            site.seen.clear()
            arguments = ("run", path, "-m", "go", "--user", "ann", *allowed)
            seen, killed = kill_midway(command, endpoint, home, arguments, Random(seed), 2 * ROUNDS)
            assert command("resume", "last", "--assume-done", *allowed).stdout == f"echo: Fact {ROUNDS}.\n"
            require_nothing_lost(seen, killed)
            require_nothing_lost(killed, runs_in(home))
            require_no_call_repeated(killed, endpoint)
            assert set(Counter(request.body for request in site.seen).values()) == {1} and len(site.seen) >= ROUNDS - 1
            with closing(MemoryStore(home / "memory.db")) as memory:
                assert sorted(fact.text for fact in memory.facts("ann")) == [f"Fact {n + 1}." for n in range(ROUNDS)]


def test_a_killed_batch_goes_on_and_gives_each_row_once(command, endpoint, saved, size, monkeypatch, tmp_path):
    path, rows = saved(chain(a="Basic", b="Basic")), write_csv([["message"], *([f"m{n}"] for n in range(30))])
    for seed in range(size(2, 60)):
        monkeypatch.setenv("PROMPTBLOCKS_HOME", str(home := tmp_path / f"home{seed}"))
        arguments = ("batch", path, rows, "-o", f"{seed}.csv")
        seen, killed = kill_midway(command, endpoint, home, arguments, Random(seed), 60)
        command(*arguments)
        require_nothing_lost(seen, killed)
        require_nothing_lost(killed, finished := runs_in(home))
        require_no_call_repeated(killed, endpoint)
        assert [row["output"] for row in read_csv(f"{seed}.csv")] == [f"echo: echo: m{n}" for n in range(30)]
        assert len(finished) == 30


SAVER = """
import itertools, sys
from pathlib import Path
from promptblocks.flows.document.file import FlowFile
file = FlowFile.open(Path(sys.argv[1]))
for version in itertools.count(int(file.flow.name) + 1):
    file.save(file.flow.changed(name=str(version)))
    print(version, flush=True)
"""


def test_a_killed_save_leaves_the_last_flow_or_the_next(saved, size):
    path = saved(original := counting_loop(1, name="0", description="long " * 100_000))
    for seed in range(size(3, 50)):
        with subprocess.Popen([sys.executable, "-c", SAVER, path], stdout=subprocess.PIPE, text=True) as process:
            first = process.stdout.readline()
            time.sleep(Random(seed).random() * 0.05)
            process.kill()
            last = json.loads((first + process.stdout.read()).split()[-1])
        assert FlowFile.open(Path(path)).flow in [original.changed(name=str(version)) for version in (last, last + 1)]
