"""Stepping, tables and forks, for a flow that works through a list."""

import asyncio
import json

import pytest
from building import chain, composite, flow, order, over_list, piped, python, registry, until, with_types
from hypothesis import given
from hypothesis import strategies as st
from providers import calling
from scripted import Plain, last_message
from website import Reply

from promptblocks.flows.blocks.titles import in_canvas_words, path_words
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.paths import item_of
from promptblocks.flows.editing import looping
from promptblocks.flows.engine.breakpoints import Breakpoint
from promptblocks.flows.engine.pausing import Gate
from promptblocks.flows.engine.pending import open_questions
from promptblocks.flows.engine.record import RunRecord
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes, with_setting
from promptblocks.runtime.items import ItemRows, Items

TOPICS = ["solar", "wind", "tidal", "hydro", "coal"]
ASK = ("Basic", {"prompt": "Sum up {{InMessage}}", "environment": False})
APPROVE = ("AskUser", {"question": "Send?", "draft": "{{InMessage}}", "approval": True})


def digest(items=TOPICS, **settings):
    return with_types(
        over_list("Body", items, **settings), Body=piped(ask=ASK, then=("Template", {"text": "<{{InMessage}}>"}))
    )


def approving(*after):
    blocks = {"ask": ASK, "ok": APPROVE, **dict(after)}
    last = f"{after[0][0]}.Output" if after else "ok.Approved"
    events = "i.Invoke -> ask.Invoke, ask.Output -> ok.Invoke, " + (
        f"ok.Approved -> {after[0][0]}.Invoke, " if after else ""
    )
    data = "i.InMessage -> ask.InMessage, ask.OutMessage -> ok.InMessage, ok.OutMessage -> o.OutMessage"
    data += f", ok.OutMessage -> {after[0][0]}.InMessage" if after else ""
    return with_types(over_list("Body", TOPICS[:2]), Body=composite(blocks, events + f"{last} -> o.Output", data))


async def answered(bench, record, answer="yes"):
    while questions := open_questions(record):
        record = await (await time_travel.resume(bench, record.id, answers={questions[0].block: answer})).run_recorded()
    return record


async def forked(bench, record, block, flow=None, **changes):
    number = order(record).index(block) + 1
    return await (await time_travel.fork(bench, record, number, Changes(flow, **changes))).run_recorded()


def rows_of(bench, record, block):
    step = next(step for step in reversed(record.steps) if step.block == block)
    rows = ItemRows(Items.of(record), step, bench.registry.build(record.start.flow, block).block)
    return [rows[index] for index in range(len(rows))]


class Debugged:
    def __init__(self, bench, document, *points):
        self.gate = Gate(breakpoints=[Breakpoint.parse(point) for point in points])
        engine = bench.start(document, gate=self.gate)
        self.record = RunRecord(engine.started)
        engine.listeners.append(self.record.apply)
        self.running = asyncio.ensure_future(engine.run())

    async def next_block(self, move=None):
        before = self.record.paused
        if move:
            move()
        await until(lambda: self.record.paused not in (None, before) or self.record.end)
        return self.record.paused and self.record.paused.pending[0].block


@pytest.mark.parametrize("how", ["step", "step_over"])
async def test_a_step_stays_in_its_item_while_the_others_stand_still(bench, endpoint, how):
    run = Debugged(bench, digest(concurrency=5), "each/ask if InMessage equals tidal")
    assert await run.next_block() == "each[2]/ask"
    await until(lambda: all(step.end for step in run.record.steps[2:]))
    count, move = run.record.step_count, getattr(run.gate, how)
    assert [await run.next_block(move) for _ in range(2)] == ["each[2]/then", "each[2]/o"]
    assert order(run.record)[count:] == ["each[2]/ask", "each[2]/then"]
    assert await run.next_block(run.gate.step_over) == "out"
    run.gate.resume()
    assert json.loads((await run.running).output) == [f"<echo: Sum up {topic}>" for topic in TOPICS]


async def test_another_item_can_be_followed_and_a_breakpoint_is_hit_once(bench, endpoint):
    run = Debugged(bench, digest(concurrency=5), "each/ask if InMessage equals solar")
    assert await run.next_block() == "each[0]/ask"
    assert await run.next_block(lambda: run.gate.follow("each[3]")) == "each[3]/ask"
    assert await run.next_block(run.gate.step_over) == "each[3]/then"
    assert await run.next_block(run.gate.resume) is None
    assert (await run.running).status == "done"


