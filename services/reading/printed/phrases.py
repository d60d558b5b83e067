"""Groups words that stand close together into phrases, and phrases into lines."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..text_runs import LOWERED, RAISED, TextRun, written

# These gaps, in ems, part two words, two phrases and two cells.
_WORD_GAP, _PHRASE_GAP, _CELL_GAP = 0.15, 0.8, 1.4
# Justified text stretches a space that was typed, up to about this.
_STRETCHED_SPACE = 1.8
_LEAST_SHIFT = 0.1


class Glyphs(NamedTuple):
    """Holds one or more letters and their place. Heights count downwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    struck: bool = False


class Rule(NamedTuple):
    """Describes a horizontal line that is drawn on the page."""

    left: float
    right: float
    height: float


@dataclass(eq=False)
class Phrase:
    # This is the phrase's place in the order in which the page was drawn, if that is known.
    order: int | None
    left: float
    right: float
    baseline: float
    size: float
    pieces: list[Glyphs] = field(default_factory=list)

    @classmethod
    def of(cls, piece: Glyphs, order: int | None = None) -> "Phrase":
        return cls(order, piece.left, piece.right, piece.baseline, piece.size, [piece])

    def takes(self, piece: Glyphs) -> bool:
        last, size = self.pieces[-1], max(self.size, piece.size)
        widest = _STRETCHED_SPACE if last.text == " " else _PHRASE_GAP
        return _gap(last, piece) < widest * size and abs(piece.baseline - self.baseline) < 0.6 * size

    def add(self, piece: Glyphs) -> None:
        self.pieces.append(piece)
        self.left, self.right = min(self.left, piece.left), max(self.right, piece.right)
        if piece.size > 1.05 * self.size:
            self.baseline, self.size = piece.baseline, piece.size

    @property
    def letters(self) -> str:
        return "".join(piece.text for piece in self.pieces).strip()

    def text(self) -> str:
        runs, last = [], None
        for piece in self.pieces:
            if last and _gap(last, piece) > _WORD_GAP * self.size and not last.text.isspace() and piece.text != " ":
                runs.append(TextRun(" ", struck=last.struck and piece.struck))
            lift = (self.baseline - piece.baseline) / self.size
            # Text of the same size must be further off the line, since a filled-in form is seldom level.
            is_shifted = abs(lift) > (_LEAST_SHIFT if piece.size < 0.9 * self.size else 2 * _LEAST_SHIFT)
            is_mark = is_shifted and len(piece.text) == 1 and not piece.text.isspace()
            runs.append(TextRun(piece.text, (RAISED if lift > 0 else LOWERED) if is_mark else "", piece.struck))
            last = piece
        return written(runs).strip()


def _gap(one: Glyphs, other: Glyphs) -> float:
    return max(other.left - one.right, one.left - other.right)


def rows_of(phrases: Iterable[Phrase]) -> list[list[Phrase]]:
    """Return the lines from the top, each with its phrases from the left."""
    rows: list[list[Phrase]] = []
    main = None
    for phrase in sorted(phrases, key=lambda each: each.baseline):
        if main and _is_level(main, phrase) and not _is_under(rows[-1][0], phrase):
            rows[-1].append(phrase)
            main = phrase if phrase.size > 1.2 * main.size else main
        else:
            rows.append([main := phrase])
    return [sorted(row, key=lambda each: each.left) for row in rows]


def _is_level(main: Phrase, phrase: Phrase) -> bool:
    smaller, larger = sorted((main.size, phrase.size))
    return phrase.baseline - main.baseline < 0.55 * min(larger, 1.6 * smaller)


def _is_under(first: Phrase, phrase: Phrase) -> bool:
    """Tell whether a phrase is a line below `first`, so that a large heading beside two lines does not merge them."""
    return phrase.baseline - first.baseline > 0.9 * max(first.size, phrase.size)


def joined_up(phrases: Iterable[Phrase]) -> list[Phrase]:
    """Join the neighbours on a line that were drawn apart, such as a raised mark that was added later."""
    found: list[Phrase] = []
    for row in rows_of(phrases):
        last = None
        for phrase in row:
            is_beside = (
                last and -0.3 < (phrase.left - last.right) / last.size < 0.45 and not _runs_leftwards(phrase.letters)
            )
            if last and is_beside and last.takes(phrase.pieces[0]):
                for piece in phrase.pieces:
                    last.add(piece)
            elif last and phrase.right < last.right and phrase.size < 0.9 * last.size and len(phrase.letters) < 5:
                last.pieces = sorted([*last.pieces, *phrase.pieces], key=_place)
            else:
                found.append(last := phrase)
    return found


def _place(piece: Glyphs) -> float:
    """Return a piece's sort key. A space has the box of the letter before it, and goes after a mark on that letter."""
    return piece.right + 0.2 * piece.size if piece.text == " " else piece.left + (piece.right - piece.left) / 2


def line_of(row: Sequence[Phrase]) -> str:
    """Return a row as one line, with tabs between its cells."""
    pieces = []
    for before, phrase in zip([None, *row], row, strict=False):
        if before:
            pieces.append("\t" if phrase.left - before.right > _CELL_GAP * min(before.size, phrase.size) else " ")
        pieces.append(phrase.text())
    return "".join(reversed(pieces) if _runs_leftwards("".join(pieces)) else pieces)


def _runs_leftwards(text: str) -> bool:
    kinds = [] if text.isascii() else [unicodedata.bidirectional(letter) for letter in text]
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")
