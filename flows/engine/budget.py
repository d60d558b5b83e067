"""Tracks what a run may spend, and defines the clock that measures its time."""

import time
from collections import deque

from ..document.flow import Budgets
from .events import Failure
from .instances import Delivery

_RECENT_STEPS = 400
_MAX_NAMED = 12
_UNPRICED = (
    "The price of a call is not known, so the budget 'cost' cannot be kept. State the model's price in its settings, "
    "or use a budget of tokens."
)


class Stopwatch:
    def __init__(self) -> None:
        self._banked = 0.0
        self._since: float | None = time.perf_counter()

    def read(self) -> float:
        return self._banked if self._since is None else self._banked + time.perf_counter() - self._since

    def stop(self) -> None:
        self._banked, self._since = self.read(), None

    def start(self) -> None:
        if self._since is None:
            self._since = time.perf_counter()

    def advance_to(self, seconds: float) -> None:
        self._banked += max(0.0, seconds - self.read())


class Budget:
    def __init__(self, limits: Budgets, max_steps: int | None) -> None:
        self.limits = limits
        self.max_steps = max_steps or limits.steps
        self.working = Stopwatch()
        self.model_calls = 0
        self.tokens = 0
        self.cost = 0.0
        self.has_unpriced_call = False
        self.recent: deque[Delivery] = deque(maxlen=_RECENT_STEPS)

    def spend(self, tokens: int, cost: float | None) -> None:
        self.tokens += tokens
        self.cost += cost or 0
        self.has_unpriced_call |= cost is None

    def seconds_left(self) -> float | None:
        return None if self.limits.seconds is None else self.limits.seconds - self.working.read()

    def overrun(self, steps: int) -> Failure | None:
        limits = self.limits
        if steps > self.max_steps:
            return self._failure("steps", self.max_steps)
        if self.model_calls > limits.model_calls:
            return self._failure("model_calls", limits.model_calls)
        if limits.tokens is not None and self.tokens > limits.tokens:
            return self._failure("tokens", limits.tokens)
        if limits.cost is not None and self.cost > limits.cost:
            return self._failure("cost", limits.cost)
        if limits.cost is not None and self.has_unpriced_call:
            return Failure(self.recent[-1].instance.path if self.recent else None, _UNPRICED)
        if limits.seconds is not None and self.working.read() >= limits.seconds:
            return self._failure("seconds", limits.seconds)
        return None

    def _failure(self, budget: str, limit: float) -> Failure:
        unit = "US dollars" if budget == "cost" else budget.replace("_", " ")
        message = f"The run went past its budget of {limit:,.10g} {unit}"
        if loop := self._loop():
            message += f", in a loop through {', '.join(loop[:_MAX_NAMED])}{' …' if len(loop) > _MAX_NAMED else ''}"
        advice = f"{'End the loop or raise' if loop else 'Raise'} '{budget}' in the flow's budgets."
        if budget == "steps" and limit != self.limits.steps:
            advice = "It was set by --max-steps."
        return Failure(self.recent[-1].instance.path if self.recent else None, f"{message}. {advice}")

    def _loop(self) -> list[str]:
        """Return the recent blocks that lie on a cycle, which are those left after peeling off sources and sinks."""
        edges = dict.fromkeys((d.sender, d.instance.path) for d in self.recent if d.sender)
        while True:
            inner = {source for source, _ in edges} & {target for _, target in edges}
            kept = {edge: None for edge in edges if inner.issuperset(edge)}
            if len(kept) == len(edges):
                return list(dict.fromkeys(source for source, _ in edges))
            edges = kept
