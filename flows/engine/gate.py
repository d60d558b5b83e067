"""Pausing, stepping and breakpoints: a gate that the engine asks before each delivery."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...common.errors import UserError, suggest
from ..breakpoints import Breakpoint
from ..events import Continued, Paused, Pending
from ..values import Values, copied
from .scope import Delivery
from .step import Step

if TYPE_CHECKING:
    from .run import Engine

_MAX_PENDING_SHOWN = 200


class Gate:
    """Call its methods on the engine's loop. Steps in flight go on while the run is paused."""

    def __init__(
        self, *, paused: bool = False, breakpoints: Sequence[Breakpoint] = (), break_on_error: bool = False
    ) -> None:
        self.breakpoints = tuple(breakpoints)
        self.break_on_error = break_on_error
        self._reason = "Paused" if paused else None
        self._passes = 0
        self._run_to: str | None = None
        self._hits: Counter[Breakpoint] = Counter()
        self._judged: Delivery | None = None
        self._failure: Step | None = None
        self._holding_failure = False
        self._announced: Paused | None = None
        self._engine: Engine | None = None

    def pause(self) -> None:
        self._control(self._reason or "Paused", 0)

    def step(self) -> None:
        """Let one more event through, and pause again."""
        self._control("Paused", self._passes + 1)

    def resume(self, until: str | None = None) -> None:
        self._run_to = until
        self._control(None, 0)

    def edit_inputs(self, values: Values) -> None:
        """Change the inputs of the step that is next."""
        delivery = self._engine and self._announced and self._engine.queues.next()
        if not delivery:
            raise UserError("Inputs can be changed only while the run is paused before a step.")
        known = [*delivery.instance.node.block.pins.names("data", "in"), *delivery.inputs]
        for pin in values.keys() - set(known):
            raise UserError(f"'{delivery.instance.path}' has no input '{pin}'.{suggest(pin, known)}")
        delivery.give(copied(values))
        self._control(self._reason, 0)

    def attach(self, engine: "Engine") -> None:
        self._engine = engine

    def lets_start(self, delivery: Delivery) -> bool:
        if delivery is not self._judged:
            self._judged = delivery
            if reason := self._break_reason(delivery):
                self._reason, self._run_to = reason, None
        if self._reason is not None:
            if not self._passes:
                return False
            self._passes, self._reason = self._passes - 1, "Paused"
        self._go_on()
        return True

    def lets_commit(self, step: Step) -> bool:
        """A failure is held before it commits, so the rest of the run is still there to look at."""
        if step.outcome.error is None or not self.break_on_error:
            return True
        if step is not self._failure:
            self._failure, self._holding_failure = step, True
            self._reason, self._passes = f"{step.path} failed: {step.outcome.error}", 0
        if not self._holding_failure:
            self._go_on()
        return not self._holding_failure

    def announce(self) -> None:
        assert self._engine is not None
        pending = []
        for delivery in self._engine.queues.pending(self._engine.top)[:_MAX_PENDING_SHOWN]:
            inputs = delivery.instance.inputs | delivery.inputs
            pending.append(Pending(delivery.instance.path, delivery.event, inputs))
        failed = self._failure.number if self._failure and self._holding_failure else None
        paused = Paused(self._reason or "Paused", tuple(pending), failed)
        if paused != self._announced:
            self._announced = paused
            self._engine.emit(paused)

    def _break_reason(self, delivery: Delivery) -> str | None:
        path = delivery.instance.path
        reason = f"Reached {path}" if path == self._run_to else None
        for point in self.breakpoints:
            wire = (delivery.sender, delivery.via, path, delivery.event)
            if point.covers(*wire) and point.holds_for(delivery.instance.inputs | delivery.inputs):
                self._hits[point] += 1
                if self._hits[point] >= point.from_hit:
                    reason = f"Breakpoint at {point}"
        return reason

    def _control(self, reason: str | None, passes: int) -> None:
        if self._holding_failure and (reason is None or passes):
            self._holding_failure, passes = False, 0
        self._reason, self._passes = reason, passes
        if self._engine:
            self._engine.changed.set()

    def _go_on(self) -> None:
        if self._announced and self._engine:
            self._announced = None
            self._engine.emit(Continued())