@given(moves=st.lists(st.sampled_from(["into", "over", "out"]), max_size=12), start=st.integers(1, 40))
async def test_no_recorded_step_leads_into_the_middle_of_another_item(bench, moves, start):
    inner = composite(
        {"each": ("ForEach", {"body": "Leaf"})},
        "i.Invoke -> each.Invoke, each.Output -> o.Output",
        "i.InMessage -> each.Items, each.OutMessage -> o.OutMessage",
    )
    leaf = piped(a=("Template", {"text": "{{InMessage}}"}), b=("Template", {"text": "{{InMessage}}"}))
    record = await bench.run(with_types(over_list("Inner", [[1, 2], [3, 4]]), Inner=inner, Leaf=leaf))
    items, here = Items.of(record), min(start, record.step_count)
    for how in moves:
        if (there := items.after(here, how)) is None:
            break
        item = items.item_of(there)
        assert item in items.item_of(here).chain or (how == "into" and there == item.steps[0])
        assert item.path == item_of(record.step(there).block)
        here = there


async def test_the_table_of_a_list_has_each_items_input_output_and_failure(bench, endpoint, command):
    endpoint.script = lambda body: Plain(400, {"error": "No tides."}) if "tidal" in last_message(body) else "Fine."
    record = await bench.run(digest(on_error="null"))
    rows = rows_of(bench, record, "each")
    assert [(row.input, row.status) for row in rows] == [(t, "failed" if t == "tidal" else "done") for t in TOPICS]
    assert (rows[0].output, rows[0].cost, record.step(rows[2].step).block) == ("<Fine.>", 0, "each[2]/ask")
    (failed,) = json.loads(command("items", "last", "--failed", "--json").stdout)
    assert (failed["number"], "No tides." in failed["output"]) == (3, True)
    assert "hydro" in command("items", "last", "each").stdout


async def test_the_rounds_of_an_agent_and_of_a_wired_loop(bench, endpoint):
    tool = {"name": "double", "type": "Python", "settings": python("2 * n", "n: int")[1]}
    endpoint.reply_with(calling(("double", {"n": 2})), "Four.")
    rows = rows_of(bench, await bench.run(chain(agent=("Agent", {"tools": [tool]})), "2 twice?"), "agent")
    called = 'double({"n": 2}): 4'
    assert [row[1:4] for row in rows] == [("2 twice?", called, "done"), (called, "Four.", "done")]
    loop = flow(
        {"in": "InputMessage", "loop": "Repeat", "add": ("Template", {"text": "{{InMessage}}!"}), "out": "OutMessage"},
        "in.Output -> loop.Invoke, loop.Body -> add.Invoke, add.Output -> loop.Again, loop.Done -> out.Invoke",
        "in.OutMessage -> loop.InMessage, loop.OutMessage -> add.InMessage, add.OutMessage -> loop.Result, "
        "loop.OutMessage -> out.InMessage",
    )
    rows = rows_of(bench, await bench.run(loop, "a"), "loop")
    assert [(row.input, row.output) for row in rows] == [("a", "a!"), ("a!", "a!!"), ("a!!", "a!!!")]


async def test_a_fork_reuses_the_replies_and_the_answers_whose_requests_are_unchanged(bench, endpoint):
    record = await answered(bench, await bench.run(approving()))
    changed = with_setting(bench, record.start.flow, "each", "concurrency", 1)
    again = await forked(bench, record, "each", changed)
    assert (again.end.output, len(endpoint.requests), again.summary().tokens) == (record.end.output, 2, 0)
    assert [call.start.reused for step in again.steps for call in step.calls] == [True, True]
    assert (await time_travel.replay(bench, bench.journal.load(again.id)).run()).status == "done"
    afresh = await forked(bench, again, "each", afresh=True)
    assert (afresh.status, len(endpoint.requests)) == ("waiting", 3)


async def test_the_step_that_is_run_again_asks_afresh_and_a_new_draft_is_asked_about(bench, endpoint):
    record = await answered(bench, await bench.run(approving()))
    endpoint.reply_with("Otherwise.")
    again = await forked(bench, record, "each[0]/ask")
    assert ([question.draft for question in open_questions(again)], len(endpoint.requests)) == (["Otherwise."], 3)
    assert json.loads((await answered(bench, again)).end.output) == ["Otherwise.", "echo: Sum up wind"]


