"""Lists a flow's earlier scores, and says which of them still hold."""

from datetime import datetime

from PySide6.QtWidgets import QTreeWidgetItem

from ...common.text import one_line
from ...lab.evaluating.evaluation import totals_text
from ...lab.saved_state import Basis, Score
from ..widgets.basics import TableWidget, tooltip
from .results import strike

_COLUMNS = {"When": 92, "Variant": 110, "Score (95%)": 160, "Right": 76, "Holds": 190, "Dataset": 110, "Metric": 90}


class Scores(TableWidget):
    def __init__(self) -> None:
        super().__init__(
            [*_COLUMNS, "Model"], "Each finished evaluation is listed here, also those of promptblocks eval."
        )
        for index, width in enumerate(_COLUMNS.values()):
            self.setColumnWidth(index, width)

    def show_scores(self, scores: list[Score], now: Basis) -> None:
        self.clear()
        for score in scores:
            totals, changes = totals_text(score.totals), score.basis.changes(now)
            texts = [f"{datetime.fromtimestamp(score.at):%m-%d %H:%M}", score.variant, totals["Score (95%)"]]
            texts += [totals["Right"], f"Stale: {', '.join(changes)} changed" if changes else "Current"]
            texts += [score.dataset, score.metric, ", ".join(score.models)]
            item = QTreeWidgetItem(self, [one_line(text, 200) for text in texts])
            for index, text in enumerate(texts):
                item.setToolTip(index, tooltip(text))
            if changes:
                strike(item, range(2, 4))
