"""Records the straight stretches that wires have taken, since two wires on one stretch would look joined."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .geometry import Box, Point, Points

TRACK_GAP = 7
_SHORTEST = 12


class Stretch(NamedTuple):
    # Axis 0 runs along x and axis 1 along y. `at` is the stretch's place on the other axis.
    axis: int
    at: float
    low: float
    high: float
    start: Point
    end: Point


def stretches_of(points: Points) -> list[Stretch]:
    found = []
    for first, second in pairwise(points):
        for axis in (0, 1):
            low, high = sorted((first[axis], second[axis]))
            if first[1 - axis] == second[1 - axis] and high - low >= _SHORTEST:
                found.append(Stretch(axis, first[1 - axis], low, high, points[0], points[-1]))
    return found


class Tracks:
    def __init__(self) -> None:
        self._taken: dict[tuple[int, int], list[Stretch]] = defaultdict(list)

    def take(self, stretches: list[Stretch]) -> None:
        for stretch in stretches:
            self._taken[stretch.axis, int(stretch.at // TRACK_GAP)].append(stretch)

    def others_on(self, axis: int, at: float, start: Point, end: Point) -> list[Stretch]:
        """Return the other wires' stretches on this track. Wires that share a pin do join, and so are left out."""
        number = int(at // TRACK_GAP)
        near = (stretch for band in (number - 1, number, number + 1) for stretch in self._taken.get((axis, band), ()))
        return [s for s in near if abs(s.at - at) < TRACK_GAP - 1 and s.start != start and s.end != end]

    def within(self, area: Box) -> Iterator[Stretch]:
        for (axis, number), stretches in self._taken.items():
            if area[1 - axis] <= number * TRACK_GAP <= area[3 - axis]:
                yield from (s for s in stretches if s.low < area[2 + axis] and s.high > area[axis])
