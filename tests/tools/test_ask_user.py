import json

import pytest
from acting import approval, single
from building import asking_twice, composite, flow, over_list, python, with_types

from promptblocks.api import Flow, Runner, UserError
from promptblocks.flows.engine.pending import open_questions
from promptblocks.runtime import time_travel


async def answered(bench, record, text):
    engine = await time_travel.resume(bench, record.id, answers={open_questions(record)[0].block: text})
    await engine.run()
    return bench.journal.load(record.id)


def asked(record):
    return [(question.block, question.text) for question in open_questions(record)]


def test_a_run_waits_across_processes(command, saved):
    first = command("run", saved(approval()), "-m", "the letter", "--json", status=3)
    run = json.loads(first.stdout)
    assert run["status"] == "waiting" and "Send the letter? (yes / no)" in first.stderr
    assert "not waiting for an answer" in command("resume", run["run"], "--answer", "in=yes", status=2).stderr
    assert command("resume", run["run"], "--answer", "ask=Yes.").stdout == "sent\n"


def test_a_chat_takes_its_next_line_as_the_answer(command, saved):
    result = command("chat", saved(approval()), typed="one\nmaybe\nno\ntwo\nok\n")
    assert result.stdout == "kept\nsent\n"
    assert result.stderr.count("Send one?") == 2 and "must be yes or no" in result.stderr


async def test_a_choice_is_given_in_its_own_spelling_and_replays(bench):
    record = await bench.run(single("AskUser", {"question": "Which?", "choices": ["Tea", "Milk"]}))
    record = await answered(bench, record, "coffee")
    assert asked(record) == [("act", "Which?")]
    record = await answered(bench, record, " tea ")
    assert (record.end.output, asked(record)) == ("Tea", [])
    assert (await time_travel.replay(bench, record).run()).output == "Tea"


async def test_questions_to_one_block_wait_their_turn(bench):
    blocks = {"in": "InputMessage", "both": "E_SPLIT", "count": "E_CTU", "out": "OutMessage"}
    document = flow(
        blocks | {"ask": ("AskUser", {"question": "Number {{n}}?"})},
        "in.Output -> both.EI, both.EO1 -> count.CU, both.EO2 -> count.CU, count.CUO -> ask.Invoke,"
        "ask.Output -> out.Invoke",
        "count.CV -> ask.n, ask.OutMessage -> out.InMessage",
    )
    record = await bench.run(document)
    for number in (1, 2):
        assert asked(record) == [("ask", f"Number {number}?")]
        record = await answered(bench, record, f"a{number}")
    assert record.end.output.split() == ["a1", "a2"]


async def test_each_list_item_asks_but_not_one_that_has_failed(bench):
    body = composite(
        {"ask": "AskUser", "test": python("1 / int(InMessage)")},
        "i.Invoke -> ask.Invoke, i.Invoke -> test.Invoke, ask.Output -> o.Output",
        "i.InMessage -> ask.InMessage, i.InMessage -> test.InMessage, ask.OutMessage -> o.OutMessage",
    )
    record = await bench.run(with_types(over_list("Body", ["0", "1", "2"], on_error="null"), Body=body))
    assert asked(record) == [("each[1]/ask", "1"), ("each[2]/ask", "2")]
    record = await answered(bench, await answered(bench, record, "a"), "b")
    assert json.loads(record.end.output) == [None, "a", "b"]


def test_a_draft_is_approved_as_it_is_or_edited_first(command, saved):
    ask = ("AskUser", {"question": "Send this?", "approval": True, "draft": "Dear {{InMessage}}"})
    path = saved(
        flow(
            {"in": "InputMessage", "ask": ask, "out": "OutMessage"},
            "in.Output -> ask.Invoke, ask.Approved -> out.Invoke, ask.Rejected -> out.Invoke",
            "in.OutMessage -> ask.InMessage, ask.OutMessage -> out.InMessage",
        )
    )
    done = command("chat", path, typed="Ann\nyes\nBo\nedit:\nEdit: Hello, Bo\nCy\nno\n")
    assert done.stdout.splitlines() == ["Dear Ann", "Hello, Bo", "no"]
    assert "Dear Bo\n\nSend this? (yes / no / edit: your own text)" in done.stderr


def test_a_run_that_waits_exits_with_3_and_its_answer_is_held_once_the_flow_has_changed(command, saved):
    path = saved(approval())
    assert command("run", path, "-m", "it", status=3).stdout == ""
    command("chat", path, typed="it\n", status=3)
    path.write_text(path.read_text().replace('"InMessage": "sent"', '"InMessage": "posted"'))
    assert "has changed" in command("resume", "last", "--answer", "ask=yes", status=2).stderr
    assert command("resume", "last", "--answer", "ask=yes", "--as-recorded").stdout == "sent\n"


def test_in_python_an_answer_to_an_earlier_question_does_not_reach_the_next(endpoint, saved):
    with Runner() as runner:
        first = runner.run(Flow.load(saved(asking_twice())), "it")
        second = runner.answer(first, "yes")
        with pytest.raises(UserError, match="answered already"):
            runner.answer(first, "yes")
        assert runner.answer(second, "yes").status == "done"
