import asyncio
import threading
from pathlib import Path

import pytest
from building import chain, flow, order, run, until
from hypothesis import given
from hypothesis import strategies as st
from scripted import Stream, last_message, options_of

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.registry import Registry
from promptblocks.flows.engine.events import EffectChunk
from promptblocks.runtime.block_reference import block_reference
from promptblocks.runtime.flow_files import open_flow

RECALL = open_flow("recall").flow


async def test_basic_sends_system_environment_examples_history_and_prompt(bench, endpoint):
    settings = {"prompt": "{{InMessage}} in {{language}}", "system": "Be brief.", "history": 1, "temperature": 0}
    settings |= {"examples": [{"user": "u", "assistant": "a"}], "parameters": {"top_k": 3}}
    conversation = bench.conversation("ann")
    for text in ("one", "two", "{{language}}"):
        request = conversation.request(text)
        ended = await bench.prepare(chain(ask=("Basic", settings, {"language": "Thai"})), request).run()
        conversation.note(request, ended.output, {})
    system, *turns = (turn["content"] for turn in endpoint.requests[-1]["messages"])
    assert system.startswith("Be brief.\n\nUser: ann\nDate: ")
    assert turns == ["u", "a", "two", "echo: two in Thai", "{{language}} in Thai"]
    assert (endpoint.requests[-1]["temperature"], endpoint.requests[-1]["top_k"]) == (0, 3)


async def test_a_variable_with_no_value_and_a_cut_off_reply_warn(bench, endpoint):
    endpoint.reply_with(Stream(["half"], "length"))
    record = await bench.run(chain(ask=("Basic", {"prompt": "{{topic}} {{#query#}}", "environment": False})))
    assert endpoint.requests[0]["messages"] == [{"role": "user", "content": "{{topic}} hi"}]
    assert [warning.split()[0] for warning in record.step(2).outcome.warnings] == ["{{topic}}", "The"]


async def test_two_streams_stay_apart_and_only_the_one_wired_to_the_exit_reaches_the_user(bench, endpoint):
    together, chunks = threading.Barrier(2, timeout=10), []
    endpoint.script = lambda body: Stream([together.wait, last_message(body)] * 3)
    document = flow(
        {"in": "InputMessage", "a": ("Basic", {"prompt": "a"}), "b": ("Basic", {"prompt": "b"}), "out": "OutMessage"},
        "in.Output -> a.Invoke, in.Output -> b.Invoke, b.Output -> out.Invoke",
        "b.OutMessage -> out.InMessage",
    )
    await bench.run(document, listeners=[lambda event: isinstance(event, EffectChunk) and chunks.append(event)])
    assert [step.calls[0].result["text"] for step in bench.journal.load("last").steps[1:3]] == ["aaa", "bbb"]
    assert {(chunk.step, chunk.text, chunk.to_user) for chunk in chunks} == {(2, "a", False), (3, "b", True)}


async def test_stopping_closes_a_stalled_request(bench, endpoint):
    endpoint.reply_with(Stream(["one"], stall=True))
    running = bench.start(chain(ask="Basic"))
    running.listeners.append(lambda event: isinstance(event, EffectChunk) and running.stop())
    await running.run()
    await until(endpoint.hung_up.is_set)
    assert [step.status for step in bench.journal.load("last").steps] == ["done", "stopped"]


@pytest.mark.parametrize(("budgets", "calls"), [({"model_calls": 3}, 3), ({"tokens": 20}, 2)])
async def test_model_budgets_end_a_loop_though_its_error_is_wired(bench, endpoint, budgets, calls):
    events = "in.Output -> ask.Invoke, ask.Output -> ask.Invoke, ask.Error -> ask.Invoke"
    record = await bench.run(flow({"in": "InputMessage", "ask": "Basic"}, events, budgets=budgets))
    assert f"raise '{next(iter(budgets))}'" in record.end.error.message and "through ask" in record.end.error.message
    assert len(endpoint.requests) == calls


async def test_check_sends_the_users_classes_as_turns_and_a_schema(bench, endpoint):
    classes = [{"name": "好", "examples": ["great"]}, {"name": "Bad", "word": "negative", "examples": ["awful"]}]
    record = await bench.run(
        flow(
            {"in": "InputMessage", "c": ("Check", {"classes": classes})},
            "in.Output -> c.Invoke",
            "in.OutMessage -> c.InMessage",
        )
    )
    turns = [turn["content"] for turn in endpoint.requests[0]["messages"]]
    assert options_of(endpoint.requests[0]) == ["好", "negative"]
    assert "好" in turns[turns.index("Classify this sentence:\ngreat") + 1]
    assert (record.step(2).outcome.fired, record.step(2).outcome.outputs) == (["Bad"], {"OutMessage": "hi"})


