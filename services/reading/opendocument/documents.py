"""Reads a whole odt, odp or ods file."""

from collections.abc import Iterator
from datetime import datetime

from ..contents import DocumentPart, locked, require_few
from ..formatting.shown import CellText, shown_number
from ..grid.table import MergedCells
from ..package import Element, Package, attribute, child, children, tag
from ..sheets.sheet import Sheet, Workbook, address, require_few_cells
from ..text_runs import joined, paragraph
from .styles import OpenDocumentStyles
from .text import TextReader, rows_of, span_of


class OpenDocument:
    def __init__(self, package: Package) -> None:
        if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
            raise locked(package.name)
        self._package = package
        content, shared = package.xml("content.xml"), package.xml("styles.xml")
        holders = ("font-face-decls", "styles", "automatic-styles")
        self._styles = OpenDocumentStyles(*(child(root, holder) for root in (shared, content) for holder in holders))
        self._text = TextReader(package, self._styles)
        self._text.controls = {attribute(each, "id"): each for each in content.iterfind(".//{*}form/*")}
        # Pages' headers and slides' masters have styles of their own, under the same names.
        self._master_text = TextReader(package, OpenDocumentStyles(*(child(shared, holder) for holder in holders)))
        self._masters = {
            attribute(each, "name"): each for each in children(child(shared, "master-styles"), "master-page")
        }
        self._body = next(children(child(content, "body")), None)
        if self._body is None:
            raise ValueError("it has no content")
        self.is_spreadsheet = tag(self._body) == "spreadsheet"

    def parts(self) -> list[DocumentPart]:
        if pages := list(children(self._body, "page")):
            require_few(self._package.name, len(pages))
            texts = (joined(self._slide(page, number)) for number, page in enumerate(pages, 1))
            return [DocumentPart(text, number, f"slide {number}", "markdown") for number, text in enumerate(texts, 1)]
        blocks = [
            *self._margins("header"),
            *self._text.blocks(self._body),
            *self._text.asides,
            *self._margins("footer"),
        ]
        return [DocumentPart(joined(blocks), form="markdown")]

    def _margins(self, kind: str) -> list[str]:
        found = (each for master in self._masters.values() for each in master if tag(each).startswith(kind))
        shown = (each for each in found if attribute(each, "display") != "false")
        return list(dict.fromkeys(joined(self._master_text.blocks(each)) for each in shown))

    def _slide(self, page: Element, number: int) -> Iterator[str]:
        text = self._text
        text.page = number
        titles = [shape for shape in page if attribute(shape, "class") == "title"]
        yield from (paragraph(joined(text.blocks(shape)), heading=1) for shape in titles)
        looks = self._styles.looks("drawing-page", attribute(page, "style-name"))
        if looks.get("visibility") == "hidden":
            yield "(This slide is hidden in the show.)"
        yield from (block for shape in page if shape not in titles for block in text.blocks(shape))
        used = {attribute(page, f"use-{kind}-name") for kind in ("header", "footer", "date-time")}
        declared = children(self._body, "header-decl", "footer-decl", "date-time-decl")
        yield from (each.text or "" for each in declared if attribute(each, "name") in used)
        if looks.get("background-objects-visible") != "false":
            own = (
                each
                for each in children(self._masters.get(attribute(page, "master-page-name")))
                if not attribute(each, "class")
            )
            yield from (block for shape in own for block in self._master_text.blocks(shape))
        for shape in children(child(page, "notes")):
            if attribute(shape, "class") in ("notes", "") and (notes := joined(text.blocks(shape))):
                yield f"Notes: {notes}"

    def workbook(self) -> Workbook:
        settings = self._package.xml("settings.xml").iter("{*}config-item")
        active = next((each.text for each in settings if attribute(each, "name") == "ActiveTable"), "")
        sheets = []
        for table in children(self._body, "table"):
            if self._styles.looks("table", attribute(table, "style-name")).get("display") == "false":
                self._package.omissions["hidden sheet"] += 1
            else:
                sheets.append(Sheet(attribute(table, "name"), attribute(table, "name") == active))
                self._fill(sheets[-1], table)
        return Workbook(sheets, self._package.omissions)

    def _fill(self, sheet: Sheet, table: Element) -> None:
        sheet.asides += self._text.blocks(child(table, "shapes"))
        row = count = 0
        for line in rows_of(table):
            height, column = int(attribute(line, "number-rows-repeated", "1")), 0
            for cell in children(line):
                width = int(attribute(cell, "number-columns-repeated", "1"))
                if (size := span_of(cell)) != (1, 1):
                    sheet.merged.append(MergedCells(row, column, *size))
                if tag(cell) == "table-cell" and (text := self._shown(sheet, cell, row, column)).strip():
                    require_few_cells(self._package.name, count := count + height * width)
                    for below in range(row, row + height):
                        sheet.cells.setdefault(below, {}).update(dict.fromkeys(range(column, column + width), text))
                column += width
            if attribute(line, "visibility", "visible") != "visible" and row in sheet.cells:
                sheet.hidden_rows.update(range(row, row + height))
            row += height

    def _shown(self, sheet: Sheet, cell: Element, row: int, column: int) -> str:
        """Return a cell's text, which the file holds as it was shown when it was saved."""
        style = attribute(cell, "style-name")
        lines = []
        for each in cell:
            if tag(each) == "p":
                lines.append(self._text.line(each, self._styles.looks("table-cell", style)))
            elif tag(each) == "annotation":
                sheet.asides.append(
                    f"Note on {address(row, column)}: {' '.join(map(self._text.line, children(each, 'p')))}"
                )
            else:
                sheet.asides += self._text.blocks(each)
        text = "\n".join(lines)
        if number := attribute(cell, "value"):
            if lines:
                return CellText.of(" ".join(text.split()), float(number))
            return shown_number(float(number), self._styles.format_code("table-cell", style))
        if day := attribute(cell, "date-value"):
            in_digits = len(text.replace("-", "/").replace(".", "/").split("/")) >= 3
            return CellText.of(text or day, datetime.fromisoformat(day).replace(tzinfo=None), in_digits=in_digits)
        if not lines and not attribute(cell, "value-type") and (formula := attribute(cell, "formula")):
            sheet.uncalculated.append(address(row, column))
            return formula.removeprefix("of:")
        return text or attribute(cell, "string-value") or attribute(cell, "boolean-value").upper()
