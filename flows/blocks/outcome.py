"""What a step gives."""

from dataclasses import dataclass, field
from typing import Any

from ..values.json_values import Values


@dataclass(frozen=True)
class Citation:
    # Its path in the record, such as `lines.0.amount`.
    field: str
    value: Any
    # The step's input that holds the text, and the value's place there. The start is None if it does not stand there.
    input: str
    start: int | None = None
    end: int | None = None
    # Why a person should look at it, if one should.
    doubt: str = ""


@dataclass
class Outcome:
    """All that a step commits."""

    outputs: Values = field(default_factory=dict)
    fired: list[str] = field(default_factory=list)
    # For each fired event, the outputs as they then stood. Only where they changed afterwards.
    fired_with: list[Values] | None = None
    # An event that this block takes next, before any other.
    then: str | None = None
    state: Values | None = None
    variables: list[Values] | None = None
    added: Values | None = None
    waiting_for: list[str] | None = None
    # By event: {"seconds": n} or {"question": ...} sets a wake-up, and None cancels one.
    wakeups: dict[str, Values | None] | None = None
    said: str | None = None
    results: Values | None = None
    printed: str | None = None
    warnings: list[str] | None = None
    # What the sender of the message is told, where the warnings and the error are for the flow's builder.
    notices: list[str] | None = None
    # Of "sources" and "files", what the flow chooses to show to anyone with its reply.
    shows: list[str] | None = None
    # For each value that was taken from a text, where it stands there. Each has the fields of a `Citation`.
    citations: list[Values] | None = None
    # What had streamed to the user when the step failed or was stopped.
    partial_reply: str | None = None
    error: str | None = None
    # That of the block's type, if it has been revised.
    revision: int | None = None

    def to_json(self) -> Values:
        return {name: value for name, value in self.__dict__.items() if value is not None}