@pytest.mark.parametrize("reply", ["Request", '{"class": "request"}', "command"])
async def test_check_understands_a_class_by_its_name_or_its_word(bench, endpoint, reply):
    endpoint.reply_with(reply)
    assert (await bench.run(RECALL)).step(2).outcome.fired == ["Request"]


async def test_what_check_cannot_place_goes_to_the_fallback_with_a_warning(bench, endpoint):
    endpoint.reply_with("No idea")
    step = (await bench.run(RECALL)).step(2)
    assert (step.outcome.fired, len(step.calls)) == (["Ask"], 2)
    assert "did not give the JSON" in step.outcome.warnings[0]


async def test_a_fact_reaches_the_answer_dated_and_only_for_its_user(bench, endpoint):
    told = await bench.run(RECALL, "I keep bees.")
    assert (order(told), told.end.output) == (
        ["in", "check", "memory", "confirm"],
        "Noted (preference): I keep bees.",
    )
    await bench.run(RECALL, "What do I keep?")
    assert f" {told.start.request.environment['date']}] I keep bees." in endpoint.prompts[-1]
    await bench.run(RECALL, "What do I keep?", user="bob")
    assert "bees" not in endpoint.prompts[-1]


async def test_the_debate_example_loops_over_parallel_branches(bench, endpoint):
    record = await bench.run(open_flow("debate").flow, "tea", inputs={"rounds": 3})
    assert (record.end.output.count("Round"), len(endpoint.requests)) == (3, 6)


async def test_fields_and_results_are_the_flows_interface(bench):
    fields = [
        {"name": "n", "type": "integer", "required": True},
        {"name": "tone", "choices": ["a", "b"], "default": "a"},
    ]
    document = flow(
        {"in": ("InputMessage", {"fields": fields}), "out": ("OutMessage", {"results": ["n", "tone"]})},
        "in.Output -> out.Invoke",
        "in.n -> out.n, in.tone -> out.tone",
    )
    assert (await bench.run(document, inputs={"n": " 7"})).end.results == {"n": 7, "tone": "a"}
    for inputs, words in (
        ({}, "required"),
        ({"n": "x"}, "whole number"),
        ({"n": 1, "tone": "c"}, "one of: a, b"),
        ({"N": 1}, "mean 'n'"),
    ):
        with pytest.raises(UserError, match=words):
            bench.start(document, inputs=inputs)


def fired_by(spec, inputs):
    """What a block does for each event in a sequence."""
    blocks = {"in": "InputMessage", "it": spec} | {f"s{i}": "E_MERGE" for i in range(len(inputs))}
    wires = ",".join(f"in.Output -> s{i}.EI1, s{i}.EO -> it.{event}" for i, event in enumerate(inputs))
    return [step.outcome for step in asyncio.run(run(flow(blocks, wires))).steps if step.block == "it"]


@given(st.lists(st.sampled_from(["EI1", "EI2", "R"]), max_size=12))
def test_e_rend_fires_when_both_have_come_since_the_last_firing_or_reset(inputs):
    seen, expected = set(), []
    for event in inputs:
        seen = set() if event == "R" or len(seen) == 2 else seen
        seen |= {event} - {"R"}
        expected.append(["EO"] * (len(seen) == 2))
    assert [outcome.fired for outcome in fired_by("E_REND", inputs)] == expected


def test_e_ctu_counts_and_resets():
    outcomes = fired_by(("E_CTU", {}, {"PV": 2}), ["CU", "CU", "CU", "R", "CU"])
    assert [(o.fired[0], o.outputs["CV"], o.outputs["Q"]) for o in outcomes] == [
        ("CUO", 1, False),
        ("CUO", 2, True),
        ("CUO", 3, True),
        ("RO", 0, False),
        ("CUO", 1, False),
    ]


@pytest.mark.parametrize(("text", "event"), [("FALSE", ["EO0"]), (" yes\n", ["EO1"]), ("maybe", [])])
async def test_e_switch_reads_text_and_refuses_what_is_not_a_truth_value(text, event):
    record = await run(flow({"in": "InputMessage", "s": "E_SWITCH"}, "in.Output -> s.EI", "in.OutMessage -> s.G"), text)
    assert (record.step(2).outcome.fired, record.status) == (event, "done" if event else "failed")


def test_the_block_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "blocks.md"
    assert page.read_text("utf-8") == block_reference(Registry.installed()), "run blocks --all again"
