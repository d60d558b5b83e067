"""Holds a watcher to its calls and money for the day."""

from collections.abc import Callable
from dataclasses import dataclass

from ...common.text import counted
from ...flows.engine.events import MODEL_CALL, EffectEnded, EffectStarted, RunEvent
from ...flows.engine.run import Engine
from .state import WatchState


@dataclass(frozen=True)
class Limits:
    calls: int = 1000
    # In US dollars. A call whose price is unknown counts only as a call.
    cost: float = 5.0
    # So many rows or checks that fail in a row stop the watcher.
    failures: int = 5


class Allowance:
    def __init__(self, limits: Limits, state: WatchState, today: Callable[[], str], save: Callable[[], object]) -> None:
        self._limits, self._state, self._today, self._save = limits, state, today, save
        # It is set when a run has been stopped before a call, and is why.
        self.refusal = ""
        self.on_refusal: Callable[[], object] = lambda: None

    def is_refusing(self) -> bool:
        if self._state.day != (today := self._today()):
            self._state.day, self._state.calls, self._state.cost, self.refusal = today, 0, 0, ""
        return bool(self.refusal)

    def follow(self, engine: Engine) -> None:
        """A run that is stopped here has not made the call, and is resumed on the next day."""
        paid: set[tuple[int, int]] = set()

        def take(event: RunEvent) -> None:
            if type(event) is EffectStarted and event.kind == MODEL_CALL and not event.reused and engine.live.is_set():
                if self._may_call():
                    paid.add((event.step, event.position))
                else:
                    engine.stop()
                    self.on_refusal()
            elif type(event) is EffectEnded and (event.step, event.position) in paid and event.cost:
                self._state.cost += event.cost
                self._save()

        engine.listeners.append(take)

    def _may_call(self) -> bool:
        self.is_refusing()
        limits, state = self._limits, self._state
        if state.calls >= limits.calls or (state.cost and state.cost >= limits.cost):
            cap = counted(limits.calls, "call") if state.calls >= limits.calls else f"${limits.cost:g}"
            self.refusal = f"It has reached its cap of {cap} a day, and goes on tomorrow."
            return False
        state.calls += 1
        self._save()
        return True
