import pytest
from building import asking_first, chain, composite, errors_of, flow, python, registry, run, with_types
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.api import Flow
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.flow import name_fault, parse_wire
from promptblocks.flows.editing import auto_wiring, edits, grouping
from promptblocks.flows.editing.name_lists import NameList
from promptblocks.flows.editing.settings_edits import Retyping
from promptblocks.flows.editing.wiring import upstream_outputs
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes

REGISTRY = registry()
PEOPLE = {"who": [{"name": "Ada", "7": True}], "none": None}


def reading(path, maker=None, default=None, **more):
    say = ("Template", {"text": "<{{name}}>"}, default or {})
    return flow(
        {"in": "InputMessage", "make": maker or python(repr(PEOPLE), ""), "say": say, "out": "OutMessage"},
        "in.Output -> make.Invoke, make.Output -> say.Invoke, say.Output -> out.Invoke",
        f"make.OutMessage.{path} -> say.name, say.OutMessage -> out.InMessage",
        **more,
    )


def warnings_of(document):
    return [str(problem) for problem in check(document, REGISTRY) if problem.severity == "warning"]


@pytest.mark.parametrize(
    ("path", "text"),
    [("who.0.name", "Ada"), ("who.-1.7", "true"), ("none", "null"), ("who.0", '{"name": "Ada", "7": true}')],
)
async def test_a_wire_reaches_into_json(bench, path, text):
    assert (await bench.run(reading(path))).end.output == f"<{text}>"


@pytest.mark.parametrize("reply", ['{"a": [1, 2]}', '```json\n{"a": [1, 2]}\n```'])
async def test_a_wire_reaches_into_a_text_that_is_json(reply):
    assert (await run(reading("a.1", ("Template", {"text": reply})))).end.output == "<2>"


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("who.0.age", "no key 'age'. The keys are: name, 7."),
        ("who.3", "has 1 item"),
        ("none.x", "'null' is not an object"),
    ],
)
async def test_a_path_that_leads_nowhere_fails_its_reader_and_names_the_wire(bench, path, cause):
    record = await bench.run(reading(path))
    assert record.end.error.block == "say"
    assert f"'make.OutMessage.{path} -> say.name'" in record.end.error.message and cause in record.end.error.message
    replayed = await time_travel.replay(bench, record).run_recorded()
    assert replayed.end.error == record.end.error
    forked = await time_travel.fork(bench, record, 3, Changes(inputs={"name": "Bo"}))
    assert (await forked.run_recorded()).end.output == "<Bo>"


async def test_a_bad_path_harms_no_run_that_does_not_read_it(bench):
    document = reading("missing")
    document = document.changed(events=("in.Output -> make.Invoke", "make.Output -> out.Invoke"))
    assert (await bench.run(document)).status == "done"


def test_the_check_refuses_a_path_that_can_lead_nowhere_and_warns_of_a_typed_one():
    assert "has no 'x' in it" in errors_of(flow({"c": "E_CTU", "t": "Template"}, data="c.CV.x -> t.InMessage"))[0]
    assert "empty part" in errors_of(reading("who..name"))[0]
    assert "no such event" in errors_of(flow({"a": "Basic", "b": "Basic"}, "a.Output.x -> b.Invoke"))[0]
    (warning,) = warnings_of(chain(ask=("Basic", {"prompt": "{{in.OutMessage.name}} {{not.a.block}}"})))
    assert "'in.OutMessage.name -> ask.value'" in warning


@pytest.mark.parametrize("packed", [["make"], ["say"], ["make", "say"]])
async def test_paths_survive_packing_and_unpacking(bench, packed):
    document = reading("who.0.name")
    inside, name = grouping.pack(document, REGISTRY, packed, "Part")
    assert (await bench.run(inside)).end.output == "<Ada>"
    assert set(grouping.unpack(inside, REGISTRY, name)[0].data) == set(document.data)


