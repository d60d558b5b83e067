"""Finds what an unfinished run needs from a person before it can go on."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...common.text import one_line
from ..blocks.outcome import Outcome
from ..blocks.pins import ERROR
from ..values.json_values import Values, as_text
from .events import IDEMPOTENT
from .record import EffectRecord, RunRecord

# An answer with this prefix approves the text after it, in place of the question's draft.
EDIT = "edit:"
# The user is whoever sent the message, and the owner is whoever runs the flow.
Asked = Literal["user", "owner"]


@dataclass(frozen=True)
class Question:
    block: str
    text: str
    choices: list[str]
    # The draft is a text that is to be approved, and may be edited first.
    draft: str | None = None
    asks: Asked = "user"
    # This holds the draft as a value, if it is a record or a list.
    record: Any = field(default=None, hash=False)

    @property
    def is_approval(self) -> bool:
        """Return whether the question asks for a yes or a no.

        A chat then shows its text as it is, and not as Markdown, since each character may be what is approved.
        """
        return self.choices == ["yes", "no"]

    def to_json(self) -> Values:
        shown: Values = {"block": self.block, "text": self.text, "choices": self.choices}
        if self.draft is not None:
            shown["draft"] = self.draft
        if self.asks != "user":
            shown["asks"] = self.asks
        return shown

    def __str__(self) -> str:
        if self.draft is not None:
            return f"{self.draft}\n\n{self.text} ({' / '.join(self.choices)} / {EDIT} your own text)"
        return self.text + (f" ({' / '.join(self.choices)})" if self.choices else "")


def edited_draft(answer: str) -> str | None:
    return answer[len(EDIT) :].strip() if answer.casefold().startswith(EDIT) else None


def asked_in(block: str, outcome: Outcome) -> Question | None:
    return next(filter(None, (_question(block, wakeup) for wakeup in (outcome.wakeups or {}).values())), None)


def open_questions(record: RunRecord) -> list[Question]:
    """Return the run's open questions, oldest first."""
    steps = record.steps if record.status == "waiting" else []
    handled = {step.start.cause for step in steps if step.start.via == ERROR}
    found: dict[tuple[str, str], Question] = {}  # The key is the block, and the event that the answer comes as.
    for step in (step for step in steps if step.status != "stopped"):
        if step.start.via is None:
            found.pop((step.block, step.start.event), None)
        for event, wakeup in (step.outcome.wakeups or {}).items():
            found.pop((step.block, event), None)
            if question := _question(step.block, wakeup):
                found[step.block, event] = question
        if step.status == "failed":
            # A failed step cancels what waited inside it, and with no Error wire, the rest of its list item too.
            item = "" if step.number in handled else step.block.rpartition("]/")[0]
            gone = (f"{item}]/",) if item else (f"{step.block}/", f"{step.block}[")
            found = {key: question for key, question in found.items() if not question.block.startswith(gone)}
    return list(found.values())


def question_for_user(record: RunRecord) -> Question | None:
    """Return the oldest open question that the sender of the message may answer."""
    return next((question for question in open_questions(record) if question.asks == "user"), None)


def _question(block: str, wakeup: Values | None) -> Question | None:
    if not wakeup or "question" not in wakeup:
        return None
    asked: Any = wakeup["question"] if isinstance(wakeup["question"], dict) else {"text": wakeup["question"]}
    draft = as_text(asked["draft"]) if "draft" in asked else None
    record = asked["draft"] if isinstance(asked.get("draft"), dict | list) else None
    choices, asks = list(map(as_text, asked.get("choices", ()))), "owner" if asked.get("asks") == "owner" else "user"
    return Question(block, as_text(asked.get("text", asked)), choices, draft, asks, record)


def unsure_actions(record: RunRecord, going_on: set[int]) -> list[EffectRecord]:
    """Return the actions that may or may not have happened, among the steps that a resume would run again."""
    effects = (effect for number in sorted(going_on) for effect in record.step(number).effects.values())
    return [each for each in effects if each.in_doubt and (each.end or IDEMPOTENT not in each.start.request)]


def action_line(record: RunRecord, effect: EffectRecord) -> str:
    return f"step {effect.start.step} ({record.step(effect.start.step).block}): {request_line(effect.start.request)}"


def request_line(request: Values) -> str:
    told = (as_text(value) for key, value in request.items() if key not in ("headers", IDEMPOTENT))
    return one_line(" ".join(told), 160)
