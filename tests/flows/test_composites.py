import asyncio
import json

import pytest
from building import (
    World,
    chain,
    composite,
    engine,
    errors_of,
    essence,
    flow,
    order,
    piped,
    python,
    registry,
    run,
    until,
    with_types,
)
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.outcome import Outcome
from promptblocks.flows.blocks.request import Request
from promptblocks.flows.document.file import FlowFile, format_flow, parse_flow
from promptblocks.flows.document.own_types import body_of, with_body
from promptblocks.flows.editing import edits, grouping
from promptblocks.flows.engine.breakpoints import Breakpoint
from promptblocks.flows.engine.events import Paused
from promptblocks.flows.engine.pausing import Gate
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes, assigning
from promptblocks.runtime.flow_files import export_flow

SHOUT = piped(up=("Template", {"text": "{{InMessage}}!"}))
ABC = with_types(chain(sub="Three"), Three=piped(a="Act", b="Act", c="Act"))


async def test_a_type_is_used_many_times_and_nests():
    document = with_types(chain(one="Twice", two="Shout"), Shout=SHOUT, Twice=piped(a="Shout", b="Shout"))
    record = await run(document)
    assert record.end.output == "hi!!!"
    assert [step.block for step in record.steps if step.block.endswith("up")] == ["one/a/up", "one/b/up", "two/up"]
    inner = next(step for step in record.steps if step.block == "one/b/up")
    assert record.step(inner.start.parent).block == "one/b"
    assert [step.outcome.fired for step in record.steps if step.block == "two"] == [[], ["Output"]]


async def test_each_block_of_a_type_keeps_its_own_state_between_events():
    counter = composite({"n": "E_CTU"}, "i.Invoke -> n.CU, n.CUO -> o.Output", "n.CV -> o.OutMessage")
    document = flow(
        {"in": "InputMessage", "split": "E_SPLIT", "a": "Counter", "b": "Counter"},
        "in.Output -> split.EI, split.EO1 -> a.Invoke, split.EO2 -> a.Invoke, split.EO2 -> b.Invoke",
        types={"Counter": counter},
    )
    steps = (await run(document)).steps
    assert [(s.block, s.outcome.outputs["OutMessage"]) for s in steps if s.start.event == "inside.Output"] == [
        ("a", 1),
        ("a", 2),
        ("b", 1),
    ]


async def test_a_timer_inside_can_be_stopped_from_outside():
    ticker = composite(
        {"cycle": ("E_CYCLE", {}, {"DT": "1ms"})},
        "i.Go -> cycle.START, i.Halt -> cycle.STOP, cycle.EO -> o.Output",
        starts=("Go", "Halt"),
    )
    document = flow(
        {"in": "InputMessage", "tick": "Ticker", "count": ("E_CTU", {}, {"PV": 3}), "enough": "E_PERMIT"},
        "in.Output -> tick.Go, tick.Output -> count.CU, count.CUO -> enough.EI, enough.EO -> tick.Halt",
        "count.Q -> enough.PERMIT",
        types={"Ticker": ticker},
    )
    record = await run(document)
    assert record.status == "done"
    assert order(record).count("count") >= 3


async def test_a_pin_that_no_event_carries_is_a_plain_wire_through_the_wall():
    body = composite(
        {"say": "Template"},
        "i.Invoke -> say.Invoke, say.Output -> o.Output",
        "i.InMessage -> say.InMessage, say.OutMessage -> o.OutMessage",
        starts=[{"name": "Invoke", "carries": []}],
        ends=[{"name": "Output", "carries": []}],
    )
    assert (await run(with_types(chain(sub="Open"), Open=body))).end.output == "hi"


@pytest.mark.parametrize("chosen", [["late", "out"], ["early", "text"]])
async def test_a_value_that_no_event_follows_still_crosses(chosen):
    document = flow(
        {
            "in": "InputMessage",
            "early": "E_SPLIT",
            "late": ("E_DELAY", {}, {"DT": 0.01}),
            "text": ("Template", {"text": "x"}),
            "out": "OutMessage",
        },
        "in.Output -> late.START, in.Output -> early.EI, early.EO1 -> text.Invoke, late.EO -> out.Invoke",
        "text.OutMessage -> out.InMessage",
    )
    assert (await run(grouping.pack(document, registry(), chosen, "Part")[0])).end.output == "x"


