"""Shows the selected block's steps, one at a time, with what can be done from each."""

from bisect import bisect_left

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...flows.engine.record import StepRecord
from ..backend import Backend
from ..run_view import RunView
from ..widgets.basics import button, column, icon_button, label, page, replace_page, row, scrolling
from .step_page import StepPage, progress_of

# A step gets its page once it has been the newest for this long. A page for every step would be slow and unreadable.
_FOLLOW_MILLISECONDS = 200


class StepsTab(QWidget):
    correction_wanted = Signal()
    mend_wanted = Signal()

    def __init__(self, view: RunView, backend: Backend) -> None:
        super().__init__()
        self._view, self._backend = view, backend
        self._name: str | None = None
        self._shown: object = None
        self._awaited: StepRecord | None = None
        self.page: StepPage | None = None
        self.heading = label(role="name")
        self._earlier = icon_button("chevron-left", "This block's step before", lambda: self._turn(-1))
        self._later = icon_button("chevron-right", "This block's next step", lambda: self._turn(1))
        self.correct_button = button("This was…", self.correction_wanted.emit, "", "label-outline")
        self.correct_button.setToolTip("Say what it should have chosen. The message becomes an example of that.")
        mend = icon_button("wrench-outline", "Mend this: say what should have come", self.mend_wanted.emit)
        top = row(self.heading, self.correct_button, mend, self._earlier, self._later)
        top.setStretch(0, 1)
        self._top = page(top)
        self._top.setContentsMargins(10, 6, 6, 0)
        self._area = scrolling()
        self._area.setMinimumHeight(24)
        self.setLayout(column(self._top, self._area, spacing=0))
        self._following = QTimer(self, singleShot=True, interval=_FOLLOW_MILLISECONDS)
        self._following.timeout.connect(self._show)

    @property
    def step(self) -> StepRecord | None:
        """Return the selected block's last step at the shown moment or, with no block selected, that moment's step."""
        view, name = self._view, self._name
        # The steps of a child flow that is not open show on the block that ran it.
        if name is None or (view.cursor and view.step and view.shown_block(view.step.block) == name):
            return view.step
        return view.last_step_of(name)

    def show_block(self, name: str | None) -> None:
        self._name = name
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._show()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        view, moved_on = self._view, self.page is None or self.page.step is not self.step
        if not (moved_on and self._name is None and view.cursor is None and view.record):
            self._show()
        elif self.step is not self._awaited or not self._following.isActive():
            self._awaited = self.step
            self._following.start()

    def _show(self) -> None:
        step = self.step
        self._top.setVisible(step is not None)
        if step:
            numbers = self._view.turns_of(step)
            index = bisect_left(numbers, step.number)
            turn = f", turn {index + 1} of {len(numbers)}" if len(numbers) > 1 else ""
            in_item = self._view.items and self._view.items.item_of(step.number).path
            self.heading.setText(f"Step {step.number}{', item' if in_item else ':'} {self._view.title_of(step)}{turn}")
            self.correct_button.setVisible(step.end is not None and self._view.can_teach(step))
            for arrow, possible in ((self._earlier, index > 0), (self._later, index + 1 < len(numbers))):
                arrow.setVisible(len(numbers) > 1)
                arrow.setEnabled(possible)
        wanted = progress_of(step) if step else self._hint()
        if wanted != self._shown:
            self._shown, position = wanted, self._area.verticalScrollBar().value()
            same_step = self.page is not None and self.page.step is step
            self.page = StepPage(step, self._view, self._backend) if step else None
            replace_page(self._area, self.page or _hint_page(self._hint()))
            self._area.verticalScrollBar().setValue(position if same_step else 0)
        elif self.page:
            self.page.show_streams()

    def _hint(self) -> str:
        if self._view.record is None or self._name is None:
            return "Send a message in the chat. Each step's prompt, reply, outputs and events then show here."
        later = self._view.record.end is None or self._view.steps_of(self._name)
        return f"This block has not run {'yet' if later else 'in this run'}."

    def _turn(self, by: int) -> None:
        if step := self.step:
            numbers = self._view.turns_of(step)
            self._view.go_to(numbers[bisect_left(numbers, step.number) + by])


def _hint_page(text: str) -> QWidget:
    hint = label(text, "hint")
    hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return page(column(hint, margin=24))
