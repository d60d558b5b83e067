from contextlib import suppress

from pydantic import Field

from ...common.errors import UserError
from ...flows.block import Block, BlockSettings, Prompt
from ...flows.engine.step import ANSWER, Step
from ...flows.pins import DataPin, Pins, events
from ...flows.values import Values, as_text, convert
from ..prompting import OUT_MESSAGE, filled, variable_pins
from . import FAMILY

_ANSWERED = "Answered"
_WORDS = {"approve": True, "ok": True, "是": True, "reject": False, "否": False}


class AskUserSettings(BlockSettings):
    question: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} becomes an input pin.")
    approval: bool = Field(default=False, description="Ask for yes or no, and fire Approved or Rejected.")
    choices: tuple[str, ...] = Field(default=(), description="The answers allowed, one a line. Empty allows any.")


class AskUser(Block[AskUserSettings]):
    """Asks the user, and waits for an answer or an approval.

    The question is put once nothing else in the run is under way. The run is then `waiting`: it holds no process,
    and can be answered after a restart. An answer that is not allowed gets the question again. Questions that
    come while one is open wait their turn.
    """

    Settings = AskUserSettings
    family = FAMILY
    icon = "account-question-outline"

    def interface(self) -> Pins:
        outputs = events("Approved", "Rejected") if self.settings.approval else events("Output")
        return Pins(events("Invoke"), outputs, variable_pins(self.settings.question), (DataPin(OUT_MESSAGE),))

    def handle(self, step: Step) -> None:
        settings, waiting = self.settings, step.state.setdefault("questions", [])
        if step.event != _ANSWERED:
            waiting.append(filled(settings.question, step))
            if len(waiting) > 1:
                return
        elif (answer := self._allowed(as_text(step.inputs.get(ANSWER, "")).strip())) is None:
            step.warn(f"The answer must be {' or '.join(self._choices)}.")
        else:
            waiting.pop(0)
            step.set(OUT_MESSAGE, answer)
            step.fire({"yes": "Approved", "no": "Rejected"}[answer] if settings.approval else "Output")
        if waiting:
            question: Values = {"text": waiting[0], "choices": list(self._choices)}
            step.wake_on_answer(question, _ANSWERED)

    @property
    def _choices(self) -> tuple[str, ...]:
        return ("yes", "no") if self.settings.approval else self.settings.choices

    def _allowed(self, answer: str) -> str | None:
        if self.settings.approval:
            word = answer.casefold().rstrip(".!。")
            with suppress(UserError):
                return "yes" if convert(_WORDS.get(word, word), "boolean", "") else "no"
            return None
        return next((c for c in self._choices if c.casefold() == answer.casefold()), None) if self._choices else answer
