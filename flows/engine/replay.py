"""Leads the engine through a recorded run, in its recorded order. Replay, resume and fork all start here."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...common.errors import UserError
from ..blocks.block import AnyBlock
from ..blocks.pins import ERROR
from ..blocks.request import Request, new_id
from ..document.flow import Flow
from ..values.differences import differences
from ..values.json_values import Values
from .effects import RecordedEffects
from .events import BY_HAND, MODEL_CALL, Failure, RunStarted
from .instances import Delivery, RunningStep
from .live_step import LiveStep
from .network import Network
from .record import EffectRecord, RunRecord, StepRecord
from .run import Engine

# A restarted handler may take this long to reach the point at which it was recorded.
_PATIENCE_SECONDS = 30


class MisfitError(UserError):
    def __init__(self, step: StepRecord, reason: str) -> None:
        super().__init__(f"The flow does not fit recorded step {step.number} ({step.block}): {reason}.")
        self.block = step.block


@dataclass
class Script:
    record: RunRecord
    mode: Literal["replay", "resume", "fork"]
    # These give a fork's first live step, and the inputs and effect results that are changed in it.
    fork_step: int = 0
    inputs: Values = field(default_factory=dict)
    results: dict[int, Any] = field(default_factory=dict)
    # These are a resumed run's answers, by the path of the block that asked.
    answers: Values = field(default_factory=dict)
    # A resumed run takes the actions at these steps and positions as done. Their results are then null.
    assumed: set[tuple[int, int]] = field(default_factory=set)
    # A resumed run may send the actions in doubt that have these digests.
    allowed: set[str] = field(default_factory=set)
    # A rehearsal stops where the run would go live, to learn whether the flow fits.
    rehearsal: bool = False

    def opening(self, flow: Flow, request: Request) -> RunStarted:
        if self.mode == "fork":
            return RunStarted(new_id(), flow, request, time.time(), (self.record.id, self.fork_step))
        return replace(self.record.start, flow=flow, request=request)

    async def follow(self, engine: Engine) -> None:
        try:
            await self._follow(engine)
        except MisfitError as error:
            if self.rehearsal:
                raise
            # This holds even if the run had just ended well.
            engine.ending = ("failed", Failure(error.block, str(error)))
        if self.rehearsal:
            engine.stop()

    async def _follow(self, engine: Engine) -> None:
        engine.earlier_actions.allowed = self.allowed
        started, committed = self._kept(engine.top.network)
        parents = {step.start.parent for step in self.record.steps}
        moments = [(step.start.tick, False, step) for step in started]
        moments += [(step.end.tick, True, step) for step in started if step.end and step.number in committed]
        for tick, is_commit, recorded in sorted(moments, key=lambda moment: moment[0]):
            if engine.ending:
                status, failure = engine.ending
                if status == "done" or (failure and self.record.status == "done" and not is_commit):
                    raise MisfitError(recorded, "the run ends before it")
                return
            if is_commit:
                await self._commit(engine, recorded, tick)
            else:
                await self._start(engine, recorded, recorded.number in committed, recorded.number in parents)
            if not tick % 1000:
                await asyncio.sleep(0)
        if self.mode == "replay":
            end = self.record.end
            if end and end.status == "done" and (extra := engine.queues.pending(engine.top)):
                raise MisfitError(self.record.steps[-1], f"the run then goes on to '{extra[0].instance.path}'")
            engine.end(end.status if end else "stopped", end and end.error)
            return
        first = await self._fork_point(engine) if self.mode == "fork" else None
        for block, answer in self.answers.items():
            engine.answer(block, answer)
        engine.queues.reorder(engine.top, first)
        engine.tick = max((tick for tick, _, _ in moments), default=0)

    def steps_run_again(self, network: Network) -> set[int]:
        started, committed = self._kept(network)
        return {step.number for step in started} - committed

    def _kept(self, network: Network) -> tuple[list[StepRecord], set[int]]:
        """Return the steps to start again, and the numbers of those that keep their recorded ending."""
        steps = self.record.steps
        ends = {step.number: step.end.tick for step in steps if step.end and step.status != "stopped"}
        if self.mode == "fork":
            cut = self.record.step(self.fork_step).start.tick
            return steps[: self.fork_step - 1], {number for number, tick in ends.items() if tick < cut}
        return steps, ends.keys() - (self._fatal_steps(network) if self.mode == "resume" else set())

    def _verifies(self, recorded: StepRecord, block: AnyBlock) -> bool:
        """Return whether a replay runs this step again and compares its outcome with the record.

        Only a live step of the same revision is compared. A pinned step never ran, and a kept one ran under another
        version of the flow.
        """
        end = recorded.end
        ran = end is not None and end.source == "live"
        return self.mode == "replay" and ran and recorded.outcome.revision == block.revision

    def _fatal_steps(self, network: Network) -> set[int]:
        """Return the step whose failure ended the run, and those of its children that made it fail."""
        causes = {step.start.cause for step in self.record.steps if step.start.via == ERROR}
        fatal: set[int] = set()

        def is_fatal(step: StepRecord) -> bool:
            node, parent = network.node_at(step.block), step.start.parent
            if node and node.routes.get(ERROR):
                return False
            if parent is None:
                return True
            around = network.node_at(self.record.step(parent).block)
            return is_fatal(self.record.step(parent)) if around and around.body else parent in fatal

        for step in self.record.steps:
            if step.status == "failed" and step.number not in causes and is_fatal(step):
                fatal.add(step.number)
        return fatal

    async def _start(self, engine: Engine, recorded: StepRecord, committed: bool, has_children: bool) -> None:
        delivery = await self._delivery(engine, recorded)
        if delivery is None or delivery.instance.step:
            raise MisfitError(recorded, f"no {recorded.start.event} event reaches it at that point")
        delivery.instance.queue.remove(delivery)
        verifies = self._verifies(recorded, delivery.instance.node.block)
        if verifies:
            delivery.give(_given_by_hand(recorded))
        else:
            delivery.inputs, delivery.writers = dict(recorded.start.inputs), dict(recorded.start.writers)
            delivery.give(_given_by_hand(recorded))
        past = RecordedEffects(sealed=committed, borrowed=self.mode != "resume")
        ended, block = [each for each in recorded.effects.values() if each.end], delivery.instance.node.block
        past.effects = [each for each in ended if committed or _reusable(each, recorded, block)]
        past.forced = {position: None for step, position in self.assumed if step == recorded.number}
        # Only a handler can open its child flows again, so a step that had some is run even when it is kept.
        restored = committed and not has_children and not verifies
        engine.tick = recorded.start.tick - 1
        engine.clock.advance_to(recorded.start.time)
        step = engine.start(delivery, past, recorded.start.time, run_handler=not restored)
        if restored:
            for effect in past.effects:
                with suppress(UserError):
                    step.effects.reuse(effect)
        elif step.task:
            await asyncio.sleep(0)

    async def _commit(self, engine: Engine, recorded: StepRecord, tick: int) -> None:
        end, step = recorded.end, engine.running.get(recorded.number)
        assert end is not None
        if not isinstance(step, LiveStep) or not await _until(engine, lambda: step in engine.finished):
            raise MisfitError(recorded, "it does not end as it did")
        engine.finished.remove(step)
        if self._verifies(recorded, step.instance.node.block):
            _compare(recorded, step)
        else:
            if pin := step.instance.node.missing_output(end.outcome):
                raise MisfitError(recorded, f"the block has no output '{pin}'")
            step.outcome = end.outcome
        step.source = "kept" if self.mode == "fork" and end.source == "live" else end.source
        engine.tick = tick - 1
        engine.clock.advance_to(end.time)
        engine.commit(step, end.time)

    async def _fork_point(self, engine: Engine) -> Delivery | None:
        recorded = self.record.step(self.fork_step)
        delivery = await self._delivery(engine, recorded)
        if delivery:
            delivery.give(_given_by_hand(recorded) | self.inputs)
            delivery.forced = self.results
        elif self.inputs or self.results:
            raise MisfitError(recorded, "no event reaches it now, so there is nothing to change")
        return delivery

    async def _delivery(self, engine: Engine, recorded: StepRecord) -> Delivery | None:
        start = recorded.start

        def find() -> Delivery | None:
            instance = engine.top.directory.get(start.block)
            if instance is None:
                return None
            wakeup = instance.wakeups.get(start.event)
            if wakeup and start.via is None and wakeup.delivery.cause == start.cause:
                engine.queues.wake(wakeup)
            wanted = (start.event, start.cause, start.via)
            return next((d for d in instance.queue if (d.event, d.cause, d.via) == wanted), None)

        if start.parent is not None and start.cause == start.parent:
            parent = engine.running.get(start.parent)
            await _until(engine, lambda: parent is None or parent in engine.finished or find())
        return find()


async def _until(engine: Engine, condition: Callable[[], object]) -> bool:
    if not condition():
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while not condition() and not engine.ending:
                    engine.changed.clear()
                    await engine.changed.wait()
    return bool(condition())


def _reusable(effect: EffectRecord, step: StepRecord, block: AnyBlock) -> bool:
    """Return whether a step that is run again may reuse this effect.

    It may not if the effect failed, or is the cut-off reply or the document reading of a failed step, since the step
    would only fail again.
    """
    if effect.end is None or effect.end.error is not None:
        return False
    if step.status != "failed" or not effect.start.repeatable:
        return True
    return not effect.result.get("cut_off") if effect.start.kind == MODEL_CALL else block.reaches != "documents"


def _given_by_hand(recorded: StepRecord) -> Values:
    start = recorded.start
    return {pin: start.inputs[pin] for pin, writer in start.writers.items() if writer == BY_HAND}


def _compare(recorded: StepRecord, step: RunningStep) -> None:
    then, now = recorded.outcome.to_json(), step.outcome.to_json()
    for part in then | now:
        if part not in ("warnings", "notices", "partial_reply") and then.get(part) != now.get(part):
            found = differences(then.get(part), now.get(part), part)
            raise MisfitError(recorded, f"its {part} differ from the record: {found}")
