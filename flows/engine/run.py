"""Implements the engine. A run's state changes at two moments only: when a step starts, and when it commits."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from traceback import walk_tb
from typing import Protocol

from ...common.errors import UserError, describe
from ..blocks.block import AnyBlock
from ..blocks.outcome import Outcome
from ..blocks.pins import ERROR, ERROR_MESSAGE
from ..blocks.request import Request, new_id
from ..document.flow import Flow
from ..document.paths import FAILED_INSIDE, without_indexes
from ..values.json_values import copied
from ..values.variables import apply_changes
from .effects import RecordedEffects
from .endings import unreached_exit
from .environment import Environment
from .events import Failure, Listener, RunEnded, RunStarted, Said, StepStarted
from .instances import Delivery, Scope
from .live_step import LiveStep
from .network import Network
from .pausing import Gate
from .record import RunRecord
from .run_state import RunState
from .stubs import failure_of

# Blocks that never await would hold the loop. The interval is in steps, not time, so that the order is repeatable.
_STEPS_BETWEEN_YIELDS = 200
_SETTLING_TURNS = 20


class ReplayDriver(Protocol):
    """Takes a run through its recorded past, before it goes live."""

    def opening(self, flow: Flow, request: Request) -> RunStarted: ...
    async def follow(self, engine: "Engine") -> None: ...


class Engine(RunState):
    def __init__(
        self,
        network: Network,
        request: Request,
        *,
        services: Sequence[object] = (),
        listeners: Sequence[Listener] = (),
        gate: Gate | None = None,
        script: ReplayDriver | None = None,
        pinned: Mapping[str, Outcome] | None = None,
    ) -> None:
        super().__init__(network, request, services, listeners)
        self.finished: deque[LiveStep] = deque()
        self.started = (
            script.opening(network.flow, request)
            if script
            else RunStarted(new_id(), network.flow, request, time.time())
        )
        self.gate = gate
        self._script = script
        self._pinned = pinned or {}
        self._tasks: set[asyncio.Task[None]] = set()
        _require_fitting(self._pinned, network)
        self._first_events = network.first_events(request.message, request.inputs, request.fire)

    async def run(self) -> RunEnded:
        self.emit(self.started)
        self.enter(self.top, self._first_events, Environment(self.request.environment))
        try:
            if self._script:
                await self._script.follow(self)
            if not self.ending:
                self.queues.go_live()
                await self._pump()
        finally:
            self.stop()
            self.cancel(self.top)
            await asyncio.gather(*self._tasks, return_exceptions=True)
            ended = self._announce_end()
        return ended

    async def run_recorded(self) -> RunRecord:
        record = RunRecord(self.started)
        self.listeners.insert(0, record.apply)
        await self.run()
        return record

    async def _pump(self) -> None:
        gate, queues, finished = self.gate, self.queues, self.finished
        if gate:
            gate.attach(self)
        while not self.ending:
            if gate and not finished:
                gate.put_its_item_first()
            if finished and finished[0].ended:
                finished.popleft()
            elif finished and (gate is None or gate.lets_commit(finished[0])):
                self.commit(finished.popleft())
            elif not finished and (delivery := queues.next()) and (gate is None or gate.lets_start(delivery)):
                if self.within_budget(1):
                    step = self.start(queues.take())
                    # One turn takes a coroutine to its first real wait, which keeps the order breadth first.
                    if step.task or not self.step_count % _STEPS_BETWEEN_YIELDS:
                        await asyncio.sleep(0)
            else:
                await self._idle(held=bool(finished) or queues.next() is not None)

    async def _idle(self, held: bool) -> None:
        self.changed.clear()
        working = any(not s.only_waits_for_children and s not in self.finished for s in self.running.values())
        if held and self.gate:
            self.gate.announce()
        elif not working and self.queues.only_answers_pending():
            # A step whose child has just ended needs a few turns to show that it has more to do.
            for _ in range(_SETTLING_TURNS):
                await asyncio.sleep(0)
            settled = not self.changed.is_set() and all(s.only_waits_for_children for s in self.running.values())
            if settled and not self._answer_one():
                self.end("waiting")
            return
        if not working:
            self.budget.working.stop()
            if held:
                self.clock.stop()
        try:
            async with asyncio.timeout(self.budget.seconds_left() if working else None):
                await self.changed.wait()
        except TimeoutError:
            self.within_budget()
        self.budget.working.start()
        self.clock.start()

    def _answer_one(self) -> bool:
        return self.staging.answer_one(self.queues) or self.queues.answer_as_before(self.earlier_answers, self.afresh)

    def start(
        self, delivery: Delivery, past: RecordedEffects | None = None, at: float | None = None, run_handler: bool = True
    ) -> LiveStep:
        instance = delivery.instance
        instance.take(delivery)
        self.step_count = number = self.step_count + 1
        self.tick += 1
        self.budget.recent.append(delivery)
        step = self.running[number] = instance.step = LiveStep(self, number, delivery, past)
        self.emit(
            StepStarted(
                number, instance.path, delivery.event, delivery.cause, delivery.via, instance.scope.entered_by,
                delivery.inputs, delivery.writers, step.received, self.tick, self.clock.read() if at is None else at,
            )
        )  # fmt: skip
        if (self._pinned or self.request.stubs) and self.live.is_set() and (pinned := self._stand_in(delivery)):
            step.outcome, step.source = pinned, "pinned"
        elif run_handler:
            step.outcome.revision = instance.node.block.revision
            try:
                if delivery.bad_paths:
                    raise UserError(" ".join(delivery.bad_paths.values()))
                awaitable = instance.node.block.handle(step)
                if awaitable is not None:
                    step.task = asyncio.ensure_future(self._finish(step, awaitable))
                    self._tasks.add(step.task)
                    step.task.add_done_callback(self._tasks.discard)
                    return step
                if step.outcome.state is not None:
                    step.outcome.state = copied(step.outcome.state)
            except Exception as error:
                _fail(step, error)
        self.finished.append(step)
        return step

    def _stand_in(self, delivery: Delivery) -> Outcome | None:
        instance = delivery.instance
        pinned = self._pinned.get(without_indexes(instance.path)) if instance.node.name else None
        return pinned or self.staging.stub_for(delivery)

    async def _finish(self, step: LiveStep, handler: Awaitable[None]) -> None:
        try:
            await handler
            step.outcome.state = copied(step.outcome.state)
        except (Exception, asyncio.CancelledError) as error:
            # A cancellation that is not ours must fail the step, or the run would wait for it for ever.
            if not step.ended:
                _fail(step, error)
        self.finished.append(step)
        self.changed.set()

    def commit(self, step: LiveStep, at: float | None = None) -> None:
        instance, outcome = step.instance, step.outcome
        home = instance.home
        now = self.clock.read() if at is None else at
        self.close(step, outcome, now)
        home.last_step = instance.scope.last_own_step = step
        if outcome.error is not None and not instance.node.routes.get(ERROR):
            self.queues.release(instance)
            self._fail_scope(step, Failure(instance.path, outcome.error))
            return
        environment = step.passed_on()
        for delivery in instance.apply(step, environment):
            self.queues.put(delivery)
        if outcome.then:
            self.queues.put(
                Delivery(instance, outcome.then, {}, {}, environment, step.number, None, instance.path), first=True
            )
        if outcome.wakeups:
            self.queues.set_wakeups(instance, outcome.wakeups, step.number, environment, now)
        if outcome.variables:
            apply_changes(self.variables, outcome.variables)
        if instance.node.block.role in ("exit", "outputs") or outcome.said is not None:
            self._hear(instance.scope.listener, step)
        self.queues.release(instance)
        if not home.unfinished:
            self._end_scope(home, unreached_exit(home))

    def _hear(self, scope: Scope, step: LiveStep) -> None:
        outcome = step.outcome
        if step.instance.node.block.role and outcome.error is None:
            scope.reached_exit |= step.instance.node.block.role == "exit"
            scope.results = scope.results | (outcome.results or {})
        if outcome.said is not None:
            scope.said.append(outcome.said)
            if scope is self.top:
                self.emit(Said(step.number, outcome.said))

    def _fail_scope(self, step: LiveStep, failure: Failure) -> None:
        """Fail and reset the nearest composite around the step whose Error has a wire, or else end the scope."""
        scope = step.instance.scope
        while (shell := scope.owner) and not shell.node.routes.get(ERROR):
            scope = shell.scope
        if shell is None:
            self._end_scope(scope, failure)
            return
        self.cancel(scope)
        shell.body = None
        reason = {ERROR_MESSAGE: str(failure)}
        self.queues.put(Delivery(shell, FAILED_INSIDE, reason, {}, step.received, step.number, ERROR, step.path))

    def _end_scope(self, scope: Scope, failure: Failure | None) -> None:
        if failure:
            self.cancel(scope)
        if scope.ended is None:
            self.end("failed" if failure else "done", failure)
        elif not scope.ended.done():
            if failure:
                scope.ended.set_exception(UserError(str(failure)))
            else:
                scope.ended.set_result(scope.result())

    def _announce_end(self) -> RunEnded:
        """Tell the listeners, and tell them again if one of them could not take it."""
        result = self.top.result()
        while True:
            ending = self.ending
            assert ending is not None
            ended = RunEnded(ending[0], result.output, result.results, ending[1], self.clock.read())
            self.emit(ended)
            if self.ending is ending:
                return ended


def _fail(step: LiveStep, error: BaseException) -> None:
    """Drop all that the step had set. Only the error commits."""
    block = step.instance.node.block
    if not isinstance(error, UserError) and (place := _place_in(block, error)):
        step.warn(f"The {type(error).__name__} was raised in {place}.")
    failed = failure_of(block, describe(error))
    kept = step.outcome
    step.outcome = replace(
        failed, warnings=kept.warnings, notices=kept.notices, printed=kept.printed, revision=kept.revision
    )


def _place_in(block: AnyBlock, error: BaseException) -> str | None:
    """Return the last line of the block's own package that the error passed through, for the author of a plugin."""
    package, place = type(block).__module__.partition(".")[0], None
    for frame, line in walk_tb(error.__traceback__):
        if (module := frame.f_globals.get("__name__", "")).partition(".")[0] == package:
            place = f"{module}, line {line}"
    return place


def _require_fitting(pinned: Mapping[str, Outcome], network: Network) -> None:
    for name, outcome in pinned.items():
        if (node := network.node_at(name)) and (pin := node.missing_output(outcome)):
            raise UserError(f"The pinned output of '{name}' uses '{pin}', which the block has lost. Unpin it.")
