"""What each release stored, and programs that were written for it. `record.py` made the archives."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest
from browsing import Served
from till import Charge

from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.saved_state import Notebook
from promptblocks.runtime import time_travel
from promptblocks.runtime.time_travel import UnsureActionsError

HERE = Path(__file__).parent


# By release, how many runs its archive has.
RUNS = {"1bf4407": 15, "6f05170": 18}
since_6f05170 = pytest.mark.parametrize("stored", ["6f05170"], indirect=True)


@pytest.fixture(autouse=True, params=RUNS)
def stored(request, tmp_path, home):
    with zipfile.ZipFile(HERE / f"{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return request.param


@pytest.fixture
def runs(stored, bench):
    bench.registry.define(Charge)
    return {summary.message: bench.journal.load(summary.run) for summary in bench.journal.runs()}


async def resumed(bench, record, **options):
    return await (await time_travel.resume(bench, record.id, **options)).run_recorded()


async def test_every_run_replays_with_no_model(bench, runs, stored):
    assert len(runs) == RUNS[stored]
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
    assert "error:" not in command("check", name).stdout


def test_a_program_prints_what_it_printed_then(endpoint):
    printed = subprocess.check_output([sys.executable, HERE / "program.py"])
    assert json.loads(printed) == json.loads(Path("program-output.json").read_text())


@since_6f05170
def test_its_cases_pass_on_their_recording_and_its_scores_and_marks_are_read(command, endpoint, home, runs):
    assert "1 of 1 pass. Made no call." in command("test", "echoing.json").stdout
    command("test", "revise.json", "--offline")
    (folder,) = (path.parent for path in home.glob("cases/*/scores.jsonl"))
    assert [score.totals["score"] for score in Notebook(folder).scores()] == [1]
    assert runs["served"].feedback.comment == "Too slow"


@since_6f05170
def test_a_question_that_it_put_to_a_chat_client_takes_its_answer(command, endpoint):
    server, texts = Served(command, "asking.json"), ("served", "Which colour?", "Blue")
    try:
        messages = [
            {"role": role, "content": text} for role, text in zip(("user", "assistant", "user"), texts, strict=True)
        ]
        body = {"user": "bo", "messages": messages}
        reply = httpx2.post(f"{server.url}/v1/chat/completions", json=body, trust_env=False, timeout=60)
    finally:
        server.kill()
    assert reply.json()["choices"][0]["message"]["content"] == "echo: Blue"
