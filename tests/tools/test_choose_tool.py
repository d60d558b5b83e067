import json

import pytest
from building import errors_of, flow
from providers import NO_TOOLS, calling
from scripted import last_message

from promptblocks.runtime.turn import Turn, begin_turn

ROOM = {"enum": ["kitchen", "porch"], "type": "string"}
STATE = {"enum": ["on", "off"], "type": "string"}
LIGHT = {"name": "light", "input_schema": {"properties": {"room": ROOM, "state": STATE}, "required": ["room", "state"]}}
DEGREES = {"type": "integer", "minimum": 16, "maximum": 300}
HEAT = {"name": "heat up", "input_schema": {"properties": {"degrees": DEGREES}, "required": ["degrees"]}}


def choosing(*tools, **settings):
    ends = [*(tool["name"] for tool in tools), "NoTool", "Unclear"]
    return flow(
        {"in": "InputMessage", "choose": ("ChooseTool", {"tools": tools, **settings}), "out": "OutMessage"},
        ",".join(["in.Output -> choose.Invoke", *(f"choose.{end} -> out.Invoke" for end in ends)]),
        "in.OutMessage -> choose.InMessage, choose.Question -> out.InMessage",
    )


async def chosen(bench, text, **settings):
    outcome = (await bench.run(choosing(LIGHT, HEAT, **settings), text)).step(2).outcome
    return (*outcome.fired, outcome.outputs["Arguments"], outcome.outputs["Question"])


@pytest.mark.parametrize(
    ("text", "call", "event"),
    [
        ("Kill the light on the porch", ("light", {"room": "porch", "state": "off"}), "light"),
        ("Set it to two hundred", ("heat_up", {"degrees": 200}), "heat up"),
    ],
)
async def test_the_tools_event_fires_with_the_models_own_values(bench, endpoint, text, call, event):
    endpoint.reply_with(calling(call))
    assert (await chosen(bench, text), len(endpoint.requests)) == ((event, call[1], ""), 1)


@pytest.mark.parametrize(
    ("calls", "asks"),
    [
        ([("light", {"room": "garage", "state": "on"})], "cannot be garage"),
        ([("light", {"room": None, "state": "on"})], "kitchen or porch"),
        ([("heat_up", {"degrees": 900})], "from 16 up to 300"),
        ([("heat_up", {})], "What degrees"),
        ([("heat_up", '{"degrees": ')], "another way"),
        ([("heat_up", {"degrees": 20}), ("light", {"room": "porch", "state": "on"})], "one thing at a time"),
    ],
)
async def test_an_unknown_or_impossible_value_gets_a_question(bench, endpoint, calls, asks):
    endpoint.reply_with(calling(*calls))
    event, arguments, question = await chosen(bench, "Do it")
    assert (event, arguments, asks in question) == ("Unclear", {}, True)


@pytest.mark.parametrize("reply", ["I cannot sing.", calling(("sing", {}))])
async def test_no_call_and_an_invented_tool_are_no_tool(bench, endpoint, reply):
    endpoint.reply_with(reply)
    assert await chosen(bench, "Sing") == ("NoTool", {}, "")


async def test_a_model_with_no_function_calling_is_asked_by_plain_chat(bench, endpoint):
    def script(body):
        if "tools" in body:
            return next(iter(NO_TOOLS.values()))
        asks_which = "Which one is needed" in last_message(body)
        return json.dumps({"tool": "light"} if asks_which else {"calls": [{"room": "garage", "state": "on"}]})

    endpoint.script = script
    assert "cannot be garage" in (await chosen(bench, "Garage light on"))[2]


async def test_examples_and_the_unclear_turn_are_sent_as_calls(bench, endpoint):
    taught = LIGHT | {"examples": [{"text": "porch off", "arguments": {"room": "porch", "state": "off"}}]}
    document, conversation = choosing(taught, history=1), bench.conversation("ann")
    endpoint.reply_with(calling(("light", {"state": "on"})))
    for text in ("Light on", "The kitchen"):
        await begin_turn(bench, document, conversation, Turn(text)).run()
    sent = endpoint.requests[1]["messages"]
    calls = [json.loads(call["function"]["arguments"]) for each in sent for call in each.get("tool_calls", ())]
    assert calls == [{"room": "porch", "state": "off"}, {"state": "on"}]
    assert [each["content"] for each in sent if each["role"] == "user"] == ["porch off", "Light on", "The kitchen"]


def test_the_check_finds_an_argument_that_the_tool_lacks():
    wrong = HEAT | {"examples": [{"text": "warmer", "arguments": {"degree": 20}}]}
    assert "Did you mean 'degrees'" in errors_of(choosing(wrong))[0]
