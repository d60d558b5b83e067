"""Holds all that the steps of one run share, and makes the changes that a step or the gate asks for."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ...common.errors import describe
from ..blocks.outcome import Outcome
from ..blocks.request import Request
from ..values.json_values import Values, copied
from .budget import Budget, Stopwatch
from .composite_boundary import class_for
from .earlier_actions import EarlierActions
from .environment import Environment
from .events import Failure, Listener, RunEvent, RunStarted, RunStatus, StepEnded
from .instances import RunningStep, Scope
from .network import FirstEvent, Network
from .queues import Queues
from .recorded import Recorded
from .staging import Staging


class RunState:
    started: RunStarted

    def __init__(
        self, network: Network, request: Request, services: Sequence[object], listeners: Sequence[Listener]
    ) -> None:
        self.request = request
        self.services = services
        self.staging = Staging(request)
        self.listeners = [*listeners, self.staging.note] if self.staging.is_needed else list(listeners)
        self.top = Scope(network, class_for)
        self.child_networks: dict[int, Network] = {}
        self.variables: Values = copied(request.variables)
        self.budget = Budget(network.flow.budgets, request.max_steps)
        self.clock = Stopwatch()
        self.changed = asyncio.Event()
        # This is unset while a script is followed, so no effect reaches the world until the past has been rebuilt.
        self.live = asyncio.Event()
        self.queues = Queues(self.clock, self.changed, self.live)
        self.running: dict[int, RunningStep] = {}
        self.ending: tuple[RunStatus, Failure | None] | None = None
        self.step_count = 0
        self.tick = 0
        # This is awaited before each effect that is not repeatable. If it raises, the effect does not happen.
        self.before_action: Callable[[], Awaitable[None]] | None = None
        self.recorded: Recorded | None = None
        # These are people's answers in the run that this one repeats, by `question_key`.
        self.earlier_answers: dict[str, list[Any]] = {}
        # These steps were asked to run again, and so take nothing from an earlier run.
        self.afresh: set[int] = set()
        self.earlier_actions = EarlierActions(request.earlier_actions)
        # This holds the path of each action that has begun and has no sure end, by its step and position.
        self.in_doubt: dict[tuple[int, int], str] = {}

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
                # The journal's disk may be full, for example. The other listeners still hear how the run ends.
                self.listeners = [other for other in self.listeners if other is not listener]
                self.ending = ("failed", Failure(None, describe(error)))
                self.changed.set()

    def within_budget(self, further_steps: int = 0) -> bool:
        if failure := self.budget.overrun(self.step_count + further_steps):
            self.end("failed", failure)
        return failure is None

    def enter(self, scope: Scope, events: list[FirstEvent], environment: Environment) -> None:
        for block, event, inputs in events:
            delivery = scope.at(block).sample(event, environment)
            delivery.inputs |= inputs
            delivery.cause = scope.entered_by
            self.queues.put(delivery)
        self.changed.set()

    def cancel(self, scope: Scope) -> None:
        for instance in list(scope.instances.values()):
            self.queues.clear(instance)
            if scope.directory.get(instance.path) is instance:
                del scope.directory[instance.path]
            if instance.body:
                self.cancel(instance.body)
            if step := instance.step:
                self.close(step, None, self.clock.read())
                if step.task:
                    step.task.cancel()

    def close(self, step: RunningStep, outcome: Outcome | None, now: float) -> None:
        # A child flow never outlives the step that started it.
        for scope in step.scopes:
            self.cancel(scope)
            if scope.ended:
                scope.ended.cancel()
        step.instance.children.clear()
        step.ended, step.instance.step = True, None
        del self.running[step.number]
        self.tick += outcome is not None
        status = "stopped" if outcome is None else "done" if outcome.error is None else "failed"
        outcome = outcome or Outcome(notices=step.outcome.notices)
        if step.streamed and status != "done":
            outcome.partial_reply = "".join(step.streamed)
        self.emit(StepEnded(step.number, status, outcome, step.source, self.tick, now))
