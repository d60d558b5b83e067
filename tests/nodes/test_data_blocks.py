import json

import pytest
from building import chain, errors_of, flow, registry, run
from scripted import Plain, Stream

from promptblocks.flows.checking.check import check
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes


def alone(kind, settings, **inputs):
    return flow({"in": "InputMessage", "it": (kind, settings, inputs)}, "in.Output -> it.Invoke")


async def outcome_of(kind, settings, **inputs):
    return (await run(alone(kind, settings, **inputs))).step(2).outcome


@pytest.mark.parametrize(
    ("value", "event"), [(" YES\n", "yes"), ("2.0", "few"), (3, "few"), (True, "on"), (1, "Default"), (None, "Default")]
)
async def test_switch_compares_as_people_mean_it(value, event):
    cases = ["yes", {"name": "few", "equals": [2, "3"]}, {"name": "on", "equals": [True]}]
    assert (await outcome_of("Switch", {"cases": cases}, InMessage=value)).fired == [event]


async def test_pick_follows_paths_in_fenced_json():
    text = 'Here:\n```json\n{"名": "Li", "items": [{"n": "3"}, {"n": 4}], "a.b": null}\n```'
    outputs = [
        "名",
        {"name": "first", "path": "items[0].n", "type": "integer"},
        {"name": "all", "path": "items[*].n"},
        {"name": "odd", "path": '["a.b"]'},
        {"name": "gone", "default": 0},
    ]
    assert (await outcome_of("Pick", {"outputs": outputs}, InMessage=text)).outputs == {
        "名": "Li",
        "first": 3,
        "all": ["3", 4],
        "odd": None,
        "gone": 0,
    }
    for path, words in (("items[5]", "has 2 items"), ("item", "Did you mean 'items'"), ("名.x", "not an object")):
        assert words in (await outcome_of("Pick", {"outputs": [{"path": path}]}, InMessage=text)).error


async def test_text_is_split_and_joined():
    split = await outcome_of("SplitText", {"bullets": True}, InMessage="1. a\r\n\r\n - b \n3.5 kg\n-4")
    assert split.outputs == {"Items": ["a", "b", "3.5 kg", "-4"], "Count": 4}
    assert (await outcome_of("JoinText", {"separator": "\\t"}, Items=["a", {"b": 1}])).outputs[
        "OutMessage"
    ] == 'a\t{"b": 1}'


def test_a_wire_that_cannot_fit_is_reported_before_the_run():
    blocks = {"in": "InputMessage", "count": "E_CTU", "gate": "E_PERMIT", "join": "JoinText", "text": "Template"}
    document = flow(
        blocks,
        "",
        "count.CV -> gate.PERMIT, count.Q -> join.Items, in.OutMessage -> count.PV, count.CV -> text.InMessage",
    )
    found = {problem.place: problem.severity for problem in check(document, registry()) if "(wire" in problem.message}
    assert found == {"gate.PERMIT": "error", "join.Items": "error", "count.PV": "warning"}


NOTES = flow(
    {
        "in": "InputMessage",
        "add": ("SetVariable", {"name": "notes", "mode": "append"}),
        "get": ("GetVariable", {"name": "notes"}),
        "route": ("Switch", {"cases": ["wipe"]}),
        "wipe": ("SetVariable", {"name": "notes", "mode": "clear"}),
        "out": "OutMessage",
    },
    "in.Output -> route.Invoke, route.Default -> add.Invoke, route.wipe -> wipe.Invoke,"
    "add.Output -> get.Invoke, wipe.Output -> get.Invoke, get.Output -> out.Invoke",
    "in.OutMessage -> route.InMessage, in.OutMessage -> add.InMessage, get.OutMessage -> out.InMessage",
)


def test_variables_last_for_one_conversation_and_a_fork_sees_them_as_they_were(command, saved):
    lines = command("chat", saved(NOTES), "--json", typed="a\nb\nwipe\nc\n").stdout.splitlines()
    runs = [json.loads(line) for line in lines]
    assert [run["output"] for run in runs] == ['["a"]', '["a", "b"]', "null", '["c"]']
    assert command("run", saved(NOTES), "-m", "z").stdout == '["z"]\n'
    assert command("fork", runs[1]["run"], "--step", 3, "--set", "add.InMessage=x").stdout == '["a", "x"]\n'
    assert command("fork", runs[1]["run"], "--step", 4).stdout == '["a", "b"]\n'


