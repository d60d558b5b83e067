"""Reads the open chart from the document, and writes edits of it back."""

from collections.abc import Hashable

from ...flows.document.own_types import resolved
from ...flows.editing import edits
from ...flows.values.json_values import Values
from ...nodes.structure.chart import Chart
from ...nodes.structure.chart_edits import drawn_chart, with_chart
from ..document import Document


def chart_settings(document: Document) -> Values:
    assert document.chart is not None
    return resolved(document.flow, document.flow.blocks[document.chart]).settings


def open_chart(document: Document) -> Chart:
    """Return the open chart, with the block's pins and variables if they are valid."""
    assert document.chart is not None
    drawn, block = drawn_chart(chart_settings(document)), document.registry.build(document.flow, document.chart).block
    parts = {key: getattr(drawn, key) for key in ("states", "transitions", "layout")}
    return block.settings.model_copy(update=parts) if block else drawn


def apply_chart(document: Document, text: str, chart: Chart, *, merge: Hashable = None, author: object = None) -> None:
    assert document.chart is not None
    flow = edits.set_settings(
        document.flow, document.registry, document.chart, with_chart(chart_settings(document), chart)
    )
    document.apply(text, flow, merge=merge, author=author)
