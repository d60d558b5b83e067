"""What a block on the canvas shows beside its figure."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ...flows.diagram.figures import Figure, PinKey

Activity = Literal["idle", "running", "next", "here", "done", "failed"]
# Below the first zoom only titles can be read, so they are drawn larger. Below the second, nothing can.
TITLES_ZOOM, DETAIL_ZOOM = 0.55, 0.2


class BlockAppearance(NamedTuple):
    """What the document says of a block."""

    type: str
    # What people call its type.
    kind: str
    family: str
    icon: str
    problem: str | None
    breakpoint: bool
    pinned: bool


@dataclass(frozen=True)
class RunHighlight:
    """What the shown run says of a block."""

    activity: Activity = "idle"
    line: str = ""
    fired: tuple[str, ...] = ()


class Unreached(NamedTuple):
    """What no case reaches of a block."""

    block: bool = False
    exits: tuple[str, ...] = ()
    # Some of the blocks or exits inside it.
    inside: bool = False


class PaintedBlock(Protocol):
    """A block as it is to be painted."""

    key: str
    figure: Figure
    face: BlockAppearance
    glow: RunHighlight
    unreached: Unreached
    hovered: bool

    def isSelected(self) -> bool: ...
    def shows_port(self, key: PinKey) -> bool: ...
