"""An agent's rounds so far. They are kept in its state, and so are JSON."""

from typing import Any, NotRequired, TypedDict

from ...services.models.chat import Message


class Call(TypedDict):
    id: str
    name: str
    arguments: Any
    # What the tool gave, or why it was not run. It goes back to the model.
    result: NotRequired[str]


class Round(TypedDict):
    calls: list[Call]
    # With function calling: the reply that asked for them, as the provider wants it back.
    message: NotRequired[Message]


def calls_in(rounds: list[Round]) -> list[Call]:
    return [call for each in rounds for call in each["calls"]]


def calls_of(name: str, found: list[Any]) -> list[Call]:
    """One for each different set of arguments, as a model may repeat itself."""
    different = [arguments for index, arguments in enumerate(found) if arguments not in found[:index]]
    return [{"id": "", "name": name, "arguments": arguments} for arguments in different]
