import asyncio

import pytest
from building import World, chain, counting_loop, engine, order, registry, until
from driven_time import in_driven_time

from promptblocks.common.errors import UserError
from promptblocks.flows.document.flow import Budgets
from promptblocks.flows.engine.breakpoints import Breakpoint
from promptblocks.flows.engine.pausing import Gate
from promptblocks.flows.engine.record import RunRecord


async def paused(document, gate, **options):
    running = engine(document, gate=gate, **options)
    record = RunRecord(running.started)
    running.listeners.append(record.apply)
    task = asyncio.create_task(running.run())
    await until(lambda: record.paused or record.end)
    return record, task


async def test_stepping_lets_one_event_through_and_inputs_can_be_edited():
    gate = Gate(paused=True)
    record, task = await paused(chain(a="Act"), gate)
    assert record.steps == []
    gate.step()
    await until(lambda: record.paused and record.paused.pending[0].block == "a")
    assert (order(record), record.paused.pending[0].inputs) == (["in"], {"InMessage": "hi"})
    with pytest.raises(UserError, match="Did you mean 'InMessage'"):
        gate.edit_inputs({"inmessage": "x"})
    gate.edit_inputs({"InMessage": "changed"})
    gate.resume()
    assert (await task).output == "changed"


@pytest.mark.parametrize(
    ("text", "steps_before"),
    [
        ("done", 2),
        ("count hit 3", 5),
        ("done if G equals TRUE", 8),
        ("done.EO0 -> count.CU", 3),
        ("out if InMessage contains 4", 9),
    ],
)
async def test_breakpoints(text, steps_before):
    gate = Gate(breakpoints=[Breakpoint.parse(text)])
    record, task = await paused(counting_loop(4), gate)
    assert (len(record.steps), record.paused.reason) == (steps_before, f"Breakpoint at {text}")
    gate.breakpoints = ()
    gate.resume()
    assert (await task).output == "4"


async def test_run_to_here():
    gate = Gate()
    gate.resume(until="out")
    record, task = await paused(counting_loop(2), gate)
    assert record.paused.pending[0].block == "out"
    gate.step()
    assert (await task).status == "done"


async def test_break_on_error_holds_the_failure_until_the_user_goes_on():
    world, gate = World(), Gate(break_on_error=True)
    world.broken.add("a")
    record, task = await paused(chain(a="Act"), gate, world=world)
    assert (record.paused.failed_step, record.status) == (2, "running")
    assert "it broke" in record.paused.reason
    gate.resume()
    assert (await task).status == "failed"


@in_driven_time
async def test_a_pause_spends_no_time():
    gate = Gate(paused=True)
    _, task = await paused(chain().changed(budgets=Budgets(seconds=0.3)), gate)
    await asyncio.sleep(0.5)
    gate.resume()
    assert (await task).status == "done"


def test_a_breakpoint_that_could_never_be_reached_is_refused():
    with pytest.raises(UserError, match="Did you mean 'count'"):
        Breakpoint.parse("cuont").require_in(counting_loop(1), registry())
