"""Lays out the main window: tabs of flows in the middle, and docks around them."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QUndoGroup
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QTabWidget

from ...common.text import one_line
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ..backend import Backend
from ..debugger.history import RunsPanel
from ..debugger.strip import STRIP_HEIGHT
from ..dialogs.experts import ExpertsDialog
from ..dialogs.tools import ToolsDialog
from ..panels.devices import Devices
from ..panels.documents import DocumentsPanel
from ..panels.memory import MemoryPanel
from ..panels.palette import Palette
from ..theme import theme
from ..widgets.asking import accepted, choose
from ..widgets.basics import column, literal, page
from .docks import Docks
from .model_offer import ModelOffer
from .model_status import ModelStatus
from .permission import ask_for_access
from .preferences import Preferences
from .tab import FlowTab
from .watchers_status import WatchersStatus

_WATCH_MILLISECONDS = 3000


class Frame(QMainWindow):
    tab_added = Signal(object)
    state_changed = Signal()

    def __init__(self, backend: Backend, user: str | None = None) -> None:
        super().__init__()
        self.backend, self._user = backend, user
        self.undo_group = QUndoGroup(self)
        self._palette_shows: object = None
        self.preferences = Preferences(backend.workspace.home)
        theme.apply(self.preferences.read("theme", "dark"))
        self.tabs = QTabWidget(tabsClosable=True, movable=True, documentMode=True)
        self.tabs.tabBar().setExpanding(False)
        self.model_offer = ModelOffer(backend)
        middle = column(self.tabs, self.model_offer, spacing=0)
        middle.setStretch(0, 1)
        self.setCentralWidget(page(middle))
        self.status = ModelStatus(backend)
        self.setStatusBar(self.status)
        self.watchers = WatchersStatus(backend)
        self.status.addPermanentWidget(self.watchers)
        self.blocks, self.history, self.memory = Palette(), RunsPanel(backend), MemoryPanel(backend)
        self._stacks = {name: QStackedWidget() for name in ("Inspector", "Chat", "Steps", "Timeline", "Problems")}
        self._stacks["Steps"].setFixedHeight(STRIP_HEIGHT)
        self._headers = {name: QStackedWidget() for name in ("Inspector", "Chat", "Steps")}
        panels = {"Blocks": self.blocks, **self._stacks, "Runs": self.history, "Memory": self.memory}
        panels["Documents"] = self.documents = DocumentsPanel(backend)
        panels["Devices"] = self.devices = Devices(backend)
        ask_for_access(self, backend)
        self.docks = Docks(self, panels, dict(self._headers))
        for name in ("Runs", "Memory", "Documents", "Devices"):
            # These panels load their lists while visible, and Qt counts a dock behind another tab as visible.
            panels[name].hide()
            self.docks[name].visibilityChanged.connect(panels[name].setVisible)
        self.tabs.currentChanged.connect(self._show_tab)
        self.docks["Blocks"].visibilityChanged.connect(
            lambda shown: shown and self.tabs.count() and self._show_palette()
        )
        self.blocks.chosen.connect(lambda block_type: self.tab.canvas.adding.add_block(block_type))
        self.blocks.removal_wanted.connect(lambda name: backend.spawn(self._remove_from_library(name)))
        backend.library_changed.connect(self._show_palette)
        backend.failed.connect(self._show_failure)
        # A server may put a question to the owner at any time.
        watching = QTimer(self, interval=_WATCH_MILLISECONDS)
        for signal in (watching.timeout, backend.data_changed):
            signal.connect(lambda: backend.spawn(self._count_waiting()))
        watching.start()

    @property
    def tab(self) -> FlowTab:
        current = self.tabs.currentWidget()
        assert isinstance(current, FlowTab), "the window always has a tab"
        return current

    @property
    def all_tabs(self) -> list[FlowTab]:
        return [tab for index in range(self.tabs.count()) if isinstance(tab := self.tabs.widget(index), FlowTab)]

    def add_tab(self, flow: Flow, file: FlowFile | None) -> FlowTab:
        user = self.tab.runner.conversation.given_name if self.all_tabs else self._user
        tab = FlowTab(self.backend, flow, file, user)
        for name, panel in tab.panels.items():
            self._stacks[name].addWidget(panel)
        for name, header in tab.headers.items():
            self._headers[name].addWidget(header)
        self.undo_group.addStack(tab.document.undo_stack)
        for signal in (tab.document.changed, tab.runner.state_changed, tab.view.changed):
            signal.connect(self._show_state)
        tab.document.changed.connect(lambda: self._palette_basis() == self._palette_shows or self._show_palette())
        tab.chat.user_changed.connect(self._show_tab)
        tab.lab_moved.connect(self._show_tab)
        tab.steps_wanted.connect(lambda: (self.raise_dock("Steps"), self.raise_dock("Inspector")))
        tab.room_wanted.connect(self.docks.give_room)
        tab.needs.changed.connect(lambda: self._needs_changed(tab))
        tab.needs.tools_wanted.connect(lambda: self.backend.spawn(self.open_tools()))
        tab.needs.documents_wanted.connect(self._add_documents)
        for signal in (tab.cases.changed, tab.cases.work.changed, tab.coverage.toggled):
            signal.connect(self.state_changed)
        self.tab_added.emit(tab)
        self.tabs.setCurrentIndex(self.tabs.addTab(tab, ""))
        return tab

    def remove_tab(self, tab: FlowTab) -> None:
        self.tabs.removeTab(self.tabs.indexOf(tab))
        self.undo_group.removeStack(tab.document.undo_stack)
        tab.silence()
        for widget in (*tab.panels.values(), *tab.headers.values(), tab):
            widget.deleteLater()

    def raise_dock(self, name: str) -> None:
        self.docks.bring_up(name)

    def toggle_palette(self) -> None:
        self.docks.toggle("Blocks")
        self.blocks.search.setFocus()

    async def open_tools(self) -> None:
        self.backend.reload_settings()
        await accepted(ToolsDialog(self, self.backend))

    async def open_experts(self) -> None:
        self.backend.reload_settings()
        await accepted(ExpertsDialog(self, self.backend))

    def set_theme(self, name: str) -> None:
        theme.apply(name)
        self.preferences.write("theme", name)
        self.state_changed.emit()

    def _show_tab(self) -> None:
        tab = self.tab
        for name, panel in tab.panels.items():
            self._stacks[name].setCurrentWidget(panel)
        for name, header in tab.headers.items():
            self._headers[name].setCurrentWidget(header)
        self.undo_group.setActiveStack(tab.undo_stack)
        tab.cases.look_again()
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
            self.tabs.setTabText(
                index, literal(one_line(tab.document.title, 30)) + (" •" if tab.document.modified else "")
            )
        document = self.tab.document
        self.setWindowTitle(f"{one_line(document.title)}{' •' if document.modified else ''} - promptblocks")
        count = len(document.problems) + len(self.tab.needs.unmet)
        self.docks.switches["Problems"].setText(f"Problems ({count})" if count else "Problems")
        self.state_changed.emit()

    def _needs_changed(self, tab: FlowTab) -> None:
        self._show_state()
        # While a flow is being built, the count on the switch is enough.
        if tab.needs.unmet and not (tab.document.modified or tab.runner.record) and tab.banner.isHidden():
            told = " ".join(need.message for need in tab.needs.unmet[:3])
            tab.banner.tell(f"This flow needs more. {told}", {"Supply it…": lambda: self.raise_dock("Problems")})

    def _add_documents(self, collection: str) -> None:
        self.raise_dock("Documents")
        self.backend.spawn(self.documents.add(collection))

    async def _count_waiting(self) -> None:
        count = await self.backend.call(self.backend.workspace.journal.count_waiting)
        self.docks.switches["Runs"].setText(f"Runs ({count:,} waiting)" if count else "Runs")

    def _show_failure(self, text: str) -> None:
        if self.tabs.count():  # Without this check, a failure at start-up would fail to be reported, endlessly.
            self.tab.banner.fail(text)
