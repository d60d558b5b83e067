"""Computes the shapes of wires, as the many short lines that are drawn."""

from itertools import pairwise

from .geometry import Point, Points

_CURVE_STEPS, _CORNER_STEPS = 20, 5
_RADIUS = 10


def sweep(start: Point, end: Point) -> Points:
    """Return an S-curve that leaves to the right and arrives from the left."""
    (x1, y1), (x2, y2) = start, end
    if y1 == y2 and x1 < x2:
        return start, end
    pull = (x2 - x1) * 0.6 if x2 > x1 else 80
    points = []
    for step in range(1, _CURVE_STEPS):
        t = step / _CURVE_STEPS
        u = 1 - t
        x = u**3 * x1 + 3 * u * u * t * (x1 + pull) + 3 * u * t * t * (x2 - pull) + t**3 * x2
        points.append((round(x, 2), round(y1 + (y2 - y1) * t * t * (3 - 2 * t), 2)))
    return start, *points, end


def rounded(corners: list[Point]) -> Points:
    points = [corners[0]]
    for (before, corner), after in zip(pairwise(corners), corners[2:], strict=False):
        first, last = _towards(corner, before), _towards(corner, after)
        for step in range(_CORNER_STEPS + 1):
            t = step / _CORNER_STEPS
            x, y = ((1 - t) ** 2 * first[i] + 2 * (1 - t) * t * corner[i] + t * t * last[i] for i in (0, 1))
            points.append((round(x, 2), round(y, 2)))
    return *points, corners[-1]


def _towards(corner: Point, other: Point) -> Point:
    length = abs(other[0] - corner[0]) + abs(other[1] - corner[1])
    share = min(0.5, _RADIUS / length) if length else 0
    return corner[0] + (other[0] - corner[0]) * share, corner[1] + (other[1] - corner[1]) * share
