"""Holds the pending events, and the wake-ups that will become events."""

import asyncio
from collections import deque
from collections.abc import Container, Mapping
from typing import Any

from ...common.errors import UserError
from ..blocks.step import ANSWER
from ..document.paths import lies_in
from ..values.json_values import Values
from .budget import Stopwatch
from .environment import Environment
from .instances import Delivery, Instance, Scope, Wakeup
from .recorded import REUSED, question_key


class Queues:
    """Each block has its own queue. `_turns` holds one entry for each queued event, and gives the order."""

    def __init__(self, clock: Stopwatch, changed: asyncio.Event, live: asyncio.Event) -> None:
        self._clock = clock
        self._changed = changed
        self._live = live
        self._turns: deque[Instance] = deque()
        self._count = 0
        self._wakeups: dict[Wakeup, None] = {}

    def put(self, delivery: Delivery, *, first: bool = False) -> None:
        self._count = delivery.order = self._count + 1
        instance = delivery.instance
        if first:
            instance.queue.appendleft(delivery)
        else:
            instance.queue.append(delivery)
        instance.home.unfinished += 1
        self._turns.append(instance)

    def next(self) -> Delivery | None:
        """Return the oldest event whose block is free."""
        turns = self._turns
        while turns:
            instance = turns[0]
            if instance.queue:
                if instance.step is None:
                    return instance.queue[0]
                instance.owed_turns += 1
            turns.popleft()
        return None

    def prefer(self, item: str) -> bool:
        """Put the item's oldest event first. Return False if it has none whose block is free."""
        for instance in self._turns:
            if instance.queue and instance.step is None and lies_in(instance.path, item):
                self._turns.remove(instance)
                self._turns.appendleft(instance)
                return True
        return False

    def has_timer_in(self, item: str) -> bool:
        return any(each.due is not None and lies_in(each.delivery.instance.path, item) for each in self._wakeups)

    def take(self) -> Delivery:
        return self._turns.popleft().queue.popleft()

    def release(self, instance: Instance) -> None:
        """Free a block whose step has committed."""
        instance.home.unfinished -= 1
        if instance.owed_turns:
            instance.owed_turns -= 1
            self._turns.append(instance)

    def clear(self, instance: Instance) -> None:
        instance.home.unfinished -= len(instance.queue) + (instance.step is not None)
        instance.queue.clear()
        for wakeup in list(instance.wakeups.values()):
            self._drop(wakeup)

    def pending(self, top: Scope) -> list[Delivery]:
        first = self.next()
        waiting = [delivery for instance in top.walk() for delivery in instance.queue]
        return sorted(waiting, key=lambda delivery: (delivery is not first, delivery.order))

    def reorder(self, top: Scope, first: Delivery | None) -> None:
        """Rebuild the turns after a script has taken events out of them."""
        if first:
            first.instance.queue.remove(first)
            first.instance.queue.appendleft(first)
            first.order = 0
        waiting = sorted((d for instance in top.walk() for d in instance.queue), key=lambda d: d.order)
        self._turns = deque(delivery.instance for delivery in waiting)

    def go_live(self) -> None:
        self._live.set()
        for wakeup in self._wakeups:
            self._arm(wakeup)

    def set_wakeups(
        self,
        instance: Instance,
        wakeups: Mapping[str, Values | None],
        step: int,
        environment: Environment,
        now: float,
    ) -> None:
        for event, wanted in wakeups.items():
            if event in instance.wakeups:
                self._drop(instance.wakeups[event])
            # A wake-up that is due but not yet delivered goes too, or the outcome would depend on timing.
            for due in [d for d in instance.queue if d.event == event and d.sender and d.via is None]:
                instance.queue.remove(due)
                instance.home.unfinished -= 1
            if wanted is None:
                continue
            delivery = Delivery(instance, event, {}, {}, environment, step, None, instance.path)
            wakeup = Wakeup(delivery, now + wanted["seconds"] if "seconds" in wanted else None, wanted.get("question"))
            instance.wakeups[event] = wakeup
            instance.home.unfinished += 1
            self._wakeups[wakeup] = None
            if self._live.is_set():
                self._arm(wakeup)

    def wake(self, wakeup: Wakeup) -> None:
        self._drop(wakeup)
        self.put(wakeup.delivery)
        self._changed.set()

    def answer(self, block: str, value: Any) -> None:
        for wakeup in self._wakeups:
            if wakeup.due is None and wakeup.delivery.instance.path == block:
                wakeup.delivery.give({ANSWER: value})
                self.wake(wakeup)
                return
        raise UserError(f"'{block}' is not waiting for an answer.")

    def questions(self) -> list[Delivery]:
        """Return the delivery that will carry each open question's answer, oldest first."""
        return [wakeup.delivery for wakeup in self._wakeups if wakeup.due is None]

    def answer_as_before(self, earlier: dict[str, list[Any]], afresh: Container[int | None]) -> bool:
        """Answer one open question that an earlier run was asked in the same place and words."""
        for wakeup in self._wakeups:
            answers = earlier.get(question_key(wakeup.delivery.instance.path, wakeup.question))
            if wakeup.due is None and answers and wakeup.delivery.cause not in afresh:
                wakeup.delivery.give({ANSWER: answers.pop(0), REUSED: True})
                self.wake(wakeup)
                return True
        return False

    def only_answers_pending(self) -> bool:
        return bool(self._wakeups) and all(wakeup.due is None for wakeup in self._wakeups)

    def _arm(self, wakeup: Wakeup) -> None:
        if wakeup.due is not None:
            wakeup.timer = asyncio.get_running_loop().call_later(wakeup.due - self._clock.read(), self.wake, wakeup)

    def _drop(self, wakeup: Wakeup) -> None:
        if wakeup.timer:
            wakeup.timer.cancel()
        instance = wakeup.delivery.instance
        del instance.wakeups[wakeup.delivery.event], self._wakeups[wakeup]
        instance.home.unfinished -= 1
