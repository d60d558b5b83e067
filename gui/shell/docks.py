"""Holds the panels around the canvas, and lays them out until the user moves them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QLabel, QMainWindow, QTabWidget, QToolButton, QWidget

from ..theme import icon
from ..widgets.basics import column, icon_button, page, row

# An arrangement saved under another version is not restored, since its docks differ.
ARRANGEMENT_VERSION = 2
# These open one at a time, above the steps.
ON_DEMAND = ("Timeline", "Runs", "Memory", "Documents", "Devices", "Problems")
_AREA = Qt.DockWidgetArea
_SIDE_WIDTH, _PALETTE_WIDTH = 360, 200
# This is the chat's share of the side while each panel is in use. The inspector leaves it only its message box.
_CHAT_SHARES = {"Chat": 0.72, "Inspector": 0.0}


class Docks(dict[str, QDockWidget]):
    def __init__(self, window: QMainWindow, panels: dict[str, QWidget], headers: dict[str, QWidget]) -> None:
        """A panel's header takes the place of its dock's title."""
        super().__init__()
        self._window = window
        self.chat_shares = dict(_CHAT_SHARES)
        self._in_use, self._given = "", (0, 0)
        for name, panel in panels.items():
            dock = self[name] = QDockWidget(name, window)
            dock.setObjectName(name)
            dock.setWidget(holder := page(column(panel)))
            holder.setMaximumHeight(panel.maximumHeight())  # Otherwise the steps would keep a closed panel's room.
        self.switches = {name: self._switch(name) for name in ON_DEMAND}
        for name, header in headers.items():
            self._give_title_bar(self[name], header, list(self.switches.values()) if name == "Steps" else [])

    def lay_out(self) -> None:
        window = self._window
        window.setCorner(Qt.Corner.BottomRightCorner, _AREA.RightDockWidgetArea)
        window.setTabPosition(_AREA.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        window.setDockNestingEnabled(True)
        areas = {"Blocks": _AREA.LeftDockWidgetArea} | dict.fromkeys(("Inspector", "Chat"), _AREA.RightDockWidgetArea)
        for name in ("Blocks", "Inspector", "Chat", *ON_DEMAND, "Steps"):
            self[name].setFloating(False)
            window.addDockWidget(areas.get(name, _AREA.BottomDockWidgetArea), self[name], Qt.Orientation.Vertical)
            self[name].setVisible(name not in ("Blocks", *ON_DEMAND))
        window.resizeDocks([self["Inspector"]], [_SIDE_WIDTH], Qt.Orientation.Horizontal)
        self.chat_shares, self._in_use = dict(_CHAT_SHARES), ""
        window.resizeDocks([self["Inspector"], self["Chat"]], [280, 720], Qt.Orientation.Vertical)

    def give_room(self, name: str) -> None:
        """Enlarge the inspector or the chat, if the two are stacked. A share that the user has dragged is kept."""
        pair = inspector, chat = self["Inspector"], self["Chat"]
        are_stacked = inspector.x() == chat.x() and inspector.y() != chat.y()
        if name == self._in_use or not are_stacked or any(dock.isHidden() or dock.isFloating() for dock in pair):
            return
        self.note_share()
        self._in_use, whole = name, inspector.height() + chat.height()
        height = max(round(whole * self.chat_shares[name]), 1)
        self._window.resizeDocks(pair, [whole - height, height], Qt.Orientation.Vertical)
        if layout := self._window.layout():
            layout.activate()
        self._given = chat.height(), whole

    def note_share(self) -> None:
        chat = self["Chat"]
        height, whole = chat.height(), chat.height() + self["Inspector"].height()
        # Only a drag counts. The chat's height also changes with the window's size and with its own minimum size.
        if (
            self._in_use
            and whole == self._given[1]
            and height != self._given[0]
            and height > chat.minimumSizeHint().height()
        ):
            self.chat_shares[self._in_use] = height / whole

    def bring_up(self, name: str) -> None:
        dock, window = self[name], self._window
        was_hidden, below = dock.isHidden(), [self[other] for other in ON_DEMAND if self._is_below(other)]
        height = next((other.height() for other in below if not other.isHidden()), window.height() * 30 // 100)
        for other in below if dock in below else ():
            other.setVisible(other is dock)
        dock.show()
        dock.raise_()
        if was_hidden and dock in below:
            window.resizeDocks([dock], [height], Qt.Orientation.Vertical)
        elif was_hidden and name == "Blocks":
            window.resizeDocks([dock], [_PALETTE_WIDTH], Qt.Orientation.Horizontal)

    def toggle(self, name: str) -> None:
        if self[name].isHidden():
            self.bring_up(name)
        else:
            self[name].hide()

    def _is_below(self, name: str) -> bool:
        return not self[name].isFloating() and self._window.dockWidgetArea(self[name]) == _AREA.BottomDockWidgetArea

    def _switch(self, name: str) -> QToolButton:
        switch = QToolButton()
        switch.setCheckable(True)
        switch.setText(name)
        switch.setProperty("role", "switch")
        switch.clicked.connect(lambda: self.toggle(name))
        self[name].toggleViewAction().toggled.connect(switch.setChecked)
        return switch

    def _give_title_bar(self, dock: QDockWidget, header: QWidget, further: list[QWidget]) -> None:
        grip = QLabel()
        grip.setPixmap(icon("drag-vertical").pixmap(16, 16))
        grip.setToolTip("Drag to move this panel")
        close = icon_button("close", f"Close {dock.windowTitle()}. The View menu brings it back.", dock.close)
        close.setProperty("role", "switch")
        bar = row(grip, header, *further, close, margin=2, spacing=2)
        bar.setStretch(1, 1)
        dock.setTitleBarWidget(page(bar))
