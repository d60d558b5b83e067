"""Puts a page's phrases into the order of reading.

Two columns of prose and two columns of a table look alike. What tells them apart is the order in which they were
drawn, whether their lines run on, and the rules that cross them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from .phrases import Phrase, Rule, rows_of

_MOST_GUTTERS, _MOST_DEPTH = 40, 8
Band = list[Phrase]


def regions(phrases: list[Phrase], rules: Sequence[Rule], depth: int = 0) -> Iterator[list[Phrase]]:
    """Yield the parts of a page that are each read line by line."""
    rows = rows_of(phrases)
    for gutter in _gutters(phrases) if depth < _MOST_DEPTH else ():
        if zones := [zone for bands in _uncrossed(rows, gutter, rules) for zone in _zones(bands, gutter)]:
            for number, part in _by_zone(rows, zones):
                for side in [part] if number is None else _sides(part, gutter):
                    yield from regions(side, rules, depth + 1)
            return
    if phrases:
        yield phrases


def _by_zone(rows: Sequence[list[Phrase]], zones: Sequence[list[Phrase]]) -> Iterator[tuple[int | None, list[Phrase]]]:
    zone_of = {phrase: number for number, zone in enumerate(zones) for phrase in zone}
    for number, group in groupby(rows, lambda row: zone_of.get(row[0])):
        yield number, [phrase for row in group for phrase in row]


def runs_on(lines: Sequence[Phrase]) -> bool:
    """Return whether the lines read as wrapped prose: many start with a letter that is not a capital."""
    starts = [line.letters[:1] for line in lines[1:]]
    return bool(starts) and 3 * sum(start.isalpha() and not start.isupper() for start in starts) >= len(starts)


def _gutters(phrases: Sequence[Phrase]) -> list[float]:
    """Return where a column may start, as several lines do. The most shared places come first, from the left."""
    starts = Counter(round(phrase.left - 0.4 * phrase.size) for phrase in phrases)
    edge = min((phrase.left + 6 * phrase.size for phrase in phrases), default=0)
    shared = Counter({at: starts[at] + starts[at + 1] + starts[at + 2] for at in starts if at > edge})
    common = [at for at, count in shared.most_common(_MOST_GUTTERS) if count > 1]
    return [float(at) for at in sorted(common, key=lambda at: (2 * shared[at] < shared[common[0]], at))]


def _uncrossed(rows: Sequence[list[Phrase]], gutter: float, rules: Sequence[Rule]) -> Iterator[list[Band]]:
    """Yield each stretch that nothing crosses the gutter in, cut where both sides have a gap."""
    crossing = [rule.height for rule in rules if rule.left < gutter < rule.right]
    bands: list[Band] = []
    for above, row in zip([None, *rows], rows, strict=False):
        is_crossed = any(phrase.left < gutter < phrase.right for phrase in row)
        if bands and (is_crossed or (above and any(above[0].baseline < at < row[0].baseline for at in crossing))):
            yield bands
            bands = []
        if is_crossed:
            continue
        if bands and above and row[0].baseline - above[0].baseline < _line_gap(bands[-1], row):
            bands[-1] += row
        else:
            bands.append(list(row))
    yield bands


def _line_gap(band: Band, row: Sequence[Phrase]) -> float:
    """Return the widest step to a next line. A band of one line may be the start of double-spaced text."""
    steps = [below.baseline - above.baseline for above, below in pairwise(band[-6:])]
    step = max(steps, default=0)
    return max(1.9 * row[0].size, 1.2 * step) if step > row[0].size / 2 else 2.6 * row[0].size


def _zones(bands: Sequence[Band], gutter: float) -> Iterator[list[Phrase]]:
    """Yield each run of bands that is read as a left column and then a right one."""
    kinds = [_kind(*_sides(band, gutter)) for band in bands]
    at = done = 0
    while at < len(bands):
        if kinds[at] != "columns":
            at += 1
            continue
        zone, start = list(bands[at]), at
        is_drawn_so = _is_drawn_apart(*_sides(zone, gutter))
        while start > done and _flows(bands[start - 1], zone, kinds[start - 1], gutter if is_drawn_so else None):
            start -= 1
            zone = bands[start] + zone
        at += 1
        while at < len(bands) and _flows(zone, bands[at], kinds[at], gutter if is_drawn_so else None):
            zone += bands[at]
            at += 1
        done = at
        yield zone


def _sides(phrases: Sequence[Phrase], gutter: float) -> tuple[list[Phrase], list[Phrase]]:
    return [each for each in phrases if each.left < gutter], [each for each in phrases if each.left >= gutter]


def _kind(left: list[Phrase], right: list[Phrase]) -> str:
    near = [row[-1] for row in rows_of(left)], [row[0] for row in rows_of(right)]
    if min(map(len, near)) < 2:
        return "unclear"
    is_text = all(median(line.right - line.left for line in side) > 7 * side[0].size for side in near)
    is_drawn_so = _is_drawn_apart(left, right)
    if is_text and (all(map(_is_prose, near)) or (is_drawn_so and len(near[0]) * 1.5 > len(left))):
        return "columns"
    has_prose = any(_is_prose(side) and side[2:] for side in near)
    return "columns" if is_drawn_so and (has_prose or not _are_level(*near)) else "table"


def _are_level(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Tell whether most lines of the shorter side have a neighbour on the other, as in a table."""
    fewer, more = sorted((left, right), key=len)
    level = sum(any(abs(one.baseline - other.baseline) < 0.25 * one.size for other in more) for one in fewer)
    return len(fewer) < 4 or level > 0.6 * len(fewer)


def _is_prose(lines: Sequence[Phrase]) -> bool:
    widths = [line.right - line.left for line in lines]
    is_full = median(widths[:-1]) > max(0.75 * max(widths), 7 * lines[0].size)
    return is_full and runs_on(lines)


def _is_drawn_apart(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Return whether all of one side was drawn before the other."""
    one, other = ([phrase.order for phrase in side if phrase.order is not None] for side in (left, right))
    return min(len(one), len(other)) > 1 and (max(one) < min(other) or max(other) < min(one))


def _flows(upper: Band, lower: Band, kind: str, gutter: float | None) -> bool:
    """Return whether columns go on from one band to the next. `gutter` is given where the order of drawing can tell."""
    if gutter is not None:
        return _is_drawn_apart(*_sides(upper + lower, gutter))
    return kind != "table" and lower[0].baseline - upper[-1].baseline < 3.5 * lower[0].size
