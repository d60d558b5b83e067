"""Shows the rows that wait for a person one by one: the document on one side, and the record's form on the other."""

from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QSplitter, QWidget

from ....common.errors import UserError
from ....common.text import one_line
from ....lab.table import review
from ....lab.table.cells import citations_in
from ....lab.table.results import Results
from ...backend import Backend
from ...chat.record_form import RecordForm
from ...inspector.prompt_editor import GrowingEdit
from ...widgets.basics import button, clear, column, label, page, replace_page, row, scrolling, set_role, show_text
from .rows import TableRows
from .source_view import SourceView

_KEYS = "Enter approves, Ctrl+J rejects, Page Down skips, and Esc goes back."


class ReviewPage(QWidget):
    left = Signal()

    def __init__(self, backend: Backend, rows: TableRows) -> None:
        super().__init__()
        self._backend, self._rows = backend, rows
        self.review: review.Review | None = None
        self._results: Results | None = None
        # These runs have been answered here, and have not ended yet.
        self._underway: set[str] = set()
        self.title, self.fault, self.hint = label(role="name"), label(role="error"), label(_KEYS, "hint")
        self.source, self._holder = SourceView(backend, Qt.Orientation.Horizontal), scrolling()
        self.box: RecordForm | GrowingEdit | QLineEdit | None = None
        self._buttons, self._fields = row(), dict[QObject, str]()
        side = column(self._holder, self.fault, self._buttons, self.hint)
        side.setStretch(0, 1)
        sides = QSplitter()
        sides.addWidget(self.source)
        sides.addWidget(page(side))
        sides.setSizes([640, 340])
        heading = row(self.title, button("Back to the table", self.left.emit, "link"))
        heading.setStretch(0, 1)
        layout = column(heading, sides)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.fault.hide()
        keys = {"Return; Enter; Ctrl+Return": self._confirm, "Ctrl+J": self._reject, "Esc": self.left.emit}
        keys |= {"PgDown": lambda: self._move(1), "PgUp": lambda: self._move(-1)}
        for written, action in keys.items():
            shortcut = QShortcut(self)
            shortcut.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.setAutoRepeat(False)  # A key that is held down must not approve row after row.
            shortcut.setKeys(QKeySequence.listFromString(written))
            shortcut.activated.connect(action)

    def begin(self, index: int) -> None:
        """Begin the review at this row if it is waiting, or else at the next row that is."""
        self.fault.hide()
        self._backend.spawn(self._show_from(index, 1))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn and watched in self._fields:
            self.source.mark(self._fields[watched])
        return False

    def _move(self, by: int) -> None:
        if shown := self.review:
            self.review = None
            self._backend.spawn(self._show_from(shown.index + by, by))

    async def _show_from(self, start: int, by: int) -> None:
        results = self._results = self._rows.results
        waiting = [at for at in results.having(["waiting"]) if results.rows[at].run not in self._underway]
        for index in sorted(waiting, key=lambda at: by * (at - start) % len(results.rows)):
            try:
                found = await self._backend.call(lambda index=index: review.review_of(results, index))
            except UserError:  # The row has been answered elsewhere.
                continue
            self._show(results, found, len(waiting))
            return
        self.left.emit()

    def _show(self, results: Results, found: review.Review, count: int) -> None:
        question, self.review = found.question, found
        self.title.setText(f"{one_line(results.source.title(found.index), 80)} ({count:,} to review)")
        self.source.show_row(results, found.index)
        self.box, self._fields = self._box_for(found), {}
        doubts = [each.doubt for _, each in citations_in(found.record) if each.doubt not in question.text]
        told = [label("\n".join(doubts[:10]), "warning")] if doubts else []
        parts = [label(question.text[:4000]), *told, *filter(None, [self.box])]
        replace_page(self._holder, page(column(*parts, None, margin=4)))
        clear(self._buttons)
        answers = {"Approve": "yes", "Reject": "no"} if question.is_approval else {c: c for c in question.choices}
        for at, (title, text) in enumerate(answers.items()):
            role = "primary" if question.is_approval and not at else ""
            self._buttons.addWidget(button(one_line(title, 24), lambda text=text: self._answer(text), role))
        if not answers:
            self._buttons.addWidget(button("Answer", self._confirm, "primary"))
        self._buttons.addWidget(button("Skip", lambda: self._move(1)))
        self.hint.setVisible(question.is_approval)
        self._focus(found)

    def _box_for(self, found: review.Review) -> RecordForm | GrowingEdit | QLineEdit | None:
        if found.draft is not None:
            return RecordForm(found.draft)
        if found.question.draft is not None:
            (text := GrowingEdit(4, 18)).setPlainText(found.question.draft)
            return text
        return None if found.question.choices else QLineEdit(placeholderText="Your answer")

    def _focus(self, found: review.Review) -> None:
        """Focus the first doubtful field, and select its text so that it can be typed over."""
        first: QWidget = self.box or self
        if isinstance(self.box, RecordForm) and self.box.boxes:
            doubted = {each.field for _, each in citations_in(found.record) if each.doubt}
            boxes = {".".join(map(str, place)): box for place, box in self.box.boxes.items()}
            for field, box in boxes.items():
                self._fields[box] = field
                box.installEventFilter(self)
                set_role(box, "doubtful" if field in doubted else "")
            first = next((box for field, box in boxes.items() if field in doubted), next(iter(boxes.values())))
            self.source.mark(self._fields[first])
        first.setFocus()
        if isinstance(first, QLineEdit):
            first.selectAll()

    def _confirm(self) -> None:
        if self.review and self.review.question.is_approval:
            self._answer("yes")
        elif isinstance(self.box, QLineEdit) and self.box.text().strip():
            self._answer(self.box.text())

    def _reject(self) -> None:
        if self.review and self.review.question.is_approval:
            self._answer("no")

    def _answer(self, text: str) -> None:
        """Answer the row's question, and show the next row at once while this one's run goes on."""
        found, results, draft = self.review, self._results, None
        if found is None or results is None:
            return
        if text == "yes" and isinstance(self.box, RecordForm | GrowingEdit):
            draft = self.box.value() if isinstance(self.box, RecordForm) else self.box.text
            if draft is None:
                return
            try:
                draft = review.with_blanks_typed(results, found, draft)
            except UserError as error:
                show_text(self.fault, str(error))
                return
        self._underway.add(found.record.id)
        self._backend.spawn(self._answered_with(results, found, text, draft))
        self._move(1)

    async def _answered_with(self, results: Results, found: review.Review, text: str, draft: Any) -> None:
        try:
            await self._backend.run(review.answer(results, found, text, self._rows.options, draft))
            fault = results.rows[found.index].error
        except UserError as error:
            fault = str(error)
        finally:
            self._underway.discard(found.record.id)
        fault = fault and f"{results.source.title(found.index)}: {fault}"
        show_text(self.fault, one_line(fault, 300))
        self._rows.show()
        self._rows.answered.emit()
        if not self._rows.work.busy:
            await self._rows.tell_standing(fault)
