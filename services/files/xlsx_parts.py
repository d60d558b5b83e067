"""Edits the parts of an xlsx file that a new row touches besides its sheet: the list of sheets, styles and tables."""

import copy
import io
import posixpath
import re
import zipfile
from datetime import date
from itertools import count

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ...common.errors import UserError
from ..reading.package import Element, Package, child
from ..reading.sheets.sheet import Sheet

_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_DATE_CODE = "yyyy-mm-dd"
# These elements may come after the calculation's settings in a workbook.
_AFTER_CALCULATION = (
    *("oleSize", "customWorkbookViews", "pivotCaches", "smartTagPr", "smartTagTypes", "webPublishing"),
    *("fileRecoveryPr", "webPublishObjects", "extLst"),
)


def blank_workbook(title: str) -> bytes:
    import openpyxl

    book = openpyxl.Workbook()
    book.worksheets[0].title = _checked_title(title or "Rows")
    book.worksheets[0].sheet_format.defaultColWidth = 18  # A date in a narrower column shows as ####.
    book.save(written := io.BytesIO())
    return written.getvalue()


def new_element(parent: Element, local_name: str, **attributes: str) -> Element:
    return etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{local_name}", attributes)


def column_of(cell_address: str) -> int:
    column = 0
    for letter in cell_address.rstrip("0123456789").upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    return column - 1


