import asyncio
import json

import pytest
from building import (
    World,
    composite,
    engine,
    errors_of,
    essence,
    flow,
    order,
    over_list,
    piped,
    python,
    run,
    until,
    with_types,
)
from driven_time import in_driven_time
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.flows.blocks.request import Request
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes

DELAYED_UPPER = composite(
    {"time": python("(3 - Index) / 100", "Index"), "wait": "E_DELAY", "up": python("Item.upper()", "Item")},
    "i.Invoke -> time.Invoke, time.Output -> wait.START, wait.EO -> up.Invoke, up.Output -> o.Output",
    "i.Index -> time.Index, time.OutMessage -> wait.DT, i.Item -> up.Item, up.OutMessage -> o.OutMessage",
    takes=("Item", "Index"),
)
ECHOES = {"quick": "Act", "slow": ("Act", {"seconds": 0.05}), "join": "Join"}
JOINED = (
    "quick.Output -> join.In1, slow.Output -> join.In2",
    "quick.OutMessage -> join.Value1, slow.OutMessage -> join.Value2",
)


@pytest.mark.parametrize("value", [True, False])
async def test_both_outputs_of_a_switch_into_one_input_fire_it_once(value):
    document = flow(
        {"in": "InputMessage", "if": ("If", {"condition": "x"}, {"x": value}), "a": "Act"},
        "in.Output -> if.Invoke, if.Then -> a.Invoke, if.Else -> a.Invoke",
    )
    record = await run(document)
    assert (order(record), record.step(2).outcome.fired) == (["in", "if", "a"], ["Then" if value else "Else"])


async def test_a_join_in_a_lists_body_pairs_each_item_with_itself():
    body = composite(
        ECHOES,
        f"i.Invoke -> quick.Invoke, i.Invoke -> slow.Invoke, {JOINED[0]}, join.Output -> o.Output",
        f"i.InMessage -> quick.InMessage, i.InMessage -> slow.InMessage, {JOINED[1]}, join.OutMessage -> o.OutMessage",
    )
    assert (await run(with_types(over_list("Body", [1, 2, 3]), Body=body))).end.output == "[[1, 1], [2, 2], [3, 3]]"


async def test_a_join_in_a_loop_that_does_not_wait_for_it_keeps_rounds_together():
    document = flow(
        {"in": "InputMessage", "count": ("E_CTU", {}, {"PV": 3}), "done": "E_SWITCH", **ECHOES, "out": "OutMessage"},
        "in.Output -> count.CU, count.CUO -> quick.Invoke, count.CUO -> slow.Invoke, count.CUO -> done.EI,"
        f"done.EO0 -> count.CU, {JOINED[0]}, join.Output -> out.Invoke",
        f"count.Q -> done.G, count.CV -> quick.InMessage, count.CV -> slow.InMessage,"
        f"{JOINED[1]}, join.OutMessage -> out.InMessage",
    )
    assert (await run(document)).end.output == "[1, 1]\n[2, 2]\n[3, 3]"


async def test_a_join_left_waiting_is_named_with_what_it_lacks():
    document = flow(
        {"in": "InputMessage", "join": ("Join", {"branches": 4}), "out": "OutMessage"},
        "in.Output -> join.In1, in.Output -> join.In3, join.Output -> out.Invoke",
    )
    assert "'join' still waits for In2 and In4" in (await run(document)).end.error.message


async def test_loops_nest_and_take_an_empty_list():
    outer = composite(
        {"inner": ("ForEach", {"body": "Echo"})},
        "i.Invoke -> inner.Invoke, inner.Output -> o.Output",
        "i.InMessage -> inner.Items, inner.OutMessage -> o.OutMessage",
    )
    document, world = (
        with_types(over_list("Outer", [["a", "b"], [], ["c"]]), Outer=outer, Echo=piped(see="Act")),
        World(),
    )
    record = await run(document, world=world)
    assert json.loads(record.end.output) == [["a", "b"], [], ["c"]]
    assert [act[:2] for act in world.acts] == [
        ("each[0]/inner[0]/see", "a"),
        ("each[0]/inner[1]/see", "b"),
        ("each[2]/inner[0]/see", "c"),
    ]
    assert sum(step.outcome.fired == ["Output"] for step in record.steps if step.block.endswith("inner")) == 3


@pytest.mark.parametrize("concurrency", [1, 3])
async def test_results_come_in_input_order(concurrency):
    record = await run(with_types(over_list("Body", ["a", "b", "c"], concurrency=concurrency), Body=DELAYED_UPPER))
    assert record.end.output == '["A", "B", "C"]'


