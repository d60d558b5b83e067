"""A plugin's block can do what a built-in one can."""

import json
import os
import subprocess
import sys
from pathlib import Path

import moods
import pytest
import till
from building import chain, flow
from scripted import Stream, last_message

from promptblocks.api import AsyncRunner, Block, DataPin, Flow, Pins, RunError, UserError, ask, events
from promptblocks.runtime import time_travel
from promptblocks.runtime.time_travel import UnsureActionsError


def block_doing(work):
    class Own(Block):
        can_fail = True
        streamed_output = "OutMessage"

        def interface(self):
            return Pins(events("Invoke"), events("Output"), (DataPin("InMessage"),), (DataPin("OutMessage"),))

        async def handle(self, step):
            step.set("OutMessage", await work(step, step.inputs["InMessage"]))
            step.fire("Output")

    return Own


def around(block):
    return Flow().add("in", "InputMessage").add("own", block).add("out", "OutMessage").chain("in", "own", "out")


async def test_ask_streams_is_recorded_and_replays(endpoint, bench):
    endpoint.reply_with(Stream(["Good ", "day"]))
    bench.registry.define(own := block_doing(ask))
    async with AsyncRunner() as runner:
        seen = [event async for event in runner.stream(around(own), "Hello", user="ann")]
    assert [event.data["text"] for event in seen if event.kind == "text" and event.data["text"]] == ["Good", " day"]
    (call,) = seen[-1].run.to_json()["steps"][1]["calls"]
    assert (call["messages"][0]["content"][:9], call["messages"][1]["content"]) == ("User: ann", "Hello")
    again = await time_travel.replay(bench, bench.journal.load("last")).run()
    assert (again.output, len(endpoint.requests)) == ("Good day", 1)


async def test_ask_with_a_schema_gives_a_value_that_fits(endpoint):
    endpoint.reply_with('{"n": "many"}', 'Here: {"n": 3}')
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    async with AsyncRunner() as runner:
        run = await runner.run(around(block_doing(lambda step, text: ask(step, text, schema=schema))), "Count")
    assert json.loads(run.output) == {"n": 3}


async def test_ask_counts_against_the_budget(endpoint):
    async def for_ever(step, text):
        while True:
            await ask(step, text)

    async with AsyncRunner() as runner:
        with pytest.raises(RunError, match="budget of 200 model calls"):
            await runner.run(around(block_doing(for_ever)), "Again")
    assert len(endpoint.requests) == 200


async def test_a_charge_that_dies_unrecorded_is_not_charged_again(bench):
    subprocess.run([sys.executable, till.__file__], env=os.environ | {"DIE_AFTER_CHARGING": "1"})
    bench.registry.define(till.Charge)
    with pytest.raises(UnsureActionsError, match="killed in a plugin"):
        await time_travel.resume(bench, "last")
    assert Path("charges").read_text() == "250\n"
    assert (await (await time_travel.resume(bench, "last", unsure="again")).run()).output == "receipt"
    assert Path("charges").read_text() == "250\n250\n"


@pytest.mark.parametrize(
    ("error", "repeatable", "in_doubt"),
    [(TimeoutError(), False, True), (UserError("The card is refused."), False, False), (TimeoutError(), True, False)],
)
async def test_a_failed_effect_is_in_doubt_unless_it_says_that_nothing_happened(bench, error, repeatable, in_doubt):
    async def fail(_):
        raise error

    bench.registry.define(block_doing(lambda step, _: step.effect("charge", {}, fail, repeatable=repeatable)))
    record = await bench.run(chain(own="Own"))
    assert bench.journal.load(record.id).step(2).effects[0].in_doubt == in_doubt


async def test_a_replay_says_what_differs(bench, endpoint):
    told = "Answer in plain words, and be brief about it. Use French. {{InMessage}}"
    record = await bench.run(chain(say=("Basic", {"prompt": told})))
    changed = chain(say=("Basic", {"prompt": told.replace("French", "Dutch"), "temperature": 0}))
    assert (await time_travel.replay(bench, record, changed).run()).error.message == (
        "Step 2 makes a model request that is not the one recorded: messages[1].content was"
        " '…d be brief about it. Use French. hi' and is now '…d be brief about it. Use Dutch. hi';"
        " parameters.temperature is new, and is 0.0."
    )
    record = await bench.run(chain(say=("Template", {"text": "{{InMessage}}!"})))
    ended = await time_travel.replay(bench, record, chain(say=("Template", {"text": "{{InMessage}}?"}))).run()
    assert "outputs.OutMessage was 'hi!' and is now 'hi?'" in ended.error.message


def test_a_plugins_block_is_checked_evaluated_and_optimised(command, endpoint, saved, tmp_path):
    def learning(body):
        has_examples = len(body["messages"]) > 2
        return ("glad" if "love" in last_message(body) else "cross") if has_examples else "unsure"

    def reading(**settings):
        blocks = {"in": "InputMessage", "mood": ("Mood", settings), "out": "OutMessage"}
        wires = "in.OutMessage -> mood.InMessage, mood.Mood -> out.InMessage"
        return saved(flow(blocks, "in.Output -> mood.Invoke, mood.Output -> out.Invoke", wires))

    endpoint.script = learning
    (info := tmp_path / "site" / "moods-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: moods\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[promptblocks.blocks]\nmoods = moods:BLOCKS\n")
    (info.parent / "moods.py").write_text(Path(moods.__file__).read_text())
    installed = {"env": os.environ | {"PYTHONPATH": str(info.parent)}}
    rows = [f"I love {n},glad\nI hate {n},cross" for n in range(30)]
    Path("moods.csv").write_text("\n".join(["message,expected", *rows]))

    assert "Give it an instruction." in command("check", reading(instruction=""), status=2, **installed).stdout
    command("eval", path := reading(), "moods.csv", "--min-score", "1", status=1, **installed)
    command("optimize", path, "--dataset", "moods.csv", "--rounds", "2", "-o", "better.json", **installed)
    assert len(json.loads(Path("better.json").read_text())["blocks"]["mood"]["settings"]["shown"]) == 8
    command("eval", "better.json", "moods.csv", "--min-score", "1", **installed)
