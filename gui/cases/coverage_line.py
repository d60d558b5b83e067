"""Marks on the canvas what no case reaches, and says above it what the marks mean."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from ...common.text import counted
from ...flows.document.flow import Flow
from ...flows.document.own_types import body_of, inner_type
from ...lab.cases.report import Report
from ..canvas.block_appearance import Unreached
from ..canvas.canvas import Canvas
from ..document import Document
from ..widgets.basics import button, icon_button, label, row, set_role
from .cases import UNSAVED, Cases


class CoverageLine(QFrame):
    toggled = Signal()

    def __init__(self, cases: Cases, canvas: Canvas) -> None:
        super().__init__()
        self._cases, self._canvas = cases, canvas
        self.text, self._run = label(), button("Run cases", cases.start)
        layout = row(self.text, self._run, icon_button("close", "Hide these marks", self.toggle), margin=5)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        set_role(self, "notice")
        self.hide()
        for signal in (cases.changed, cases.work.changed, canvas.document.changed):
            signal.connect(self._refresh)

    def toggle(self) -> None:
        self.setVisible(self.isHidden())
        self._canvas.drawing.show_unreached({})
        self._refresh()
        self.toggled.emit()

    def _refresh(self) -> None:
        if self.isHidden():
            return
        cases, document = self._cases, self._canvas.document
        report = cases.standing.report if cases.standing and not cases.is_stale else None
        marks = _marks(document, report) if report and not document.in_plan else {}
        self._canvas.drawing.show_unreached(marks)
        self._run.setVisible(report is None and bool(cases.stamp) and not cases.work.busy)
        self.text.setText(_legend(report, marks) if report else _why_not(cases))


def _why_not(cases: Cases) -> str:
    if not cases.stamp:
        return "The flow has no cases, so none of it is tested." if cases.files else UNSAVED
    if cases.standing:
        return "What no case reaches is not marked, as the flow or its cases have changed since they last ran."
    return "Run the cases to see which blocks and exits none of them reaches."


def _legend(report: Report, marks: dict[str, Unreached]) -> str:
    blocks, exits = len(report.unreached_blocks), len(report.unreached_exits)
    if not blocks and not exits:
        return "The cases reach every block, and take every exit."
    counts = " and ".join(counted(count, noun) for count, noun in ((blocks, "block"), (exits, "exit")) if count)
    legend = f"⊘ marks what no case reaches: {counts} in the whole flow."
    if any(mark.inside for mark in marks.values()):
        return f"{legend} Double-click a block that is marked “inside” to see its part."
    return legend if marks else f"{legend} None of that lies in here."


def _marks(document: Document, report: Report) -> dict[str, Unreached]:
    """Return the marks of the blocks on the canvas."""
    prefix, blocks = f"{document.flow.name}/" if document.place else "", set(report.unreached_blocks)
    exits: dict[str, list[str]] = {}
    for key, _, event in (each.partition(".") for each in report.unreached_exits):
        exits.setdefault(key, []).append(event)
    types = {key.rpartition("/")[0] for key in (*blocks, *exits)}
    marks = {}
    for name, spec in document.flow.blocks.items():
        is_missed = prefix + name in blocks
        inside = not is_missed and _holds_any(document.state.flow, inner_type(document.flow, spec), types, set())
        marks[name] = Unreached(is_missed, tuple(exits.get(prefix + name, ())), inside)
    return {name: mark for name, mark in marks.items() if any(mark)}


def _holds_any(flow: Flow, kind: str | None, types: set[str], seen: set[str]) -> bool:
    if kind is None or kind in seen:
        return False
    seen.add(kind)
    inner = (inner_type(flow, spec) for spec in body_of(flow, kind).blocks.values())
    return kind in types or any(_holds_any(flow, each, types, seen) for each in inner)
