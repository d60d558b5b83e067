"""Defines what a model may call, and its rounds so far. Rounds are kept in a block's state, and so are JSON."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from ...flows.document.flow import free_name
from ...flows.values.json_values import Values
from ...services.models.chat import Message


@dataclass(frozen=True)
class Function:
    """Describes a tool as the model is shown it."""

    name: str
    description: str
    schema: Values

    def as_function(self) -> Values:
        return {"name": self.name, "description": self.description, "parameters": self.schema}


def function_name(wanted: str, taken: Collection[str]) -> str:
    # Providers allow only these characters in a name, and at most 64 of them.
    return free_name(re.sub(r"[^A-Za-z0-9_-]+", "_", wanted).strip("_")[:60] or "tool", taken)


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: Any
    # This is what the tool gave, or why it was not run. It goes back to the model.
    result: NotRequired[str]


class Round(TypedDict):
    calls: list[ToolCall]
    # With function calling, this is the reply that asked for the calls, as the provider wants it back.
    message: NotRequired[Message]


def calls_in(rounds: list[Round]) -> list[ToolCall]:
    return [call for each in rounds for call in each["calls"]]


def calls_of(name: str, found: list[Any]) -> list[ToolCall]:
    """Return one call for each different set of arguments, as a model may repeat itself."""
    different = [arguments for index, arguments in enumerate(found) if arguments not in found[:index]]
    return [{"id": "", "name": name, "arguments": arguments} for arguments in different]
