"""Defines the outcome of a step."""

from dataclasses import dataclass, field
from typing import Any

from ..values.json_values import Values


@dataclass(frozen=True)
class Citation:
    # This is the value's path in the record, such as `lines.0.amount`.
    field: str
    value: Any
    # These give the input that holds the text, and the value's span there. The start is None if it is not found.
    input: str
    start: int | None = None
    end: int | None = None
    # This says why a person should check the value, if one should.
    doubt: str = ""


@dataclass
class Outcome:
    """Holds all that a step commits."""

    outputs: Values = field(default_factory=dict)
    fired: list[str] = field(default_factory=list)
    # This holds the outputs as they stood at each fired event. It is set only if they changed afterwards.
    fired_with: list[Values] | None = None
    # The block takes this event next, before any other.
    then: str | None = None
    state: Values | None = None
    variables: list[Values] | None = None
    added: Values | None = None
    waiting_for: list[str] | None = None
    # For each event, {"seconds": n} or {"question": ...} sets a wake-up, and None cancels one.
    wakeups: dict[str, Values | None] | None = None
    said: str | None = None
    results: Values | None = None
    printed: str | None = None
    warnings: list[str] | None = None
    # Notices are for the sender of the message, while the warnings and the error are for the flow's builder.
    notices: list[str] | None = None
    # This lists which of "sources" and "files" the flow shows to anyone with its reply.
    shows: list[str] | None = None
    # Each entry says where in a text a value was taken from, and has the fields of a `Citation`.
    citations: list[Values] | None = None
    # This is the text that had streamed to the user when the step failed or was stopped.
    partial_reply: str | None = None
    error: str | None = None
    # This is the revision of the block's type, if it has one.
    revision: int | None = None

    def to_json(self) -> Values:
        return {name: value for name, value in self.__dict__.items() if value is not None}
