"""Leads wires around boxes. After a change, only the wires near it are routed again."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice, pairwise
from typing import Generic, NamedTuple, TypeVar

from .curves import rounded, sweep
from .geometry import Box, Obstacles, Point, Points
from .path_search import ASIDE, CLEARANCE, MARGIN, Effort, way_through
from .spacing import MIN_GAP_X
from .tracks import TRACK_GAP, Stretch, Tracks, stretches_of

KeyT = TypeVar("KeyT", bound=Hashable)
# These take about a second and about a frame. Wires that are left over are drawn plain, and may pass behind a box.
FULL_EFFORT, DRAG_EFFORT = 250_000, 2_000
# A wire may stray this far from its ends at each successive try.
_REACHES = (110, 400, 1600)
_BENDS = (46, MIN_GAP_X - MARGIN)
_MAX_LANES, _LANE_EFFORT = 12, 30
# A loop may reach this much further, to pass under the blocks that it encloses.
_LOOP_DEPTH = 400
_MAX_CHANGES = 24


class WireEnds(NamedTuple):
    start: Point
    end: Point
    # The wire leaves the source box and enters the target box.
    source: str
    target: str
    # Wires of a lower rank choose their tracks first.
    rank: int = 0


class _Route(NamedTuple):
    ends: WireEnds
    points: Points
    # The search looked at this area. While nothing changes there, it would find the same route.
    area: Box
    stretches: list[Stretch]
    is_direct: bool
    is_plain: bool = False


class _Changes:
    """Holds the areas where something has changed. If there are many, they are merged into one."""

    def __init__(self, boxes: list[Box]) -> None:
        self.boxes = [Box.holding(boxes)] if len(boxes) > _MAX_CHANGES else boxes

    def add(self, route: _Route) -> None:
        if route.stretches:
            self.boxes.append(Box.around(route.points).grown(2 * TRACK_GAP))
            if len(self.boxes) > _MAX_CHANGES:
                self.boxes = [Box.holding(self.boxes)]

    def touch(self, area: Box) -> bool:
        return any(map(area.meets, self.boxes))


class Router(Generic[KeyT]):
    def __init__(self) -> None:
        self._obstacles = Obstacles()
        self._routes: dict[KeyT, _Route] = {}
        self._hurried: set[KeyT] = set()

    @property
    def plain(self) -> list[KeyT]:
        return [key for key, route in self._routes.items() if route.is_plain]

    def route(
        self, boxes: dict[str, Box], wires: Mapping[KeyT, WireEnds], steps: int = FULL_EFFORT
    ) -> dict[KeyT, Points]:
        """Return the points of each wire. A wire that keeps its course gets the very same tuple again."""
        moved, rerouted = _Changes(self._obstacles.update(boxes)), _Changes([])
        routes, retry, effort = self._routes, self._hurried if steps == FULL_EFFORT else set(), Effort(steps)
        for key, route in list(routes.items()):
            if wires.get(key) != route.ends or key in retry:
                rerouted.add(routes.pop(key))
        retry.clear()
        stale = {key for key in wires if key not in routes}
        for change in moved.boxes:
            stale.update(key for key, route in routes.items() if change.meets(route.area))
        # A short direct wire neither avoids tracks nor takes one, so only a change of its own reroutes it.
        minding = {key for key, route in routes.items() if route.stretches or not route.is_direct}
        tracks = Tracks()
        for key in sorted(stale | minding, key=lambda key: (_turn(wires[key]), str(key))):
            old = routes.get(key)
            if old is None or key in stale or (not old.is_direct and rerouted.touch(old.area)):
                route = routes[key] = self._find(wires[key], tracks, effort)
                if old and old.points == route.points:
                    routes[key] = route._replace(points=old.points)
                else:
                    for changed in filter(None, (old, route)):
                        rerouted.add(changed)
                if route.is_plain and steps < FULL_EFFORT:
                    self._hurried.add(key)
            tracks.take(routes[key].stretches)
        return {key: route.points for key, route in routes.items()}

    def _find(self, ends: WireEnds, tracks: Tracks, effort: Effort) -> _Route:
        start, end = ends.start, ends.end
        span, direct = Box.around((start, end)), sweep(start, end)
        area = span.grown(MARGIN)
        is_short = span.width < 2 * _BENDS[0] and span.height < _REACHES[1]
        if end[0] - start[0] >= CLEARANCE and (effort.left > 0 or is_short):
            near = self._others_within(area, ends)
            effort.left -= len(near)
            if _is_clear(direct, near):
                return _Route(ends, direct, area, [] if is_short else stretches_of(direct), is_direct=True)
        source, target = self._obstacles.boxes[ends.source], self._obstacles.boxes[ends.target]
        # A wire back to the start of a lower row is no loop.
        is_loop = end[0] <= start[0] and target.top <= source.bottom + 2 * CLEARANCE
        by_its_shape = self._round_below if is_loop else self._by_a_lane
        stubs = (Box(*start, start[0] + ASIDE, start[1]), Box(end[0] - ASIDE, end[1], *end))
        # An end may lie under a dragged box.
        is_buried = any(self._others_within(stub.grown(MARGIN), ends) for stub in stubs)
        for reach in () if is_buried else _REACHES:
            if effort.left <= 0:
                break
            area = span.grown(reach)
            points = by_its_shape(ends, area, tracks, effort) or self._by_the_maze(ends, area, tracks, effort)
            if points:
                return _Route(
                    ends, points, area.grown(_LOOP_DEPTH if is_loop else 0), stretches_of(points), is_direct=False
                )
        # It is tried again only when one of its ends moves, or every edit of a tangle would be slow.
        return _Route(ends, direct, Box(*start, *start), [], is_direct=True, is_plain=True)

    def _by_a_lane(self, ends: WireEnds, area: Box, tracks: Tracks, effort: Effort) -> Points | None:
        """Try a route that sweeps to a free height, runs straight past the boxes between, and sweeps to the end."""
        (x1, y1), (x2, y2) = ends.start, ends.end
        if x2 - x1 < 2 * _BENDS[0]:
            return None
        near = self._others_within(area, ends)
        between = [box for box in near if box.right > x1 and box.left < x2]
        effort.left -= len(near)
        for y in islice(_lanes(ends, between, area, tracks, effort), _MAX_LANES):
            for bend in _BENDS:
                effort.left -= _LANE_EFFORT + len(between)
                first = sweep(ends.start, (x1 + bend, y)) if y != y1 else (ends.start,)
                last = sweep((x2 - bend, y), ends.end) if y != y2 else (ends.end,)
                if _is_clear(points := (*first, *last), between):
                    return points
        return None

    def _round_below(self, ends: WireEnds, area: Box, tracks: Tracks, effort: Effort) -> Points | None:
        """Try a route that leads a loop back under all that it encloses."""
        (x1, y1), (x2, y2) = ends.start, ends.end
        source, target = self._obstacles.boxes[ends.source], self._obstacles.boxes[ends.target]
        near = list(self._obstacles.within(area.grown(_LOOP_DEPTH)).values())
        effort.left -= len(near)
        y = max(source.bottom, target.bottom) + ASIDE
        for box in sorted(near, key=lambda box: box.top):
            if box.right > x2 - ASIDE and box.left < x1 + ASIDE and box.top - ASIDE < y:
                y = max(y, box.bottom + ASIDE)

        def free(axis: int, at: float, low: float, high: float, step: float) -> float:
            while any(s.low < high and low < s.high for s in tracks.others_on(axis, at, ends.start, ends.end)):
                at += step
            return at

        y = free(0, y, x2 - ASIDE, x1 + ASIDE, 2 * TRACK_GAP)
        right, left = free(1, x1 + ASIDE, y1, y, TRACK_GAP), free(1, x2 - ASIDE, y2, y, -TRACK_GAP)
        corners = [ends.start, (right, y1), (right, y), (left, y), (left, y2), ends.end]
        blocks = [box if box in (source, target) else box.grown(MARGIN) for box in near]
        is_blocked = any(box.is_crossed_by(*leg) for leg in pairwise(corners) for box in blocks)
        is_known = area.grown(_LOOP_DEPTH - ASIDE).contains(Box.around(corners))
        return rounded(corners) if is_known and not is_blocked else None

    def _by_the_maze(self, ends: WireEnds, area: Box, tracks: Tracks, effort: Effort) -> Points | None:
        corners = way_through(ends.start, ends.end, area, self._obstacles.within(area).values(), tracks, effort)
        return rounded(corners) if corners else None

    def _others_within(self, area: Box, ends: WireEnds) -> list[Box]:
        return [box for name, box in self._obstacles.within(area).items() if name not in (ends.source, ends.target)]


def _turn(ends: WireEnds) -> tuple[int, bool, float, Point, Point]:
    """Return a sort key that puts short wires first and backward ones last, so that the longer ones go round."""
    distance = ends.end[0] - ends.start[0]
    return ends.rank, distance < 0, abs(distance), ends.start, ends.end


def _lanes(ends: WireEnds, boxes: list[Box], area: Box, tracks: Tracks, effort: Effort) -> Iterator[float]:
    (x1, y1), (x2, y2) = ends.start, ends.end
    heights = {y1, y2}
    for box in boxes:
        for gap in range(CLEARANCE, CLEARANCE + 3 * TRACK_GAP, TRACK_GAP):
            heights |= {box.top - gap, box.bottom + gap}
    inner = [box for box in boxes if box.right > x1 + _BENDS[0] and box.left < x2 - _BENDS[0]]
    for y in sorted(heights, key=lambda y: (abs(y - y1) + abs(y - y2), y != y1, y != y2, abs(y - y1), y)):
        effort.left -= 1 + len(inner) // 16
        if effort.left <= 0:
            return
        room = MARGIN if y in (y1, y2) else CLEARANCE - 1
        if not area.top + MARGIN < y < area.bottom - MARGIN or any(b.top - room < y < b.bottom + room for b in inner):
            continue
        if not any(other.low < x2 and x1 < other.high for other in tracks.others_on(0, y, ends.start, ends.end)):
            yield y


def _is_clear(points: Points, boxes: list[Box]) -> bool:
    """Return whether the points, which must run from left to right, avoid all of the boxes."""
    for box in (box.grown(MARGIN) for box in boxes):
        for start, end in pairwise(points):
            if end[0] > box.left and start[0] < box.right and box.is_crossed_by(start, end):
                return False
    return True
