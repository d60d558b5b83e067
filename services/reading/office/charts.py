"""Reads a chart as its titles and a table of its values."""

from collections.abc import Callable, Iterator

from ..formatting.shown import shown_number
from ..grid.markdown import as_cells, header_lines, line_of
from ..package import Element, attribute, child, children, tag, value


def chart_blocks(space: Element, text_of: Callable[[Element], str]) -> Iterator[str]:
    """Yield a chart's titles and tables. `text_of` reads formatted text, such as titles and typed labels."""
    from_1904 = child(space, "date1904") is not None and value(space, "date1904", default="1") in ("1", "true")
    yield from (text_of(each) for each in space.iter("{*}rich"))
    yield from (" ".join(_points(child(title, "tx")).values()) for title in space.iter("{*}title"))
    area = child(space, "chart", "plotArea")
    axis_code = next((_own_code(axis) for axis in children(area, "dateAx", "catAx")), "")
    for plot in children(area):
        columns: list[tuple[str, dict[int, str]]] = []
        for number, series in enumerate(children(plot, "ser"), 1):
            name = " ".join(_points(child(series, "tx")).values()) or f"Series {number}"
            labels = child(series, "dLbls") if child(series, "dLbls") is not None else child(plot, "dLbls")
            for data in children(series, "cat", "xVal", "val", "yVal", "bubbleSize"):
                if tag(data) in ("cat", "xVal"):
                    column = "Category" if tag(data) == "cat" else "X", _points(data, axis_code, from_1904)
                    columns += [] if column in columns else [column]
                elif value(labels, "showPercent") in ("1", "true"):
                    columns.append((name, with_shares(_points(data), _own_code(labels) or "0%")))
                else:
                    title = f"{name}, size" if tag(data) == "bubbleSize" else name
                    columns.append((title, _points(data, _own_code(labels), from_1904)))
        yield chart_table(columns)


def chart_table(columns: list[tuple[str, dict[int, str]]]) -> str:
    """Return a Markdown table of the columns, each given as its name and its cells by their row."""
    places = sorted({place for _, cells in columns for place in cells})
    rows = (line_of(as_cells([cells.get(place, "") for _, cells in columns])) for place in places)
    return "\n".join([header_lines(as_cells([name for name, _ in columns])), *rows]) if places else ""


def with_shares(cells: dict[int, str], code: str) -> dict[int, str]:
    """Add each value's share to it. A pie may show shares in place of values, and the file holds only the values."""
    sizes = {place: abs(getattr(cell, "value", 0)) for place, cell in cells.items()}
    total = sum(sizes.values()) or 1
    return {place: f"{cell} ({shown_number(sizes[place] / total, code)})" for place, cell in cells.items()}


def _own_code(element: Element | None) -> str:
    given = child(element, "numFmt")
    return attribute(given, "formatCode") if attribute(given, "sourceLinked") not in ("1", "true") else ""


def _points(data: Element | None, code: str = "", from_1904: bool = False) -> dict[int, str]:
    """Return the values that the chart has kept of its sheet, by their place. Groups come before their members."""
    found: dict[int, str] = {}
    for each in () if data is None else data.iter("{*}v"):
        point, text = each.getparent(), each.text or ""
        holder, place = point.getparent(), int(point.get("idx", 0))
        if tag(holder) in ("numCache", "numLit") and text and not text.startswith("#"):
            own = code or point.get("formatCode") or holder.findtext("{*}formatCode") or ""
            text = shown_number(float(text), own, from_1904=from_1904)
        found[place] = f"{text} {found[place]}" if place in found else text
    return found
