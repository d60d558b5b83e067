"""PowerPoint's pptx, slide by slide."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...common.errors import UserError
from .contents import Contents, Part, require_few
from .merged_cells import Span, unmerged
from .raised_text import with_signs
from .tables import header_lines, line_of

# Parsed, it takes some twenty times as much.
_MAX_XML_BYTES = 20_000_000


def read_slides(name: str, content: bytes) -> Contents:
    from pptx import Presentation

    for entry in zipfile.ZipFile(io.BytesIO(content)).infolist():
        if entry.filename.endswith(".xml") and entry.file_size > _MAX_XML_BYTES:
            raise UserError(
                f"{name} has a part that unpacks to more than the limit of {_MAX_XML_BYTES // 1_000_000} MB."
            )
    slides = Presentation(io.BytesIO(content)).slides
    require_few(name, len(slides))
    return Contents(
        [Part(_text(name, slide), number, f"slide {number}", "markdown") for number, slide in enumerate(slides, 1)]
    )


def _text(name: str, slide: Any) -> str:
    title = slide.shapes.title
    blocks = [f"# {' '.join(title.text.split())}"] if title is not None and title.text.strip() else []
    blocks += _blocks(name, (shape for shape in slide.shapes if shape != title))
    notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    if notes is not None and notes.text.strip():
        blocks.append(f"Notes: {notes.text}")
    return with_signs("\n\n".join(block for block in blocks if block.strip())).replace("\v", "\n")


def _blocks(name: str, shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):  # a group
            yield from _blocks(name, shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield _merged_table(name, [list(row.cells) for row in shape.table.rows])
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _merged_table(name: str, rows: Sequence[Sequence[Any]]) -> str:
    spans = [
        Span(row, column, cell.span_height, cell.span_width)
        for row, cells in enumerate(rows)
        for column, cell in enumerate(cells)
        if cell.is_merge_origin
    ]
    return unmerged(name, _table([[cell.text for cell in cells] for cells in rows]), spans)


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield chart.chart_title.text_frame.text
    try:
        for plot in chart.plots:
            columns = [["Category", *plot.categories], *([series.name, *series.values] for series in plot.series)]
            yield _table(list(zip(*columns, strict=False)))
    except (ValueError, NotImplementedError):  # python-pptx does not know every kind of chart
        yield "(a chart)"


def _table(rows: Sequence[Sequence[object]]) -> str:
    def shown(cell: object) -> str:
        text = f"{cell:.15g}" if isinstance(cell, float) else "" if cell is None else str(cell)
        return " ".join(text.split()).replace("|", "\\|")

    texts = [[shown(cell) for cell in row] for row in rows]
    return "\n".join([header_lines(texts[0]), *map(line_of, texts[1:])]) if rows else ""
