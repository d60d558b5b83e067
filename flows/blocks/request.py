"""All that a run starts from, beside its flow. It is recorded, so a run can be played again anywhere."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from ..values.json_values import Values

# An entry block receives the message under the name of the pin that passes it on.
MESSAGE = "OutMessage"
MAX_MESSAGE_LENGTH = 5_000_000
# What a run may not do: "actions" are effects that change something outside, and "world" is reading it too.
Seal = Literal["", "actions", "world"]
# What prompts call a user who gave no name.
NO_NAME = "user"


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Request:
    message: str = ""
    inputs: Values = field(default_factory=dict)
    user: str = ""
    # Earlier turns as {"user": ..., "assistant": ...}, oldest first.
    history: list[dict[str, str]] = field(default_factory=list)
    environment: Values = field(default_factory=dict)
    fire: str | None = None
    max_steps: int | None = None
    conversation: str = ""
    # Names the message, not the run: forks keep it.
    id: str = field(default_factory=new_id)
    # The conversation's variables when the message was sent.
    variables: Values = field(default_factory=dict)
    # What was attached to the message, each as {"name", "sha256", "size"}.
    files: list[Values] = field(default_factory=list)
    # The run has a memory and documents of its own, which start empty, in place of the user's.
    isolated: bool = False
    # For an alias, or "" for the default, the model that this run uses in its place.
    models: dict[str, str] = field(default_factory=dict)
    # Isolated runs with the same `namespace` share their memory and documents. This is its name in stored runs.
    shelf: str = ""
    # By block: what stands in for its steps, and what its questions are answered. The last of each list repeats.
    # The answers under `*` are for any other block.
    stubs: dict[str, list[Any]] = field(default_factory=dict)
    answers: dict[str, list[Any]] = field(default_factory=dict)
    sealed: Seal = ""
    # In ISO 8601. The clock stands still there, and random numbers are the same in every run.
    frozen_at: str = ""
    # What earlier tries at the same work have done to the world, each with the fields of an `EarlierAction`.
    earlier_actions: list[Values] = field(default_factory=list)
    # The message came from a stranger, who may not approve what is the owner's to approve.
    public: bool = False
    # Nobody gave a name, so `user` is only the key to a memory and must not reach a prompt.
    anonymous: bool = False
    # A fork asks for every reply and answer again, and repeats every action.
    afresh: bool = False

    @property
    def namespace(self) -> str:
        """What its memory and documents are kept under, if it is isolated."""
        return self.shelf or self.id
