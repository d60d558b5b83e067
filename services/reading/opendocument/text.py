"""Reads paragraphs, lists, tables and shapes, which are the same in every kind of OpenDocument file."""

import re
from collections.abc import Iterator

from ..grid.markdown import document_table
from ..grid.table import MergedCells
from ..package import Element, Package, attribute, children, tag
from ..symbols import as_drawn
from ..text_runs import CHECKED, LOWERED, RAISED, UNCHECKED, TextRun, joined, paragraph, written
from .lists import list_label
from .objects import object_blocks
from .styles import OpenDocumentStyles

Looks = dict[str, str]
_UNSHOWN = ("forms", "title", "desc", "enhanced-geometry", "notes", "number", "note-citation", "script", "binary-data")
# This is in percent of the font's height. A smaller shift only evens out a line.
_LEAST_SHIFT = 7
# Spaces, and the cells of a table in a text, may be written once with a count.
_MOST_REPEATS = 100


class TextReader:
    def __init__(self, package: Package, styles: OpenDocumentStyles) -> None:
        self._package, self._styles = package, styles
        self.page = 0
        self.controls: dict[str, Element] = {}
        # These notes, text boxes and charts belong to the paragraph that is being read, and will follow it.
        self.asides: list[str] = []
        self._headings: dict[int, int] = {}
        # These are the counts of the lists so far, by their id and by their style.
        self._lists: dict[str, dict[int, int]] = {}
        self._table_depth = 0

    def blocks(self, element: Element | None) -> Iterator[str]:
        omissions = self._package.omissions
        if element is None or tag(element) in _UNSHOWN or attribute(element, "display") == "none":
            return
        match tag(element):
            case "p" | "h":
                yield from self._paragraph(element)
            case "list":
                yield from self._list(element)
            case "table":
                yield self._table(element)
            case "frame":  # Any further child is a stand-in for the first.
                yield from self.blocks(next(children(element), None))
            case "object":
                yield from object_blocks(self._package, attribute(element, "href"))
            case "control":
                yield self._control(self.controls.get(attribute(element, "control")))
            case "image" | "object-ole" | "plugin":
                omissions["picture" if tag(element) == "image" else "embedded object"] += 1
            case "tracked-changes":
                omissions["tracked deletion"] += len(element.findall("*/{*}deletion"))
            case "annotation":
                omissions["comment"] += 1
            case kind if not kind.endswith("-source"):  # A source only says how a table of contents is made.
                for each in children(element):
                    yield from self.blocks(each)

    def line(self, element: Element, inherited: Looks | None = None) -> str:
        looks = (inherited or {}) | self._styles.looks("paragraph", attribute(element, "style-name"))
        return written(self._runs(element, looks, ""))

    def _paragraph(self, element: Element, label: str = "", depth: int = 0) -> Iterator[str]:
        looks = self._styles.looks("paragraph", attribute(element, "style-name"))
        level = int(attribute(element, "outline-level", "1")) if tag(element) == "h" else 0
        if level and not label and "list-style-name" not in looks and attribute(element, "is-list-header") != "true":
            label = list_label(self._styles.outline, self._headings, min(level, 10) - 1).removeprefix("-")
        names = (looks.get(key, "") for key in ("name", "parent-style-name"))
        level = level or next((int(found[1]) for name in names if (found := re.fullmatch(r"Heading_20_(\d)", name))), 0)
        yield paragraph(self.line(element), label, depth, 0 if self._table_depth else level)
        if not self._table_depth:
            asides, self.asides = self.asides, []
            yield from asides

    def _list(self, element: Element) -> Iterator[str]:
        name = attribute(element, "style-name")
        earlier = attribute(element, "continue-list") or (
            name if attribute(element, "continue-numbering") == "true" else ""
        )
        # On a slide, items count on for as long as nothing else stands between them.
        if self.page and (above := element.getprevious()) is not None and tag(above) == "list":
            earlier = attribute(above, "style-name") if self._opening(above) == self._opening(element) else earlier
        counts = self._lists.get(earlier, {}) if earlier else {}
        self._lists[name] = self._lists[attribute(element, "id")] = counts
        return self._items(element, name, counts, 0)

    def _opening(self, element: Element) -> str:
        return list_label(self._styles.list_style(attribute(element, "style-name")), {}, 0)

    def _items(self, element: Element, name: str, counts: dict[int, int], depth: int) -> Iterator[str]:
        for item in children(element):
            style = self._styles.list_style(attribute(item, "style-override", name))
            for number, each in enumerate(children(item, "p", "h", "list")):
                if tag(each) == "list":
                    yield from self._items(each, attribute(each, "style-name", name), counts, min(depth + 1, 9))
                elif number or tag(item) == "list-header":
                    yield from self._paragraph(each, "", depth)
                else:
                    yield from self._paragraph(
                        each, list_label(style, counts, depth, attribute(item, "start-value")), depth
                    )

    def _table(self, table: Element) -> str:
        grid, spans = list[list[str]](), list[MergedCells]()
        self._table_depth += 1
        for row in rows_of(table):
            cells: list[str] = []
            for cell in children(row):
                if (size := span_of(cell)) != (1, 1):
                    spans.append(MergedCells(len(grid), len(cells), *size))
                text = joined(self.blocks(cell)) if tag(cell) == "table-cell" else ""
                cells += [text] * min(int(attribute(cell, "number-columns-repeated", "1")), _MOST_REPEATS)
            grid.append(cells)
        self._table_depth -= 1
        return document_table(grid, spans, nested=self._table_depth > 0)

    def _runs(self, parent: Element, looks: Looks, link: str) -> Iterator[TextRun]:
        yield self._run(parent.text, looks, link)
        for each in parent:
            yield from self._inline(each, looks, link)
            yield self._run(each.tail, looks, link)

    def _inline(self, element: Element, looks: Looks, link: str) -> Iterator[TextRun]:
        match kind := tag(element):
            case "s":
                yield self._run(" ", looks, link)._replace(
                    text=" " * min(int(attribute(element, "c", "1")), _MOST_REPEATS)
                )
            case "tab" | "line-break":
                yield TextRun("\t" if kind == "tab" else "\n")
            case "page-number" if self.page:
                yield TextRun(str(self.page))
            case "note":
                mark = f"[^{element.findtext('{*}note-citation')}]"
                outer, self.asides = self.asides, []
                text = joined(self.blocks(element))
                self.asides = [*outer, f"{mark}: {text}", *self.asides]
                yield TextRun(mark)
            case "ruby-text":
                yield TextRun(f"({element.text})")
            case "fieldmark" | "fieldmark-start":
                yield TextRun(_field_state(element))
            case "control":
                yield TextRun(f" {joined(self.blocks(element))} ")
            case _ if kind == "annotation" or "drawing:" in str(element.tag):
                outer, self.asides = self.asides, []
                blocks = list(self.blocks(element))
                self.asides = [*outer, *blocks, *self.asides]
                yield TextRun("" if kind == "annotation" else " ")
            case _ if kind not in _UNSHOWN and attribute(element, "is-hidden") != "true":
                own = self._styles.looks("text", attribute(element, "style-name"))
                yield from self._runs(element, looks | own, attribute(element, "href", link))

    def _run(self, text: str | None, looks: Looks, link: str) -> TextRun:
        if not text or looks.get("display") == "none":
            return TextRun("")
        font = looks.get("font-family", "").strip("'")
        text = as_drawn(re.sub(r"[ \t\r\n]+", " ", text), font, self._package.omissions)
        text = text.upper() if looks.get("text-transform") == "uppercase" else text
        height = looks.get("text-position", "0").split()[0]
        height = float({"super": "33", "sub": "-33"}.get(height, height).rstrip("%"))
        shift = "" if abs(height) < _LEAST_SHIFT else RAISED if height > 0 else LOWERED
        return TextRun(text, shift, looks.get("text-line-through-style", "none") != "none", link)

    def _control(self, control: Element | None) -> str:
        if control is not None and tag(control) in ("checkbox", "radio"):
            is_on = attribute(control, "current-state") == "checked" or attribute(control, "current-selected") == "true"
            return f"{CHECKED if is_on else UNCHECKED} {attribute(control, 'label')}"
        if control is None or tag(control) == "password":
            return ""
        options = (each for each in children(control, "option") if attribute(each, "current-selected") == "true")
        chosen = ", ".join(attribute(each, "label") for each in options)
        return (
            chosen or attribute(control, "current-value") or attribute(control, "label") or attribute(control, "value")
        )


def rows_of(parent: Element) -> Iterator[Element]:
    for each in children(parent, "table-row", "table-header-rows", "table-rows", "table-row-group"):
        yield from [each] if tag(each) == "table-row" else rows_of(each)


def span_of(cell: Element) -> tuple[int, int]:
    return int(attribute(cell, "number-rows-spanned", "1")), int(attribute(cell, "number-columns-spanned", "1"))


def _field_state(mark: Element) -> str:
    """Return the state of a form field of the kind that Word has."""
    given = [(attribute(each, "name"), attribute(each, "value")) for each in mark]
    if attribute(mark, "type").endswith("FORMCHECKBOX"):
        return CHECKED if ("Checkbox_Checked", "true") in given else UNCHECKED
    entries = [text for name, text in given if name == "Dropdown_ListEntry"]
    chosen = int(dict(given).get("Dropdown_Selected", 0))
    return "".join(entries[chosen : chosen + 1])
