"""Defines all that a run starts from, beside its flow. It is recorded, so a run can be played again anywhere."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from ..values.json_values import Values

# An entry block receives the message under the name of the pin that passes it on.
MESSAGE = "OutMessage"
MAX_MESSAGE_LENGTH = 5_000_000
# A seal says what a run may not do. "actions" forbids changing anything outside, and "world" forbids reading it too.
Seal = Literal["", "actions", "world"]
# Prompts use this name for a user who gave none.
NO_NAME = "user"


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Request:
    message: str = ""
    inputs: Values = field(default_factory=dict)
    user: str = ""
    # The history holds the earlier turns as {"user": ..., "assistant": ...}, oldest first.
    history: list[dict[str, str]] = field(default_factory=list)
    environment: Values = field(default_factory=dict)
    fire: str | None = None
    max_steps: int | None = None
    conversation: str = ""
    # The id names the message and not the run, so forks keep it.
    id: str = field(default_factory=new_id)
    # These are the conversation's variables as they stood when the message was sent.
    variables: Values = field(default_factory=dict)
    # These files were attached to the message. Each is {"name", "sha256", "size"}.
    files: list[Values] = field(default_factory=list)
    # An isolated run has its own memory and documents, which start empty, in place of the user's.
    isolated: bool = False
    # This maps an alias, or "" for the default, to the model that this run uses in its place.
    models: dict[str, str] = field(default_factory=dict)
    # Isolated runs with the same `namespace` share their memory and documents. This is its name in stored runs.
    shelf: str = ""
    # For each block, the stubs stand in for its steps and the answers reply to its questions. The last of each list
    # repeats. The answers under `*` are for any other block.
    stubs: dict[str, list[Any]] = field(default_factory=dict)
    answers: dict[str, list[Any]] = field(default_factory=dict)
    sealed: Seal = ""
    # The clock stands still at this ISO 8601 time, and random numbers are then the same in every run.
    frozen_at: str = ""
    # Earlier tries at the same work took these actions. Each has the fields of an `EarlierAction`.
    earlier_actions: list[Values] = field(default_factory=list)
    # A public message came from a stranger, who may not approve what only the owner may.
    public: bool = False
    # If nobody gave a name, `user` is only the key to a memory and must not reach a prompt.
    anonymous: bool = False
    # If this is set, a fork asks for every reply and answer again, and repeats every action.
    afresh: bool = False

    @property
    def namespace(self) -> str:
        """Return the name under which an isolated run's memory and documents are kept."""
        return self.shelf or self.id
