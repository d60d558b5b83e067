"""A value of any type reaches its block whole, by way of a stand-in that holds requests to the providers' rules."""

import json

import jsonschema
import pytest
from acting import set_tools, single, workshop
from building import chain, flow, python
from hosted import answering, calling_back, schema_in, strictly, tools_in, use, warnings_of
from hypothesis import given, settings
from hypothesis import strategies as st
from providers import calling, results_in

from promptblocks.nodes.tools.mcp import block_for
from promptblocks.services.schemas.fitting import fitted

NAMES = st.sampled_from(["a", "b", "a b", "a_b", "数量", "$top", 'say "hi"', "x[]", "n" * 70, "value", "type", "items"])
WORDS = st.sampled_from(["tea", "Tea", "3", "null", "true", 'a "b"', "茶\n", "[1]"])
ANYTHING = st.recursive(st.integers() | WORDS | st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3)
# Each is a schema, and a strategy for the values that fit it.
LEAVES = st.sampled_from(
    [
        ({"type": "string"}, WORDS),
        ({"type": "string", "pattern": r"^[\p{L} ]+$", "minLength": 1}, st.sampled_from(["Zoë", "茶 水"])),
        ({"type": "integer", "exclusiveMinimum": 0}, st.integers(1, 10**30)),
        ({"type": "number"}, st.floats(allow_nan=False, allow_infinity=False)),
        ({"type": "boolean"}, st.booleans()),
        ({"enum": ["large", "Large", 'a "b"']}, st.sampled_from(["large", "Large", 'a "b"'])),
        ({"type": "integer", "enum": [1, 2]}, st.sampled_from([1, 2])),
        ({"const": "one"}, st.just("one")),
        ({"type": ["integer", "string"]}, st.integers() | WORDS),
        ({"type": "array"}, st.lists(ANYTHING, max_size=2)),
        ({"type": "object"}, st.dictionaries(NAMES, ANYTHING, max_size=2)),
        ({"$ref": "#/$defs/size"}, st.sampled_from(["S", "M"])),
        ({}, ANYTHING),
    ]
)


def list_of(part):
    return {"type": "array", "items": part[0], "maxItems": 2}, st.lists(part[1], max_size=2)


def or_null(part):
    return {"oneOf" if part[0].get("type") == "boolean" else "anyOf": [part[0], {"type": "null"}]}, part[1] | st.none()


@st.composite
def records_of(draw, parts):
    fields = draw(st.dictionaries(NAMES, parts, min_size=1, max_size=3))
    # A strict schema says "not given" with null, so null is no value of a field that may be left out.
    optional = {name: each.filter(lambda v: v is not None) for name, (_, each) in fields.items() if draw(st.booleans())}
    required = {name: each for name, (_, each) in fields.items() if name not in optional}
    schema = {"type": "object", "properties": {name: part for name, (part, _) in fields.items()}}
    return schema | {"required": list(required)}, st.fixed_dictionaries(required, optional=optional)


PARTS = st.recursive(LEAVES, lambda inner: inner.map(list_of) | inner.map(or_null) | records_of(inner), max_leaves=6)


@st.composite
def typed(draw, parts):
    schema, values = draw(parts)
    return schema | {"$defs": {"size": {"type": "string", "enum": ["S", "M"]}}}, draw(values)


def written(value, own, sent, strict):
    """What a model writes for a value when it is shown `sent`. Fields are matched by their place."""
    while inner := own.get("anyOf", own.get("oneOf")):
        own = inner[0]
    options = sent.get("anyOf", [sent])
    if any("as JSON" in option.get("description", "") for option in options):
        return json.dumps(value)
    if isinstance(value, list) and own.get("type") == "array":
        shown = next(option for option in options if "items" in option)
        return [written(item, own.get("items", {}), shown["items"], strict) for item in value]
    if isinstance(value, dict) and "properties" in own:
        shown = next(option for option in options if "properties" in option)["properties"]
        pairs = zip(own["properties"].items(), shown.items(), strict=True)
        return {
            key: written(value[name], part, its, strict) if name in value else None
            for (name, part), (key, its) in pairs
            if strict or name in value
        }
    return value


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(item) for name, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.fixture(params=["chat", "responses"])
def provider(request, bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=endpoint.url, protocol=request.param)

    def follow(script):
        endpoint.requests.clear()
        endpoint.script = strictly(script)

    return follow


def replying(value, schema):
    def script(body):
        sent = schema_in(body)
        is_wrapped = "properties" not in schema
        reply = written(value, schema, sent["properties"]["value"] if is_wrapped else sent, True)
        jsonschema.validate(reply := {"value": reply} if is_wrapped else reply, sent)
        return answering(body, json.dumps(reply))

    return script


def calling_once(value, schema, endpoint):
    def script(body):
        if len(endpoint.requests) > 1:
            return answering(body, "Done.")
        (tool,) = tools_in(body)
        return calling_back(body, tool["name"], written(value, schema, tool["parameters"], False))

    return script


@given(pair=typed(PARTS))
async def test_a_reply_that_follows_a_schema(bench, endpoint, provider, pair):
    schema, value = pair
    provider(replying(value, schema))
    record = await bench.run(chain(ask=("Basic", {"reply_schema": schema})))
    assert (record.end.error, warnings_of(record), len(endpoint.requests)) == (None, [], 1)
    assert without_nulls(record.step(2).outcome.outputs["Json"]) == without_nulls(value)


