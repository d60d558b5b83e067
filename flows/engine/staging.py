"""Sets up a run under test: its stubs, the answers that it is given in advance, and what it may not reach."""

import random
from collections import Counter
from typing import Any

from ...common.errors import EffectRefusedError, UserError
from ..blocks.block import AnyBlock
from ..blocks.outcome import Outcome
from ..blocks.protocols import ANY_NAME
from ..blocks.request import Request
from ..blocks.step import ANSWER
from ..document.paths import without_indexes
from .events import MODEL_CALL, Failure, RunEvent, StepEnded, StepStarted
from .instances import Delivery
from .queues import Queues
from .stubs import failure_of, stub_outcome

_HELD_BACK = "It has no stub, so nothing was sent."


class HeldBackError(EffectRefusedError):
    """A sealed run would have reached outside its flow."""

    code = "held back"


class Staging:
    """Hands out stubs and answers. It counts the run's events, so a resume or a fork gets those that are due."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.is_needed = bool(request.stubs or request.answers)
        self.steps: Counter[str] = Counter()
        self.answered: Counter[str] = Counter()
        self._draws: Counter[str] = Counter()
        self._answering: set[int] = set()
        # These steps took an answer and fired nothing, as the block did not accept it.
        self._turned_down: set[int] = set()

    def note(self, event: RunEvent) -> None:
        if type(event) is StepStarted:
            place = without_indexes(event.block)
            self.steps[place] += 1
            if event.via is None and ANSWER in event.inputs:
                self.answered[self._answers_for(place)] += 1
                self._answering.add(event.step)
        elif type(event) is StepEnded and event.step in self._answering and not event.outcome.fired:
            self._turned_down.add(event.step)

    def stub_for(self, delivery: Delivery) -> Outcome | None:
        """Return the outcome of the block's next stub, if it has one. Call this once the step has started."""
        place, node = without_indexes(delivery.instance.path), delivery.instance.node
        if not node.name or not (stubs := self._request.stubs.get(place)):
            return None
        try:
            return stub_outcome(node.block, _due(stubs, self.steps[place] - 1), delivery.inputs)
        except UserError as error:
            return failure_of(node.block, f"Its stub does not fit. {error}")

    def answer_one(self, queues: Queues) -> bool:
        for asked in queues.questions():
            place = self._answers_for(without_indexes(asked.instance.path))
            answers, given = self._request.answers.get(place), self.answered[place]
            if answers and not (asked.cause in self._turned_down and given >= len(answers)):
                queues.answer(asked.instance.path, _due(answers, given))
                return True
        return False

    def _answers_for(self, place: str) -> str:
        return place if place in self._request.answers else ANY_NAME

    def random(self, path: str) -> float:
        if not self._request.frozen_at:
            return random.random()
        self._draws[path] += 1
        return random.Random(f"{self._request.id} {path} {self._draws[path]}").random()

    def refusal(self, block: AnyBlock, kind: str, *, repeatable: bool) -> str | None:
        sealed = self._request.sealed
        if sealed and not repeatable:
            return f"It would act outside the flow ({kind}). {_HELD_BACK}"
        if sealed == "world" and block.reaches == "world" and kind != MODEL_CALL:
            return f"It would reach outside the flow ({kind}). {_HELD_BACK}"
        return None


def is_held_back(failure: Failure | None) -> bool:
    return failure is not None and failure.code == HeldBackError.code


def _due(values: list[Any], used: int) -> Any:
    return values[min(used, len(values) - 1)]
