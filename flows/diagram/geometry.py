"""Defines points and boxes, and a grid that finds nearby boxes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Point = tuple[float, float]
Size = tuple[float, float]
Points = tuple[Point, ...]
_CELL = 400


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, corner: Point, width: float, height: float) -> "Box":
        return cls(corner[0], corner[1], corner[0] + width, corner[1] + height)

    @classmethod
    def around(cls, points: Iterable[Point]) -> "Box":
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def holding(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def meets(self, other: "Box") -> bool:
        return self[0] < other[2] and other[0] < self[2] and self[1] < other[3] and other[1] < self[3]

    def contains(self, other: "Box") -> bool:
        return self[0] <= other[0] and self[1] <= other[1] and self[2] >= other[2] and self[3] >= other[3]

    def is_crossed_by(self, start: Point, end: Point) -> bool:
        """Return whether the line passes through the box, by clipping it an axis at a time."""
        enters, leaves = 0.0, 1.0
        for origin, change, low, high in (
            (start[0], end[0] - start[0], self.left, self.right),
            (start[1], end[1] - start[1], self.top, self.bottom),
        ):
            if change:
                one, other = (low - origin) / change, (high - origin) / change
                enters, leaves = max(enters, min(one, other)), min(leaves, max(one, other))
            elif not low < origin < high:
                return False
        return enters < leaves


class Obstacles:
    """Holds boxes by name, in a coarse grid."""

    def __init__(self) -> None:
        self.boxes: dict[str, Box] = {}
        self._cells: dict[tuple[int, int], set[str]] = defaultdict(set)

    def update(self, boxes: dict[str, Box]) -> list[Box]:
        """Replace the boxes, and return those that were added or removed."""
        changed: list[Box] = []
        if boxes is self.boxes:
            return changed
        for name, box in self.boxes.items() - boxes.items():
            changed.append(box)
            for cell in _cells_of(box):
                self._cells[cell].discard(name)
        for name, box in boxes.items() - self.boxes.items():
            changed.append(box)
            for cell in _cells_of(box):
                self._cells[cell].add(name)
        self.boxes = boxes
        return changed

    def within(self, area: Box) -> dict[str, Box]:
        if (area.width / _CELL + 2) * (area.height / _CELL + 2) > len(self.boxes):
            names: Iterable[str] = self.boxes
        else:
            names = {name for cell in _cells_of(area) for name in self._cells.get(cell, ())}
        return {name: self.boxes[name] for name in names if self.boxes[name].meets(area)}


def _cells_of(box: Box) -> Iterator[tuple[int, int]]:
    for column in range(int(box.left // _CELL), int(box.right // _CELL) + 1):
        for row in range(int(box.top // _CELL), int(box.bottom // _CELL) + 1):
            yield column, row
