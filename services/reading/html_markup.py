"""Rewrites what Markdown cannot say, before a page is converted: raised text, merged cells and form values."""

import re

import lxml.html
from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ...common.errors import UserError
from .contents import require_short
from .grid.table import MergedCells, table_in
from .package import Element
from .text_runs import CHECKED, LOWERED, RAISED, UNCHECKED, shifted

_MAY_HAVE_ANY = re.compile(r"<su[pb]\b|(?:row|col)span|vertical-align:\s*su|line-through|<input|<select", re.IGNORECASE)
_MAX_COLUMNS = 1000


def simplified(name: str, source: str) -> str:
    if not _MAY_HAVE_ANY.search(source):
        return source
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    page = lxml.html.document_fromstring(source.encode(), parser)
    if any(fault.level_name == "FATAL" for fault in parser.error_log):
        raise UserError(f"{name} is nested too deeply to be read.")
    for element in list(page.iter("input", "select")):
        _show_value(element)
    for element in list(page.iter(etree.Element)):
        _mark(element)
    for table in reversed(list(page.iter("table"))):
        _unmerge(name, table)
    return str(lxml.html.tostring(page, encoding="unicode"))


def _show_value(control: Element) -> None:
    kind = (control.get("type") or "text").lower()
    if control.tag == "select":
        options = list(control.iter("option"))
        text = ", ".join(
            each.text_content() for each in [one for one in options if "selected" in one.attrib] or options[:1]
        )
    elif kind in ("checkbox", "radio"):
        text = CHECKED if "checked" in control.attrib else UNCHECKED
    else:
        text = "" if kind in ("hidden", "password") else control.get("value", "")
    control[:], control.tag, control.text = [], "span", f" {text} "


def _mark(element: Element) -> None:
    style = "".join(element.get("style", "").lower().split())
    if "line-through" in style and element.tag in ("span", "font", "b", "i"):
        element.tag = "del"
    is_raised = element.tag == "sup" or "vertical-align:super" in style
    if element.getparent() is None or not (is_raised or element.tag == "sub" or "vertical-align:sub" in style):
        return
    while not element.tail and (twin := element.getnext()) is not None and twin.tag == element.tag != "span":
        element[:], element.text = [], element.text_content() + twin.text_content()
        twin.drop_tree()
    earlier = element.getprevious()
    before = element.getparent().text if earlier is None else earlier.tail or earlier.text_content()
    later = element.getnext()
    after = element.tail or ("" if later is None or later.tag in ("sup", "sub") else later.text_content())
    text = shifted(before or "0", element.text_content(), after, RAISED if is_raised else LOWERED)
    element[:], element.tag, element.text = [], "span", text


def _unmerge(name: str, table: Element) -> None:
    rows = [cells for row in table.xpath("tr|*/tr") if (cells := row.xpath("td|th"))]
    if table.find(".//table") is not None or all(_size(cell) == (1, 1) for cells in rows for cell in cells):
        return
    grid, spans, length = list[list[str]](), list[MergedCells](), 0
    # This maps each column to the row at which it is free again.
    taken: dict[int, int] = {}
    for row, cells in enumerate(rows):
        line: list[str] = []
        for cell in cells:
            while taken.get(len(line), 0) > row:
                line.append("")
            height, width = _size(cell)
            if (height, width) != (1, 1):
                spans.append(MergedCells(row, len(line), height, width))
                taken |= dict.fromkeys(range(len(line), len(line) + width), row + height)
            line += [_text_of(cell), *[""] * (width - 1)]
        grid.append(line)
        require_short(name, length := length + len(line))
    width = max(map(len, grid))
    require_short(name, width * len(grid))
    found = table_in([line + [""] * (width - len(line)) for line in grid], spans)
    require_short(name, sum(len(text) for line in found.rows for text in line))
    for title in [*(each.text_content() for each in table.iterfind("caption")), *found.titles]:
        table.addprevious(lxml.html.Element("p"))
        table.getprevious().text = title
    table[:] = []
    for number, texts in enumerate([found.columns, *found.rows]):
        line = etree.SubElement(table, "tr")
        for text in texts:
            etree.SubElement(line, "td" if number else "th").text = text


def _text_of(cell: Element) -> str:
    for each in cell.iter("br", "p", "div", "li"):
        each.text, each.tail = f" {each.text or ''}", f" {each.tail or ''}"
    for each in cell.iter("del", "s", "strike"):
        each.text, each.tail = f"~~{each.text or ''}", f"~~{each.tail or ''}"
    for link in cell.iterfind(".//a[@href]"):
        link.text, link.tail = f"[{link.text or ''}", f"]({link.get('href')}){link.tail or ''}"
    etree.strip_elements(cell, "script", "style", with_tail=False)
    return " ".join(cell.text_content().split())


def _size(cell: Element) -> tuple[int, int]:
    height, width = (
        given if (given := cell.get(key, "").strip()[:9]).isdecimal() else "1" for key in ("rowspan", "colspan")
    )
    return max(int(height), 1), min(max(int(width), 1), _MAX_COLUMNS)