async def test_an_event_brings_its_own_value_though_a_newer_one_has_crossed():
    states = [{"name": "A", "actions": [{"code": f"OutMessage = {n}", "fire": "Output"} for n in (1, 2)]}]
    twice = {
        "data_out": ["OutMessage"],
        "states": states,
        "transitions": [{"source": "A", "target": "A", "event": "Invoke"}],
    }
    document = flow(
        {"in": "InputMessage", "m": ("StateMachine", twice), "sub": "Shout", "out": "OutMessage"},
        "in.Output -> m.Invoke, m.Output -> sub.Invoke, sub.Output -> out.Invoke",
        "m.OutMessage -> sub.InMessage, sub.OutMessage -> out.InMessage",
    )
    assert (await run(with_types(document, Shout=SHOUT))).end.output == "1!\n2!"


async def test_unpacking_keeps_a_value_that_was_typed_in_at_the_edge():
    through = composite({}, "i.Invoke -> o.Output", "i.InMessage -> o.OutMessage")
    document = with_types(chain(sub=("Through", {}, {"InMessage": "given"})), Through=through)
    document = document.changed(data=document.data[1:])
    for version in (document, grouping.unpack(document, registry(), "sub")[0]):
        assert (await run(version)).end.output == "given"


async def test_a_failure_inside_names_its_block_or_fires_the_composites_error():
    world = World()
    world.broken = {"sub/b"}
    record = await run(ABC, world=world)
    assert (record.status, record.end.error.block) == ("failed", "sub/b")
    caught = ABC.changed(
        events=(*ABC.events, "sub.Error -> out.Invoke"), data=(*ABC.data, "sub.ErrorMessage -> out.InMessage")
    )
    assert (await run(caught, world=world)).end.output == "sub/b: RuntimeError: it broke"


async def test_a_caught_failure_cancels_what_is_in_flight_inside_and_nothing_outside():
    body = composite(
        {"slow": ("Act", {"seconds": 30}), "bad": python("1 / 0", "")},
        "i.Invoke -> slow.Invoke, i.Invoke -> bad.Invoke",
    )
    document = flow(
        {"in": "InputMessage", "sub": "Body", "beside": ("Act", {"seconds": 0.05}), "out": "OutMessage"},
        "in.Output -> sub.Invoke, in.Output -> beside.Invoke, sub.Error -> out.Invoke",
        types={"Body": body},
    )
    record = await run(document)
    statuses = {step.block: step.status for step in record.steps}
    assert (record.status, statuses["sub/slow"], statuses["beside"]) == ("done", "stopped", "done")


async def test_stopping_a_run_stops_a_waiting_sub_flow_for_good(bench):
    document = with_types(chain(sub="Slow"), Slow=piped(wait=("Act", {"seconds": 3600}), write="Act"))
    running = bench.start(document)
    task = asyncio.ensure_future(running.run_recorded())
    await until(lambda: any(step.path == "sub/wait" for step in running.running.values()))
    running.stop()
    record = await task
    assert asyncio.all_tasks() == {asyncio.current_task()}
    stored = bench.journal.load(record.id)
    assert (bench.world.acts, stored.status, stored.steps[-1].block, stored.steps[-1].status) == (
        [],
        "stopped",
        "sub/wait",
        "stopped",
    )


async def test_a_fork_inside_a_sub_flow_repeats_only_what_follows(bench):
    first = await bench.run(ABC)
    before = essence(bench.journal.load(first.id))
    forked = await time_travel.fork(bench, bench.journal.load(first.id), order(first).index("sub/c") + 1, Changes())
    assert (await forked.run()).output == "hi"
    assert [act[0] for act in bench.world.acts] == ["sub/a", "sub/b", "sub/c", "sub/c"]
    assert essence(bench.journal.load(first.id)) == before
    assert essence(await time_travel.replay(bench, first).run_recorded()) == before


