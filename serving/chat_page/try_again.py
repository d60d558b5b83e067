"""Says whether Try again can help a turn, and how."""

from typing import Literal

from ...flows.engine.pending import question_for_user
from ...flows.engine.record import RunRecord

# A resume goes on where the run broke off. A run that starts anew asks its models again, and repeats no action.
SecondTry = Literal["resume", "anew"]


def second_try(record: RunRecord, *, is_outdated: bool, is_empty: bool) -> SecondTry | None:
    steps = list(record.steps_with_effects())
    has_asked_model = any(step.calls for step in steps)
    if any(effect.in_doubt for step in steps for effect in step.effects.values()):
        return None
    if record.status == "waiting":
        return "anew" if is_outdated and question_for_user(record) else None
    if record.status == "done":
        return "anew" if is_empty and (has_asked_model or is_outdated) else None
    if is_outdated:
        return "anew"
    if record.status == "stopped":
        return "resume"
    if reasons_for_user(record):  # The visitor must fix the cause, or wait for it to pass.
        return None
    place = (record.end and record.end.error and record.end.error.block) or ""
    failed = (step for step in steps if step.status == "failed" and step.block.startswith(place))
    if any(effect.end and effect.end.error for step in failed for effect in step.effects.values()):
        return "resume"
    return "anew" if has_asked_model else None


def reasons_for_user(record: RunRecord) -> list[str]:
    """Return what the step at which the run failed has told the sender of the message."""
    failure = record.end and record.end.error
    if not failure or not failure.block:
        return []
    inside = (f"{failure.block}/", f"{failure.block}[")
    steps = (step for step in record.steps if step.block == failure.block or step.block.startswith(inside))
    return [notice for step in steps if step.status != "done" for notice in step.outcome.notices or ()]
