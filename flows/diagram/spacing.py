"""Moves boxes apart, to the right and down, until each has room for wires. Those that have it stay put."""

from collections import defaultdict
from collections.abc import Iterable

from .geometry import Box

MIN_GAP_X, MIN_GAP_Y = 30, 18
_BAND = 128


def spaced(boxes: dict[str, Box]) -> dict[str, Box]:
    """Move the boxes apart: first to the right, for those that stand side by side, and then down for the rest."""
    moved = _swept(boxes, across=True)
    return _swept(moved, across=False)


def has_room(name: str, boxes: dict[str, Box]) -> bool:
    left, top, right, bottom = boxes[name]
    room = Box(left - MIN_GAP_X, top - MIN_GAP_Y, right + MIN_GAP_X, bottom + MIN_GAP_Y)
    return sum(map(room.meets, boxes.values())) == 1


def _swept(boxes: dict[str, Box], *, across: bool) -> dict[str, Box]:
    # These index a box's edges along the sweep, and at right angles to it.
    start, end, low, high = (0, 2, 1, 3) if across else (1, 3, 0, 2)
    gap, side_gap = (MIN_GAP_X, MIN_GAP_Y) if across else (MIN_GAP_Y, MIN_GAP_X)
    # Each entry holds the farthest reach of any box so far in its band, this box's reach, and the box before it moved.
    bands: dict[int, list[tuple[float, float, Box]]] = defaultdict(list)
    result = dict(boxes)
    for name, box in sorted(boxes.items(), key=lambda item: item[1][start]):
        position = box[start]
        own = [bands[number] for number in _bands(box[low], box[high] + side_gap)]
        for band in own:
            for farthest, reach, other in reversed(band):
                if farthest <= position:
                    break
                in_line = other[low] < box[high] + side_gap and box[low] < other[high] + side_gap
                if in_line and reach > position and (not across or _side_by_side(other, box)):
                    position = reach
        shift = position - box[start]
        reach = box[end] + shift + gap
        for band in own:
            band.append((max(reach, band[-1][0]) if band else reach, reach, box))
        if shift:
            corner = (position, box.top) if across else (box.left, position)
            result[name] = Box.at(corner, box.width, box.height)
    return result


def _bands(low: float, high: float) -> Iterable[int]:
    return range(int(low // _BAND), int(high // _BAND) + 1)


def _side_by_side(first: Box, second: Box) -> bool:
    upper = first if first.top < second.top else second
    apart = (second.left - first.left) / (first.width + MIN_GAP_X)
    return apart > abs(second.top - first.top) / (upper.height + MIN_GAP_Y)
