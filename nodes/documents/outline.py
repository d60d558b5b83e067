"""Finds the sections and tables of a text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from ...services.reading.grid.markdown import as_cells, cells_of
from ...services.reading.grid.separated import read_lines
from ...services.reading.grid.table import table_in

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WINDOW_LINES = 2000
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
    """Yield the text's prose and tables. Only Markdown has headings, since in a log or a script # starts a comment."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if form == "rows":
        rows, _ = read_lines("", text, forgiving=True)
        yield from _table((), [as_cells(row.cells) for row in rows])
        return
    headings: tuple[Heading, ...] = ()
    # This is the level of a heading that has nothing under it so far, and so would be in no passage.
    bare = 0
    start = 0
    for heading, at, end in _headings_and_tables(lines, is_markdown=form == "markdown"):
        closes_bare = heading is not None and heading.level <= bare
        if closes_bare or any(line.strip() for line in lines[start:at]):
            yield Prose(headings, lines[start:at])
        if heading:
            headings = (*(above for above in headings if above.level < heading.level), heading)
        else:
            yield from _table(headings, [cells_of(line) for line in (lines[at], *lines[at + 2 : end])])
        bare, start = heading.level if heading else 0, end
    if bare or any(line.strip() for line in lines[start:]):
        yield Prose(headings, lines[start:])


def _headings_and_tables(lines: Sequence[str], *, is_markdown: bool) -> Iterator[tuple[Heading | None, int, int]]:
    """Yield each heading, and None for each table, with its first line and the line after its last."""
    if not is_markdown and not any("|" in line for line in lines):
        return
    for token, following, start, end in _blocks(lines, _parser(is_markdown)):
        if token.type == "table":
            yield None, start, end
        # Several lines above a rule are far likelier a paragraph, or a file's front matter, than a title.
        elif token.type == "heading_open" and 0 < len(following) <= _MAX_HEADING_LENGTH and "\n" not in following:
            yield Heading(int(token.tag[1]), following), start, end


def _blocks(lines: Sequence[str], parser: "MarkdownIt") -> Iterator[tuple["Token", str, int, int]]:
    """Yield each block's first token, its text and its lines. It parses a window at a time, so it can be stopped."""
    offset, size = 0, _WINDOW_LINES
    while offset < len(lines):
        tokens: list[Token] = []
        parser.block.parse("\n".join(lines[offset : offset + size]), parser, {}, tokens)
        blocks = [
            (token, after.content, offset + token.map[0], offset + token.map[1])
            for token, after in pairwise(tokens + tokens[-1:])
            if token.map and token.level == 0
        ]
        if offset + size >= len(lines):
            yield from blocks
            return
        # The window's end may have cut the last block short, so the next window begins with it.
        yield from blocks[:-1]
        offset, size = (blocks[-1][2], _WINDOW_LINES) if len(blocks) > 1 else (offset, 4 * size)


@cache
def _parser(is_markdown: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock, table

    def table_extent(state: StateBlock, start: int, last: int, silent: bool) -> bool:
        """Find only where a table ends. The parser's own rule would make three tokens of every cell."""
        is_table = table(state, start, last, silent=True)
        if is_table and not silent:
            end = start + 2
            while end < last and state.src.find("|", state.bMarks[end], state.eMarks[end]) >= 0:
                end += 1
            state.push("table", "", 0).map, state.line = [start, end], end
        return is_table

    parser = MarkdownIt("zero").enable(["table", "fence"])
    parser.block.ruler.at("table", table_extent, {"alt": ["paragraph"]})
    return parser.enable(["heading", "lheading", "hr", "code"]) if is_markdown else parser


def _table(headings: tuple[Heading, ...], grid: list[list[str]]) -> Iterator[Prose | OutlineTable]:
    if any(map(any, grid)):
        table = table_in(grid)
        if table.titles:
            yield Prose(headings, table.titles)
        yield OutlineTable(headings, table.columns, table.rows)
