"""Defines one chat request and its reply, whichever model answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...common.errors import UserError

Message = dict[str, Any]
# Under this key a message keeps the items of the response that it was made from, to be sent back.
RESPONSE_ITEMS = "response_items"
# Such a function receives each piece of a reply, and whether it is reasoning.
OnChunk = Callable[[str, bool], None]


class ModelError(UserError):
    pass


class TooLongError(ModelError):
    """The messages do not fit the model's context."""

    code = "too long"


class NoToolsError(ModelError):
    """The model, or its server, has no function calling."""

    code = "no tools"


class NoImagesError(ModelError):
    """The model cannot see pictures."""


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    parameters: dict[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    # Each tool has a name, a description and the schema of its parameters.
    tools: list[dict[str, Any]] = field(default_factory=list)
    # If true, max_tokens only guards against rambling, and is lifted for a model that thinks first.
    room_to_think: bool = False

    def recorded(self) -> dict[str, Any]:
        """Return the form by which stored runs are matched. A further key must be left out where it has its default."""
        recorded = {
            "messages": without_response_items(self.messages),
            "parameters": self.parameters,
            "schema": self.schema,
        }
        return recorded | ({"tools": self.tools} if self.tools else {})


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str = ""
    # This says why the reply is not whole, if it is not.
    cut_off: str | None = None
    model: str = ""
    # This is the endpoint's host, or "local" for a model that runs on this machine.
    provider: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    # If the endpoint reports them, these are the prompt's cached tokens and the time that it worked.
    tokens_cached: int = 0
    seconds_in_model: float = 0
    notices: list[str] = field(default_factory=list)
    # These are as the protocol writes them, with whatever the provider added.
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    # The provider wants these further fields of the reply, such as its reasoning, back with the tools' results.
    carried: dict[str, Any] = field(default_factory=dict)
    # This is true if the reply reached the limit on tokens while the model was still thinking.
    spent_on_thinking: bool = False
    # The cost is in US dollars, or None if the price is not known.
    cost: float | None = None
    # This is the model that was asked for. An endpoint may answer under a longer name, such as one with a date.
    requested: str = ""
    # This tells apart two servers or files that have a model of one name.
    source: str = ""


@dataclass(frozen=True)
class Progress:
    """Says how far a model is from being ready. An empty stage means that nothing is under way."""

    stage: str
    done: int = 0
    total: int = 0
    # A slow stage is worth a line in a log, even if it has no total.
    is_slow: bool = False

    @property
    def amount(self) -> str:
        if self.total > 1_000_000:
            return f"{self.done // 1_000_000} of {self.total // 1_000_000} MB"
        return f"{self.done / self.total:.0%}" if self.total else ""


OnProgress = Callable[[Progress], None]


def message(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def without_response_items(messages: list[Message]) -> list[Message]:
    return [{key: value for key, value in each.items() if key != RESPONSE_ITEMS} for each in messages]
