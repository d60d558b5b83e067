"""The engine. A run's state changes at two moments only: when a step starts, and when it commits."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...common.errors import UserError, describe
from ..document import Flow
from ..environment import Environment
from ..events import (
    Failure,
    Listener,
    Outcome,
    RunEnded,
    RunEvent,
    RunStarted,
    RunStatus,
    Said,
    ScopeOpened,
    StepEnded,
    StepStarted,
)
from ..network import Network
from ..pins import ERROR, ERROR_MESSAGE
from ..record import RunRecord
from ..request import Request, new_id
from ..values import Values, copied
from .budget import Budget, Stopwatch
from .effects import Past
from .endings import unreached_exit
from .gate import Gate
from .queues import Queues
from .scope import Delivery, FlowResult, Scope
from .step import Step

if TYPE_CHECKING:
    from .script import Script

MAX_SCOPE_DEPTH = 32
# Blocks that never await would hold the loop. Counted in steps, not time, so that order is repeatable.
_STEPS_BETWEEN_YIELDS = 200
_SETTLING_TURNS = 20


class Engine:
    def __init__(
        self,
        network: Network,
        request: Request,
        *,
        services: Sequence[object] = (),
        listeners: Sequence[Listener] = (),
        gate: Gate | None = None,
        script: "Script | None" = None,
        pinned: Mapping[str, Outcome] | None = None,
    ) -> None:
        self.request = request
        self.services = services
        self.listeners = list(listeners)
        self.top = Scope(network)
        self.budget = Budget(network.flow.budgets, request.max_steps)
        self.clock = Stopwatch()
        self.changed = asyncio.Event()
        # Unset while a script is followed: no effect reaches the world until the past has been rebuilt.
        self.live = asyncio.Event()
        self.queues = Queues(self.clock, self.changed, self.live)
        self.running: dict[int, Step] = {}
        self.finished: deque[Step] = deque()
        self.ending: tuple[RunStatus, Failure | None] | None = None
        self.step_count = 0
        self.tick = 0
        self.started = (
            script.opening(network.flow, request)
            if script
            else RunStarted(new_id(), network.flow, request, time.time())
        )
        self._gate = gate
        self._script = script
        self._pinned = pinned or {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._networks: dict[int, Network] = {}
        _require_fitting(self._pinned, network)
        self._first_events = network.first_events(request.message, request.inputs, request.fire)

    async def run(self) -> RunEnded:
        self.emit(self.started)
        self._enter(self.top, self._first_events, Environment(self.request.environment), None)
        try:
            if self._script:
                await self._script.follow(self)
            if not self.ending:
                self.queues.go_live()
                await self._pump()
        finally:
            self.stop()
            self._cancel(self.top)
            await asyncio.gather(*self._tasks, return_exceptions=True)
            ended = self._announce_end()
        return ended

    async def run_recorded(self) -> RunRecord:
        record = RunRecord(self.started)
        self.listeners.insert(0, record.apply)
        await self.run()
        return record

    def stop(self) -> None:
        self.end("stopped")

    def end(self, status: RunStatus, failure: Failure | None = None) -> None:
        self.ending = self.ending or (status, failure)
        self.changed.set()

    def answer(self, block: str, value: Any) -> None:
        self.queues.answer(block, copied(value))

    def emit(self, event: RunEvent) -> None:
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                # Such as a full disk under the journal. The others still hear how the run ends.
                self.listeners = [other for other in self.listeners if other is not listener]
                self.ending = ("failed", Failure(None, describe(error)))
                self.changed.set()

    def within_budget(self, further_steps: int = 0) -> bool:
        if failure := self.budget.overrun(self.step_count + further_steps):
            self.end("failed", failure)
        return failure is None

    async def _pump(self) -> None:
        gate, queues, finished = self._gate, self.queues, self.finished
        if gate:
            gate.attach(self)
        while not self.ending:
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
        if held and self._gate:
            self._gate.announce()
        elif not working and self.queues.only_answers_pending():
            # A step whose child has just ended needs a few turns to show that it has more to do.
            for _ in range(_SETTLING_TURNS):
                await asyncio.sleep(0)
            if not self.changed.is_set() and all(s.only_waits_for_children for s in self.running.values()):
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

    def start(
        self, delivery: Delivery, past: Past | None = None, at: float | None = None, run_handler: bool = True
    ) -> Step:
        instance = delivery.instance
        instance.complete(delivery)
        instance.inputs, instance.inputs_by = delivery.inputs, delivery.writers
        self.step_count = number = self.step_count + 1
        self.tick += 1
        self.budget.recent.append(delivery)
        step = self.running[number] = instance.step = Step(self, number, delivery, past)
        parent = instance.scope.parent
        self.emit(
            StepStarted(
                *(
                    number,
                    instance.path,
                    delivery.event,
                    delivery.cause,
                    delivery.via,
                    parent and parent.number,
                ),
                inputs=delivery.inputs,
                writers=delivery.writers,
                environment=step.received,
                tick=self.tick,
                time=self.clock.read() if at is None else at,
            )
        )
        if instance.path in self._pinned and self.live.is_set():
            step.outcome, step.source = self._pinned[instance.path], "pinned"
        elif run_handler:
            try:
                awaitable = instance.node.block.handle(step)
                if awaitable is not None:
                    step.task = asyncio.ensure_future(self._finish(step, awaitable))
                    self._tasks.add(step.task)
                    step.task.add_done_callback(self._tasks.discard)
                    return step
                step.outcome.state = copied(step.outcome.state)
            except Exception as error:
                _fail(step, error)
        self.finished.append(step)
        return step

    async def _finish(self, step: Step, handler: Awaitable[None]) -> None:
        try:
            await handler
            step.outcome.state = copied(step.outcome.state)
        except (Exception, asyncio.CancelledError) as error:
            # A cancellation that is not ours must fail the step, or the run would wait for it for ever.
            if not step.ended:
                _fail(step, error)
        self.finished.append(step)
        self.changed.set()

    def commit(self, step: Step, at: float | None = None) -> None:
        instance, outcome = step.instance, step.outcome
        scope = instance.scope
        now = self.clock.read() if at is None else at
        self._close(step, outcome, now)
        scope.last_block = instance.path
        if outcome.error is not None and not instance.node.routes.get(ERROR):
            self._end_scope(scope, Failure(instance.path, outcome.error))
            return
        environment = step.passed_on()
        for delivery in instance.apply(outcome, step.number, environment):
            self.queues.put(delivery)
        if outcome.wakeups:
            self.queues.set_wakeups(instance, outcome.wakeups, step.number, environment, now)
        if instance.node.block.role == "exit" and outcome.error is None:
            scope.reached_exit = True
            scope.results = scope.results | (outcome.results or {})
        if outcome.said is not None:
            scope.said.append(outcome.said)
            if scope is self.top:
                self.emit(Said(step.number, outcome.said))
        self.queues.release(instance)
        if not scope.unfinished:
            self._end_scope(scope, unreached_exit(scope))

    async def run_child(
        self, step: Step, flow: Flow, label: str, message: str, inputs: Values, fire: str | None
    ) -> FlowResult:
        instance, path = step.instance, step.path + label
        if step.ended:
            raise UserError("The step has ended.")
        if label in instance.children:
            raise UserError(f"A child flow is already running at '{path}'; give each its own label.")
        if path.count("/") >= MAX_SCOPE_DEPTH:
            raise UserError(f"Child flows nest more than {MAX_SCOPE_DEPTH} levels deep.")
        if id(flow) not in self._networks:
            self._networks[id(flow)] = Network(flow, self.top.network.registry)
        network = self._networks[id(flow)]
        first_events = network.first_events(message, inputs, fire)
        ended = asyncio.get_running_loop().create_future()
        scope = instance.children[label] = Scope(network, path + "/", step, ended)
        step.scopes.append(scope)
        self.emit(ScopeOpened(step.number, path, flow))
        self._enter(scope, first_events, step.passed_on(), step)
        try:
            return await ended
        finally:
            self._cancel(scope)
            step.scopes.remove(scope)
            if instance.children.get(label) is scope:
                del instance.children[label]
            self.changed.set()

    def _enter(
        self,
        scope: Scope,
        events: list[tuple[str, str, Values]],
        environment: Environment,
        parent: Step | None,
    ) -> None:
        for block, event, inputs in events:
            delivery = scope.instance(block).sample(event, environment)
            delivery.inputs |= inputs
            delivery.cause = parent and parent.number
            self.queues.put(delivery)
        self.changed.set()

    def _end_scope(self, scope: Scope, failure: Failure | None) -> None:
        if failure:
            self._cancel(scope)
        if scope.ended is None:
            self.end("failed" if failure else "done", failure)
        elif not scope.ended.done():
            if failure:
                scope.ended.set_exception(UserError(str(failure)))
            else:
                scope.ended.set_result(scope.result())

    def _cancel(self, scope: Scope) -> None:
        for instance in list(scope.instances.values()):
            self.queues.clear(instance)
            if step := instance.step:
                self._close(step, None, self.clock.read())
                if step.task:
                    step.task.cancel()

    def _close(self, step: Step, outcome: Outcome | None, now: float) -> None:
        # A child flow never outlives the step that started it.
        for scope in step.scopes:
            self._cancel(scope)
            if scope.ended:
                scope.ended.cancel()
        step.instance.children.clear()
        step.ended, step.instance.step = True, None
        del self.running[step.number]
        self.tick += outcome is not None
        status = "stopped" if outcome is None else "done" if outcome.error is None else "failed"
        self.emit(StepEnded(step.number, status, outcome or Outcome(), step.source, self.tick, now))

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


def _fail(step: Step, error: BaseException) -> None:
    """Drop all that the step had set. Only the error commits."""
    message = describe(error)
    step.outcome = Outcome(error=message, warnings=step.outcome.warnings)
    if step.instance.node.block.can_fail:
        step.outcome.outputs, step.outcome.fired = {ERROR_MESSAGE: message}, [ERROR]


def _require_fitting(pinned: Mapping[str, Outcome], network: Network) -> None:
    for name, outcome in pinned.items():
        if name in network.nodes and (pin := network.nodes[name].missing_output(outcome)):
            raise UserError(f"The pinned output of '{name}' uses '{pin}', which the block has lost. Unpin it.")
