"""Shows the rounds of a search as a plot and a list, with the chosen one's difference, answers and votes."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTabWidget, QTreeWidgetItem, QWidget

from ...common.text import one_line
from ...flows.values.json_values import Values
from ...lab.optimising.search_report import as_text_of
from ..theme import theme
from ..widgets.basics import TableWidget, column, row, tooltip
from .difference import DifferenceView
from .rounds_plot import RoundsPlot


class RoundsView(QWidget):
    chosen_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rounds: list[Values] = []
        self.plot, self.difference = RoundsPlot(), DifferenceView()
        self.table = TableWidget(
            ["", "Change", "Result", "Tokens"], "Each round tries one change, and keeps it if it wins."
        )
        self.answers = TableWidget(["Question", "Answer", "Best so far", "Expected or votes"])
        for table, widths in ((self.table, (62, 190, 170, 50)), (self.answers, (140, 120, 120))):
            for index, width in enumerate(widths):
                table.setColumnWidth(index, width)
        details = QTabWidget()
        details.addTab(self.difference, "Difference from the best before it")
        details.addTab(self.answers, "Answers")
        left = column(self.plot, self.table)
        left.setStretch(0, 2)
        left.setStretch(1, 3)
        layout = row(left, details, spacing=10)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.plot.picked.connect(self._choose)
        self.table.currentItemChanged.connect(self._show_chosen)

    @property
    def chosen(self) -> Values | None:
        at = self.table.currentIndex().row()
        return self.rounds[at] if 0 <= at < len(self.rounds) else None

    def show_rounds(self, rounds: list[Values]) -> None:
        """List the rounds. The selection follows the best round, unless the user has moved it."""
        at = self.table.currentIndex().row()
        follows = at in (-1, self._best) or at >= len(rounds)
        self.table.clear()
        self.rounds = rounds
        for record in rounds:
            outcome = "" if record["kind"] == "start" else "won" if record["won"] else "lost"
            texts = [f"{record['round']} {outcome}", record["change"], record["reason"], f"{record['tokens']:,}"]
            _add(self.table, texts, 0, record["won"] if outcome else None)
        self._choose(self._best if follows else at)
        self._show_chosen()

    @property
    def _best(self) -> int:
        return max((index for index, record in enumerate(self.rounds) if record["won"]), default=0)

    def _choose(self, index: int) -> None:
        if item := self.table.topLevelItem(index):
            self.table.setCurrentItem(item)

    def _show_chosen(self) -> None:
        record = self.chosen
        self.plot.show_rounds(self.rounds, self.table.currentIndex().row())
        self.answers.clear()
        self.difference.clear()
        if record:
            self.difference.show_change(as_text_of(self.rounds[record["against"] - 1]), as_text_of(record))
            for answer in record["answers"]:
                votes = (vote["chosen"] for vote in record["votes"] if vote["question"] == answer["question"])
                told = "; ".join(" and ".join(side or "neither" for side in vote) for vote in votes)
                texts = [
                    answer["question"],
                    answer["error"] or answer["answer"],
                    answer["best"],
                    told or answer["expected"],
                ]
                _add(self.answers, texts, 1, answer["right"])
        self.chosen_changed.emit()


def _add(table: TableWidget, texts: list[str], marked: int, good: bool | None) -> None:
    item = QTreeWidgetItem(table, [one_line(text, 200) for text in texts])
    for index, text in enumerate(texts):
        item.setToolTip(index, tooltip(text))
    if good is not None:
        item.setForeground(marked, QColor(theme.colours.active if good else theme.colours.error))
