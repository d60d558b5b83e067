"""Holds work that goes on unattended to a number of calls and a sum of money."""

from collections.abc import Callable
from dataclasses import dataclass

from ...common.text import counted
from ...flows.engine.events import MODEL_CALL, EffectEnded, EffectStarted, RunEvent
from ...flows.engine.run import Engine


@dataclass
class Spent:
    calls: int = 0
    # The cost is in US dollars. A call whose price is unknown counts only as a call.
    cost: float = 0

    def __str__(self) -> str:
        return f"{counted(self.calls, 'call')} and ${self.cost:.4g}" if self.cost else counted(self.calls, "call")


class SpendingLimit:
    def __init__(self, most: Spent, spent: Spent | None = None, on_spending: Callable[[], object] = int) -> None:
        self.most, self.spent, self._on_spending = most, spent or Spent(), on_spending
        # This names the limit that a run was stopped at, if one was.
        self.reached = ""
        self.on_refusal: Callable[[], object] = int

    def renew(self) -> None:
        self.spent.calls, self.spent.cost, self.reached = 0, 0, ""

    def follow(self, engine: Engine) -> None:
        """Count a run's calls, and stop it at the limit. It has then not made the call, and can be resumed."""
        paid: set[tuple[int, int]] = set()

        def take(event: RunEvent) -> None:
            if type(event) is EffectStarted and event.kind == MODEL_CALL and not event.reused and engine.live.is_set():
                if self._may_call():
                    paid.add((event.step, event.position))
                else:
                    engine.stop()
                    self.on_refusal()
            elif type(event) is EffectEnded and (event.step, event.position) in paid and event.cost:
                self.spent.cost += event.cost
                self._on_spending()

        engine.listeners.append(take)

    def _may_call(self) -> bool:
        most, spent = self.most, self.spent
        if spent.calls >= most.calls or (spent.cost and spent.cost >= most.cost):
            self.reached = counted(most.calls, "call") if spent.calls >= most.calls else f"${most.cost:g}"
            return False
        spent.calls += 1
        self._on_spending()
        return True
