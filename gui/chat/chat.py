"""Shows the chat, in which each message starts one run of the tab's flow."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QToolButton, QWidget

from ...common.errors import UserError
from ...common.text import Encodings, one_line, well_formed
from ...flows.document.behaviour import same_behaviour
from ...flows.document.paths import top_block
from ...flows.engine.events import RunEvent, Said, StepEnded
from ...flows.engine.network import input_fields, typed_inputs
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values
from ...runtime.conversation import Conversation
from ...runtime.time_travel import changed_source
from ...services.settings.folders import login_name
from ..backend import Backend
from ..canvas.canvas import dropped_files
from ..document import Document
from ..inspector.prompt_editor import GrowingEdit
from ..run_view import RunView
from ..runner import RunController
from ..widgets.asking import choose
from ..widgets.basics import button, clear, column, icon_button, label, page, row, scrolling, show_text, tooltip
from .attachments import Attachments
from .fields import FieldsForm
from .turn import TurnWidget

_MAX_TURNS_SHOWN = 100
_MAX_SUGGESTIONS = 3
_OUTDATED = (
    "The flow has changed since this was asked, and the run would go on with the old one. To use the new one, cancel, "
    "pick a step and click Run again from here."
)


def _as_it_ran(record: RunRecord) -> Iterator[RunEvent]:
    """Yield a record's events with the `Said` events put back, which it keeps only in the steps' outcomes."""
    for event in record.events():
        yield event
        if isinstance(event, StepEnded) and event.outcome.said:
            path = record.step(event.step).block
            if top_block(path) == path:
                yield Said(event.step, event.outcome.said)


class MessageBox(GrowingEdit):
    submitted = Signal()
    files_given = Signal(list)
    used = Signal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.used.emit()
        super().mousePressEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if paths := dropped_files(source):
            self.files_given.emit(paths)
        else:
            super().insertFromMimeData(source)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)
        if event.text():
            self.used.emit()


class ChatPanel(QWidget):
    user_changed = Signal()
    room_wanted = Signal()
    row_wanted = Signal(object)
    case_wanted = Signal(object)

    def __init__(self, backend: Backend, document: Document, view: RunView, runner: RunController) -> None:
        super().__init__()
        self._backend, self._document, self._view, self._runner = backend, document, view, runner
        self.turns: deque[TurnWidget] = deque()
        self._last_message = self._answering = ""
        self._last_files: list[Path] = []
        self._last_encodings: Encodings = {}
        self._offered: tuple[str, ...] | None = None
        self._greeting, self._suggestions, self._transcript = label(role="hint"), column(spacing=4), column(spacing=8)
        self._recorded = column(spacing=4)
        parts = (self._greeting, self._recorded, self._transcript, self._suggestions)
        self._area = scrolling(page(column(*parts, None, margin=8)))
        self._area.setMinimumHeight(24)
        self._at_end = True
        bar = self._area.verticalScrollBar()
        bar.valueChanged.connect(lambda value: setattr(self, "_at_end", value >= bar.maximum() - 8))
        bar.rangeChanged.connect(lambda _, end: self._at_end and bar.setValue(end))
        self.fields = FieldsForm()
        self.message = MessageBox(1, 5)
        self.message.setAccessibleName("Message")
        self.message.setPlaceholderText("Type a message")
        self.message.submitted.connect(self.send)
        self.message.used.connect(self.room_wanted)
        self.attachments = Attachments()
        self.message.files_given.connect(self.attachments.add)
        self.setAcceptDrops(True)
        attach = icon_button("paperclip", "Attach documents or images", lambda: backend.spawn(self.attachments.pick()))
        # A system's dialog picks files or a folder, never both, so the button has a menu that offers a folder.
        attach.setMenu(choices := QMenu(attach))
        attach.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        choices.addAction("Attach files…", attach.click)
        choices.addAction("Attach a folder…", lambda: backend.spawn(self.attachments.pick(folder=True)))
        self.send_button = button("Send", lambda: runner.stop() if runner.busy else self.send(), "primary")
        self.user = QLineEdit(runner.conversation.given_name, placeholderText="Your name")
        self.user.setToolTip("Who is talking: whose memory is used, and what prompts call them")
        self.user.setAccessibleName("User")
        self.user.setFixedWidth(90)
        self.user.setProperty("role", "small")
        self.user.editingFinished.connect(self._change_user)
        restart = icon_button("broom", "Start a new conversation", self.restart)
        # The window shows this in the dock's title bar.
        self.header = page(
            row(
                button("Chat", self.room_wanted.emit, "toggle"),
                None,
                label("as", "hint", wrap=False),
                self.user,
                restart,
            )
        )
        typing = row(self.message, attach, self.send_button, spacing=2)
        entry = column(self.fields, self.attachments, typing, margin=6)
        layout = column(self._area, entry, spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        document.changed.connect(self._show_flow)
        runner.started.connect(self._add_turn)
        runner.advanced.connect(self._advance)
        runner.state_changed.connect(self._show_flow)
        runner.state_changed.connect(lambda: self.send_button.setText("Stop" if runner.busy else "Send"))
        self._show_flow()

    def send(
        self, *, again: bool = False, paused: bool = False, until: str | None = None, fire: str | None = None
    ) -> None:
        """Send the typed message. With `again`, an empty box sends the last message once more."""
        text, files, encodings = self.message.text.strip(), self.attachments.paths, self.attachments.encoding.encodings
        if again and not text and not files:
            text, files, encodings = self._last_message, self._last_files, self._last_encodings

        if self.turns and self.turns[-1].question and self.message.text.strip() and not fire:
            self._answer(text)
            return

        async def run() -> None:
            if not text and not files and not self.fields.boxes and not fire:
                self.message.setFocus()
                if again:
                    raise UserError("Type a message in the chat first: a run starts from one.")
                return
            inputs = (
                {} if fire else typed_inputs(self._document.state.flow, self._document.registry, self.fields.texts())
            )
            self._last_files, self._last_encodings = files, encodings
            await self._runner.send(text, inputs, files, paused=paused, until=until, fire=fire, encodings=encodings)

        self._backend.spawn(run())

    def show_recorded(self, record: RunRecord) -> None:
        """Show an example's recorded run. It is not part of the conversation, and the first message removes it."""
        turn = TurnWidget(
            record,
            self._backend,
            self._view.told,
            lambda: self._view.show(record),
            self._answer,
            lambda: None,
            lambda: None,
        )
        turn.take(record, list(_as_it_ran(record)))
        turn.keep.hide()
        turn.status.setText("Recorded run. Nothing has run here yet.")
        self._recorded.addWidget(turn)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.attachments.add(dropped_files(event.mimeData()))

    def _answer(self, text: str) -> None:
        turn = self.turns[-1]
        if turn.question:
            self._answering = text
            self._backend.spawn(self._resume(turn.record, {turn.question.block: text}))

    async def _resume(self, record: RunRecord, answers: Values) -> None:
        workspace, flow = self._backend.workspace, self._document.state.flow
        # A tab with no file may hold the very flow that was recorded, while that one's file has changed.
        is_outdated = not same_behaviour(flow, record.start.flow) or (
            self._document.file is None and await self._backend.call(lambda: changed_source(workspace, record))
        )
        if not is_outdated or await choose(self, _OUTDATED, "Answer with the old flow"):
            await self._runner.resume(record.id, answers, asked_at=record.step_count)

    def restart(self) -> None:
        name = well_formed(self.user.text()).strip()
        self._runner.conversation = Conversation(name or login_name(), anonymous=not name)
        while len(self.turns) > self._runner.busy:
            self.turns.popleft().deleteLater()
        self._show_flow()

    def _change_user(self) -> None:
        self.user.setText(name := well_formed(self.user.text()).strip())
        if name != self._runner.conversation.given_name:
            self.restart()
            self.user_changed.emit()
            settings = self._backend.workspace.settings_file
            self._backend.spawn(
                self._backend.change_settings(lambda: settings.change(lambda s: setattr(s, "user", name)))
            )

    def _show_flow(self) -> None:
        flow = self._document.state.flow
        show_text(self._greeting, flow.opening_statement or "Each message that you send runs the flow once.")
        self.fields.show_fields(input_fields(flow, self._document.registry))
        sent = {turn["user"] for turn in self._runner.conversation.turns.values()}
        # Suggestions are for getting started, and disappear once the user sends a message of their own.
        is_at_work = self._runner.busy or bool(self.turns and self.turns[-1].question)
        offered = (
            () if is_at_work or sent - set(flow.suggestions) else tuple(s for s in flow.suggestions if s not in sent)
        )
        if offered != self._offered:
            self._offered = offered
            clear(self._suggestions)
            for text in offered[:_MAX_SUGGESTIONS]:
                chip = button(one_line(text, 42), self._sender(text), "chip")
                chip.setMinimumWidth(40)
                chip.setToolTip(tooltip(text))
                self._suggestions.addWidget(chip)

    def _sender(self, text: str) -> Callable[[], None]:
        def send() -> None:
            self.message.setFocus()  # The button is about to be removed, and the focus would jump elsewhere.
            self.message.setPlainText(text)
            self.send()

        return send

    def _add_turn(self, record: RunRecord) -> None:
        clear(self._recorded)
        # The box is cleared only once the run has started, so that a refused message is not lost.
        self._last_message = record.start.request.message
        if self.message.text.strip() in (self._last_message, self._answering):
            self.message.clear()
        self._answering = ""
        if record.start.request.files and not record.start.forked_from:
            self.attachments.remove(self._last_files)
        if self.turns and self.turns[-1].run == record.id:  # A resumed run sends all its events again.
            self.turns.pop().deleteLater()
        elif self.turns:
            self.turns[-1].leave_waiting()
        state = self._runner.start_state
        self.turns.append(
            TurnWidget(
                record,
                self._backend,
                self._view.told,
                lambda: self._view.show(record, state),
                self._answer,
                lambda: self.case_wanted.emit(record),
                lambda: self.row_wanted.emit(record),
            )
        )
        self._transcript.addWidget(self.turns[-1])
        self._at_end = True
        if len(self.turns) > _MAX_TURNS_SHOWN:
            self.turns.popleft().deleteLater()

    def _advance(self, record: RunRecord, events: list[RunEvent]) -> None:
        self.turns[-1].take(record, events)
        if record.status == "waiting":
            self.room_wanted.emit()
