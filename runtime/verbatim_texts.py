"""Collects the texts of a run that a person wrote or approved, which a chat shows as they are."""

from collections.abc import Iterator

from ..common.literal_text import literals_in
from ..flows.blocks.step import ANSWER
from ..flows.engine.pending import asked_in, edited_draft
from ..flows.engine.record import RunRecord, StepRecord
from ..flows.values.json_values import as_text
from ..nodes.prompting import FACTS


class OwnWords:
    def __init__(self, record: RunRecord) -> None:
        request = record.start.request
        earlier = (turn["user"] for turn in reversed(request.history))
        self._texts = dict.fromkeys([request.message, *map(as_text, request.inputs.values()), *earlier])
        self._literals: list[str] | None = None

    def take(self, step: StepRecord) -> None:
        """Collect a step's texts. Call this once the step has ended."""
        if found := dict.fromkeys(_texts_of(step)):
            self._texts, self._literals = found | self._texts, None

    @property
    def literals(self) -> list[str]:
        if self._literals is None:
            self._literals = literals_in(self._texts)
        return self._literals


def _texts_of(step: StepRecord) -> Iterator[str]:
    if step.start.via is None and ANSWER in step.start.inputs:
        answer = as_text(step.start.inputs[ANSWER])
        yield edited_draft(answer) or answer
    if (question := asked_in(step.block, step.outcome)) and question.draft:
        yield question.draft
    facts = (step.outcome.added or {}).get(FACTS)
    for fact in facts if isinstance(facts, list) else ():
        if isinstance(fact, dict):
            yield as_text(fact.get("text", ""))
