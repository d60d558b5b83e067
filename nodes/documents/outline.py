"""Finds the sections and tables of a text, in one pass over its lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...services.reading.grid.markdown import as_cells, cells_of
from ...services.reading.grid.separated import read_lines
from ...services.reading.grid.table import table_in

_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_RULE_CELL = re.compile(r":?-+:?")
_MAX_HEADING_LENGTH = 300


@dataclass(frozen=True)
class Heading:
    level: int
    title: str

    def __str__(self) -> str:
        return f"{'#' * self.level} {self.title}"


@dataclass(frozen=True)
class Prose:
    headings: tuple[Heading, ...]
    lines: Sequence[str]


@dataclass(frozen=True)
class OutlineTable:
    headings: tuple[Heading, ...]
    columns: Sequence[str]
    rows: Iterable[Sequence[str]]


def stretches_of(text: str, form: str) -> Iterator[Prose | OutlineTable]:
    """Only Markdown has headings, since in a log or a script # starts a comment."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if form == "rows":
        rows, _ = read_lines("", text, forgiving=True)
        yield from _table((), [as_cells(row.cells) for row in rows])
        return
    headings: tuple[Heading, ...] = ()
    # The level of a heading that has nothing under it so far, and so would be in no passage.
    bare = 0
    fence, start, at = "", 0, 0
    while at < len(lines):
        fence = _fence_after(lines[at], fence)
        heading, end = _heading_at(lines, at) if form == "markdown" and not fence else (None, at)
        end = end if heading or fence else _table_end(lines, at)
        if end == at:
            at += 1
            continue
        closes_bare = heading is not None and heading.level <= bare
        if closes_bare or any(line.strip() for line in lines[start:at]):
            yield Prose(headings, lines[start:at])
        if heading:
            headings = (*(above for above in headings if above.level < heading.level), heading)
        else:
            yield from _table(headings, [cells_of(line) for line in (lines[at], *lines[at + 2 : end])])
        bare, start, at = heading.level if heading else 0, end, end
    if bare or any(line.strip() for line in lines[start:]):
        yield Prose(headings, lines[start:])


def _fence_after(line: str, fence: str) -> str:
    """The mark of the code block that is open after this line."""
    if not (found := _FENCE.match(line[:_MAX_HEADING_LENGTH])):
        return fence
    return ("" if found[1].startswith(fence) else fence) if fence else found[1]


def _heading_at(lines: Sequence[str], at: int) -> tuple[Heading | None, int]:
    """With the line after it."""
    line = lines[at].strip()
    if not line or len(line) > _MAX_HEADING_LENGTH:
        return None, at
    if found := _HEADING.fullmatch(lines[at].rstrip()):
        return Heading(len(found[1]), re.sub(r"\s#+$", "", found[2]).strip()), at + 1
    stands_alone = at == 0 or not lines[at - 1].strip()
    if stands_alone and at + 1 < len(lines) and _UNDERLINE.fullmatch(lines[at + 1]):
        return Heading(1 if lines[at + 1][0] == "=" else 2, line), at + 2
    return None, at


def _table_end(lines: Sequence[str], at: int) -> int:
    """`at` if no table starts there."""
    rule = lines[at + 1] if at + 1 < len(lines) else ""
    if "|" not in lines[at] or "|" not in rule or not all(map(_RULE_CELL.fullmatch, cells_of(rule))):
        return at
    end = at + 2
    while end < len(lines) and "|" in lines[end]:
        end += 1
    return end


def _table(headings: tuple[Heading, ...], grid: list[list[str]]) -> Iterator[Prose | OutlineTable]:
    if any(map(any, grid)):
        table = table_in(grid)
        if table.titles:
            yield Prose(headings, table.titles)
        yield OutlineTable(headings, table.columns, table.rows)
