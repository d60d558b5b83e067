"""What a block says of itself, on the canvas and in the palette."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Card:
    # What the block does, such as its prompt or its address. Each {{variable}} is drawn as a chip.
    text: str = ""
    # One more line, such as its model.
    detail: str = ""
    # Plain words for its events, by their names.
    events: Mapping[str, str] = field(default_factory=dict)
    # What it holds, such as its tools, one a line.
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class Starter:
    """A further entry in the palette: the same type, with settings for one common use."""

    label: str
    settings: Mapping[str, Any]
    keywords: tuple[str, ...] = ()
