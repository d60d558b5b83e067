import asyncio
import itertools

import pytest
from building import Piped, World, chain, counting_loop, each, engine, flow, order, run, until
from driven_time import in_driven_time

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.block import Block
from promptblocks.flows.blocks.pins import DataPin, EventPin, Pins, events
from promptblocks.flows.blocks.request import Request
from promptblocks.flows.engine.record import RunRecord

BRANCHES = "in.Output -> split.EI, split.EO1 -> a.Invoke, split.EO2 -> b.Invoke"
JOINED = BRANCHES + ", a.Output -> join.EI1, b.Output -> join.EI2, join.EO -> out.Invoke"
SPLIT = {"in": "InputMessage", "split": "E_SPLIT", "join": "E_REND", "out": "OutMessage"}


class Instant(Piped):
    async def handle(self, step):
        self.passing(step, "x")


async def test_blocks_that_do_not_wait_run_breadth_first_in_wire_order():
    document = flow(
        {"in": "InputMessage", "a": "Template", "b": "Instant", "a2": "Template", "b2": "Template", "c": "Template"},
        "in.Output -> b.Invoke, in.Output -> a.Invoke, in.Output -> c.Invoke, a.Output -> a2.Invoke,"
        "b.Output -> b2.Invoke",
    )
    assert order(await run(document, blocks=[Instant])) == ["in", "b", "a", "c", "b2", "a2"]


async def test_a_long_loop_costs_no_stack_and_counts_past_16_bits():
    ended = await engine(counting_loop(66_000, budgets={"steps": 200_000})).run()
    assert (ended.status, ended.output) == ("done", "66000")


async def test_a_slow_block_gets_each_rounds_own_value_in_order():
    document = flow(
        {
            "in": "InputMessage",
            "count": ("E_CTU", {}, {"PV": 4}),
            "done": "E_SWITCH",
            "slow": ("Act", {"seconds": 0.01}),
            "out": "OutMessage",
        },
        "in.Output -> count.CU, count.CUO -> slow.Invoke, count.CUO -> done.EI, done.EO0 -> count.CU,"
        "slow.Output -> out.Invoke",
        "count.Q -> done.G, count.CV -> slow.InMessage, slow.OutMessage -> out.InMessage",
    )
    record = await run(document)
    assert record.end.output == "1\n2\n3\n4"
    slow = [step for step in record.steps if step.block == "slow"]
    assert all(a.end.tick < b.start.tick for a, b in itertools.pairwise(slow))


async def test_no_block_waits_for_an_unrelated_one():
    document = flow(
        {"in": "InputMessage", "split": "E_SPLIT", "a": ("Act", {"seconds": 60}), "b": "Act", "c": "Act"},
        BRANCHES + ", b.Output -> c.Invoke",
    )
    world = World()
    running = engine(document, world=world)
    task = asyncio.create_task(running.run_recorded())
    await until(lambda: len(world.acts) == 2)
    running.stop()
    assert {step.block: step.status for step in (await task).steps}["a"] == "stopped"


@pytest.mark.parametrize("gate", [True, False])
async def test_both_sides_of_a_switch_into_one_input_fire_it_once(gate):
    document = flow(
        {"in": "InputMessage", "switch": ("E_SWITCH", {}, {"G": gate}), "a": "Act"},
        "in.Output -> switch.EI, switch.EO0 -> a.Invoke, switch.EO1 -> a.Invoke",
    )
    assert order(await run(document)).count("a") == 1


@in_driven_time
async def test_a_join_in_a_loop_pairs_each_rounds_values():
    blocks = {"count": ("E_CTU", {}, {"PV": 3}), "a": "Act", "b": ("Act", {"seconds": 0.05})}
    document = flow(
        SPLIT | blocks | {"pair": ("Template", {"text": "({{a}},{{b}})"}), "done": "E_SWITCH"},
        "in.Output -> count.CU, count.CUO -> split.EI, split.EO1 -> a.Invoke, split.EO2 -> b.Invoke,"
        "a.Output -> join.EI1, b.Output -> join.EI2, join.EO -> pair.Invoke, pair.Output -> out.Invoke,"
        "out.Output -> done.EI, done.EO0 -> count.CU",
        "count.CV -> a.InMessage, count.CV -> b.InMessage, a.OutMessage -> pair.a, b.OutMessage -> pair.b,"
        "pair.OutMessage -> out.InMessage, count.Q -> done.G",
    )
    assert (await run(document)).end.output.split() == ["(1,1)", "(2,2)", "(3,3)"]


