"""Edits as data."""

import json
from difflib import unified_diff
from pathlib import Path

import pytest
from building import chain, errors_of, registry, run
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.diagram.arrange import arranged
from promptblocks.flows.diagram.diagram import Diagram
from promptblocks.flows.document.behaviour import same_behaviour
from promptblocks.flows.document.file import format_flow, parse_flow
from promptblocks.flows.document.flow import Flow
from promptblocks.flows.review.changes import flow_changes
from promptblocks.flows.review.merging import Unit, merged, reverted, units_of
from promptblocks.runtime.patching import patch_flow

REGISTRY = registry()
SHOUT = [
    {"add": "shout", "type": "Template", "settings": {"text": "{{InMessage}}!"}},
    {"set": "ask", "settings": {"temperature": 0.3}},
    {"disconnect": "ask.Output -> out.Invoke"},
    {"connect": "ask.Output -> shout.Invoke"},
    {"connect": "shout.Output -> out.Invoke"},
    {"rename": "shout", "to": "stress"},
]


def start():
    return arranged(chain(ask=("Basic", {"system": "Be kind."})), REGISTRY, "cards")


def patch(edits, flow=None):
    return patch_flow(flow or start(), REGISTRY, edits).flow


def test_an_event_brings_no_value_to_an_input_that_is_wired_or_named_for_another():
    ends = [
        {"add": "in", "type": "InputMessage", "settings": {"fields": [{"name": "name", "default": "you"}]}},
        {"add": "both", "type": "OutMessage", "settings": {"text": "{{name}}: {{InMessage}}"}},
        {"add": "one", "type": "OutMessage", "settings": {"text": "{{who}}"}},
        {"connect": "in.name -> one.who"},
        {"connect": "in.Output -> one.Invoke"},
        {"connect": "in.Output -> both.Invoke"},
    ]
    assert patch(ends, Flow()).data == ("in.name -> one.who", "in.OutMessage -> both.InMessage")


def test_the_command_applies_all_and_touches_nothing_else(command, saved, endpoint):
    before = saved(start()).read_text()
    told = json.loads(command("patch", "flow.json", "-", "--json", typed=json.dumps(SHOUT)).stdout)
    assert (told["pins"]["stress"]["data_in"], told["problems"]) == ({"InMessage": "text"}, [])
    assert {"change": "added", "subject": "block", "name": "stress"}.items() <= told["changes"][1].items()
    after = Path("flow.json").read_text()
    gone = [line[1:].strip() for line in unified_diff(before.split("\n"), after.split("\n"), n=0) if line[:2] == "- "]
    assert [line for line in gone if line.rstrip(",") not in after] == [
        '"ask.Output -> out.Invoke"',
        '"ask.OutMessage -> out.InMessage"',
    ]
    assert command("run", "flow.json", "-m", "hi").stdout == "echo: hi!\n"
    refused = command("patch", "flow.json", '[{"remove": "stress"}, {"remove": "aks"}]', status=2).stderr
    assert "Edit 2" in refused and "Did you mean 'ask'?" in refused and Path("flow.json").read_text() == after


def test_blocks_are_listed_a_line_each_and_described_singly(command):
    lines = command("blocks").stdout.splitlines()
    assert len(lines) == len(json.loads(command("blocks", "--json").stdout)) and len("".join(lines)) < 8000
    assert "`temperature`" in command("blocks", "Basic").stdout
    assert json.loads(command("blocks", "WriteRow", "--json").stdout)["pins"]["data_in"] == {"Row": "json"}
    assert "Did you mean 'Template'?" in command("blocks", "templat", status=2).stderr


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        ({"add": "x", "type": "Tempalte"}, "Did you mean 'Template'?"),
        ({"add": "ask", "type": "Basic"}, "already a block"),
        ({"add": "a.b", "type": "Basic"}, "cannot contain"),
        ({"set": "ask", "settings": {"temprature": 1}}, "Did you mean 'temperature'?"),
        ({"set": "ask", "settings": {"temperature": 9}}, "less than or equal to 2"),
        ({"set": "ask", "temperature": 1}, 'under "settings"'),
        ({"set": "ask", "inputs": {"InMesage": "x"}}, "Did you mean 'InMessage'?"),
        ({"connect": "ask.Ouput -> out.Invoke"}, "Did you mean 'Output'?"),
        ({"connect": "ask.Output -> out.InMessage"}, "like to like"),
        ({"disconnect": "ask.Output -> ot.Invoke"}, "Did you mean 'ask.Output -> out.Invoke'?"),
        ({"rename": "ask", "to": "out"}, "already a block"),
        ({"add": "ask/x", "type": "Basic"}, "no blocks inside"),
        ({"conect": "a.b -> c.d"}, "Did you mean 'connect'?"),
        ({"flow": {"budgets": {"steps": 0}}}, "budgets.steps"),
        ("remove ask", "An edit is an object"),
    ],
)
def test_a_refusal_names_the_edit_the_cause_and_the_nearest_name(edit, told):
    with pytest.raises(UserError) as refusal:
        patch([{"set": "ask", "title": "Fine"}, edit])
    assert str(refusal.value).startswith("Edit 2") and told in str(refusal.value)


