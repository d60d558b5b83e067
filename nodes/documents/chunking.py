"""Cuts a text into passages, each of which starts with its headings and its table's header."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest

from ...common.text import one_line
from ...services.reading.grid.markdown import header_lines, line_of
from .outline import Heading, OutlineTable, Prose, stretches_of

# The splitter is quadratic in a text that lacks line breaks, so it is given this many passages' worth at a time.
_WINDOW = 16


class Cutter:
    def __init__(self, size: int, overlap: int, rows: int = 0) -> None:
        self._size, self._overlap, self._most_rows = size, overlap, rows

    def cut(self, text: str, form: str) -> Iterator[tuple[str, str]]:
        """Yield each passage, with the title of its section."""
        for stretch in stretches_of(_unwrapped(text) if form == "printed" else text, form):
            above = self._above(stretch.headings)
            title = stretch.headings[-1].title if stretch.headings else ""
            room = self._size - len(above)
            if isinstance(stretch, Prose):
                bodies = self._pieces("\n".join(stretch.lines), room, markdown=form == "markdown")
            else:
                bodies = self._rows(stretch, room)
            is_bare = True
            for body in bodies:
                is_bare = False
                yield above + body, title
            if is_bare:
                yield from ((piece, title) for piece in self._pieces("\n".join(map(str, stretch.headings)), self._size))

    def _above(self, headings: Sequence[Heading]) -> str:
        """Return as many of the nearest headings as fit into half of a passage."""
        lines, most = [f"{heading}\n" for heading in headings], self._size // 2
        while len(lines) > 1 and sum(map(len, lines)) > most:
            del lines[0]
        above = "".join(lines)
        return above if len(above) <= most else f"{one_line(above, most - 1)}\n"

    def _rows(self, table: OutlineTable, room: int) -> Iterator[str]:
        """Yield passages of whole rows under the header. A row too long for one has its column's name at each value."""
        header = header_lines(table.columns)
        rows = filter(any, table.rows)
        start = list(islice(rows, room // len("| a |")))
        if not start:
            yield from self._pieces(line_of(table.columns) if any(table.columns) else "", room)
        is_short = len("\n".join([header, *map(line_of, start)])) <= room
        passage, count, most = header, 0, 0 if is_short else self._most_rows
        for cells in chain(start, rows):
            line = line_of(cells)
            if count and (count == most or len(passage) + 1 + len(line) > room):
                yield passage
                passage, count = header, 0
            if len(header) + 1 + len(line) <= room:
                passage, count = f"{passage}\n{line}", count + 1
            else:
                yield from self._long_row(table.columns, cells, room)
        if count:
            yield passage

    def _long_row(self, columns: Sequence[str], cells: Sequence[str], room: int) -> Iterator[str]:
        """Cut a row into pieces that each start with its first value, which usually tells which row it is."""
        pairs = zip_longest(columns[: len(cells)], cells, fillvalue="")
        named = [f"{column}: {cell}".removeprefix(": ") for column, cell in pairs if cell]
        key = f"{named.pop(0)}\n" if len(named) > 1 and len(named[0]) < room // 2 else ""
        return (key + piece for piece in self._pieces("\n".join(named), room - len(key)))

    def _pieces(self, text: str, room: int, *, markdown: bool = False) -> Iterator[str]:
        from semantic_text_splitter import MarkdownSplitter, TextSplitter

        splitter = (MarkdownSplitter if markdown else TextSplitter)(room, min(self._overlap, room // 2))
        start, width = 0, _WINDOW * room
        while start < len(text):
            is_last, step = start + width >= len(text), width
            for offset, piece in splitter.chunk_indices(text[start : start + width]):
                if not is_last and offset > width - 2 * room:  # The window's end may have cut this piece short.
                    step = offset
                    break
                yield piece
            start += step


def _unwrapped(page: str) -> str:
    """Join the lines that a printed page breaks in mid-sentence. A table's rows, which have tabs, stay apart."""
    lines = page.split("\n")
    ends = ("\n" if "\t" in line + below or not (line and below) else " " for line, below in pairwise([*lines, ""]))
    return "".join(line + end for line, end in zip(lines, ends, strict=True))