@in_driven_time
async def test_an_input_with_several_wires_takes_the_latest_written():
    blocks = {"a": ("Act", {"seconds": 0.02}, {"InMessage": "slow"}), "b": ("Act", {}, {"InMessage": "fast"})}
    record = await run(flow(SPLIT | blocks, JOINED, "a.OutMessage -> out.InMessage, b.OutMessage -> out.InMessage"))
    assert record.end.output == "slow"
    assert record.step(record.steps[-1].start.writers["InMessage"]).block == "a"


class Selective(Block):
    def interface(self):
        return Pins(
            (EventPin("Both"), EventPin("OnlyA", ("A",))),
            (EventPin("WithX", ("X",)), EventPin("Bare", ())),
            (DataPin("A", initial="default"), DataPin("B", initial="default")),
            (DataPin("X", initial="declared"), DataPin("Y")),
        )

    def handle(self, step):
        step.set("X", "written")
        step.fire("Bare" if step.event == "OnlyA" else "WithX")


async def test_before_any_write_the_sources_initial_value_wins_then_the_flows_then_the_default():
    document = flow(
        {"source": "Selective", "one": ("Selective", {}, {"A": "given", "B": "given"}), "two": "Selective"},
        "one.WithX -> two.Both",
        "source.X -> one.A, source.Y -> one.B",
    )
    record = await run(document, blocks=[Selective], request=Request(fire="one.Both"))
    assert [step.start.inputs for step in record.steps] == [
        {"A": "declared", "B": "given"},
        {"A": "default", "B": "default"},
    ]


async def test_an_event_carries_only_the_pins_that_go_with_it():
    document = flow(
        {"in": "InputMessage", "picky": "Selective", "next": "Selective"},
        "in.Output -> picky.OnlyA, picky.Bare -> next.Both",
        "in.OutMessage -> picky.A, in.OutMessage -> picky.B, picky.X -> next.A",
    )
    record = await run(document, blocks=[Selective])
    assert record.step(2).start.inputs == {"A": "hi", "B": "default"}
    assert record.step(3).start.inputs["A"] == "declared"


async def test_a_join_left_waiting_is_named():
    record = await run(flow(SPLIT, "in.Output -> join.EI1, join.EO -> out.Invoke"))
    assert (record.status, record.end.error.block) == ("failed", "join")
    assert "waits for EI2" in record.end.error.message


async def test_the_last_event_with_no_wire_is_named():
    record = await run(
        flow({"in": "InputMessage", "s": "E_SWITCH", "out": "OutMessage"}, "in.Output -> s.EI, s.EO1 -> out.Invoke")
    )
    assert "s.EO0 has no wire" in record.end.error.message


async def test_a_wired_error_is_an_event():
    world = World()
    world.broken.add("a")
    blocks = {"in": "InputMessage", "a": "Act", "out": "OutMessage"}
    record = await run(
        flow(blocks, "in.Output -> a.Invoke, a.Error -> out.Invoke", "a.ErrorMessage -> out.InMessage"), world=world
    )
    assert (record.status, record.end.output) == ("done", "RuntimeError: it broke")


async def test_an_unwired_error_fails_the_run_and_cancels_what_is_in_flight():
    world = World()
    world.broken.add("b")
    record = await run(flow(SPLIT | {"a": ("Act", {"seconds": 60}), "b": "Act"}, JOINED), world=world)
    assert str(record.end.error) == "b: RuntimeError: it broke"
    assert [step.status for step in record.steps[2:]] == ["stopped", "failed"]


class HalfDone(Piped):
    def handle(self, step):
        step.state["tries"] = step.state.get("tries", 0) + 1
        self.passing(step, "half")
        step.set("OutMessage", {1, 2})


async def test_a_failed_step_commits_nothing_but_its_error():
    step = (await run(chain(a="HalfDone"), blocks=[HalfDone])).step(2)
    assert (step.outcome.state, step.outcome.fired, list(step.outcome.outputs)) == (None, ["Error"], ["ErrorMessage"])
    assert "Only JSON values" in step.outcome.error


class Greedy(Piped):
    def handle(self, step):
        step.inputs["InMessage"].append("mine")
        self.passing(step, step.inputs["InMessage"])


