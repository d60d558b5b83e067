"""Joins the main window's frame to its commands, and closes it with no work lost."""

from PySide6.QtCore import QByteArray, QEvent, QSize, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from .backend import Backend
from .canvas.canvas import dropped_files
from .commands import running
from .commands.actions import Actions
from .commands.cases import CaseCommands
from .commands.files import FileCommands
from .commands.proposals import ChangeCommands
from .shell.docks import ARRANGEMENT_VERSION
from .shell.frame import Frame
from .shell.tab import FlowTab


class MainWindow(Frame):
    closed = Signal()

    def __init__(self, backend: Backend, user: str | None = None) -> None:
        super().__init__(backend, user)
        self._leaving = self._asking = False
        self.files = FileCommands(self)
        self.lab = self.files.lab
        self.cases = CaseCommands(self, self.files)
        self.changes = ChangeCommands(self, self.files)
        self.commands = Actions(self, self.files, self.cases, self.changes)
        self.setAcceptDrops(True)
        self._restore_look()
        self.tab_added.connect(self._give_commands)
        self.state_changed.connect(lambda: self.commands.show_state(self.tab))
        self.tabs.tabCloseRequested.connect(lambda index: backend.spawn(self.files.close(self.all_tabs[index])))
        self.history.opened.connect(self.files.show_run)
        self.history.row_wanted.connect(lambda record: backend.spawn(self.lab.add_row(self.tab, record)))
        self.history.case_wanted.connect(lambda record: backend.spawn(self.cases.keep(record)))

    def _give_commands(self, tab: FlowTab) -> None:
        spawn = self.backend.spawn
        tab.command_wanted.connect(lambda name: self.commands[name].trigger())
        tab.chat.row_wanted.connect(lambda record: spawn(self.lab.add_row(tab, record)))
        tab.chat.case_wanted.connect(lambda record: spawn(self.cases.keep(record, tab)))
        tab.pending.edit_button.clicked.connect(lambda: spawn(running.edit_next_inputs(tab)))
        tab.assistant.steps_wanted.connect(lambda run: spawn(self.changes.show_steps(run)))
        tab.canvas.menu_wanted.connect(self.commands.pop_up)
        tab.canvas.files_dropped.connect(lambda paths: spawn(self.files.open_paths(paths)))

    def leave_unasked(self) -> None:
        """Close without asking, on a signal from the system. The next start recovers unsaved work from the autosave."""
        self._leave(keep_drafts=True)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._leaving)
        if not self._leaving and not self._asking:
            self.backend.spawn(self._ask_and_leave())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.tabs.count():
            self.tab.cases.look_again()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.backend.spawn(self.files.open_paths(dropped_files(event.mimeData())))

    async def _ask_and_leave(self) -> None:
        self._asking = True
        try:
            for tab in self.all_tabs:
                if not await self.files.may_close(tab):
                    return
            for tab in self.all_tabs:
                await tab.stopped()
        finally:
            self._asking = False
        self._leave(keep_drafts=False)

    def _leave(self, *, keep_drafts: bool) -> None:
        self.files.leave(keep_drafts=keep_drafts)
        self.preferences.setValue("geometry", self.saveGeometry())
        self.preferences.setValue("docks", self.saveState(ARRANGEMENT_VERSION))
        self.docks.note_share()
        self.preferences.write("chat shares", self.docks.chat_shares)
        self.preferences.sync()
        for tab in self.all_tabs:
            tab.silence()
        self.undo_group.blockSignals(True)  # A stack that is being destroyed would signal actions that are gone.
        self._leaving = True
        self.close()
        self.closed.emit()

    def _restore_look(self) -> None:
        self.resize((self.screen().availableSize() - QSize(20, 50)).boundedTo(QSize(1600, 1000)))
        self.docks.lay_out()
        if isinstance(geometry := self.preferences.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        if isinstance(arrangement := self.preferences.value("docks"), QByteArray):
            self.restoreState(arrangement, ARRANGEMENT_VERSION)
        shares = self.preferences.read("chat shares", {})
        self.docks.chat_shares |= {name: share for name, share in shares.items() if isinstance(share, float)}
