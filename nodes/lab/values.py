"""Defines the values that travel on the optimiser's wires."""

from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ...common.errors import UserError, faults_of
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text, digest
from ..prompting import IN_MESSAGE, required


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def read(cls, value: Any, what: str) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise UserError(f"{what} is not valid: {faults_of(error)[0]}.") from None

    @classmethod
    def on(cls, step: Step, pin: str) -> Self:
        return cls.read(required(step, pin), f"The input {pin}")

    def but(self, **changes: Any) -> Self:
        return type(self)(**(dict(self) | changes))

    def to_json(self) -> Values:
        return self.model_dump(mode="json", exclude_defaults=True)


class TrialQuestion(Value):
    """All that a block is given for one step. It may be written as text, or as {"question", "answer"}."""

    inputs: Values
    expected: str = ""
    message: str = ""
    history: list[dict[str, str]] = []
    environment: Values = {}

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        given = {"question": given} if isinstance(given, str) else given
        if not isinstance(given, dict) or "question" not in given:
            return given
        text, answer = as_text(given["question"]), given.get("answer")
        return {"inputs": {IN_MESSAGE: text}, "message": text, "expected": "" if answer is None else as_text(answer)}

    @cached_property
    def key(self) -> str:
        return digest([self.inputs, self.message, self.history])[:12]

    @property
    def text(self) -> str:
        if len(self.inputs) == 1:
            return as_text(*self.inputs.values())
        return "\n".join(f"{pin}: {as_text(value)}" for pin, value in self.inputs.items()) or self.message


class TrialAnswer(Value):
    text: str
    right: bool | None = None
    error: str = ""


class Candidate(Value):
    prompt: str
    examples: list[TrialQuestion] = []
    # The block learns from the examples alone, and its prompt lies idle.
    without_model: bool = False
    change: str = ""
    # These are its answers so far, by the key of each question.
    answers: dict[str, TrialAnswer] = {}

    def score(self, questions: list[TrialQuestion]) -> int:
        return sum(bool(self.answers[question.key].right) for question in questions)


class Verdict(Value):
    challenger: Candidate
    won: bool = False
    reason: str = ""
    # Each vote holds the question's key and what the judge chose in each order: "new", "best" or "".
    votes: list[tuple[str, str, str]] = []
