"""Reads shapes and their text, on a slide, on a sheet or in a Word file."""

import re
from collections.abc import Iterator

from ..grid.markdown import document_table
from ..grid.table import MergedCells
from ..numerals import numeral
from ..package import Element, Package, attribute, child, children, tag
from ..symbols import as_drawn
from ..text_runs import LOWERED, RAISED, TextRun, joined, paragraph, written
from .charts import chart_blocks
from .equations import equation

_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I", "ea1": "一"}
_LABELS = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}


class Drawings:
    def __init__(self, package: Package, part: str, page: int = 0) -> None:
        self._package, self._part, self._page = package, part, page

    def blocks(self, element: Element) -> Iterator[str]:
        package = self._package
        if any(attribute(each, "hidden") in ("1", "true") for each in element.iterfind("*/{*}cNvPr")):
            return
        match tag(element):
            case "txBody":
                yield self.text(element)
            case "tbl":
                yield self._table(element)
            case "chart" if "chartex" in element.tag:
                package.omissions["chart"] += 1
            case "chart":
                yield from chart_blocks(package.xml(package.target(self._part, element)), self.text)
            case "relIds":  # This is SmartArt.
                points = package.xml(package.target(self._part, element, "dm")).iterfind(".//{*}pt/{*}t")
                yield "\n".join(filter(None, (paragraph(self.text(point), "-") for point in points)))
            case "pic":
                package.omissions["picture"] += 1
            case "oleObj" | "contentPart" | "control":
                package.omissions["embedded object"] += 1
            case _:
                for each in children(element):
                    yield from self.blocks(each)

    def text(self, body: Element | None) -> str:
        lines: list[str] = []
        # This holds the scheme and the last number of each level that is being numbered.
        counts: dict[int, tuple[str, int]] = {}
        for each in children(body, "p"):
            looks, text = child(each, "pPr"), written(self._runs(each))
            if not text.strip():
                continue
            level, label = min(int(attribute(looks, "lvl", "0")), 8), ""
            last = counts.get(level, ("", 0))
            counts = {above: count for above, count in counts.items() if above < level}
            numbering = child(looks, "buAutoNum")
            if numbering is None and child(looks, "buNone") is None and child(looks, "buChar") is None:
                numbering = child(body, "lstStyle", f"lvl{level + 1}pPr", "buAutoNum")
            if numbering is not None:
                kind, start = attribute(numbering, "type"), attribute(numbering, "startAt", "1")
                counts[level] = kind + start, last[1] + 1 if last[0] == kind + start else int(start)
                label = _label(kind, counts[level][1])
            lines.append(paragraph(text, label, level))
        return "\n".join(lines)

    def _runs(self, element: Element) -> Iterator[TextRun]:
        for each in children(element):
            if tag(each) == "br":
                yield TextRun("\n")
            elif tag(each) == "m":
                yield TextRun(f" {equation(each)} ")
            elif tag(each) in ("r", "fld"):
                yield self._run(each)

    def _run(self, run: Element) -> TextRun:
        looks, omissions = child(run, "rPr"), self._package.omissions
        text = str(self._page) if self._page and run.get("type") == "slidenum" else run.findtext("{*}t") or ""
        text = as_drawn(text, attribute(child(looks, "sym"), "typeface"), omissions, private_only=True)
        text = as_drawn(text, attribute(child(looks, "latin"), "typeface"), omissions)
        text = re.sub("_x000[BD]_", "\n", text)
        height = float(attribute(looks, "baseline", "0").rstrip("%"))
        link = child(looks, "hlinkClick")
        return TextRun(
            text.upper() if attribute(looks, "cap") == "all" else text,
            RAISED if height > 0 else LOWERED if height < 0 else "",
            attribute(looks, "strike", "noStrike") != "noStrike",
            "" if link is None or link.get("action") else self._package.target(self._part, link),
        )

    def _table(self, table: Element) -> str:
        grid, spans = [], []
        for row, line in enumerate(children(table, "tr")):
            cells = list(children(line, "tc"))
            is_covered = [bool({cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}) for cell in cells]
            grid.append(["" if is_covered[at] else joined(self.blocks(cell)) for at, cell in enumerate(cells)])
            for column, cell in enumerate(cells):
                if (size := (int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1)))) != (1, 1):
                    spans.append(MergedCells(row, column, *size))
        return document_table(grid, spans)


def _label(scheme: str, number: int) -> str:
    style = next((style for start, style in _NUMERALS.items() if scheme.startswith(start)), "1")
    return next((form for end, form in _LABELS.items() if scheme.endswith(end)), "{}").format(numeral(number, style))
