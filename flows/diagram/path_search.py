"""Finds a way with right angles between the boxes: A* over the lines that run along their edges."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from functools import cache

from .geometry import Box, Point
from .tracks import TRACK_GAP, Stretch, Tracks

# A wire prefers to pass a box at the clearance, and may come as near as the margin.
CLEARANCE, MARGIN = 12, 5
# A wire keeps further from the side of a box, which leaves room for an arrow's head.
ASIDE = 20
_BEND, _SHARED_TRACK = 30, 8
# Above 1 the way found may be a little longer than the best, and is found many times sooner.
_HASTE = 1.15
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
_RIGHT, _LEFT = 0, 2
# A place is a crossing of two lines, with the direction in which it was reached.
_Place = tuple[int, int, int]


class Effort:
    """Limits the work by counting steps and not time, so that every machine draws the same picture."""

    def __init__(self, steps: int) -> None:
        self.left = steps


def way_through(
    start: Point, end: Point, area: Box, boxes: Collection[Box], tracks: Tracks, effort: Effort
) -> list[Point] | None:
    """Return the corners of a way that stays within the area, if there is one and the effort suffices."""
    first, last = (start[0] + ASIDE, start[1]), (end[0] - ASIDE, end[1])
    taken = list(tracks.within(area))
    xs, ys = (_lines(axis, (first, last), area, boxes, taken) for axis in (0, 1))
    effort.left -= len(boxes) + len(taken)
    walls = _walls(xs, ys, boxes, effort)
    goal = (xs.index(last[0]), ys.index(last[1]))
    others_on = cache(lambda axis, at: tracks.others_on(axis, at, start, end))
    origin: _Place = (xs.index(first[0]), ys.index(first[1]), _RIGHT)
    costs: dict[_Place, float] = {origin: 0.0}
    came_from: dict[_Place, _Place] = {}
    frontier: list[tuple[float, float, _Place]] = [(0.0, 0.0, origin)]
    while frontier and effort.left > 0:
        effort.left -= 1
        _, cost, place = heapq.heappop(frontier)
        column, row, heading = place
        if (column, row) == goal and heading != _LEFT:
            return _corners(start, end, [(xs[c], ys[r]) for c, r, _ in _path_to(place, came_from)])
        if cost > costs[place]:
            continue
        for turn in (0, 1, 3):
            direction = (heading + turn) % 4
            axis, (right, down) = direction % 2, _STEPS[direction]
            c, r = column + right, row + down
            if not (0 <= c < len(xs) and 0 <= r < len(ys)) or (axis, min(c, column), min(r, row)) in walls:
                continue
            low, high = sorted((ys[row], ys[r]) if axis else (xs[column], xs[c]))
            length = high - low
            if any(other.low < high and low < other.high for other in others_on(axis, xs[c] if axis else ys[r])):
                length *= _SHARED_TRACK
            total, reached = cost + length + (_BEND if turn else 0), (c, r, direction)
            if total < costs.get(reached, float("inf")):
                costs[reached], came_from[reached] = total, place
                rest = abs(xs[c] - last[0]) + abs(ys[r] - last[1])
                heapq.heappush(frontier, (total + rest * _HASTE, total, reached))
    return None


def _lines(
    axis: int, ends: tuple[Point, Point], area: Box, boxes: Collection[Box], taken: list[Stretch]
) -> list[float]:
    room = CLEARANCE if axis else ASIDE
    wanted = {box[axis] - room for box in boxes} | {box[2 + axis] + room for box in boxes}
    wanted |= {stretch.at + side for stretch in taken if stretch.axis != axis for side in (-TRACK_GAP, TRACK_GAP)}
    inside = {at for at in wanted if area[axis] + MARGIN <= at <= area[2 + axis] - MARGIN}
    return sorted(inside | {point[axis] for point in ends})


def _walls(xs: list[float], ys: list[float], boxes: Collection[Box], effort: Effort) -> set[tuple[int, int, int]]:
    """Return the steps that a box blocks, each as its axis and the crossing that it starts from."""
    walls = set()
    for box in (box.grown(MARGIN) for box in boxes):
        left, right = bisect_right(xs, box.left), bisect_left(xs, box.right)
        top, bottom = bisect_right(ys, box.top), bisect_left(ys, box.bottom)
        effort.left -= (right - left) * (bottom - top) // 16
        if effort.left <= 0:
            break
        walls.update((0, column, row) for column in range(left - 1, right) for row in range(top, bottom))
        walls.update((1, column, row) for column in range(left, right) for row in range(top - 1, bottom))
    return walls


def _path_to(place: _Place, came_from: dict[_Place, _Place]) -> list[_Place]:
    path = [place]
    while path[-1] in came_from:
        path.append(came_from[path[-1]])
    return path[::-1]


def _corners(start: Point, end: Point, crossings: list[Point]) -> list[Point]:
    corners = [start]
    for point, following in zip(crossings, [*crossings[1:], end], strict=True):
        if corners[-1][0] != following[0] and corners[-1][1] != following[1]:
            corners.append(point)
    return [*corners, end]
