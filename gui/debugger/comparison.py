"""Shows two runs side by side, opened at the step where they diverge."""

import html
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QTextBrowser, QTreeWidgetItem, QWidget

from ...common.text import one_line
from ...flows.blocks.registry import Registry
from ...flows.blocks.titles import path_words
from ...flows.engine.record import RunRecord
from ...runtime.compare import Pair, Piece, parting, shortened, verdict
from ..theme import theme
from ..widgets.basics import TableWidget, button, column, label, row

_MAX_LISTED = 2000
_MAX_PIECE = 20_000


class Comparison(QDialog):
    def __init__(
        self, parent: QWidget, left: RunRecord, right: RunRecord, pairs: list[Pair], registry: Registry
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Compare runs")
        self._titles = [f"{run.id[:8]}: {one_line(run.start.request.message, 36)}" for run in (left, right)]
        first = parting(pairs)
        at = next((index for index, pair in enumerate(pairs) if pair is first), 0)
        start = max(0, at - _MAX_LISTED // 2)
        self._pairs = pairs[start : start + _MAX_LISTED]
        words_for = partial(path_words, right.start.flow, registry)
        self.verdict = label(verdict(pairs, words_for), "name")
        self.steps = TableWidget(["Block", "Left", "Right", ""])
        self.steps.setFixedWidth(380)
        for index, width in enumerate((190, 48, 48)):
            self.steps.setColumnWidth(index, width)
        for pair in self._pairs:
            state = (
                "same"
                if pair.same
                else "differs"
                if pair.left and pair.right
                else "left only"
                if pair.left
                else "right only"
            )
            item = QTreeWidgetItem(
                self.steps,
                [
                    words_for(pair.block),
                    *(str(s.number) if s else "" for s in (pair.left, pair.right)),
                    state,
                ],
            )
            item.setForeground(3, QColor(theme.colours.muted if pair.same else theme.colours.warning))
        self.words = QTextBrowser(openLinks=False)
        self.steps.currentItemChanged.connect(self._show)
        if item := self.steps.topLevelItem(at - start):
            self.steps.setCurrentItem(item)
        self.setLayout(
            column(self.verdict, row(self.steps, self.words), row(None, button("Close", self.accept)), margin=12)
        )
        self.resize(1080, 600)

    def _show(self, item: QTreeWidgetItem) -> None:
        pair, colours = self._pairs[self.steps.indexOfTopLevelItem(item)], theme.colours
        rows = ["".join(f"<th width='50%' align='left'>{html.escape(title)}</th>" for title in self._titles)]
        for difference in pair.differences:
            pieces = shortened(difference.words())
            rows.append(f"<td colspan='2' style='color:{colours.muted}'>{html.escape(difference.part)}</td>")
            rows.append(_cell(pieces, "removed", colours.removed) + _cell(pieces, "added", colours.added))
        if pair.same:
            rows.append("<td colspan='2'>This step is the same in both runs.</td>")
        self.words.setHtml(
            f"<table width='100%' cellpadding='5' cellspacing='3'><tr>{'</tr><tr>'.join(rows)}</tr></table>"
        )


def _cell(pieces: list[Piece], own: str, colour: str) -> str:
    spans = (
        f"<span style='{f'background:{colour}' if kind == own else ''}'>{html.escape(text[:_MAX_PIECE])}</span>"
        for kind, text in pieces
        if kind in ("same", own)
    )
    return f"<td bgcolor='{theme.colours.field}'><p style='white-space:pre-wrap'>{''.join(spans)}</p></td>"
