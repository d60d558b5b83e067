from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card, Starter
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import HasStarters
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import ANSWER, Step
from ...flows.engine.pending import Asked, edited_draft
from ...flows.values.json_values import Values, as_text, convert
from ...flows.values.templates import PLACEHOLDER
from ..prompting import OUT_MESSAGE, filled, variable_pins
from . import FAMILY

_ANSWERED = "Answered"
_WORDS = {"approve": True, "approved": True, "ok": True, "是": True, "reject": False, "rejected": False, "否": False}


class AskUserSettings(BlockSettings):
    question: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} is an input. Type {{ to pick one.")
    approval: bool = Field(default=False, description="Ask for yes or no, and fire Approved or Rejected.")
    draft: Prompt = Field(
        default="", description="A text to approve, which the person may edit first. Approved passes it on."
    )
    choices: tuple[str, ...] = Field(default=(), description="The answers allowed, one a line. Empty allows any.")
    asks: Asked = Field(
        default="user", description="The user sent the message. The owner runs the flow, and answers in the editor."
    )


class AskUser(Block[AskUserSettings], HasStarters):
    """Asks the user, and waits for an answer or an approval.

    The question is put once nothing else in the run is under way. The run is then `waiting`: it holds no process,
    and can be answered after a restart. An answer that is not allowed gets the question again. Questions that
    come while one is open wait their turn.

    With a `draft`, the answer `edit: TEXT` approves that text in its place. A draft that is one variable and holds a
    record or a list stays one, and is edited as a form or as JSON. A question that `asks` the owner is not
    shown in a served chat, and cannot be answered there.
    """

    Settings = AskUserSettings
    label = "Ask the user"
    keywords = ("human", "person", "question", "input", "wait", "clarify")
    starters = (
        Starter(
            "Ask for approval",
            {"question": "Send this?", "approval": True, "draft": "{{InMessage}}"},
            ("approve", "human", "review", "confirm", "person"),
        ),
        Starter(
            "Review a record",
            {"question": "Is this right?", "approval": True, "draft": "{{InMessage}}"},
            ("doubtful", "mend", "form", "queue"),
        ),
    )
    family = FAMILY
    icon = "account-question-outline"
    revision = 1

    @property
    def _drafted(self) -> str | None:
        """Return the name of the variable that is the whole draft, if there is one."""
        match = PLACEHOLDER.fullmatch(self.settings.draft.strip())
        return match[1] if match else None

    def interface(self) -> Pins:
        outputs = events("Approved", "Rejected") if self.settings.approval else events("Output")
        inputs = variable_pins(self.settings.question, self.settings.draft)
        return Pins(events("Invoke"), outputs, inputs, (DataPin(OUT_MESSAGE, "json" if self._drafted else "text"),))

    def card(self) -> Card:
        whom = "Asks the owner" if self.settings.asks == "owner" else ""
        return Card(f"{self.settings.question} {self.settings.draft}", whom)

    def faults(self) -> Iterator[str]:
        if self.settings.draft and not self.settings.approval:
            yield "A draft is there to be approved. Turn approval on, or leave the draft empty."

    def handle(self, step: Step) -> None:
        settings, waiting = self.settings, step.state.setdefault("questions", [])
        drafts = step.state.setdefault("drafts", []) if settings.draft else []
        if step.event == _ANSWERED:
            self._take(step, as_text(step.inputs.get(ANSWER, "")).strip(), waiting, drafts)
        else:
            waiting.append(filled(settings.question, step))
            if settings.draft:
                value = step.inputs.get(self._drafted or "")
                drafts.append(value if isinstance(value, dict | list) else filled(settings.draft, step))
            if len(waiting) > 1:
                return
        if waiting:
            question: Values = {"text": waiting[0], "choices": list(self._choices)}
            if drafts:
                question["draft"] = drafts[0]
            if settings.asks != "user":
                question["asks"] = settings.asks
            step.wake_on_answer(question, _ANSWERED)

    def _take(self, step: Step, given: str, waiting: list[str], drafts: list[Any]) -> None:
        edited: Any = (edited_draft(given) or None) if drafts else None
        if edited is not None and not isinstance(drafts[0], str):
            try:
                edited = _like(drafts[0], edited)
            except UserError as error:
                step.warn(str(error))
                return
        answer = self._allowed(given) if edited is None else "yes"
        if answer is None:
            step.warn(f"The answer must be {' or '.join(self._choices)}.")
            return
        waiting.pop(0)
        draft = drafts.pop(0) if drafts else None
        approved = draft if edited is None else edited
        step.set(OUT_MESSAGE, approved if draft is not None and answer == "yes" else answer)
        step.fire({"yes": "Approved", "no": "Rejected"}[answer] if self.settings.approval else "Output")

    @property
    def _choices(self) -> tuple[str, ...]:
        return ("yes", "no") if self.settings.approval else self.settings.choices

    def _allowed(self, answer: str) -> str | None:
        if self.settings.approval:
            return yes_or_no(answer)
        return next((c for c in self._choices if c.casefold() == answer.casefold()), None) if self._choices else answer


def _like(draft: Any, text: str) -> Any:
    if type(value := parse_json(text, "The edit")) is not type(draft):
        raise UserError(
            f"The edit must be {'a list' if isinstance(draft, list) else 'a record'} in JSON, as the draft is."
        )
    return value


def yes_or_no(answer: str) -> str | None:
    word = answer.strip().casefold().rstrip(".!。")
    with suppress(UserError):
        return "yes" if convert(_WORDS.get(word, word), "boolean", "") else "no"
    return None
