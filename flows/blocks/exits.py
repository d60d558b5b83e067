"""Decides which exit carries a block's event, and which value goes with it."""

from collections.abc import Container

from .block import AnyBlock
from .pins import ERROR, ERROR_MESSAGE
from .protocols import HasCatchAll, PairsValuesWithExits


def catch_all_of(block: AnyBlock | None) -> str | None:
    return block.catch_all if isinstance(block, HasCatchAll) else None


def exit_for(block: AnyBlock, event: str, wired: Container[str]) -> str:
    """Return the exit whose wires carry an event, given the exits that have any."""
    other = catch_all_of(block)
    return other if other and other in wired and event not in wired and event != ERROR else event


def value_with(block: AnyBlock, event: str) -> str | None:
    """Return the data output that the editor wires when an exit is wired."""
    if isinstance(block, PairsValuesWithExits) and (pin := block.value_with(event)):
        return pin
    names = block.pins.names("data", "out")
    return next((name for name in names if (name == ERROR_MESSAGE) == (event == ERROR)), None)
