"""Implements Sugiyama's layered layout, for boxes whose wires leave and arrive at given heights.

Boxes go into columns, each column is ordered so that few wires cross, and then many wires are made straight.
"""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean, median_low
from typing import NamedTuple

from .geometry import Point, Size

_ORDERING_SWEEPS, _SETTLING_SWEEPS = 4, 12
# The longest wires get no lane past this many. The router then finds them a way around.
_MAX_LANES = 5_000


class Link(NamedTuple):
    """Describes a wire from an earlier box to a later one. Each height is measured from the top of its box."""

    source: int
    source_height: float
    target: int
    target_height: float


@dataclass(eq=False)
class _Cell:
    """Stands for a box, or for the lane that a long wire takes through a column."""

    column: int
    height: float = 0
    row: int = 0
    arriving: list["_Hop"] = field(default_factory=list)
    leaving: list["_Hop"] = field(default_factory=list)
    # Cells that straight wires join move as one. The leader is the first, and the offset is measured from its top.
    leader: "_Cell" = field(init=False)
    offset: float = 0

    def __post_init__(self) -> None:
        self.leader = self


class _Hop(NamedTuple):
    source: _Cell
    source_height: float
    target: _Cell
    target_height: float

    @property
    def rows(self) -> tuple[float, float]:
        """Return the places of its ends in their columns. Ports order the wires of one box."""
        return (
            self.source.row + self.source_height / (self.source.height + 1),
            self.target.row + self.target_height / (self.target.height + 1),
        )


def layered(sizes: Sequence[Size], links: Sequence[Link], gap_x: float, gap_y: float) -> list[Point]:
    """Return each box's top left corner. Parts that no wire joins stand one below the other."""
    boxes = [_Cell(column, size[1]) for column, size in zip(_ranks(len(sizes), links), sizes, strict=True)]
    _connect(boxes, links)
    tops, bottom = {}, 0.0
    for columns in _parts(boxes):
        _order(columns)
        _straighten(columns)
        part = _tops(columns, gap_y)
        shift = bottom - min(part.values())
        tops |= {cell: top + shift for cell, top in part.items()}
        bottom = max(tops[cell] + cell.height for cell in part) + gap_y
    widths = defaultdict[int, float](float)
    for box, size in zip(boxes, sizes, strict=True):
        widths[box.column] = max(widths[box.column], size[0])
    lefts = [0.0]
    for column in range(max(widths)):
        lefts.append(lefts[-1] + widths[column] + gap_x)
    return [(lefts[box.column], tops[box]) for box in boxes]


def _ranks(count: int, links: Sequence[Link]) -> list[int]:
    """Return each box's column: the first that it can have, unless a later one makes its wires shorter."""
    sources, targets = defaultdict(list), defaultdict(list)
    for link in links:
        sources[link.target].append(link.source)
        targets[link.source].append(link.target)
    ranks = [0] * count
    for box in range(count):
        ranks[box] = max((ranks[source] + 1 for source in sources[box]), default=0)
    for box in reversed(range(count)):
        if len(targets[box]) > len(sources[box]):
            ranks[box] = min(ranks[target] for target in targets[box]) - 1
    return ranks


def _connect(boxes: list[_Cell], links: Sequence[Link]) -> None:
    lanes = 0
    for link in sorted(links, key=lambda link: boxes[link.target].column - boxes[link.source].column):
        source, target = boxes[link.source], boxes[link.target]
        if (lanes := lanes + target.column - source.column - 1) > _MAX_LANES:
            return
        between = [(_Cell(column), 0.0) for column in range(source.column + 1, target.column)]
        for start, end in pairwise([(source, link.source_height), *between, (target, link.target_height)]):
            hop = _Hop(*start, *end)
            hop.source.leaving.append(hop)
            hop.target.arriving.append(hop)


def _parts(boxes: list[_Cell]) -> Iterator[list[list[_Cell]]]:
    """Yield the columns of each connected part, in the order of a walk that takes upper exits first."""
    seen = set()
    for first in boxes:
        columns, stack, earlier = defaultdict(list), [first], []
        while stack or earlier:
            if (cell := (stack or earlier).pop()) not in seen:
                seen.add(cell)
                cell.row = len(columns[cell.column])
                columns[cell.column].append(cell)
                cell.leaving.sort(key=lambda hop: hop.source_height)
                stack += [hop.target for hop in reversed(cell.leaving)]
                earlier += [hop.source for hop in cell.arriving]
        if columns:
            yield [columns[column] for column in sorted(columns)]