async def test_a_fork_of_an_earlier_turn_leaves_the_conversations_variables(bench):
    conversation, records = bench.conversation("ann"), []
    for message in "ab":
        running = bench.prepare(NOTES, conversation.request(message))
        records.append(await running.run_recorded())
        conversation.note(running.request, "", running.variables)
    forked = await time_travel.fork(bench, records[0], 3, Changes(inputs={"InMessage": "x"}))
    conversation.note(forked.request, (await forked.run()).output, forked.variables)
    assert conversation.variables == {"notes": ["a", "b"]}


FIELDS = [
    {"name": "city", "required": True},
    {"name": "nights", "type": "integer", "default": 1},
    {"name": "room", "choices": ["single", "double"]},
]


async def test_extract_asks_again_with_the_fault_and_gives_each_field_a_pin(bench, endpoint):
    endpoint.reply_with(
        '{"city": "Oslo", "nights": "two", "room": null}', '{"city": "Oslo", "nights": null, "room": "double"}'
    )
    examples = [{"text": "Rome for 3", "values": {"city": "Rome", "nights": 3}}]
    record = await bench.run(alone("Extract", {"fields": FIELDS, "examples": examples}, InMessage="A double in Oslo"))
    outputs = record.step(2).outcome.outputs
    assert (outputs["city"], outputs["nights"], outputs["room"]) == ("Oslo", 1, "double")
    assert endpoint.requests[0]["messages"][2]["content"] == '{"city": "Rome", "nights": 3, "room": null}'
    assert "$.nights" in endpoint.prompts[1]
    assert (
        "no field 'town'" in errors_of(alone("Extract", {"fields": FIELDS, "examples": [{"values": {"town": "x"}}]}))[0]
    )


async def test_vote_takes_the_majority_of_the_calls_that_answered(bench, endpoint):
    endpoint.reply_with(
        "Lyon", "Paris.", Plain(400, {"error": {"message": "no"}}), " paris", Stream(["Lyon"], finish="length")
    )
    record = await bench.run(chain(vote=("Vote", {"times": 5})))
    outcome = record.step(2).outcome
    assert (record.end.output.lower().strip("."), outcome.outputs["Share"]) == ("paris", 0.4)
    assert "2 of 5 calls had no vote" in outcome.warnings[0]
    assert (await time_travel.replay(bench, record).run()).status == "done"


async def test_vote_asks_each_model_and_warns_of_a_tie(bench, endpoint):
    endpoint.reply_with('{"answer": "yes"}', "No")
    record = await bench.run(chain(vote=("Vote", {"times": 1, "models": ["a", "b"], "choices": ["yes", "no"]})))
    assert [call.start.request["model"] for call in record.step(2).calls] == ["a", "b"]
    assert record.step(2).outcome.outputs["Votes"] == {"yes": 1, "no": 1}
    assert any("tied" in warning for warning in record.step(2).outcome.warnings)


def test_the_interlock_example_never_runs_the_motor_with_the_door_open(command, endpoint):
    def model(body):
        text = body["messages"][-1]["content"].split("\n")[-1]
        return json.dumps({"order": text} if "order" in json.dumps(body["response_format"]) else {"type": "command"})

    endpoint.script = model
    orders = [
        "start motor",
        "open door",
        "stop motor",
        "open door",
        "start motor",
        "other",
        "close door",
        "start motor",
    ]
    assert command("chat", "interlock", typed="\n".join(orders)).stdout.splitlines() == [
        "The motor is running, and the door is shut.",
        "Refused: the motor is running. Stop it first.",
        "The motor is off, and the door is shut.",
        "The motor is off, and the door is open.",
        "Refused: the door is open. Close it first.",
        "The motor is off, and the door is open.",
        "The motor is off, and the door is shut.",
        "The motor is running, and the door is shut.",
    ]