@given(pair=typed(records_of(PARTS)), name=st.sampled_from(["find", "2fa", "a.b c"]))
async def test_the_arguments_of_an_agents_mcp_tool(bench, endpoint, provider, pair, name):
    schema, value = pair
    provider(calling_once(value, schema, endpoint))
    block = {"server": "absent", "tool": name, "input_schema": schema}
    record = await bench.run(chain(agent=("Agent", {"tools": [{"name": name, "type": "MCP", "settings": block}]})))
    assert (record.end.output, len(endpoint.requests)) == ("Done.", 2), record.end.error
    (call,) = (effect for step in record.steps for effect in step.effects.values() if "tool" in effect.start.request)
    assert call.start.request["arguments"] == value


@given(pair=typed(records_of(PARTS)))
async def test_the_arguments_of_a_chosen_tool(bench, endpoint, provider, pair):
    schema, value = pair
    provider(calling_once(value, schema, endpoint))
    tools = [{"name": "find", "input_schema": schema}]
    document = flow(
        {"in": "InputMessage", "pick": ("ChooseTool", {"tools": tools})},
        "in.Output -> pick.Invoke",
        "in.OutMessage -> pick.InMessage",
    )
    outcome = (await bench.run(document)).step(2).outcome
    assert outcome.fired == ["find"], outcome
    assert outcome.outputs["Arguments"] == value


FIELDS = st.sampled_from(
    [
        ({"type": "text"}, WORDS),
        ({"type": "integer"}, st.integers()),
        ({"type": "number"}, st.sampled_from([0.1, -2.5e300, 3])),
        ({"type": "boolean"}, st.booleans()),
        ({"choices": ["small", "large"]}, st.sampled_from(["small", "large"])),
        ({"type": "json"}, st.dictionaries(NAMES, ANYTHING, max_size=2)),
        ({"type": "list", "items": "number"}, st.lists(st.integers(), max_size=2)),
        ({"type": "list", "items": "object"}, st.lists(st.dictionaries(NAMES, ANYTHING, max_size=2), max_size=2)),
        ({"type": "list", "choices": ["nuts", "milk"]}, st.lists(st.sampled_from(["nuts", "milk"]), max_size=2)),
    ]
)


@settings(max_examples=50)
@given(parts=st.lists(st.tuples(FIELDS, st.booleans()), min_size=1, max_size=4), data=st.data())
async def test_extracted_fields(bench, endpoint, provider, parts, data):
    fields = [{"name": f"f{index}", "required": needed, **field} for index, ((field, _), needed) in enumerate(parts)]
    values = {f"f{index}": data.draw(each) for index, ((_, each), _) in enumerate(parts)}
    items = {"type": "array"}
    own = {"properties": {field["name"]: items if field.get("type") == "list" else {} for field in fields}}
    provider(replying(values, own))
    record = await bench.run(chain(read=("Extract", {"fields": fields})))
    assert (record.end.error, warnings_of(record), len(endpoint.requests)) == (None, [], 1)
    assert record.step(2).outcome.outputs.items() >= values.items()


@pytest.mark.parametrize(
    ("annotation", "given_", "seen"),
    [
        ("list[int]", [40, 2], "[40, 2]"),
        ("list[int]", ["40", 2.0], "[40, 2]"),
        ("dict[str, float]", {"a": 1.5}, "{'a': 1.5}"),
        ("list[dict]", [{"a": 1}], "[{'a': 1}]"),
        ("int | None", None, "None"),
        ("Literal['small', 'large']", "Large", "'large'"),
        ("str", 7, "'7'"),
        ("list[int]", [1, "two"], "Error: the arguments do not fit. At $.x[1]"),
    ],
)
async def test_a_python_tool_gets_its_values_in_its_types(bench, endpoint, annotation, given_, seen):
    code = "from typing import Literal\n" + python("repr(x)", f"x: {annotation}")[1]["code"]
    endpoint.reply_with(calling(("show", {"x": given_})), "Done.")
    endpoint.script = strictly(endpoint.script)
    await bench.run(chain(agent=("Agent", {"tools": [{"name": "show", "type": "Python", "settings": {"code": code}}]})))
    assert results_in(endpoint.requests[1])[0].startswith(seen)


async def test_a_choice_in_another_case_and_a_blank_are_read_at_the_first_try(bench, endpoint):
    fields = [{"name": name, "choices": ["small", "large"], "required": name == "size"} for name in ("size", "lid")]
    fields.append({"name": "extras", "type": "list", "choices": ["nuts", "milk"]})
    endpoint.reply_with('{"size": "Large", "lid": "", "extras": ["Milk"]}')
    outputs = (await bench.run(chain(read=("Extract", {"fields": fields})))).step(2).outcome.outputs
    assert ([outputs[field["name"]] for field in fields], len(endpoint.requests)) == (["large", None, ["milk"]], 1)


async def test_null_for_an_optional_argument_of_an_mcp_block_means_that_it_is_not_given(bench):
    set_tools(bench, servers=[workshop()])
    (add,) = (tool for tool in await bench.servers.tools("shop") if tool["name"] == "add")
    record = await bench.run(single("MCP", block_for("shop", add).settings, {"Arguments": {"a": 2, "b": None}}))
    assert record.end.output == "3"


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("007", "integer"),
        ("1,234", "number"),
        (1.5, "integer"),
        ("yes", "boolean"),
        (True, "integer"),
        (1e300, "string"),
    ],
)
def test_what_could_mean_two_things_is_not_converted(value, kind):
    assert fitted(value, {"type": kind}) is value