@given(st.integers(0, 12), st.integers(1, 5))
def test_no_more_items_are_under_way_than_allowed(count, concurrency):
    document = with_types(
        over_list("Body", list(range(count)), concurrency=concurrency), Body=piped(act=("Act", {"seconds": 0.001}))
    )
    record = asyncio.run(run(document))
    under_way, most = 0, 0
    for step in (step for step in record.steps if step.block.endswith("]")):
        under_way += 1 if step.start.event == "Invoke" else -1
        most = max(most, under_way)
    assert (most, json.loads(record.end.output)) == (min(count, concurrency), list(range(count)))


@pytest.mark.parametrize(("on_error", "output"), [("null", "[6, null, 2]"), ("skip", "[6, 2]"), ("stop", "")])
async def test_what_a_failed_item_does(on_error, output):
    record = await run(
        with_types(over_list("Body", [1, 0, 3], on_error=on_error), Body=piped(div=python("6 // InMessage")))
    )
    assert record.end.output == output
    if on_error == "stop":
        assert "each[1]/div" in record.end.error.message
    else:
        assert [failure["index"] for failure in record.step(2).outcome.outputs["Failures"]] == [1]


async def test_the_body_gets_values_from_outside_and_must_reach_its_outputs():
    body = composite(
        {"t": ("Template", {"text": "{{a}}{{b}}"})},
        "i.Invoke -> t.Invoke, t.Output -> o.Output",
        "i.Item -> t.a, i.Suffix -> t.b, t.OutMessage -> o.OutMessage",
        takes=("Suffix", "Item"),
    )
    document = over_list("Body", ["x", "y"])
    document = document.changed(data=(*document.data, "in.OutMessage -> each.Suffix"))
    assert (await run(with_types(document, Body=body))).end.output == '["xhi", "yhi"]'
    unwired = body | {"events": body["events"][:1]}
    assert "each[0]/t.Output has no wire" in (await run(with_types(document, Body=unwired))).end.error.message
    assert errors_of(over_list("Gone", []))[0] == "each: The body 'Gone' is not a composite of this flow."


async def test_a_loop_replays_forks_and_resumes_inside_an_item(bench):
    document = with_types(over_list("Body", ["a", "b", "c"], concurrency=2), Body=piped(first="Act", second="Act"))
    bench.world.broken = {"each[2]/second"}
    failed = await bench.run(document)
    bench.world.broken = set()
    assert (await (await time_travel.resume(bench, failed.id)).run()).output == '["a", "b", "c"]'
    assert len(bench.world.acts) == 6
    record = bench.journal.load(failed.id)
    assert essence(await time_travel.replay(bench, record).run_recorded()) == essence(record)
    forked = await time_travel.fork(
        bench, record, order(record).index("each[2]/second") + 1, Changes(inputs={"InMessage": "z"})
    )
    assert (await forked.run()).output == '["a", "b", "z"]'
    assert len(bench.world.acts) == 7


def timer(kind, events, seconds, **settings):
    return flow(
        {"go": "E_SPLIT", "timer": (kind, settings, {"DT": seconds}), "count": "E_CTU"},
        f"timer.EO -> count.CU, {events}",
    )


async def fired(document):
    return order(await run(document, request=Request(fire="go.EI"))).count("count")


@in_driven_time
async def test_a_delay_fires_once_however_often_it_is_started_and_not_once_stopped():
    assert await fired(timer("E_DELAY", "go.EO1 -> timer.START, go.EO2 -> timer.START", "T#5ms")) == 1
    assert await fired(timer("E_DELAY", "go.EO1 -> timer.START, go.EO2 -> timer.STOP", 3600)) == 0
    assert await fired(timer("E_CYCLE", "go.EO1 -> timer.START, go.EO2 -> timer.STOP", "1h")) == 0


async def test_a_cycle_can_be_stopped_with_its_run_and_a_replay_does_not_wait(bench):
    running = engine(timer("E_CYCLE", "go.EO1 -> timer.START", 0.002), request=Request(fire="go.EI"))
    task = asyncio.ensure_future(running.run_recorded())
    await until(lambda: running.step_count > 8)
    running.stop()
    record = await task
    # In the replay the timer is set for an hour, so it could only pass by not waiting.
    slow = timer("E_CYCLE", "go.EO1 -> timer.START", 3600)
    for step in record.steps:
        if step.outcome.wakeups:
            step.outcome.wakeups["Due"] = {"seconds": 3600}
    assert order(await time_travel.replay(bench, record, slow).run_recorded()) == order(record)