async def test_a_fork_can_change_a_setting_inside_a_type(bench):
    record = await bench.run(with_types(chain(sub="Shout"), Shout=SHOUT))
    changes = assigning(bench, record, 3, Changes(), "sub/up.text", "{{InMessage}}?")
    assert (await (await time_travel.fork(bench, record, 3, changes)).run()).output == "hi?"
    assert (await time_travel.try_block(bench, record, 4, Changes()).run_recorded()).steps[-1].outcome.outputs == {
        "OutMessage": "hi!"
    }


async def test_resume_goes_on_from_a_failure_inside(bench):
    bench.world.broken = {"sub/b"}
    record = await bench.run(ABC)
    bench.world.broken = set()
    assert (await (await time_travel.resume(bench, record.id)).run()).output == "hi"
    assert [act[0] for act in bench.world.acts] == ["sub/a", "sub/b", "sub/c"]


async def pauses(document, gate, *moves):
    running, seen = engine(document, gate=gate), []
    running.listeners.append(lambda event: isinstance(event, Paused) and seen.append(event.pending[0].block))
    task = asyncio.ensure_future(running.run())
    for count, move in enumerate((*moves, gate.resume), 1):
        await until(lambda count=count: len(seen) == count)
        move()
    await task
    return seen


async def test_the_debugger_steps_into_over_and_out():
    document = with_types(chain(one="Pair", two="Pair"), Pair=piped(a="Shout", b="Template"), Shout=SHOUT)
    gate = Gate(paused=True)
    moves = (gate.step_over, gate.step_over, gate.step, gate.step_over, gate.step_out)
    assert await pauses(document, gate, *moves) == ["in", "one", "two", "two/a", "two/b", "out"]


async def test_breakpoints_hold_on_inner_blocks_and_wires_and_once_on_the_composite():
    places = ("sub", "sub/a.Output -> sub/b.Invoke", "sub/o")
    points = [Breakpoint.parse(place) for place in places]
    for point in points:
        point.require_in(ABC, registry())
    gate = Gate(breakpoints=points)
    assert await pauses(ABC, gate, gate.resume, gate.resume) == ["sub", "sub/b", "sub/o"]
    with pytest.raises(UserError, match="sub/z"):
        Breakpoint("sub/z").require_in(ABC, registry())


async def test_a_pinned_composite_does_not_run_and_a_run_can_start_inside_one():
    record = await run(ABC, pinned={"sub": Outcome({"OutMessage": "kept"}, ["Output"])})
    assert (order(record), record.end.output) == (["in", "sub", "out"], "kept")
    assert order(await run(ABC, request=Request(fire="sub/c.Invoke"))) == ["sub/c", "sub", "out"]


@pytest.mark.parametrize(
    "types",
    [
        {"A": piped(x="A")},
        {"A": piped(x="B"), "B": piped(y="A")},
        {"A": composite({"each": ("ForEach", {"body": "A"})})},
    ],
)
def test_a_type_that_contains_itself_is_refused(types):
    assert any("'A' contains itself" in error for error in errors_of(with_types(chain(sub="A"), **types)))


def test_deep_and_wide_nesting_is_checked_quickly_and_refused_past_the_limit():
    def tower(height):
        types = {f"T{n}": piped(a=f"T{n + 1}", b=f"T{n + 1}") for n in range(height - 1)}
        return with_types(chain(sub="T0"), **types, **{f"T{height - 1}": SHOUT})

    assert errors_of(tower(32)) == []
    assert "more than 32 levels" in errors_of(tower(33))[0]


def test_a_problem_inside_is_named_by_its_path():
    document = with_types(chain(sub="Outer"), Outer=piped(inner="Bad"), Bad=piped(x="Nope"), Unused=piped(x="Nope"))
    assert [error.partition(":")[0] for error in errors_of(document)] == ["sub/inner/x"]


def test_an_export_carries_the_types_in_use_without_their_secrets(tmp_path):
    leaky = piped(t=("Template", {"text": "https://me:CANARY@db.invalid {{InMessage}}"}))
    document = with_types(chain(sub="Outer"), Outer=piped(x="Leaky"), Leaky=leaky, Unused=SHOUT)
    assert export_flow(document, registry(), tmp_path / "out.json")
    assert list(FlowFile.open(tmp_path / "out.json").flow.types) == ["Outer", "Leaky"]
    assert "CANARY" not in (tmp_path / "out.json").read_text()


