"""What commit 1bf4407 stored, and programs that were written for it. `record.py` made the archive."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from till import Charge

from promptblocks.flows.document.file import FlowFile
from promptblocks.runtime import time_travel
from promptblocks.runtime.time_travel import UnsureActionsError

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def stored(tmp_path, home):
    with zipfile.ZipFile(HERE / "1bf4407.zip") as archive:
        archive.extractall(tmp_path)


@pytest.fixture
def runs(stored, bench):
    bench.registry.define(Charge)
    return {summary.message: bench.journal.load(summary.run) for summary in bench.journal.runs()}


async def resumed(bench, record, **options):
    return await (await time_travel.resume(bench, record.id, **options)).run_recorded()


async def test_every_run_replays_with_no_model(bench, runs):
    assert len(runs) == 15
    for record in runs.values():
        again = await time_travel.replay(bench, record).run_recorded()
        assert (again.status, again.end.output, again.end.error) == (record.status, record.end.output, record.end.error)
        assert [step.outcome.outputs for step in again.steps] == [step.outcome.outputs for step in record.steps]


async def test_a_waiting_run_takes_its_answer(bench, runs, endpoint):
    assert (await resumed(bench, runs["waiting"], answers={"ask": "Blue"})).end.output == "echo: Blue"


async def test_a_run_killed_in_a_model_call_repeats_only_that_call(bench, runs, endpoint):
    assert (await resumed(bench, runs["killed in a call"])).end.output == "echo: first reply"
    assert endpoint.prompts == ["first reply"]


@pytest.mark.parametrize("message", ["killed in an action", "failed unsure", "killed in a plugin"])
async def test_an_action_in_doubt_is_not_repeated_unasked(bench, runs, message):
    with pytest.raises(UnsureActionsError, match=r"step 2 \(pay\)"):
        await resumed(bench, runs[message])
    assert (await resumed(bench, runs[message], unsure="done")).status == "done"
    assert Path("charges").read_text() == "250\n"


async def test_an_action_that_was_refused_is_not_in_doubt(bench, runs):
    again = await resumed(bench, runs["failed for sure"])
    assert "The flow may not reach" in again.end.error.message


def test_the_memory_the_documents_and_the_settings_serve(command, endpoint):
    assert (
        "My bike is behind the library." in command("run", "recall", "-m", "Where is my bike?", "--user", "ann").stdout
    )
    assert "[1] bees.txt" in command("run", "documents", "-m", "When is honey taken?", "--user", "ann").stdout
    assert "big at http://localhost:11434/v1" in command("models", "list").stdout
    assert "example.org" in command("tools", "settings").stdout


def test_an_exported_run_replays_and_forks(command, endpoint):
    assert "My bike is behind the library." in command("replay", "exported-run.json").stdout
    forked = json.loads(command("fork", "exported-run.json", "--step", "5", "--json").stdout)
    assert (forked["status"], len(endpoint.requests)) == ("done", 1)


@pytest.mark.parametrize("name", ["revise.json", "asking.json", "paying.json"])
def test_a_flow_opens_and_saves_byte_for_byte(command, name):
    before, file = Path(name).read_bytes(), FlowFile.open(Path(name))
    file.save(file.flow)
    assert Path(name).read_bytes() == before
    assert "error" not in command("check", name).stdout


def test_a_program_prints_what_it_printed_then(endpoint):
    printed = subprocess.check_output([sys.executable, HERE / "program.py"])
    assert json.loads(printed) == json.loads(Path("program-output.json").read_text())
