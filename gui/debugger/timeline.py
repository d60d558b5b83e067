"""The timeline dock: move through the shown run, and see what is pending while it is paused."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QTreeWidgetItem, QWidget

from ...common.text import one_line
from ...flows.events import Paused
from ...flows.values import as_text
from ..run_view import RunView
from ..widgets.basics import Table, button, column, icon_button, label, page, row, tooltip
from .lanes import Lanes


class Timeline(QWidget):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self._paused: Paused | None = None
        self.lanes = Lanes(view)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Step")
        self.slider.valueChanged.connect(view.go_to)
        self.place = label(role="hint", wrap=False)
        back = icon_button("chevron-left", "Step back (Shift+F10)", lambda: view.go_to(view.position - 1))
        forward = icon_button("chevron-right", "Step forward", lambda: view.go_to(view.position + 1))
        newest = icon_button("page-last", "Follow the newest step", lambda: view.go_to(None))
        self._controls = page(row(back, forward, newest, self.slider, self.place))
        self.reason = label(role="warning")
        self.pending = Table(["Pending", "Value"], "Nothing is pending.")
        self.pending.setRootIsDecorated(True)
        self.pending.setColumnWidth(0, 150)
        self.edit_button = button("Edit next inputs…", lambda: None, icon_name="pencil-outline")
        self.pending.itemDoubleClicked.connect(self.edit_button.click)
        self._pause_side = page(column(self.reason, self.pending, self.edit_button))
        self._pause_side.setFixedWidth(290)
        self.setLayout(row(column(self._controls, self.lanes), self._pause_side, margin=8))
        view.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        view = self._view
        record = view.record
        self._controls.setVisible(bool(record and record.steps))
        if record:
            with QSignalBlocker(self.slider):
                self.slider.setRange(1, max(1, len(record.steps)))
                self.slider.setValue(view.position)
            status = "paused" if record.paused else record.status
            self.place.setText(f"Step {view.position:,} of {len(record.steps):,} · {record.id[:8]} {status}")
        paused = record.paused if record else None
        self._pause_side.setVisible(paused is not None)
        if paused and paused is not self._paused:
            self.reason.setText(one_line(paused.reason, 160))
            self.edit_button.setEnabled(bool(paused.pending) and not paused.failed_step)
            self.pending.clear()
            for index, event in enumerate(paused.pending):
                item = QTreeWidgetItem(
                    self.pending, [f"{view.name_now(event.block)}.{event.event}", "next" * (not index)]
                )
                for pin, value in event.inputs.items():
                    QTreeWidgetItem(item, [pin, one_line(as_text(value))]).setToolTip(1, tooltip(as_text(value)))
                item.setExpanded(not index)
        self._paused = paused
