"""Reads Word's docx."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..contents import DocumentPart
from ..grid.markdown import document_table
from ..grid.table import MergedCells
from ..numerals import numeral
from ..package import Element, Package, attribute, child, children, tag, value
from ..symbols import as_drawn, is_symbol_font
from ..text_runs import CHECKED, LOWERED, RAISED, UNCHECKED, TextRun, joined, paragraph, written
from .drawings import Drawings
from .equations import equation
from .fields import drawn_from, link_in
from .word_styles import Looks, Numbering, WordStyles, is_on, looks_in

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DELETED = ("del", "moveFrom")
# This is in half points. A smaller shift only evens out a line.
_LEAST_SHIFT = 4
_MAX_COLUMNS = 63


@dataclass
class _Field:
    code: str = ""
    # Text is part of the code until the field's separator, and after it is the result.
    is_past_code: bool = False
    # A control is a box to tick or a list to choose from. Its state is shown in place of any result.
    is_control: bool = False
    has_result: bool = False


def read_word(package: Package, main: str) -> list[DocumentPart]:
    return [DocumentPart(_Reader(package, main).document(), form="markdown")]


class _Reader:
    def __init__(self, package: Package, main: str) -> None:
        self._package, self._main, self._part = package, main, main
        self._styles = WordStyles(package.xml(package.related(main, "styles")))
        self._numbering = Numbering(package.xml(package.related(main, "numbering")))
        self._notes = {
            (tag(note), attribute(note, "id")): note
            for kind in ("footnotes", "endnotes")
            for note in package.xml(package.related(main, kind))
        }
        self._note_counts, self._fields = Counter[str](), list[_Field]()
        # These notes, text boxes and charts belong to the paragraph that is being read, and will follow it.
        self._asides: list[str] = []
        self._table_depth = 0

    def document(self) -> str:
        root = self._package.xml(self._main)
        body = joined(self._blocks(child(root, "body")))
        return joined([*self._margins(root, "headerReference"), body, *self._margins(root, "footerReference")])

    def _margins(self, root: Element, kind: str) -> list[str]:
        """Return each header or footer once, however many pages show it."""
        settings = looks_in(self._package.xml(self._package.related(self._main, "settings")))
        texts = []
        for link in root.iter(f"{{*}}{kind}"):
            is_shown = {
                "first": is_on(looks_in(link.getparent()), "titlePg"),
                "even": is_on(settings, "evenAndOddHeaders"),
            }
            if is_shown.get(attribute(link, "type"), True):
                part = self._package.target(self._main, link)
                texts.append(self._within(part, self._package.xml(part)))
        return list(dict.fromkeys(texts))

    def _within(self, part: str, element: Element | None) -> str:
        """Read a story of its own, such as a note or a text box."""
        outer = self._part, self._fields, self._asides
        self._part, self._fields, self._asides = part, [], []
        text = joined(self._blocks(element))
        self._part, self._fields, self._asides = outer
        return text

    def _blocks(self, parent: Element | None) -> Iterator[str]:
        for element in _unwrapped(parent):
            if tag(element) == "p":
                yield self._paragraph(element)
            elif tag(element) == "tbl":
                yield self._table(element)
            elif tag(element) == "altChunk":
                self._package.omissions["embedded document"] += 1
            if not self._table_depth:
                yield from self._asides
                self._asides = []

    def _paragraph(self, element: Element) -> str:
        style = value(element, "pPr", "pStyle")
        looks = self._styles.looks(style, "pPr") | looks_in(child(element, "pPr"))
        text = written(self._runs(element, self._styles.looks(style, "rPr"), ""))
        mark = looks_in(child(element, "pPr", "rPr"))
        if not text.strip() and any(is_on(mark, name) for name in (*_DELETED, "vanish")):
            return ""
        heading = 0 if self._table_depth else self._styles.heading_level(style, looks)
        return paragraph(text, *self._numbering.label(looks, style), heading)

    def _table(self, table: Element) -> str:
        grid, spans, open_spans = list[list[str]](), list[MergedCells](), dict[int, int]()
        self._table_depth += 1
        for line in _unwrapped(table):
            if tag(line) != "tr":
                continue
            if child(line, "trPr", "del") is not None:
                self._package.omissions["tracked deletion"] += 1
                continue
            cells = [""] * min(int(value(line, "trPr", "gridBefore", default="0")), _MAX_COLUMNS)
            for cell in (each for each in _unwrapped(line) if tag(each) == "tc"):
                width = min(int(value(cell, "tcPr", "gridSpan", default="1")), _MAX_COLUMNS)
                merge, above = child(cell, "tcPr", "vMerge"), open_spans.get(len(cells))
                if merge is not None and attribute(merge, "val") != "restart" and above is not None:
                    spans[above] = spans[above]._replace(height=len(grid) + 1 - spans[above].row)
                elif merge is not None or width > 1:
                    open_spans[len(cells)] = len(spans)
                    spans.append(MergedCells(len(grid), len(cells), 1, width))
                cells += [joined(self._blocks(cell)), *[""] * (width - 1)]
            grid.append(cells)
        self._table_depth -= 1
        return document_table(grid, spans, nested=self._table_depth > 0)

    def _runs(self, parent: Element | None, looks: Looks, link: str) -> Iterator[TextRun]:
        for element in children(parent):
            match tag(element):
                case "r":
                    yield from self._run(element, looks, link)
                case "hyperlink":
                    yield from self._runs(element, looks, self._package.target(self._part, element))
                case "fldSimple":
                    code = attribute(element, "instr")
                    result = list(self._runs(element, looks, link_in(code) or link))
                    yield from result or [TextRun(drawn_from(code, self._package.omissions))]
                case "oMath" | "oMathPara":
                    yield TextRun(f" {equation(element).strip()} ")
                case "del" | "moveFrom":
                    self._package.omissions["tracked deletion"] += 1
                case name if not name.endswith("Pr"):
                    yield from self._runs(element, looks, link)

    def _run(self, run: Element, inherited: Looks, link: str) -> Iterator[TextRun]:
        own = looks_in(child(run, "rPr"))
        looks = inherited | self._styles.looks(attribute(own.get("rStyle"), "val"), "rPr") | own
        omissions, fields = self._package.omissions, self._fields
        for element in children(run):
            kind = tag(element)
            if kind == "fldChar":
                yield TextRun(self._field_mark(element))
            elif kind == "instrText" and fields:
                fields[-1].code += element.text or ""
            elif kind == "rPr" or is_on(looks, "vanish") or not self._is_shown():
                continue
            elif kind in ("footnoteReference", "endnoteReference"):
                yield TextRun(self._note(kind.removesuffix("Reference"), attribute(element, "id")))
            elif kind in ("drawing", "pict", "object"):
                self._drawing(element)
                yield TextRun(" ")
            elif kind == "ruby":
                base, reading = (written(self._runs(child(element, part), looks, "")) for part in ("rubyBase", "rt"))
                yield TextRun(f"{base}({reading})")
            elif kind == "commentReference":
                omissions["comment"] += 1
            elif text := self._characters(element, looks):
                for field in fields:
                    field.has_result, link = True, link_in(field.code) or link
                yield TextRun(text, _shift(looks), is_on(looks, "strike") or is_on(looks, "dstrike"), link)

    def _characters(self, element: Element, looks: Looks) -> str:
        omissions = self._package.omissions
        if tag(element) == "sym":
            code, font = int(attribute(element, "char", "20"), 16), attribute(element, "font")
            return as_drawn(chr(code), font, omissions) if is_symbol_font(font) else chr(code)
        if tag(element) != "t":
            return _CHARACTERS.get(tag(element), "")
        text = as_drawn(element.text or "", attribute(looks.get("rFonts"), "ascii"), omissions)
        return text.upper() if is_on(looks, "caps") else text

    def _is_shown(self) -> bool:
        return all(field.is_past_code and not field.is_control for field in self._fields)

    def _field_mark(self, mark: Element) -> str:
        kind, fields = attribute(mark, "fldCharType"), self._fields
        if kind == "begin":
            state = _control_state(child(mark, "ffData")) if self._is_shown() else ""
            fields.append(_Field(is_control=bool(state)))
            return state
        if kind == "separate" and fields:
            fields[-1].is_past_code = True
        elif kind == "end" and fields:
            field = fields.pop()
            if self._is_shown() and not field.has_result and not field.is_control:
                return drawn_from(field.code, self._package.omissions)
        return ""

    def _note(self, kind: str, key: str) -> str:
        self._note_counts[kind] += 1
        mark = f"[^{numeral(self._note_counts[kind], '1' if kind == 'footnote' else 'i')}]"
        text = self._within(self._package.related(self._main, f"{kind}s"), self._notes.pop((kind, key), None))
        self._asides.append(f"{mark}: {text}")
        return mark

    def _drawing(self, element: Element) -> None:
        if tag(element) == "txbxContent":
            text = self._within(self._part, element)
            self._asides.append(text)
        elif tag(element) in ("chart", "relIds", "pic", "txSp"):
            self._asides += Drawings(self._package, self._part).blocks(element)
        elif tag(element) in ("imagedata", "object"):
            self._package.omissions["picture" if tag(element) == "imagedata" else "embedded object"] += 1
        elif tag(element) == "textpath":  # This is WordArt, which includes watermarks.
            self._asides.append(element.get("string", ""))
        else:
            for each in children(element):
                self._drawing(each)


def _unwrapped(parent: Element | None) -> Iterator[Element]:
    """Yield an element's children, with a content control or an insertion replaced by what it holds."""
    for element in children(parent):
        if tag(element) in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _unwrapped(element)
        else:
            yield element


def _shift(looks: Looks) -> str:
    if aligned := {"superscript": RAISED, "subscript": LOWERED}.get(attribute(looks.get("vertAlign"), "val")):
        return aligned
    given = attribute(looks.get("position"), "val", "0")
    height = 2 * float(given[:-2]) if given.endswith("pt") else float(given)
    return "" if abs(height) < _LEAST_SHIFT else RAISED if height > 0 else LOWERED


def _control_state(data: Element | None) -> str:
    if (box := child(data, "checkBox")) is not None:
        state = looks_in(box)
        return CHECKED if is_on(state, "checked" if "checked" in state else "default") else UNCHECKED
    choices = child(data, "ddList")
    entries = [attribute(each, "val") for each in children(choices, "listEntry")]
    chosen = int(value(choices, "result") or value(choices, "default", default="0"))
    return "".join(entries[chosen : chosen + 1])
