"""Reads charts and equations, which are small documents within a document."""

import re
from collections.abc import Iterator

from ..formatting.shown import shown_number
from ..office.charts import chart_table, with_shares
from ..package import Element, Package, attribute, child, children, tag
from .styles import OpenDocumentStyles

_BETWEEN = {"mfrac": "/", "msup": "^", "msub": "_", "mroot": " root "}


def object_blocks(package: Package, folder: str) -> Iterator[str]:
    root = package.xml(f"{folder.removeprefix('./').rstrip('/')}/content.xml")
    if tag(root) == "math":
        yield _formula(root)
    elif (chart := child(root, "body", "chart", "chart")) is not None:
        titles = (each for each in chart.iter("{*}title", "{*}subtitle", "{*}data-label"))
        yield from (" ".join("".join(line.itertext()) for line in title) for title in titles)
        yield _values(chart, OpenDocumentStyles(child(root, "automatic-styles")))
    else:
        package.omissions["embedded object"] += 1


def _formula(element: Element) -> str:
    parts = [_formula(each) for each in children(element) if not tag(each).startswith("annotation")]
    match tag(element):
        case "msqrt":
            return f"√({' '.join(parts)})"
        case "msubsup" | "munderover" if len(parts) == 3:
            return "{}_({})^({})".format(*parts)
        case kind if kind in _BETWEEN:
            return _BETWEEN[kind].join(f"({part})" if " " in part else part for part in parts)
    return " ".join(parts) or (element.text or "").strip()


def _values(chart: Element, styles: OpenDocumentStyles) -> str:
    """Return the table that a chart keeps of its values, which has a series in each column or in each row."""
    grid = [list(children(row, "table-cell")) for row in chart.iter("{*}table-row")]
    series = list(chart.iter("{*}series"))
    cells = re.findall(r"\$?([A-Z]+)\$?\d+", attribute(next(iter(series), None), "values-cell-range-address"))
    lines = grid if len(set(cells)) > 1 else list(zip(*grid, strict=False))
    # The axis styles the categories, and each series styles its own line, if series and lines match up.
    owners = [next(chart.iter("{*}axis"), None), *(series if len(series) == len(lines) - 1 else ())]
    columns = []
    for number, (head, *line) in enumerate(lines):
        style = attribute(owners[number] if number < len(owners) else None, "style-name")
        shown = {place: _shown(cell, styles.format_code("chart", style)) for place, cell in enumerate(line)}
        has_shares = "percentage" in styles.looks("chart", style).get("data-label-number", "")
        columns.append((_shown(head, "") or "Category", with_shares(shown, "0%") if has_shares else shown))
    return chart_table(columns)


def _shown(cell: Element, code: str) -> str:
    if number := attribute(cell, "value"):
        return "" if number == "NaN" else shown_number(float(number), code)
    return " ".join("".join(line.itertext()) for line in cell.iter("{*}p"))