async def test_another_model_and_a_reply_that_failed_are_not_reused(bench, endpoint, monkeypatch):
    endpoint.reply_with("Not JSON.", "Not JSON.", '{"n": 1}')
    record = await bench.run(chain(read=("Extract", {"fields": [{"name": "n", "type": "integer", "required": True}]})))
    again = await forked(bench, record, "in")
    assert (record.status, again.status, len(endpoint.requests)) == ("failed", "done", 3)
    monkeypatch.setenv("PROMPTBLOCKS_MODEL", "another")
    await forked(bench, again, "in")
    assert endpoint.requests[-1]["model"] == "another"
    monkeypatch.setenv("PROMPTBLOCKS_MODEL", "scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url + "/elsewhere")
    await forked(bench, again, "in")
    assert len(endpoint.requests) == 5


async def test_a_reused_yes_repeats_no_action_and_allows_no_other(bench, endpoint, site):
    bench.access.allow([site.host])
    site.routes["/pay"] = Reply("paid")
    send = ("HTTP", {"url": site.url + "/pay", "method": "POST", "body": "{{InMessage}}"})
    record = await answered(bench, await bench.run(approving(("send", send))))
    assert ((await forked(bench, record, "each")).status, len(site.seen)) == ("done", 2)
    elsewhere = with_setting(bench, record.start.flow, "each/send", "url", site.url + "/other")
    held = await forked(bench, record, "each", elsewhere)
    assert ("may repeat what was done before" in held.end.error.message, len(site.seen)) == (True, 2)


async def test_a_prompt_that_is_mended_at_one_item_is_run_for_all(bench, endpoint, command, saved):
    path = saved(digest(concurrency=1))
    command("run", path, "-m", "go")
    number = order(bench.journal.load("last")).index("each[2]/ask") + 1
    mend = ("--step", number, "--set", "each/ask.prompt=Shorten {{InMessage}}")
    command("fork", "last", *mend)
    saved(bench.journal.load("last").start.flow, "mended.json")
    assert "will not pass offline" in command("keep", "last", "mended.json", "--name", "mixed").stderr
    output = command("fork", "last", "--step", number, "--all-items").stdout
    assert json.loads(output) == [f"<echo: Shorten {topic}>" for topic in TOPICS]
    assert sorted(endpoint.prompts) == sorted(f"{verb} {topic}" for verb in ("Shorten", "Sum up") for topic in TOPICS)
    assert "will not pass" not in command("keep", "last", "mended.json", "--name", "whole").stderr
    command("test", "mended.json", "--offline", "--case", "whole")


@pytest.mark.parametrize(
    ("answer", "passed_on"), [("yes", {"total": 40, "paid": False}), ('edit: {"total": 41}', {"total": 41})]
)
async def test_a_record_is_still_a_record_after_an_approval(bench, answer, passed_on):
    document = flow(
        {"in": "InputMessage", "ok": (*APPROVE, {"InMessage": {"total": 40, "paid": False}}), "out": "OutMessage"},
        "in.Output -> ok.Invoke, ok.Approved -> out.Invoke",
        "ok.OutMessage -> out.InMessage",
    )
    record = await bench.run(document)
    record = await (await time_travel.resume(bench, record.id, answers={"ok": "edit: forty"})).run_recorded()
    assert "not valid JSON" in record.steps[-1].outcome.warnings[0]
    assert (await answered(bench, record, answer)).steps[-1].start.inputs == {"InMessage": passed_on}


def test_an_exit_that_leads_nowhere_in_a_loops_body_is_warned_of():
    (problem,) = check(approving(), registry())
    assert (problem.place, "its item would fail" in problem.message) == ("each/ok.Rejected", True)


@pytest.mark.parametrize("has_reply", [True, False])
async def test_blocks_are_wrapped_in_a_loop_over_the_list_that_they_read(bench, endpoint, has_reply):
    document = flow(
        {"in": "InputMessage", "list": python("InMessage.split()"), "ask": ASK, "out": "OutMessage"},
        "in.Output -> list.Invoke, list.Output -> ask.Invoke" + ", ask.Output -> out.Invoke" * has_reply,
        "in.OutMessage -> list.InMessage, list.OutMessage -> ask.InMessage"
        + ", ask.OutMessage -> out.InMessage" * has_reply,
    )
    wrapped, name = looping.wrap(document, bench.registry, ["ask"])
    outputs = next(step for step in (await bench.run(wrapped, "a b")).steps if step.block == name).outcome.outputs
    assert next(iter(outputs.values())) == ["echo: Sum up a", "echo: Sum up b"]


def test_paths_in_a_message_get_the_words_of_the_canvas_and_code_is_left_alone():
    document = with_types(chain(foreach=("ForEach", {"body": "Body"}), rows="Template"), Body=piped(basic2="Basic"))
    assert path_words(document, registry(), "foreach[2]/basic2") == "For each item #3 › Ask a model 2"
    message = "1 of 5 items failed. foreach[2]/basic2: rows[0] has no {{InMessage}}."
    expected = "1 of 5 items failed. For each item #3 › Ask a model 2: rows[0] has no {{Input}}."
    assert in_canvas_words(document, registry(), message) == expected
