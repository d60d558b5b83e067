import json

import pytest
from building import errors_of, flow

ROOM = {"enum": ["kitchen", "living room"], "type": "string"}
LIGHT = {
    "name": "light",
    "input_schema": {"properties": {"room": ROOM, "on": {"type": "boolean"}}, "required": ["room", "on"]},
    "stated": ["room"],
    "synonyms": {"living room": ["lounge"]},
}
DEGREES = {"type": "integer", "minimum": 16, "maximum": 30}
HEAT = {"name": "heat", "input_schema": {"properties": {"degrees": DEGREES}, "required": ["degrees"]}}
STATED_HEAT = HEAT | {"stated": ["degrees"]}


def choosing(*tools):
    ends = [*(tool["name"] for tool in tools), "NoTool", "Unclear"]
    return flow(
        {"in": "InputMessage", "choose": ("ChooseTool", {"tools": tools}), "out": "OutMessage"},
        ",".join(["in.Output -> choose.Invoke", *(f"choose.{end} -> out.Invoke" for end in ends)]),
        "in.OutMessage -> choose.InMessage, choose.Question -> out.InMessage",
    )


@pytest.fixture
def choose(endpoint, bench):
    async def chosen(tool, text, arguments, word=None):
        endpoint.reply_with(json.dumps({"type": word or tool["name"]}), json.dumps(arguments))
        outcome = (await bench.run(choosing(tool), text)).step(2).outcome
        return (*outcome.fired, outcome.outputs["Arguments"], outcome.outputs["Question"])

    return chosen


@pytest.mark.parametrize(
    ("tool", "text", "reply", "arguments"),
    [
        (LIGHT, "Kitchen lights on", {"room": "kitchen", "on": True}, {"room": "kitchen", "on": True}),
        (LIGHT, "Lounge off", {"room": "kitchen", "on": False}, {"room": "living room", "on": False}),
        (HEAT, "Make it 21", {"degrees": 21}, {"degrees": 21}),
        (STATED_HEAT, "Make it twenty-two at 7", {"degrees": 22}, {"degrees": 22}),
    ],
)
async def test_the_tools_event_fires_with_its_arguments(choose, tool, text, reply, arguments):
    assert await choose(tool, text, reply) == (tool["name"], arguments, "")


@pytest.mark.parametrize(
    ("tool", "text", "reply", "asks"),
    [
        (LIGHT, "Garage light on", {"room": "garage", "on": True}, "cannot be garage"),
        (LIGHT, "Garage light on", {"room": "kitchen", "on": True}, "kitchen or living room"),
        (LIGHT, "Kitchen or lounge on", {"room": "kitchen", "on": True}, "kitchen or living room"),
        (HEAT, "Make it 90", {"degrees": 90}, "from 16 up to 30"),
        (HEAT, "Make it warm", {"degrees": None}, "What degrees"),
        (HEAT, "Make it 21", "no object", "another way"),
        (STATED_HEAT, "Make it 90", {"degrees": 30}, "cannot be 90"),
        (STATED_HEAT, "Make it warm", {"degrees": 24}, "What degrees"),
    ],
)
async def test_an_unknown_or_impossible_value_gets_a_question(choose, tool, text, reply, asks):
    event, arguments, question = await choose(tool, text, reply)
    assert (event, arguments) == ("Unclear", {})
    assert asks in question


async def test_where_none_fits_no_arguments_are_asked_for(choose, endpoint):
    assert await choose(HEAT, "Sing", {}, "other") == ("NoTool", {}, "")
    assert await choose(HEAT | {"needs": ["heating"]}, "Oven to 20", {"degrees": 20}) == ("NoTool", {}, "")
    assert len(endpoint.requests) == 1


def test_the_check_finds_an_argument_that_the_tool_lacks():
    assert "Did you mean 'degrees'" in errors_of(choosing(HEAT | {"stated": ["degree"]}))[0]
