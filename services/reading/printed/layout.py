"""Writes a page's phrases as lines of text."""

from collections.abc import Iterator, Sequence

from .columns import regions, runs_on
from .phrases import Glyphs, Phrase, Rule, line_of, rows_of

# This is in ems. A longer step from one line to the next starts a paragraph.
_LINE_STEP = 1.7
_MOST_WRAPPED = 12


def page_text(phrases: list[Phrase], rules: Sequence[Rule] = ()) -> str:
    lines: list[str] = []
    for region in regions(phrases, rules):
        above = None
        for row in rows_of(_with_whole_cells(region)):
            line = line_of(row)
            goes_on = above and row[0].baseline - above.baseline < _LINE_STEP * row[0].size
            is_in_table = above and "\t" in line and "\t" in lines[-1]
            lines += [line] if goes_on or is_in_table else ["", line]
            above = row[0]
    return "\n".join(lines).strip()


def _with_whole_cells(phrases: list[Phrase]) -> list[Phrase]:
    """Join the lines of each cell that wraps, so that its row is one line. A table is drawn cell by cell."""
    if any(phrase.order is None for phrase in phrases):
        return phrases
    found: list[Phrase] = []
    for row in _table_rows(sorted(phrases, key=lambda each: each.order or 0)):
        tall = [cell for cell in row if cell[1:]]
        # Otherwise they are lists side by side, such as labels and their values.
        is_wrapped = (
            all(map(_has_words, tall))
            and max(map(len, row)) <= _MOST_WRAPPED
            and (len(set(map(len, row))) > 1 or any(map(runs_on, tall)))
        )
        if row[1:] and tall and is_wrapped:
            found += [_as_one(cell, min(cell[0].baseline for cell in row)) for cell in row]
        else:
            found += [phrase for cell in row for phrase in cell]
    return found


def _table_rows(drawn: Sequence[Phrase]) -> Iterator[list[list[Phrase]]]:
    """Yield the runs of cells that were drawn from left to right, each cell with its lines."""
    cells: list[list[Phrase]] = []
    for phrase, after in zip(drawn, [*drawn[1:], None], strict=True):
        # A line that is level with the next cell starts a row of its own.
        starts_row = after and after.left > phrase.right and abs(after.baseline - phrase.baseline) < 0.2 * phrase.size
        if cells and _is_under(cells[-1][-1], phrase) and not starts_row and not _reaches_back(cells, phrase):
            cells[-1].append(phrase)
        else:
            cells.append([phrase])
    row: list[list[Phrase]] = []
    for cell in cells:
        if row and not _is_beside(row[-1], cell):
            yield row
            row = []
        row.append(cell)
    yield row


def _is_under(above: Phrase, phrase: Phrase) -> bool:
    is_next_line = 0.6 * above.size < phrase.baseline - above.baseline < _LINE_STEP * above.size
    return is_next_line and phrase.left < above.right and above.left < phrase.right


def _is_beside(cell: Sequence[Phrase], other: Sequence[Phrase]) -> bool:
    slack = 0.8 * other[0].size
    is_level = cell[0].baseline - slack < other[-1].baseline and other[0].baseline < cell[-1].baseline + slack
    return is_level and min(line.left for line in other) >= max(line.right for line in cell)


def _reaches_back(cells: Sequence[Sequence[Phrase]], phrase: Phrase) -> bool:
    """Return whether a phrase starts under the cell before the last, and so is not a line of the last."""
    is_near = len(cells) > 1 and len(cells[-1]) <= _MOST_WRAPPED
    return is_near and _is_beside(cells[-2], cells[-1]) and not _is_beside(cells[-2], [*cells[-1], phrase])


def _has_words(cell: Sequence[Phrase]) -> bool:
    return 2 * sum(any(map(str.isalpha, line.letters)) for line in cell) >= len(cell)


def _as_one(cell: Sequence[Phrase], baseline: float) -> Phrase:
    text = " ".join(line.text() for line in cell)
    return Phrase.of(
        Glyphs(text, min(line.left for line in cell), max(line.right for line in cell), baseline, cell[0].size)
    )
