"""Plays a case and marks it. The cases beside a flow and the rows of an evaluation both come through here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from ...flows.blocks.registry import Registry
from ...flows.blocks.request import Request
from ...flows.document.flow import Flow
from ...flows.engine.network import input_fields
from ...flows.engine.pending import open_questions
from ...flows.engine.record import RunRecord
from ...flows.engine.staging import Staging, is_held_back
from ...runtime.conversation import Conversation
from .case import Case, CaseTurn
from .expectations import ENDING_KINDS, CaseMark, Expectation, graded


class Stage(Protocol):
    """Makes a case's runs."""

    async def turn(self, request: Request, number: int) -> RunRecord: ...

    async def grading(self, grader: Flow, request: Request, number: int) -> RunRecord:
        """Run a grader. `number` is the index of its mark among the case's marks."""
        ...


class Marked(NamedTuple):
    turn: int
    expectation: Expectation
    mark: CaseMark


@dataclass
class Played:
    records: list[RunRecord] = field(default_factory=list)
    marks: list[Marked] = field(default_factory=list)
    # This says how the last run ended, if it ended badly and that was not expected.
    fault: str = ""

    @property
    def right(self) -> bool | None:
        """Return whether all went as expected, or None if nothing was expected."""
        scored = [each.mark.right for each in self.marks if each.mark.right is not None]
        return all(scored) and not self.fault if scored else None


async def play(case: Case, stage: Stage, registry: Registry) -> Played:
    """Send a case's turns, and mark each. The turns after one that ends badly are not sent."""
    setting, played = case.setting, Played()
    history = {str(number): turn for number, turn in enumerate(setting.history)}
    conversation = Conversation(setting.user, turns=history, variables=setting.variables, frozen_at=setting.now)
    stubs, answers = setting.stubs, setting.answers
    for number, turn in enumerate(case.turns, 1):
        request = conversation.request(turn.message, turn.inputs, files=turn.files)
        request = replace(request, isolated=True, stubs=stubs, answers=answers)
        played.records.append(record := await stage.turn(request, number))
        played.fault = _fault(record, turn)
        for expectation in turn.expect:
            mark = await _mark(expectation, case, played, stage, registry)
            played.marks.append(Marked(number, expectation, mark))
        if played.fault or number == len(case.turns):
            break
        if record.end and record.status == "done":
            conversation.note(request, record.end.output, record.variables())
        used = Staging(request)
        for event in record.events():
            used.note(event)
        stubs, answers = _left(stubs, used.steps), _left(answers, used.answered)
    return played


async def _mark(expectation: Expectation, case: Case, played: Played, stage: Stage, registry: Registry) -> CaseMark:
    record = played.records[-1]
    if played.fault and expectation.reads_reply:
        return CaseMark(False, f"({record.status})")
    if expectation.grader is None or (text := expectation.text_in(record)) is None:
        return expectation.mark(played.records)
    question = record.start.request.message
    offered = {"question": question, "expected": expectation.expected, "row": case.row}
    inputs = {f.name: offered[f.name] for f in input_fields(expectation.grader, registry) if f.name in offered}
    request = Conversation(case.setting.user, frozen_at=case.setting.now).request(text, inputs)
    return graded(await stage.grading(expectation.grader, replace(request, isolated=True), len(played.marks)), text)


def _fault(record: RunRecord, turn: CaseTurn) -> str:
    error = record.end.error if record.end else None
    is_foreseen = any(expectation.kind in ENDING_KINDS for expectation in turn.expect)
    if record.status == "done" or (is_foreseen and record.status != "stopped" and not is_held_back(error)):
        return ""
    if question := next(iter(open_questions(record)), None):
        return f"{question.block}: It asks '{question.text}', and was given no answer that it takes."
    return str(error or f"The run is {record.status}.")


def _left(lists: dict[str, list[Any]], used: Mapping[str, int]) -> dict[str, list[Any]]:
    return {place: values[min(used.get(place, 0), len(values) - 1) :] for place, values in lists.items()}
