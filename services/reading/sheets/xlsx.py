"""Reads Excel's xlsx."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import NamedTuple

from ....common.text import well_formed
from ..formatting.codes import BUILT_IN
from ..formatting.shown import shown_number, shown_text
from ..grid.table import MergedCells
from ..office.drawings import Drawings
from ..package import Element, Package, attribute, child, children, tag, value
from ..symbols import as_drawn
from ..text_runs import LOWERED, RAISED, TextRun, with_link, written
from .sheet import Sheet, Workbook, address

_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
# This is how xlsx writes the characters that XML cannot hold.
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_HYPERLINK = re.compile(r'HYPERLINK\("([^"]*)"', re.IGNORECASE)
# These codes in a page's header set its font, or stand for the page number and the like.
_HEADER_CODES = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z])')
_TRUE = ("1", "true")


class _Font(NamedTuple):
    name: str = ""
    shift: str = ""
    struck: bool = False


def read_xlsx(package: Package, main: str) -> Workbook:
    book = package.xml(main)
    reader, sheets = _Reader(package, main, book), []
    active = int(attribute(child(book, "bookViews", "workbookView"), "activeTab", "0"))
    for number, listed in enumerate(children(child(book, "sheets"))):
        if listed.get("state", "visible") == "visible":
            sheets.append(Sheet(listed.get("name", ""), number == active))
            reader.fill(sheets[-1], package.target(main, listed))
        else:
            package.omissions["hidden sheet"] += 1
    about = package.xml(package.related("", "core-properties"))
    return Workbook(
        sheets, package.omissions, about.findtext("{*}lastModifiedBy") or about.findtext("{*}creator") or ""
    )


class _Reader:
    def __init__(self, package: Package, main: str, book: Element) -> None:
        self._package = package
        self._from_1904 = attribute(child(book, "workbookPr"), "date1904") in _TRUE
        # A program that cannot calculate asks for this, and may write 0 for every result.
        self._is_stale = attribute(child(book, "calcPr"), "fullCalcOnLoad") in _TRUE
        styles = package.xml(package.related(main, "styles"))
        codes = BUILT_IN | {
            int(each.get("numFmtId")): each.get("formatCode", "") for each in children(child(styles, "numFmts"))
        }
        fonts = dict(enumerate(map(_font, children(child(styles, "fonts")))))
        self._styles = {
            str(number): (codes.get(int(each.get("numFmtId", 0)), ""), fonts.get(int(each.get("fontId", 0)), _Font()))
            for number, each in enumerate(children(child(styles, "cellXfs")))
        }
        shared = package.related(main, "sharedStrings")
        self._strings = [self._string(each) for each in package.stream(shared, "si")] if shared in package else []
        # This holds each shared formula as its first cell has it, with that cell's address.
        self._formulas: dict[str, tuple[str, str]] = {}

    def fill(self, sheet: Sheet, part: str) -> None:
        package, row = self._package, -1
        for element in package.stream(part, "row", "mergeCell", "hyperlink", "oddHeader", "oddFooter", "control"):
            match tag(element):
                case "row":
                    row = int(element.get("r", row + 2)) - 1
                    self._fill_row(sheet, row, element)
                case "mergeCell":
                    sheet.merged.append(_span(element.get("ref", "")))
                case "hyperlink":
                    top, left, *_ = _span(element.get("ref", ""))
                    text = sheet.cells.get(top, {}).get(left, "")
                    sheet.put(top, left, with_link(text, package.target(part, element)))
                case "control":
                    package.omissions["form control"] += 1
                case _:
                    sheet.asides.append(" ".join(_HEADER_CODES.sub(" ", element.text or "").replace("&&", "&").split()))
        drawing = package.related(part, "drawing")
        sheet.asides += Drawings(package, drawing).blocks(package.xml(drawing))
        for note in package.xml(package.related(part, "comments")).iter("{*}comment"):
            sheet.asides.append(f"Note on {note.get('ref')}: {self._string(child(note, 'text'))}")

    def _fill_row(self, sheet: Sheet, row: int, element: Element) -> None:
        if element.get("hidden") in _TRUE:
            sheet.hidden_rows.add(row)
        column = -1
        for cell in element:
            column = _place(given)[1] if (given := cell.get("r")) else column + 1
            if not len(cell):
                continue
            parts = {tag(each): each for each in cell}
            saved = parts["v"].text or "" if "v" in parts else None
            formula = self._formula(parts["f"], row, column) if "f" in parts else None
            if formula and self._lacks_result(cell, saved) and "is" not in parts:
                sheet.uncalculated.append(address(row, column))
                sheet.put(row, column, f"={self._moved(*formula, row, column)}")
            else:
                text = self._shown(cell, saved or "", parts.get("is"))
                link = _HYPERLINK.match(formula[0]) if formula else None
                sheet.put(row, column, with_link(text, link[1]) if link else text)

    def _lacks_result(self, cell: Element, saved: str | None) -> bool:
        if cell.get("t") == "str":
            return saved is None
        return not saved or (saved == "0" and self._is_stale and cell.get("t") is None)

    def _formula(self, element: Element, row: int, column: int) -> tuple[str, str] | None:
        if not element.text:
            return self._formulas.get(element.get("si"))
        formula = self._formulas[element.get("si")] = element.text, address(row, column)
        return formula

    def _moved(self, formula: str, origin: str, row: int, column: int) -> str:
        if origin == address(row, column):
            return formula
        from openpyxl.formula.translate import Translator

        return Translator(f"={formula}", origin).translate_formula(address(row, column))[1:]

    def _shown(self, cell: Element, saved: str, inline: Element | None) -> str:
        code, font = self._styles.get(cell.get("s", "0"), ("", _Font()))
        match cell.get("t", "n"):
            case "inlineStr":
                text = shown_text(self._string(inline), code)
            case _ if not saved:
                return ""
            case "s":
                text = shown_text(self._strings[int(saved)], code)
            case "b":
                text = "TRUE" if saved in _TRUE else "FALSE"
            case "n":
                number = int(saved) if len(saved) < 20 and saved.isdigit() else float(saved)
                text = shown_number(number, code, from_1904=self._from_1904)
            case "d":
                text = shown_number(_days(saved), code if code not in ("", "General") else BUILT_IN[14])
            case _:
                text = shown_text(_unescaped(saved), code)
        text = as_drawn(text, font.name, self._package.omissions)
        return written([TextRun(text, struck=True)]) if font.struck and "~~" not in text else text

    def _string(self, element: Element | None) -> str:
        """Return a string's text, without any reading aid for Japanese (rPh), which the cell does not show."""
        if (plain := child(element, "t")) is not None and child(element, "r") is None:
            return _unescaped(plain.text or "")
        return written(self._runs(element))

    def _runs(self, element: Element | None) -> Iterator[TextRun]:
        for each in children(element, "t", "r"):
            font = _font(child(each, "rPr"))
            text = _unescaped((each.text if tag(each) == "t" else each.findtext("{*}t")) or "")
            yield TextRun(as_drawn(text, font.name, self._package.omissions), font.shift, font.struck)


