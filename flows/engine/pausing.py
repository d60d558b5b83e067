"""Implements pausing, stepping and breakpoints as a gate that the engine asks before each delivery."""

from collections import Counter
from collections.abc import Sequence

from ...common.errors import UserError, suggest
from ..document.paths import depth_of, is_leaving, item_of, items_around, lies_in, without_indexes
from ..values.json_values import Values, copied
from .breakpoints import Breakpoint
from .events import Continued, Paused, Pending
from .instances import Delivery, RunningStep
from .run_state import RunState

_MAX_PENDING_SHOWN = 200


class Gate:
    """Holds events back while a run is paused. Steps in flight go on. Call its methods on the engine's loop.

    Stepping follows one item of a list, and the other items stand still while that one has something to do.
    """

    def __init__(
        self, *, paused: bool = False, breakpoints: Sequence[Breakpoint] = (), break_on_error: bool = False
    ) -> None:
        self.breakpoints = tuple(breakpoints)
        self.break_on_error = break_on_error
        self._reason = "Paused" if paused else None
        self._passes = 0
        self._run_to: str | None = None
        self._pause_at_depth = -1
        self._hits: Counter[Breakpoint] = Counter()
        self._judged: set[Delivery] = set()
        # This lists the followed item, and then those around it. It is empty while the run goes freely.
        self._followed: list[str] = []
        self._awaits_item = False
        self._stepped: Delivery | None = None
        self._failure: RunningStep | None = None
        self._holding_failure = False
        self._announced: Paused | None = None
        self._run: RunState | None = None

    def pause(self) -> None:
        self._followed = self._followed if self._announced else []
        self._control(self._reason or "Paused", 0)

    def step(self) -> None:
        """Let one more event through, and pause again."""
        self._follow_next()
        self._control("Paused", self._passes + 1)

    def step_over(self) -> None:
        """Go on until an event that lies no deeper than the next one."""
        self._leave_to(0)

    def step_out(self) -> None:
        self._leave_to(1)

    def follow(self, item: str) -> None:
        """Make this item's event the next one, if it has any."""
        self._followed = items_around(item)
        if self._run:
            self._run.changed.set()
            self.put_its_item_first()

    def put_its_item_first(self) -> None:
        self._awaits_item = False
        for item in filter(None, self._followed):
            assert self._run is not None
            if self._run.queues.prefer(item):
                return
            steps = (step for step in self._run.running.values() if lies_in(step.path, item))
            if self._run.queues.has_timer_in(item) or not all(step.only_waits_for_children for step in steps):
                self._awaits_item = not self._holding_failure
                return

    def _follow_next(self) -> None:
        if self._run and not self._holding_failure and (delivery := self._run.queues.next()):
            self._followed = items_around(delivery.instance.path)
            self._judge(delivery)

    def _leave_to(self, levels_up: int) -> None:
        self._follow_next()
        delivery = self._run and self._announced and self._run.queues.next()
        if not delivery or self._holding_failure:
            self.step()
            return
        self._stepped = delivery
        self._run_to, self._pause_at_depth = None, depth_of(delivery.instance.path, delivery.event) - levels_up
        self._control(None, 0)

    def resume(self, until: str | None = None) -> None:
        self._run_to, self._pause_at_depth, self._followed = until, -1, []
        self._control(None, 0)

    def edit_inputs(self, values: Values) -> None:
        """Change the inputs of the step that is next."""
        delivery = self._run and self._announced and self._run.queues.next()
        if not delivery:
            raise UserError("Inputs can be changed only while the run is paused before a step.")
        pins = [] if is_leaving(delivery.event) else delivery.instance.node.block.pins.names("data", "in")
        known = [*pins, *delivery.inputs]
        for pin in values.keys() - set(known):
            raise UserError(f"'{delivery.instance.path}' has no input '{pin}'.{suggest(pin, known)}")
        delivery.give(copied(values))
        self._control(self._reason, 0)

    def attach(self, run: RunState) -> None:
        self._run = run

    def lets_start(self, delivery: Delivery) -> bool:
        if self._awaits_item:
            return False
        self._judge(delivery)
        if self._reason is not None:
            if not self._passes:
                return False
            self._passes, self._reason = self._passes - 1, "Paused"
        self._judged.discard(delivery)
        self._go_on()
        return True

    def _judge(self, delivery: Delivery) -> None:
        """Check for a break, once for each event, however often other items are followed in between."""
        if delivery not in self._judged:
            self._judged.add(delivery)
            if reason := self._break_reason(delivery):
                self._reason, self._run_to, self._pause_at_depth = reason, None, -1
                self._followed = items_around(delivery.instance.path)
        elif self._reason is None and self._ends_the_step(delivery) and delivery is not self._stepped:
            self._reason, self._pause_at_depth = "Paused", -1

    def _ends_the_step(self, delivery: Delivery) -> bool:
        path = delivery.instance.path
        return depth_of(path, delivery.event) <= self._pause_at_depth and item_of(path) in self._followed

    def lets_commit(self, step: RunningStep) -> bool:
        """Return whether a step may commit. A failure is held first, so the rest of the run can still be inspected."""
        if step.outcome.error is None or not self.break_on_error:
            return True
        if step is not self._failure:
            self._failure, self._holding_failure, self._awaits_item = step, True, False
            self._followed = items_around(step.path)
            self.put_its_item_first()
            self._reason, self._passes = f"{step.path} failed: {step.outcome.error}", 0
        if not self._holding_failure:
            self._go_on()
        return not self._holding_failure

    def announce(self) -> None:
        assert self._run is not None
        if self._awaits_item:
            return
        pending = []
        for delivery in self._run.queues.pending(self._run.top)[:_MAX_PENDING_SHOWN]:
            pending.append(Pending(*delivery.instance.arrival(delivery.event), delivery.all_inputs))
        failed = self._failure.number if self._failure and self._holding_failure else None
        paused = Paused(self._reason or "Paused", tuple(pending), failed)
        if paused != self._announced:
            self._announced = paused
            self._run.emit(paused)

    def _break_reason(self, delivery: Delivery) -> str | None:
        path, event = delivery.instance.arrival(delivery.event)
        reason = "Paused" if self._ends_the_step(delivery) else None
        if self._run_to in (path, without_indexes(path)):
            reason = f"Reached {path}"
        for point in self.breakpoints:
            if point.covers(delivery.sender, delivery.via, path, event) and point.holds_for(delivery.all_inputs):
                self._hits[point] += 1
                if self._hits[point] >= point.from_hit:
                    reason = f"Breakpoint at {point}"
        return reason

    def _control(self, reason: str | None, passes: int) -> None:
        if self._holding_failure and (reason is None or passes):
            self._holding_failure, passes = False, 0
        self._reason, self._passes = reason, passes
        if self._run:
            self._run.changed.set()

    def _go_on(self) -> None:
        if self._announced and self._run:
            self._announced = None
            self._run.emit(Continued())