class XlsxParts:
    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content, self._package = name, content, Package(name, content)
        self._edited: dict[str, Element] = {}
        self._archive: bytes | None = None
        self._book = self._package.related("", "officeDocument")
        self._styles = self._package.related(self._book, "styles")
        self._date_styles: dict[str, str] = {}
        book = self.xml(self._book)
        if (calculation := child(book, "calcPr")) is None:
            calculation = new_element(book, "calcPr")
            book.extend([each for each in book if etree.QName(each).localname in _AFTER_CALCULATION])
        calculation.set("fullCalcOnLoad", "1")  # The saved results of formulas do not count the new rows.
        settings = child(book, "workbookPr")
        from_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self._day_zero = date(1904, 1, 1) if from_1904 else date(1899, 12, 30)

    def xml(self, part: str) -> Element:
        """Return the part's root. What is changed in it is saved."""
        if part not in self._edited:
            self._edited[part], self._archive = self._package.xml(part), None
        return self._edited[part]

    def sheet(self, sheet: Sheet) -> str:
        """Return the name of the sheet's part, which is made if there is none."""
        for entry in self.xml(self._book).iterfind("{*}sheets/{*}sheet"):
            if entry.get("name").casefold() == sheet.title.casefold():
                if entry.get("state", "visible") != "visible":
                    raise UserError(f"The sheet '{sheet.title}' of {self._name} is hidden. Show it, or name another.")
                if child(self.xml(part := self._package.target(self._book, entry)), "sheetData") is None:
                    raise UserError(f"The sheet '{sheet.title}' of {self._name} has no cells. Name another.")
                return part
        return self._new_sheet(_checked_title(sheet.title))

    def tables_of(self, sheet: str) -> list[str]:
        return [link.target for link in self._package.relations(sheet).values() if link.kind == "table"]

    def extend_tables(self, sheet: str, header: int, row: int) -> None:
        """Extend a range that is formatted as a table over a row that is added right under it, as Excel does."""
        for table in map(self.xml, self.tables_of(sheet)):
            found = re.fullmatch(rf"([A-Z]+{header + 1}:[A-Z]+){row}", table.get("ref", ""))
            if found and table.get("totalsRowCount", "0") == "0":
                for element in (table, *table.iterfind("{*}autoFilter")):
                    element.set("ref", f"{found[1]}{row + 1}")

    def serial_number(self, day: date) -> int:
        return (day - self._day_zero).days

    def date_style(self, style: str | None) -> str:
        """Return the number of a style that is like this one, and shows a date."""
        style = style or "0"
        if style not in self._date_styles:
            self._date_styles[style] = (
                style if self._shows_date(style) else self._style_like(style, self._date_format())
            )
        return self._date_styles[style]

    def without_date(self, style: str) -> str:
        """Return a style like this one that shows no date, so that a number in the cell is not shown as one."""
        return self._style_like(style, "0") if self._shows_date(style) else style

    def archive_without(self, sheet: str) -> bytes:
        """Return the file without the sheet and its tables, which change with each row."""
        if self._archive is None:
            changing = {part.lower() for part in (sheet, *self.tables_of(sheet))}
            edited = {part.lower(): root for part, root in self._edited.items()}
            written = io.BytesIO()
            with zipfile.ZipFile(io.BytesIO(self._content)) as old, zipfile.ZipFile(written, "w") as new:
                for name in (name for name in old.namelist() if name.lower() not in changing):
                    if (root := edited.get(name.lower())) is None:
                        content = self._package.content(name)
                    else:
                        content = etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
                    new.writestr(name, content, zipfile.ZIP_DEFLATED)
            self._archive = written.getvalue()
        return self._archive

    def _cell_styles(self) -> Element:
        if not self._styles or (styles := child(self.xml(self._styles), "cellXfs")) is None:
            raise UserError(f"{self._name} has no styles, which a date needs. Save it once in a spreadsheet program.")
        return styles

    def _formats(self) -> dict[str, str]:
        found = self.xml(self._styles).iterfind("{*}numFmts/{*}numFmt")
        return {each.get("numFmtId"): each.get("formatCode") for each in found}

    def _shows_date(self, style: str) -> bool:
        from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

        number = self._cell_styles()[int(style)].get("numFmtId", "0")
        return is_date_format(self._formats().get(number) or BUILTIN_FORMATS.get(int(number)))

    def _date_format(self) -> str:
        known, root = self._formats(), self.xml(self._styles)
        if number := next((number for number, code in known.items() if code == _DATE_CODE), None):
            return number
        if (formats := child(root, "numFmts")) is None:
            root.insert(0, formats := new_element(root, "numFmts"))
        number = str(max([163, *map(int, known)]) + 1)
        new_element(formats, "numFmt", numFmtId=number, formatCode=_DATE_CODE)
        formats.set("count", str(len(formats)))
        return number

    def _style_like(self, style: str, number_format: str) -> str:
        styles = self._cell_styles()
        wanted = copy.deepcopy(styles[int(style)])
        wanted.attrib.update({"numFmtId": number_format, "applyNumberFormat": "1"})

        def form(element: Element) -> list[dict[str, str]]:
            return [dict(each.attrib) for each in element.iter()]

        if (found := next((at for at, each in enumerate(styles) if form(each) == form(wanted)), None)) is None:
            found, self._archive = len(styles), None
            styles.append(wanted)
            styles.set("count", str(len(styles)))
        return str(found)

    def _new_sheet(self, title: str) -> str:
        folder, name = posixpath.split(self._book)
        book, links = self.xml(self._book), self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))
        paths = (f"worksheets/sheet{number}.xml" for number in count(1))
        path = next(path for path in paths if posixpath.join(folder, path) not in self._package)
        part, taken = posixpath.join(folder, path), {link.get("Id") for link in links}
        link = next(f"rId{number}" for number in count(1) if f"rId{number}" not in taken)
        new_element(links, "Relationship", Id=link, Type=f"{_RELATIONS}/worksheet", Target=path)
        new_element(self.xml("[Content_Types].xml"), "Override", PartName=f"/{part}", ContentType=_SHEET_TYPE)
        sheets = book.find("{*}sheets")
        number = max(int(entry.get("sheetId")) for entry in sheets) + 1
        new_element(sheets, "sheet", name=title, sheetId=str(number)).set(f"{{{_RELATIONS}}}id", link)
        space = etree.QName(book).namespace
        root = self._edited[part] = etree.Element(f"{{{space}}}worksheet", nsmap={None: space})
        new_element(root, "sheetFormatPr", defaultColWidth="18", defaultRowHeight="15")
        new_element(root, "sheetData")
        return part


def _checked_title(title: str) -> str:
    if not re.fullmatch(r"[^\\/?*:\[\]\x00-\x1f]{1,31}", title) or "'" in (title[0], title[-1]):
        raise UserError(f"A sheet cannot be named '{title}'. Its name has up to 31 characters, and none of \\/?*:[].")
    return title
