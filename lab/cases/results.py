"""Turns a case that has been played into its result."""

from ...flows.document.paths import without_indexes
from ...flows.engine.record import RunRecord
from ..scoring.case import Case
from ..scoring.expectations import reply_of
from ..scoring.playing import Played
from .recording import Playback
from .report import CaseResult, UnmetExpectation

_MAX_SHOWN = 2000


def result_of(case: Case, played: Played, playback: Playback) -> CaseResult:
    error = playback.outage or played.fault
    is_checked = any(turn.expect for turn in case.turns)
    status = "unchecked" if not is_checked else "passed" if played.right and not error else "failed"
    last = len(played.records)
    failures = tuple(
        UnmetExpectation(
            expectation.title, _cut(expectation.expected), _cut(mark.got), mark.note, expectation.line, turn
        )
        for turn, expectation, mark in played.marks
        # If a run was cut short, its unmet expectations add nothing to the error.
        if not mark.right and not (error and turn == last)
    )
    if error and len(case.turns) > 1:
        error = f"turn {last}, {error}"
    output, passes = _cut(reply_of(played.records[-1])), int(status == "passed")
    return CaseResult(case.name, case.line, status, output, playback.used, len(case.turns), passes, 1, error, failures)


def place_to_look(result: CaseResult, played: Played) -> tuple[RunRecord, int | None]:
    """Return the run and the step to look at, which is the first step that differs from the last pass.

    With no pass to compare with, it is the step that failed, or the one that an unmet expectation is about.
    """
    if result.differences:
        parting = result.differences[0]
        record = played.records[parting.turn - 1]
        return record, parting.step or record.step_count or None
    missed = next((each for each in played.marks if not each.mark.right), None)
    record = played.records[missed.turn - 1 if missed and not result.error else -1]
    error = record.end and record.end.error
    block = without_indexes(error.block or "") if error else missed and missed.expectation.block
    about = [step.number for step in record.steps if without_indexes(step.block) == block]
    answering = [step.number for step in record.steps if step.calls]
    return record, (about or answering or [record.step_count or None])[-1]


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…"