async def test_pasting_keeps_two_different_types_of_one_name_apart():
    ours = with_types(chain(sub="Outer"), Outer=piped(x="Shout"), Shout=SHOUT)
    theirs = with_types(
        chain(sub="Outer"), Outer=piped(x="Shout"), Shout=piped(t=("Template", {"text": "{{InMessage}}?"}))
    )
    merged, _ = edits.insert(ours, registry(), theirs, (0, 0))
    assert (await run(merged)).end.output == "hi!\nhi?"
    for part in (ours, theirs):
        assert len(edits.insert(merged, registry(), part, (0, 0))[0].types) == 4


def test_renaming_a_pin_inside_keeps_the_wires_of_every_block_of_the_type():
    before = with_types(chain(a="Shout", b="Outer"), Shout=SHOUT, Outer=piped(c="Shout"))
    body = edits.set_settings(body_of(before, "Shout"), registry(), "i", {"events": ["Invoke"], "data": ["Text"]})
    after = edits.following_types(before, with_body(before, "Shout", body), registry())
    assert errors_of(after) == []
    assert "in.OutMessage -> a.Text" in after.data


@st.composite
def branching_flows(draw):
    """One message takes one path, on which branches part and meet again."""
    count = draw(st.integers(2, 7))
    blocks, events, data = (
        {"in": "InputMessage", "out": "OutMessage"},
        ["in.Output -> b0.Invoke"],
        ["in.OutMessage -> b0.InMessage"],
    )
    for index in range(count):
        later = st.sampled_from([*(f"b{n}" for n in range(index + 1, count)), "out"])
        is_switch = draw(st.booleans())
        blocks[f"b{index}"] = (
            ("Switch", {"cases": ["hi"]}) if is_switch else ("Template", {"text": f"{{{{InMessage}}}}{index}"})
        )
        for output in ("hi", "Default") if is_switch else ("Output",):
            target = draw(later)
            events.append(f"b{index}.{output} -> {target}.Invoke")
            data.append(f"b{index}.OutMessage -> {target}.InMessage")
    chosen = draw(st.sets(st.sampled_from([name for name in blocks if name != "in"]), min_size=1))
    return flow(blocks, ",".join(events), ",".join(dict.fromkeys(data))), sorted(chosen)


@given(branching_flows(), st.sampled_from(["hi", "yo"]))
def test_packing_keeps_what_a_flow_does_and_unpacking_restores_its_wires(case, message):
    document, chosen = case
    packed, name = grouping.pack(document, registry(), chosen, "Part")
    packed = parse_flow(format_flow(packed))
    assert asyncio.run(run(packed, message)).end.output == asyncio.run(run(document, message)).end.output
    unpacked, _ = grouping.unpack(packed, registry(), name)
    assert (unpacked.blocks, unpacked.types) == (document.blocks, {})
    assert (sorted(unpacked.events), sorted(unpacked.data)) == (sorted(document.events), sorted(document.data))


def test_packing_and_the_library_from_the_command_line(command, saved):
    path = saved(chain(a=("Template", {"text": "<{{InMessage}}>"}), b=("Template", {"text": "[{{InMessage}}]"})))
    command("pack", path, "a", "b", "--name", "Wrap")
    assert list(FlowFile.open(path).flow.blocks) == ["in", "out", "wrap"]
    assert command("run", path, "-m", "x").stdout == "[<x>]\n"
    command("library", "keep", path, "wrap")
    command("library", "keep", path, "wrap/a", "--name", "Angle")
    assert "already has" in command("library", "keep", path, "wrap", status=2).stderr
    assert [entry["name"] for entry in json.loads(command("library", "list", "--json").stdout)] == ["Angle", "Wrap"]
    other = saved(chain(), "other.json")
    assert command("library", "use", "Wrap", other).stdout == "wrap\n"
    assert FlowFile.open(other).flow.types == FlowFile.open(path).flow.types
    command("unpack", path, "wrap")
    assert (command("run", path, "-m", "x").stdout, FlowFile.open(path).flow.types) == ("[<x>]\n", {})
