"""The main window: tabs of flows in the middle, and docks around them."""

from PySide6.QtCore import QByteArray, QSize, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabWidget

from ...common.text import one_line
from ...flows.document import Flow
from ...flows.file import FlowFile
from ..backend import Backend
from ..canvas.canvas import dropped_files
from ..debugger.history import History
from ..debugger.strip import STRIP_HEIGHT
from ..dialogs.experts import ExpertsDialog
from ..dialogs.tools import ToolsDialog
from ..panels.devices import Devices
from ..panels.documents import DocumentsPanel
from ..panels.memory import MemoryPanel
from ..panels.palette import Palette
from ..theme import theme
from ..widgets.asking import accepted, choose
from ..widgets.basics import literal
from .actions import Actions
from .docks import ARRANGEMENT_VERSION, Docks
from .files import Files
from .lab_commands import LabCommands
from .model_status import ModelStatus
from .permission import ask_about_hosts
from .preferences import Preferences
from .tab import FlowTab


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, backend: Backend, user: str | None = None) -> None:
        super().__init__()
        self.backend, self._user = backend, user
        self._leaving = self._asking = False
        self._palette_shows: object = None
        self.preferences = Preferences(backend.workspace.home)
        theme.apply(self.preferences.read("theme", "dark"))
        self.tabs = QTabWidget(tabsClosable=True, movable=True, documentMode=True)
        self.tabs.tabBar().setExpanding(False)
        self.setCentralWidget(self.tabs)
        self.status = ModelStatus(backend)
        self.setStatusBar(self.status)
        self.blocks, self.history, self.memory = Palette(), History(backend), MemoryPanel(backend)
        self._stacks = {name: QStackedWidget() for name in ("Inspector", "Chat", "Steps", "Timeline", "Problems")}
        self._stacks["Steps"].setFixedHeight(STRIP_HEIGHT)
        self._headers = {name: QStackedWidget() for name in ("Inspector", "Chat", "Steps")}
        panels = {"Blocks": self.blocks, **self._stacks, "Runs": self.history, "Memory": self.memory}
        panels["Documents"] = self.documents = DocumentsPanel(backend)
        panels["Devices"] = self.devices = Devices(backend)
        ask_about_hosts(self, backend.workspace.access)
        self.docks = Docks(self, panels, dict(self._headers))
        for name in ("Runs", "Memory", "Documents", "Devices"):
            # Qt counts a dock behind another tab as visible, and these load their lists when they are.
            panels[name].hide()
            self.docks[name].visibilityChanged.connect(panels[name].setVisible)
        self.files = Files(self)
        self.lab = LabCommands(self)
        self.commands = Actions(self)
        self.setAcceptDrops(True)
        self._restore_look()
        self.tabs.currentChanged.connect(self._show_tab)
        self.tabs.tabCloseRequested.connect(lambda index: backend.spawn(self.files.close(self.all_tabs[index])))
        self.docks["Blocks"].visibilityChanged.connect(
            lambda shown: shown and self.tabs.count() and self._show_palette()
        )
        self.blocks.chosen.connect(lambda block_type: self.tab.canvas.adding.add_block(block_type))
        self.blocks.removal_wanted.connect(lambda name: backend.spawn(self._remove_from_library(name)))
        backend.library_changed.connect(self._show_palette)
        self.history.opened.connect(self.files.show_run)
        self.history.row_wanted.connect(lambda record: self.lab.add_row(self.tab, record))
        backend.failed.connect(self._show_failure)

    @property
    def tab(self) -> FlowTab:
        current = self.tabs.currentWidget()
        assert isinstance(current, FlowTab), "the window always has a tab"
        return current

    @property
    def all_tabs(self) -> list[FlowTab]:
        return [tab for index in range(self.tabs.count()) if isinstance(tab := self.tabs.widget(index), FlowTab)]

    def add_tab(self, flow: Flow, file: FlowFile | None) -> FlowTab:
        user = self.tab.runner.conversation.user if self.all_tabs else self._user
        tab = FlowTab(self.backend, flow, file, user)
        for name, panel in tab.panels.items():
            self._stacks[name].addWidget(panel)
        for name, header in tab.headers.items():
            self._headers[name].addWidget(header)
        self.commands.undo_group.addStack(tab.document.undo_stack)
        for signal in (tab.document.changed, tab.runner.state_changed, tab.view.changed):
            signal.connect(self._show_state)
        tab.document.changed.connect(lambda: self._palette_basis() == self._palette_shows or self._show_palette())
        tab.chat.user_changed.connect(self._show_tab)
        tab.lab_moved.connect(self._show_tab)
        tab.chat.row_wanted.connect(lambda record: self.lab.add_row(tab, record))
        tab.inspector.command_wanted.connect(lambda name: self.commands[name].trigger())
        tab.breadcrumbs.save_wanted.connect(self.commands["Save plan as a flow"].trigger)
        tab.canvas.menu_wanted.connect(self.commands.pop_up)
        tab.canvas.files_dropped.connect(lambda paths: self.backend.spawn(self.files.open_paths(paths)))
        self.tabs.setCurrentIndex(self.tabs.addTab(tab, ""))
        return tab

    def remove_tab(self, tab: FlowTab) -> None:
        self.tabs.removeTab(self.tabs.indexOf(tab))
        self.commands.undo_group.removeStack(tab.document.undo_stack)
        tab.silence()
        for widget in (*tab.panels.values(), *tab.headers.values(), tab):
            widget.deleteLater()

    def raise_dock(self, name: str) -> None:
        self.docks.bring_up(name)

    def toggle_palette(self) -> None:
        self.docks.toggle("Blocks")
        self.blocks.search.setFocus()

    async def open_tools(self) -> None:
        self.backend.workspace.reload_settings()
        await accepted(ToolsDialog(self, self.backend))

    async def open_experts(self) -> None:
        self.backend.workspace.reload_settings()
        await accepted(ExpertsDialog(self, self.backend))

    def set_theme(self, name: str) -> None:
        theme.apply(name)
        self.preferences.write("theme", name)

    def leave_unasked(self) -> None:
        """For a signal from the system. Unsaved work stays in the autosave, and the next start brings it back."""
        self._leave(keep_drafts=True)

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._leaving)
        if not self._leaving and not self._asking:
            self.backend.spawn(self._ask_and_leave())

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
        self.preferences.sync()
        for tab in self.all_tabs:
            tab.silence()
        self.commands.undo_group.blockSignals(True)  # a dying stack would report to actions that are gone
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

    def _show_tab(self) -> None:
        tab = self.tab
        for name, panel in tab.panels.items():
            self._stacks[name].setCurrentWidget(panel)
        for name, header in tab.headers.items():
            self._headers[name].setCurrentWidget(header)
        self.commands.undo_group.setActiveStack(tab.undo_stack)
        self.memory.show_user(tab.runner.conversation.user)
        self.documents.show_user(tab.runner.conversation.user)
        self._show_palette()
        self._show_state()

    def _palette_basis(self) -> object:
        document = self.tab.document
        return bool(document.place), [(name, own.description) for name, own in document.flow.types.items()]

    def _show_palette(self) -> None:
        self._palette_shows = self._palette_basis()
        if not self.docks["Blocks"].isHidden():
            self.blocks.show_options(self.tab.canvas.adding.catalogue.options())

    async def _remove_from_library(self, name: str) -> None:
        if await choose(self, f"Delete {name} from your library? Flows that use it keep their copy.", "Delete"):
            self.backend.workspace.library.remove(name)
            self._show_palette()

    def _show_state(self) -> None:
        for index, tab in enumerate(self.all_tabs):
            self.tabs.setTabText(index, literal(one_line(tab.document.title, 30)) + " •" * tab.document.modified)
        document = self.tab.document
        self.setWindowTitle(f"{one_line(document.title)}{' •' * document.modified} - promptblocks")
        count = len(document.shown.problems)
        self.docks.switches["Problems"].setText(f"Problems ({count})" if count else "Problems")
        self.commands.show_state(self.tab)

    def _show_failure(self, text: str) -> None:
        if self.tabs.count():  # or a failure while starting would report its own report, for ever
            self.tab.banner.fail(text)
