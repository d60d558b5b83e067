"""Defines what a block on the canvas shows besides its figure."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ...flows.diagram.figures import Figure, PinKey

Activity = Literal["idle", "running", "next", "here", "done", "failed"]
# Below the first zoom only titles can be read, so they are drawn larger. Below the second, no text is drawn.
TITLES_ZOOM, DETAIL_ZOOM = 0.55, 0.2


class BlockAppearance(NamedTuple):
    """Holds the part of a block's look that comes from the document."""

    type: str
    # This is the type's display name.
    kind: str
    family: str
    icon: str
    problem: str | None
    breakpoint: bool
    pinned: bool


@dataclass(frozen=True)
class RunHighlight:
    """Holds the part of a block's look that comes from the shown run."""

    activity: Activity = "idle"
    line: str = ""
    fired: tuple[str, ...] = ()


class Unreached(NamedTuple):
    """Says which parts of a block no case reaches."""

    block: bool = False
    exits: tuple[str, ...] = ()
    # No case reaches some of the blocks or exits inside it.
    inside: bool = False


class PaintedBlock(Protocol):
    """Describes what the painting functions need of a block."""

    key: str
    figure: Figure
    appearance: BlockAppearance
    highlight: RunHighlight
    unreached: Unreached
    hovered: bool

    def isSelected(self) -> bool: ...
    def shows_port(self, key: PinKey) -> bool: ...