def _font(element: Element | None) -> _Font:
    shift = {"superscript": RAISED, "subscript": LOWERED}.get(value(element, "vertAlign"), "")
    struck = child(element, "strike") is not None and value(element, "strike", default="1") in _TRUE
    return _Font(value(element, "name") or value(element, "rFont"), shift, struck)


def _unescaped(text: str) -> str:
    if "_x" in text:
        text = well_formed(_ESCAPED.sub(lambda found: chr(int(found[1], 16)), text))
    return text.replace("\r\n", "\n")


def _days(iso: str) -> float:
    start = datetime(1899, 12, 30)
    is_time = "-" not in iso[:5]
    moment = datetime.combine(start, time.fromisoformat(iso)) if is_time else datetime.fromisoformat(iso)
    return (moment.replace(tzinfo=None) - start).total_seconds() / 86400


def _place(cell: str) -> tuple[int, int]:
    if not (found := _ADDRESS.fullmatch(cell)):
        raise ValueError(f"'{cell}' is not a cell")
    column = 0
    for letter in found[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(found[2]) - 1, column - 1


def _span(cells: str) -> MergedCells:
    first, _, last = cells.partition(":")
    (top, left), (bottom, right) = _place(first), _place(last or first)
    return MergedCells(top, left, bottom - top + 1, right - left + 1)
