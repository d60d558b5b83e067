"""Finds the sections and tables of a text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ...services.reading.grid.markdown import as_cells, cells_of
from ...services.reading.grid.separated import read_lines
from ...services.reading.grid.table import table_in

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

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
    text = "\n".join(lines)
    if not is_markdown and "|" not in text:
        return
    parser, tokens = _parser(is_markdown), []
    parser.block.parse(text, parser, {}, tokens)
    for index, token in enumerate(tokens):
        if token.type == "table":
            yield None, *token.map
        elif token.type == "heading_open" and token.level == 0:
            title = tokens[index + 1].content
            # Several lines above a rule are far likelier a paragraph, or a file's front matter, than a title.
            if title and "\n" not in title and len(title) <= _MAX_HEADING_LENGTH:
                yield Heading(int(token.tag[1]), title), *token.map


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
    return parser.enable(["heading", "lheading", "hr", "list", "code"]) if is_markdown else parser


def _table(headings: tuple[Heading, ...], grid: list[list[str]]) -> Iterator[Prose | OutlineTable]:
    if any(map(any, grid)):
        table = table_in(grid)
        if table.titles:
            yield Prose(headings, table.titles)
        yield OutlineTable(headings, table.columns, table.rows)
