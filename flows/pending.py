"""What a run that is not done needs from a person before it can go on."""

from dataclasses import dataclass
from typing import Any

from ..common.errors import UnsureError
from ..common.text import one_line
from .events import Outcome, is_action
from .record import EffectRecord, RunRecord
from .values import as_text


@dataclass(frozen=True)
class Question:
    block: str
    text: str
    choices: list[str]


def asked_in(block: str, outcome: Outcome) -> Question | None:
    for wakeup in (outcome.wakeups or {}).values():
        if wakeup and "question" in wakeup:
            asked: Any = wakeup["question"] if isinstance(wakeup["question"], dict) else {"text": wakeup["question"]}
            return Question(block, as_text(asked.get("text", asked)), list(map(as_text, asked.get("choices", ()))))
    return None


def open_questions(record: RunRecord) -> list[Question]:
    """Oldest first."""
    found: dict[str, tuple[int, Question]] = {}
    parents = {step.number: step for step in record.steps} if record.status == "waiting" else {}
    for step in parents.values():
        if step.status != "stopped" and step.start.via is None and step.start.cause == found.get(step.block, (0,))[0]:
            del found[step.block]
        if question := asked_in(step.block, step.outcome):
            found[step.block] = (step.number, question)
        if step.status == "failed":  # it has cancelled what was waiting inside it
            found = {
                block: entry
                for block, entry in found.items()
                if not block.startswith((f"{step.block}/", f"{step.block}["))
            }
    return [question for _, question in found.values()]


def unsure_actions(record: RunRecord, going_on: set[int]) -> list[EffectRecord]:
    """Of the steps that a resume would run again, the outside actions that may or may not have happened."""
    return [
        effect
        for number in sorted(going_on)
        for effect in record.step(number).effects.values()
        if is_action(effect.start.kind) and (effect.end is None or UnsureError.marks(effect.end.error))
    ]


def action_line(record: RunRecord, effect: EffectRecord) -> str:
    shown = " ".join(as_text(value) for key, value in effect.start.request.items() if key != "headers")
    return f"step {effect.start.step} ({record.step(effect.start.step).block}): {one_line(shown, 160)}"
