"""Why the run is paused, and the events that are pending."""

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from ...common.text import one_line
from ...flows.document.values import as_text
from ...flows.engine.events import Paused
from ..run_view import RunView
from ..widgets.basics import Table, button, column, label, row, tooltip

_MAX_ROWS = 7


class PendingEvents(QWidget):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self._paused: Paused | None = None
        self.reason = label(role="warning")
        self.table = Table(["Pending", "Value"])
        self.table.setRootIsDecorated(True)
        self.table.setIndentation(12)
        self.table.setColumnWidth(0, 135)
        self.edit_button = button("Edit next inputs…", lambda: None, icon_name="pencil-outline")
        self.table.itemDoubleClicked.connect(self.edit_button.click)
        self.setLayout(column(self.reason, self.table, row(self.edit_button, None), margin=8, spacing=4))
        view.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        view = self._view
        paused = view.record.paused if view.record else None
        self.setVisible(paused is not None)
        if paused and paused is not self._paused:
            self.reason.setText(one_line(paused.reason, 300))
            self.edit_button.setVisible(bool(paused.pending) and not paused.failed_step)
            self.table.clear()
            for index, event in enumerate(paused.pending):
                item = QTreeWidgetItem(
                    self.table, [f"{view.name_now(event.block)}.{event.event}", "next" * (not index)]
                )
                for pin, value in event.inputs.items():
                    QTreeWidgetItem(item, [pin, one_line(as_text(value))]).setToolTip(1, tooltip(as_text(value)))
                item.setExpanded(not index)
            rows = len(paused.pending) + sum(len(event.inputs) for event in paused.pending[:1])
            self.table.setVisible(rows > 0)
            self.table.setFixedHeight((min(rows, _MAX_ROWS) + 1) * (self.fontMetrics().height() + 8) + 10)
        self._paused = paused