def test_a_program_wires_a_path(tmp_path):
    built = Flow().add("in", "InputMessage").add("out", "OutMessage")
    assert built.wire("in.Output -> out.Invoke", "in.OutMessage.a.0 -> out.InMessage").check() == []


@pytest.mark.parametrize(("default", "text", "warnings"), [({}, "Order: .", 1), ({"order": "none"}, "Order: none.", 0)])
async def test_a_wired_variable_of_a_skipped_branch_takes_its_default_or_is_empty(bench, default, text, warnings):
    say = ("Template", {"text": "Order: {{order}}."}, default)
    document = flow(
        {"in": "InputMessage", "skipped": "Template", "say": say, "out": "OutMessage"},
        "in.Output -> say.Invoke, say.Output -> out.Invoke",
        "skipped.OutMessage -> say.order, say.OutMessage -> out.InMessage",
    )
    record = await bench.run(document)
    assert (record.end.output, len(record.step(2).outcome.warnings or ())) == (text, warnings)
    alone = await time_travel.try_block(bench, record, 2, Changes()).run_recorded()
    assert alone.step(1).outcome.outputs == {"OutMessage": text}


def connected(blocks, *wires):
    document = flow(blocks)
    for text in wires:
        document = auto_wiring.connect(document, REGISTRY, parse_wire(text))
    return document


def test_a_hop_brings_the_value_that_goes_with_its_exit():
    blocks = {"in": "InputMessage", "if": "If", "a": "Basic", "forget": "Forget", "last": "Basic", "out": "OutMessage"}
    document = connected(
        blocks,
        *("if.Then -> a.Invoke", "in.Output -> if.Invoke", "if.Else -> forget.Invoke", "a.Output -> last.Invoke"),
        *("forget.Output -> last.Invoke", "last.Error -> out.Invoke"),
    )
    assert set(document.data) == {
        *(f"in.OutMessage -> {name}.InMessage" for name in ("if", "a", "forget")),
        *("a.OutMessage -> last.InMessage", "forget.Report -> last.InMessage", "last.ErrorMessage -> out.InMessage"),
    }


def test_each_way_into_a_join_or_a_loop_feeds_its_own_input():
    document = connected({"a": "Basic", "j": "Join", "r": "Repeat"}, "a.Output -> j.In2", "a.Output -> r.Again")
    assert document.data == ("a.OutMessage -> j.Value2", "a.OutMessage -> r.Result")


def test_a_data_wire_stays_while_another_hop_brings_it_and_a_chosen_one_stays_for_good():
    document = connected({"sort": "Check", "ask": "Basic"}, "sort.Ask -> ask.Invoke", "sort.Request -> ask.Invoke")
    one = auto_wiring.remove(document, REGISTRY, [], [("events", document.events[0])])
    assert one.data == ("sort.OutMessage -> ask.InMessage",)
    assert auto_wiring.remove(one, REGISTRY, [], [("events", one.events[0])]).data == ()
    chosen = reading("who")
    assert auto_wiring.remove(chosen, REGISTRY, [], [("events", "make.Output -> say.Invoke")]).data == chosen.data


def test_only_what_can_have_run_before_is_offered():
    document = flow(
        dict.fromkeys(("a", "failing", "here", "beside", "after", "alone"), "Basic"),
        "a.Output -> failing.Invoke, failing.Error -> here.Invoke,"
        "a.Output -> beside.Invoke, here.Output -> after.Invoke",
    )
    assert [end[:2] for end in upstream_outputs(document, REGISTRY, "here")] == [
        ("failing", "ErrorMessage"),
        ("a", "OutMessage"),
    ]
    assert upstream_outputs(document, REGISTRY, "alone") == []


