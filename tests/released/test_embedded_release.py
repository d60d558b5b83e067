"""What 6f05170 stored with blocks, settings and models that have gone since. `record_embedded.py` made the archive."""

import json
import zipfile
from pathlib import Path

import pytest
from providers import calling
from scripted import sensible

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.engine.pending import open_questions
from promptblocks.runtime import time_travel


@pytest.fixture(autouse=True)
def stored(tmp_path, home):
    with zipfile.ZipFile(Path(__file__).with_name("6f05170-embedded.zip")) as archive:
        archive.extractall(tmp_path)


@pytest.fixture
def runs(stored, bench):
    return {summary.message: bench.journal.load(summary.run) for summary in bench.journal.runs()}


async def test_runs_with_the_deleted_effects_replay(bench, runs):
    kinds = {effect.start.kind for run in runs.values() for step in run.steps for effect in step.effects.values()}
    assert kinds >= {"recall", "forget", "likeness", "shortlist"}
    assert runs["Where are my keys?"].step(4).outcome.warnings, "the rating model chose between two facts"
    for record in runs.values():
        again = await time_travel.replay(bench, record).run_recorded()
        assert (again.status, again.end.output, again.end.error) == (record.status, record.end.output, record.end.error)


async def test_an_agent_that_waited_in_its_third_way_goes_on(bench, runs, endpoint):
    record = runs["Refund order 1002."]
    endpoint.reply_with('{"tool": "none"}', "It is refunded.")
    engine = await time_travel.resume(bench, record.id, answers={open_questions(record)[0].block: "yes"})
    assert (await engine.run()).output == "It is refunded."
    assert "Order 1002 is refunded." in endpoint.prompts[-1]


@pytest.mark.parametrize("name", ["recall", "agent", "smart-home", "planning", "large"])
def test_a_flow_with_settings_that_have_gone_has_no_error_and_keeps_its_bytes(command, name):
    before, file = Path(f"{name}.json").read_bytes(), FlowFile.open(Path(f"{name}.json"))
    file.save(file.flow)
    assert (Path(f"{name}.json").read_bytes(), "error" in command("check", f"{name}.json").stdout) == (before, False)


def test_the_old_smart_home_calls_a_tool_and_is_no_longer_told_to_sort(command, endpoint):
    endpoint.reply_with(calling(("switch_light", {"room": "bedroom", "state": "off"})))
    assert "bedroom light is off" in command("run", "smart-home.json", "-m", "Kill the light by the bed").stdout
    assert "Classify" not in json.dumps(endpoint.requests)


def test_every_fact_is_there_and_is_recalled(command, endpoint):
    told = [fact["text"] for fact in json.loads(Path("facts.json").read_bytes())["facts"]]
    command("memory", "import", "facts.json", "--user", "bob")
    endpoint.script = sensible
    for user in ("ann", "bob"):
        answer = command("run", "recall.json", "-m", "Where do I work?", "--user", user).stdout
        assert [text in answer for text in told] == [True] * 4


async def test_a_saved_choice_of_the_larger_model_means_the_default_one(bench):
    assert bench.models.choice().name == "embedded"
    choice = bench.models.choice(FlowFile.open(Path("large.json")).flow.blocks["ask"].settings["model"])
    assert (choice.model_id, choice.notice) == ("SmolLM3-3B", None)


def test_a_recorded_way_of_calling_does_not_outlive_its_model(command, endpoint):
    endpoint.reply_with(calling(("look_up_order", {"order": 1001})), "The kettle.")
    command("test", "agent.json", "--case", "looks an order up")
    assert "tools" in endpoint.requests[0]