async def test_edits_reach_into_a_loop_and_a_named_value_takes_the_place_of_the_obvious_one():
    edits = [
        *(
            {"add": name, "type": kind}
            for name, kind in [("in", "InputMessage"), ("each", "ForEach"), ("out", "OutMessage")]
        ),
        {"add": "each/say", "type": "Template", "settings": {"text": "<{{n}}>"}},
        {"connect": "each/inputs.Invoke -> each/say.Invoke"},
        {"connect": "each/inputs.Index -> each/say.n"},
        {"connect": "each/say.Output -> each/outputs.Output"},
        {"connect": "in.Output -> each.Invoke"},
        {"connect": "in.OutMessage -> each.Items"},
        {"connect": "each.Output -> out.Invoke"},
    ]
    flow = patch(edits, Flow())
    assert flow.types["Body"].data == ("inputs.Index -> say.n", "say.OutMessage -> outputs.Result")
    assert json.loads((await run(flow, '["a", "b"]')).end.output) == ["<0>", "<1>"]


def test_edits_reach_an_agents_tools():
    edits = [
        {"replace": "ask", "type": "Agent"},
        {"add": "ask/get", "type": "HTTP", "settings": {"url": "https://example.org"}, "description": "Gets it."},
        {"add": "ask/spare", "type": "Now"},
        {"set": "ask/get", "settings": {"method": "POST"}, "approve": True},
        {"rename": "ask/get", "to": "post"},
        {"remove": "ask/spare"},
    ]
    (tool,) = (flow := patch(edits)).blocks["ask"].settings["tools"]
    assert (tool["name"], tool["approve"], list(tool["settings"]), errors_of(flow)) == (
        "post",
        True,
        ["url", "method"],
        [],
    )


NAMES = st.sampled_from(["in", "ask", "out", "a", "b", "a/inputs", "a/outputs", "a/c", "b/c", "", "x.y"])
ENDS = st.builds(
    "{}.{}".format, NAMES, st.sampled_from(["Output", "Invoke", "InMessage", "OutMessage", "Item", "Error"])
)
WIRES = st.builds("{} -> {}".format, ENDS, ENDS) | st.sampled_from([*start().events, "ask.Output -> a.Invoke"])
JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3)
SETTINGS = st.dictionaries(
    st.sampled_from(["text", "system", "body", "tools", "temperature"]), st.just("{{n}}\nx") | JSON, max_size=1
)
TYPES = st.sampled_from(["Template", "Basic", "ForEach", "Agent", "Body", "Check", "Nothing"])
EDITS = st.one_of(
    st.fixed_dictionaries({"add": NAMES, "type": TYPES}, optional={"settings": SETTINGS}),
    st.fixed_dictionaries({"add": st.sampled_from(["a", "b", "a/c"]), "type": TYPES}),
    st.fixed_dictionaries({"set": NAMES, "settings": SETTINGS}, optional={"title": st.text(max_size=5)}),
    st.fixed_dictionaries({"rename": NAMES, "to": NAMES}),
    st.fixed_dictionaries({"replace": NAMES, "type": TYPES}),
    st.fixed_dictionaries({"pack": st.lists(NAMES, max_size=2), "name": st.just("Part")}),
    st.dictionaries(st.sampled_from(["connect", "disconnect"]), WIRES, min_size=1, max_size=1),
    st.dictionaries(st.sampled_from(["remove", "for_each", "flow", "add"]), NAMES | JSON, max_size=2),
)


def edited(flow, lists):
    for edits in lists:
        text = format_flow(flow)
        try:
            after = patch_flow(flow, REGISTRY, edits).flow
        except UserError:
            after = flow
        assert format_flow(flow) == text
        flow = after
    return flow


@given(st.lists(st.lists(EDITS, min_size=1, max_size=2), min_size=6, max_size=14))
def test_any_list_is_refused_whole_or_leaves_a_flow_that_saves_opens_and_reverts(lists):
    before = start()
    after = edited(before, lists)
    assert format_flow(parse_flow(format_flow(after))) == format_flow(after)
    assert after.layout.keys() >= after.blocks.keys()
    Diagram("cards").show(after, REGISTRY)
    units = units_of(flow_changes(before, after, REGISTRY))
    assert format_flow(reverted(before, after, units, list(units))) == format_flow(before if units else after)
    for unit in units:
        format_flow(parse_flow(format_flow(reverted(before, after, units, [unit]))))
    assert merged(before, before, after) == (parse_flow(format_flow(after)), set())
    assert same_behaviour(merged(before, after, before)[0], after)


def test_one_block_is_reverted_and_two_sides_are_merged():
    before, after = start(), patch(SHOUT)
    units = units_of(flow_changes(before, after, REGISTRY))
    assert set(units) == {Unit("block", name) for name in ("ask", "stress", "out")}
    partly = reverted(before, after, units, [Unit("block", "stress"), Unit("block", "out")])
    assert same_behaviour(partly, patch(SHOUT[1:2]))
    mine = patch([{"set": "ask", "settings": {"system": "Mine."}}, {"set": "out", "title": "End"}])
    both, clashes = merged(before, mine, patch([*SHOUT, {"rename": "ask", "to": "model"}]))
    assert (both.blocks["model"].settings, both.blocks["out"].title) == ({"system": "Mine.", "temperature": 0.3}, "End")
    assert (clashes, errors_of(both)) == (set(), [])
    assert merged(before, mine, patch([{"set": "ask", "settings": {"system": "Theirs."}}]))[1] == {Unit("block", "ask")}
    assert merged(before, mine, patch([{"remove": "ask"}]))[1] == {Unit("block", "ask")}