def test_the_check_warns_of_an_exit_that_leaves_the_user_with_no_reply():
    blocks = {
        "in": "InputMessage",
        "ask": ("AskUser", {"approval": True, "question": "?"}),
        "note": ("Template", {"text": "x"}),
    }
    blocks["out"] = ("OutMessage", {"text": "ok"})
    wires = "in.Output -> ask.Invoke, ask.Approved -> note.Invoke, note.Output -> out.Invoke"
    assert warnings_of(flow(blocks, wires)) == ["ask.Rejected: No reply follows this exit, so the user would get none."]
    assert warnings_of(flow(blocks, f"{wires}, ask.Rejected -> out.Invoke")) == []
    assert warnings_of(flow(blocks, f"{wires}, in.Output -> out.Invoke")) == []
    answered_first = asking_first()
    assert not any(
        "No reply" in text for text in warnings_of(answered_first.changed(events=answered_first.events[:-1]))
    )
    speaking = composite({"say": ("OutMessage", {"text": "no"})}, "i.Invoke -> say.Invoke", takes=(), gives=())
    assert warnings_of(with_types(flow(blocks | {"no": "Say"}, f"{wires}, ask.Rejected -> no.Invoke"), Say=speaking))[
        0
    ].startswith("no/o")


def test_half_typed_code_keeps_its_wires():
    document = chain(decide=("If", {"condition": "InMessage"}))
    retyping = Retyping(document, REGISTRY, "decide")
    assert retyping.applied(document, {"condition": "InMessage >"}).data == document.data


@given(st.lists(st.text("ab B/.,\n-[", max_size=12), max_size=6))
def test_no_text_makes_a_list_of_names_invalid(texts):
    names = NameList([{"name": "a", "examples": ["x"]}, {"name": "b"}])
    for text in texts:
        names.retype(text)
        listed = [entry["name"] for entry in names.entries]
        assert not any(map(name_fault, listed)) and len({name.casefold() for name in listed}) == len(listed)


def test_a_name_that_is_moved_keeps_its_examples_and_a_new_list_has_none():
    names = NameList([{"name": "a", "examples": ["x"]}, {"name": "b"}, {"name": "c"}])
    for text in ("b\nc", "b\nc\n", "b\nc\na"):
        names.retype(text)
    assert names.entries[-1] == {"name": "a", "examples": ["x"]}
    assert (names.retype("x\ny\nz"), names.entries) == ([], [{"name": name} for name in "xyz"])


def test_a_value_that_only_passed_through_a_deleted_block_still_arrives():
    document = flow(
        {"in": "InputMessage", "sort": "Check", "say": "Basic"},
        "in.Output -> sort.Invoke, sort.Ask -> say.Invoke",
        "in.OutMessage -> sort.InMessage, sort.OutMessage -> say.InMessage",
    )
    assert auto_wiring.remove(document, registry(), ["sort"], []).data == ("in.OutMessage -> say.InMessage",)


def test_the_check_names_a_loop_that_nothing_starts_and_a_mistyped_source():
    blocks = {"in": "InputMessage", "out": "OutMessage", "loop": "Repeat", "python": "Python"}
    document = flow(
        blocks | {"say": ("Template", {"text": "{{Pyton.text}} {{a.b}}"})},
        "in.Output -> python.Invoke, loop.Body -> say.Invoke, say.Output -> loop.Again, loop.Done -> out.Invoke",
    )
    found = [str(problem) for problem in check(document, registry())]
    assert [line for line in found if "never runs" in line or "stays as typed" in line] == [
        "loop: No event from the start of the flow leads into this loop, so it never runs.",
        "say: {{Pyton.text}} is not a variable, so it stays as typed. Did you mean 'Python'?",
    ]


async def test_a_block_tried_alone_gets_what_a_newly_drawn_wire_would_have_brought(bench):
    record = await bench.run(before := chain(make=python("{'sum': 42}"), say="Template"))
    after = edits.set_settings(before, bench.registry, "say", {"text": "{{sum}} for {{asked}}"})
    after = after.changed(data=(before.data[0], "make.OutMessage.sum -> say.sum", "in.OutMessage -> say.asked"))
    trial = await time_travel.try_block(bench, record, 3, Changes(after)).run_recorded()
    assert trial.step(1).outcome.outputs == {"OutMessage": "42 for hi"}