async def test_a_block_cannot_change_a_value_that_others_hold():
    document = flow({"a": ("Greedy", {}, {"InMessage": []})})
    for _ in range(2):
        step = (await run(document, blocks=[Greedy], request=Request(fire="a.Invoke"))).step(1)
        assert (step.start.inputs, step.outcome.outputs) == ({"InMessage": []}, {"OutMessage": ["mine"]})


async def test_the_step_budget_names_itself_and_the_loop_only():
    record = await run(counting_loop(10**9, budgets={"steps": 50}))
    assert len(record.steps) == 50
    assert "budget of 50 steps, in a loop through count, done." in record.end.error.message


@in_driven_time
async def test_the_time_budget_ends_a_stalled_step_and_ignores_timers():
    stalled = chain(a=("Act", {"seconds": 60})).changed(budgets=counting_loop(1, budgets={"seconds": 0.3}).budgets)
    assert "0.3 seconds" in (await run(stalled)).end.error.message
    assert (await run(chain(a=("Timer", {"seconds": 0.6})).changed(budgets=stalled.budgets))).status == "done"


async def test_a_wakeup_holds_no_queue_and_can_be_cancelled():
    blocks = {"in": "InputMessage", "timer": ("Timer", {"seconds": 60})}
    record = await run(flow(blocks, "in.Output -> timer.Invoke, in.Output -> timer.Cancel"))
    assert (record.status, [step.start.event for step in record.steps]) == ("done", ["Request", "Invoke", "Cancel"])


async def test_a_run_with_only_answers_pending_is_waiting_even_inside_a_child():
    assert (await run(chain(q="Question"))).status == "waiting"
    assert (await run(chain(e=each(chain(q="Question"))), "a b")).status == "waiting"


async def test_children_have_their_own_paths_state_and_parent():
    record = await run(chain(outer=each(chain(inner=each(counting_loop(2))), split=";")), "a b;c")
    assert record.end.output == "2 2;2"
    deepest = next(step for step in record.steps if step.block == "outer[0]/inner[1]/count")
    assert record.step(deepest.start.parent).block == "outer[0]/inner"


async def test_children_share_the_budget():
    document = chain(e=each(counting_loop(100))).changed(budgets=counting_loop(1, budgets={"steps": 30}).budgets)
    assert "e[0]/count" in (await run(document)).end.error.message


async def test_a_failed_child_fails_its_parent_and_cancels_its_siblings():
    world = World()
    world.broken.add("e[1]/a")
    record = await run(chain(e=each(chain(a="Act", slow=("Act", {"seconds": 60})))), "x y", world=world)
    assert str(record.end.error) == "e: e[1]/a: RuntimeError: it broke"
    assert all(step.status != "running" for step in record.steps)


@in_driven_time
async def test_stopping_reaches_a_child_before_it_acts():
    world = World()
    running = engine(chain(e=each(chain(write=("Act", {"seconds": 0.2})))), world=world)
    record = RunRecord(running.started)
    running.listeners += [record.apply, lambda event: getattr(event, "kind", "") == "act" and running.stop()]
    await running.run()
    await asyncio.sleep(0.3)
    assert world.acts == []
    assert (record.status, record.step(2).status, record.steps[-1].status) == ("stopped",) * 3


async def test_a_join_merges_its_branches_environments_and_children_inherit():
    blocks = {
        "a": ("Act", {"adds": {"colour": "red", "list": [1]}}),
        "b": ("Act", {"seconds": 0.01, "adds": {"list": [2]}}),
    }
    document = flow(SPLIT | blocks | {"out": each(chain())}, JOINED)
    record = await run(document, request=Request("hi", environment={"colour": "old"}))
    assert record.steps[-1].start.environment.values == {"colour": "red", "list": [1, 2]}
    assert next(s for s in record.steps if s.block == "b").start.environment.values == {"colour": "old"}


async def test_a_listener_that_fails_ends_the_run_before_any_effect():
    def full_disk(event):
        if getattr(event, "kind", "") == "act":
            raise UserError("The disk is full.")

    world = World()
    record = await run(chain(a="Act"), world=world, listeners=[full_disk])
    assert (record.status, str(record.end.error), world.acts) == ("failed", "The disk is full.", [])


class SelfCancelling(Block):
    def interface(self):
        return Pins(events("Invoke"))

    async def handle(self, step):
        raise asyncio.CancelledError


async def test_a_handler_that_cancels_itself_fails_and_does_not_hang_the_run():
    record = await run(flow({"a": "SelfCancelling"}), blocks=[SelfCancelling], request=Request(fire="a.Invoke"))
    assert record.status == "failed"
