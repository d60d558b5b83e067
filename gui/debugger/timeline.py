"""Shows the timeline dock, in which the user moves through the shown run."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QWidget

from ..run_view import RunView
from ..widgets.basics import column, icon_button, label, page, row
from .lanes import Lanes


class Timeline(QWidget):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self.lanes = Lanes(view)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Step")
        self.slider.valueChanged.connect(view.go_to)
        self.place = label(role="hint", wrap=False)
        back = icon_button("chevron-left", "Step back (Shift+F10)", view.step_back)
        forward = icon_button("chevron-right", "Step forward", view.step_forward)
        newest = icon_button("page-last", "Follow the newest step", lambda: view.go_to(None))
        self._controls = page(row(back, forward, newest, self.slider, self.place))
        self.setLayout(column(self._controls, self.lanes, margin=8))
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
