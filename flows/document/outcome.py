"""What a step gives."""

from dataclasses import dataclass, field

from .values import Values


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
    # What had streamed to the user when the step failed or was stopped.
    partial_reply: str | None = None
    error: str | None = None
    # That of the block's type, if it has been revised.
    revision: int | None = None

    def to_json(self) -> Values:
        return {name: value for name, value in self.__dict__.items() if value is not None}