def _order(columns: list[list[_Cell]]) -> None:
    """Sort each column by where its neighbours are, to and fro, and keep the order with the fewest crossings."""
    best, fewest = [list(column) for column in columns], _crossings(columns)
    for sweep in range(2 * _ORDERING_SWEEPS):
        if not fewest:
            break
        is_forwards = sweep % 2 == 1
        for column in columns if is_forwards else reversed(columns):
            wanted = {
                cell: fmean(hop.rows[0 if is_forwards else 1] for hop in hops)
                for cell in column
                if (hops := cell.arriving if is_forwards else cell.leaving)
            }
            moving = iter(sorted(wanted, key=wanted.__getitem__))
            _set_rows(column, [next(moving) if cell in wanted else cell for cell in column])
        if (count := _crossings(columns)) < fewest:
            best, fewest = [list(column) for column in columns], count
    for column, cells in zip(columns, best, strict=True):
        _set_rows(column, cells)


def _set_rows(column: list[_Cell], cells: list[_Cell]) -> None:
    column[:] = cells
    for row, cell in enumerate(column):
        cell.row = row


def _crossings(columns: list[list[_Cell]]) -> int:
    count = 0
    for column in columns:
        ends: list[float] = []
        for _, end in sorted(hop.rows for cell in column for hop in cell.leaving):
            count += len(ends) - bisect_right(ends, end)
            insort(ends, end)
    return count


def _straighten(columns: list[list[_Cell]]) -> None:
    """Choose the wires that are straight: at most one on each side of a cell, and none across another."""
    for column in columns:
        # A wire's claim is weaker the farther it is from the middle of those at either of its ends.
        distance = defaultdict[_Hop, float](float)
        targets = dict.fromkeys(hop.target for cell in column for hop in cell.leaving)
        for hops in (*(cell.leaving for cell in column), *(cell.arriving for cell in targets)):
            for index, hop in enumerate(sorted(hops, key=lambda hop: hop.rows)):
                distance[hop] += abs(index - (len(hops) - 1) / 2)
        # Of two exits the lower wins, which keeps the branches level with their block and not below it.
        chosen: list[tuple[int, int]] = [(-1, -1)]
        for hop in sorted(distance, key=lambda hop: (distance[hop], -hop.source_height, hop.rows)):
            rows = (hop.source.row, hop.target.row)
            at = bisect_left(chosen, rows)
            neighbours = [*chosen[at - 1 : at], rows, *chosen[at : at + 1]]
            if all(upper[0] < lower[0] and upper[1] < lower[1] for upper, lower in pairwise(neighbours)):
                chosen.insert(at, rows)
                hop.target.leader = hop.source.leader
                hop.target.offset = hop.source.offset + hop.source_height - hop.target_height


def _tops(columns: list[list[_Cell]], gap: float) -> dict[_Cell, float]:
    """Stack the groups of cells, and then let each move towards those that it is wired to, as far as there is room."""
    # Each of these maps a group to other groups, with the distances between their tops and its own.
    above, below, wired = defaultdict(list), defaultdict(list), defaultdict(list)
    for column in columns:
        for upper, lower in pairwise(column):
            least = upper.offset + upper.height + gap - lower.offset
            above[lower.leader].append((upper.leader, least))
            below[upper.leader].append((lower.leader, least))
        for source, source_height, target, target_height in (hop for cell in column for hop in cell.leaving):
            if source.leader is not target.leader:
                level = source.offset + source_height - target.offset - target_height
                wired[target.leader].append((source.leader, level))
                wired[source.leader].append((target.leader, -level))
    cells = [cell for column in columns for cell in column]
    stacking = {cell: [upper for upper, _ in above[cell]] for cell in cells if cell.leader is cell}
    groups = list(TopologicalSorter(stacking).static_order())
    highest, lowest = {}, {}
    for group in groups:
        highest[group] = max((highest[upper] + least for upper, least in above[group]), default=0.0)
    for group in reversed(groups):
        lowest[group] = min((lowest[lower] - least for lower, least in below[group]), default=0.0)
    tops = {group: (highest[group] + lowest[group]) / 2 for group in groups}
    for sweep in range(_SETTLING_SWEEPS):
        for group in reversed(groups) if sweep % 2 else groups:
            wanted = median_low([tops[other] + level for other, level in wired[group]] or [tops[group]])
            wanted = max([wanted, *(tops[upper] + least for upper, least in above[group])])
            tops[group] = min([wanted, *(tops[lower] - least for lower, least in below[group])])
    return {cell: tops[cell.leader] + cell.offset for cell in cells}
