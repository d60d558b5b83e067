"""Defines every command of the editor, with its menu, key and icon."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from ..canvas import selection
from ..cases.last_result_action import show_standing
from ..dialogs.shortcuts import ShortcutSheet
from ..inspector.block_page import BlockPage
from ..shell.frame import Frame
from ..shell.tab import FlowTab
from ..theme import icon, theme
from ..widgets.asking import accepted
from ..widgets.basics import literal
from . import composites, running, teaching
from .cases import CaseCommands
from .files import FileCommands
from .proposals import ChangeCommands

_TOOLBAR = (
    *(
        "New",
        "Open",
        "Save",
        "",
        "Undo",
        "Redo",
        "",
        "Show blocks",
        "Ask for a change",
        "Arrange",
        "Show pins",
        "Zoom to fit",
        "",
    ),
    *("Run", "Pause", "Step back", "Step", "Step into", "Step out", "Stop", "", "Prompt lab"),
)
_WITH_TEXT = ("Show blocks", "Run", "Pause", "Step back", "Step", "Stop", "Prompt lab")
_BLOCK_MENU = (
    *(
        "Open block",
        "Open prompt",
        "Unpack composite",
        "Make composite",
        "For each item",
        "Give it a type of its own",
        "Keep in my library",
        "",
    ),
    *("Toggle breakpoint", "Breakpoint condition", "Run to here", "Start a run here", ""),
    *("Run again from here", "Fork with changes", "Try block alone", "Pin or unpin output", "Mend this", ""),
    *("Rename", "Replace with", "Cut", "Copy", "Duplicate", "Delete"),
)
_SEVERAL_MENU = (
    "Make composite",
    "For each item",
    "",
    "Cut",
    "Copy",
    "Duplicate",
    "Delete",
    "",
    "Add frame",
    *(f"Align {e}" for e in get_args(selection.Edge)),
)
_FROM_A_STEP = (
    "Run again from here",
    "Run again for all items",
    "Run again, reusing nothing",
    "Fork with changes",
    "Try block alone",
)
_CASES_MENU = ("Run cases", "Cases", "Keep as a case", "Show what no case reaches")
_EMPTY_MENU = (
    "Add block",
    "Add note",
    "Add frame",
    "Paste",
    "",
    "Ask for a change",
    "Arrange",
    "Zoom to fit",
    "Go out",
)
# These act on blocks, which are out of sight while a chart is open.
_NOT_IN_CHARTS = (
    *("Cut", "Copy", "Paste", "Duplicate", "Find block", "Add block", "Add note", "Add frame", "Show wire as labels"),
    *(
        "Make composite",
        "For each item",
        "Unpack composite",
        "Open block",
        "Replace with",
        "Export as PNG",
        "Export as SVG",
    ),
    *(f"Align {edge}" for edge in get_args(selection.Edge)),
)
_WIRE_MENUS = {
    "events": ("Add block", "Toggle breakpoint", "Breakpoint condition", "Delete"),
    "data": ("Show wire as labels", "Delete"),
}


class Actions(dict[str, QAction]):
    def __init__(self, window: Frame, files: FileCommands, cases: CaseCommands, changes: ChangeCommands) -> None:
        super().__init__()
        self._changes = changes
        self._window, self._files, self._cases = window, files, cases
        self._on_canvas: list[str] = []
        self._file_menu()
        self._edit_menu()
        self._block_menu()
        self._view_menu()
        self._run_menu()
        self._lab_menu()
        self._menu = window.menuBar().addMenu("&Help")
        self._add("Shortcuts", lambda _: accepted(ShortcutSheet(window, self.values())), "F1", "keyboard-outline")
        self.toolbar = self._toolbar()

    def show_state(self, tab: FlowTab) -> None:
        runner, has_steps = tab.runner, tab.view.position > 0
        self["Run"].setEnabled(not runner.busy or runner.paused or runner.pausing)
        self["Run"].setIconText("Continue" if runner.busy else "Run")
        self["Pause"].setEnabled(runner.busy and not runner.paused and not runner.pausing)
        self["Pause"].setIconText("Pausing…" if runner.busy and runner.pausing else "Pause")
        self["Stop"].setEnabled(runner.busy)
        for name in (*_FROM_A_STEP, "Step back"):
            self[name].setEnabled(has_steps)
        is_on_canvas = not tab.in_lab and not tab.proposals.is_shown
        for name in (*self._on_canvas, *_NOT_IN_CHARTS):
            self[name].setEnabled(is_on_canvas and not (tab.document.chart and name in _NOT_IN_CHARTS))
        self["Save plan as a flow"].setEnabled(bool(tab.document.plans))
        self["Show pins"].setChecked(tab.document.drawn_as == "pins")
        self["Prompt lab"].setChecked(tab.in_lab)
        self["Show what no case reaches"].setChecked(not tab.coverage.isHidden())
        self["Run cases"].setEnabled(not tab.cases.work.busy)
        show_standing(self.standing, tab.cases)
        self["Go out"].setEnabled(bool(tab.document.place or tab.document.chart))
        runner.break_on_error = self["Break on error"].isChecked()
        runner.update_breakpoints()

    def pop_up(self, at: QPoint) -> None:
        canvas = self._window.tab.canvas
        names = _SEVERAL_MENU if canvas.selected else _EMPTY_MENU
        if self._window.tab.inspector.block:
            flow, tab = canvas.document.flow, self._window.tab
            own = flow.types.get(flow.blocks[tab.inspector.block or ""].type)
            fits = {
                "Open block": tab.can_open,
                "Open prompt": isinstance(tab.inspector.settings, BlockPage) and tab.inspector.settings.has_long_texts,
                "Unpack composite": own and not own.base,
                "Give it a type of its own": own,
            }
            names = tuple(name for name in _BLOCK_MENU if fits.get(name, True))
        elif canvas.selected_wires and not canvas.selected:
            names = _WIRE_MENUS[canvas.selected_wires[0][0]]
        menu = QMenu(canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._fill(menu, names)
        menu.popup(at)

    def _file_menu(self) -> None:
        window, files, add = self._window, self._files, self._add
        self._menu = window.menuBar().addMenu("&File")
        add("New", lambda _: files.new(), "Ctrl+N", "file-outline")
        add("Open…", lambda _: files.open(), "Ctrl+O", "folder-open-outline")
        self.recent = self._menu.addMenu("Open recent")
        self.recent.aboutToShow.connect(self._list_recent)
        add("Examples…", lambda _: files.open_example(), "Ctrl+Shift+O", "view-grid-outline")
        add("Import…", lambda _: files.import_(), "Ctrl+I", "import")
        self._menu.addSeparator()
        add(
            "Save",
            lambda tab: tab.lab.dataset.save() if tab.lab and tab.saves_dataset else files.save(tab),
            "Ctrl+S",
            "content-save-outline",
        )
        add("Save as…", files.save_as, "Ctrl+Shift+S")
        add("Save plan as a flow…", files.save_plan)
        add("Compare with the saved file", self._changes.compare_with_file, "", "file-compare")
        add("Compare with the shown run", self._changes.compare_with_run)
        add("Export as JSON…", files.export, "Ctrl+E", "export-variant")
        add("Export as PNG…", partial(files.export_picture, suffix=".png"))
        add("Export as SVG…", partial(files.export_picture, suffix=".svg"))
        self._menu.addSeparator()
        add("Models…", lambda _: window.status.open_settings(), "Ctrl+,", "chip")
        add("Experts…", lambda _: window.open_experts(), "", "school-outline")
        add("Tools and access…", lambda _: window.open_tools(), "", "tools")
        self._menu.addSeparator()
        add("Close tab", files.close, "Ctrl+W")
        add("Quit", lambda _: window.close(), "Ctrl+Q")

    def _edit_menu(self) -> None:
        window, group = self._window, self._window.undo_group
        self._menu = window.menuBar().addMenu("&Edit")
        undo = self._add("Undo", lambda _: group.undo(), "Ctrl+Z", "undo")
        redo = self._add("Redo", lambda _: group.redo(), "Ctrl+Shift+Z; Ctrl+Y", "redo")
        for action, able, renamed in (
            (undo, group.canUndoChanged, group.undoTextChanged),
            (redo, group.canRedoChanged, group.redoTextChanged),
        ):
            action.setEnabled(False)
            able.connect(action.setEnabled)
            renamed.connect(lambda text, a=action: a.setText(literal(f"{a.iconText()} {text[:1].lower()}{text[1:]}")))
        self._menu.addSeparator()
        add = partial(self._add, on_canvas=True)
        add("Cut", lambda tab: selection.cut(tab.canvas), "Ctrl+X", "content-cut")
        add("Copy", lambda tab: selection.copy(tab.canvas), "Ctrl+C", "content-copy")
        add("Paste", lambda tab: selection.paste(tab.canvas), "Ctrl+V", "content-paste")
        add("Duplicate", lambda tab: selection.duplicate(tab.canvas), "Ctrl+D", "content-duplicate")
        add(
            "Delete",
            lambda tab: tab.chart.delete() if tab.document.chart else selection.delete(tab.canvas),
            "Del; Backspace",
            "trash-can-outline",
        )
        add("Select all", lambda tab: tab.surface.select_all(), "Ctrl+A")
        self._add("Rename", lambda tab: (window.raise_dock("Inspector"), tab.inspector.start_rename()), "F2")
        self._add("Find block…", lambda tab: selection.find(tab.canvas), "Ctrl+F", "magnify")
        self._menu.addSeparator()
        self._add("Ask for a change…", self._changes.ask, "Ctrl+M", "auto-fix")
        self._add("Mend this…", self._changes.mend, "Ctrl+Shift+M", "wrench-outline")
        self._menu.addSeparator()
        add("Add block…", lambda tab: tab.canvas.adding.pick_block(tab.canvas.cursor_position()), "A", "plus")
        add("Add note", lambda tab: selection.add_note(tab.canvas, frame=False), "N", "note-outline")
        add("Add frame", lambda tab: selection.add_note(tab.canvas, frame=True), "Ctrl+G", "selection")
        add("Show wire as labels", lambda tab: selection.toggle_labels(tab.canvas), "L", "label-outline")
        self._menu.addSeparator()
        self._add(
            "Arrange",
            lambda tab: tab.chart.arrange() if tab.document.chart else selection.arrange(tab.canvas),
            "Ctrl+L",
            "sitemap-outline",
        )
        for edge in get_args(selection.Edge):
            picture = f"align-{'horizontal' if edge in ('left', 'right') else 'vertical'}-{edge}"
            add(f"Align {edge}", lambda tab, edge=edge: selection.align(tab.canvas, edge), "", picture)

    def _block_menu(self) -> None:
        add = self._add
        self._menu = self._window.menuBar().addMenu("&Block")
        add("Make composite…", composites.pack, "Ctrl+K", "package-variant-closed")
        add("For each item", composites.wrap, "Ctrl+Shift+L", "repeat")
        add("Unpack composite", composites.unpack, "Ctrl+Shift+K", "package-variant")
        add("Open block", composites.open_inside, "Alt+Down", "open-in-app")
        add("Open prompt…", running.open_prompt, "Ctrl+P", "arrow-expand").setText("Open prompt or code…")
        add("Import examples…", teaching.import_examples, "", "table-arrow-down")
        add("This was…", teaching.correct, "", "label-outline")
        add("Go out", composites.go_out, "Alt+Up", "arrow-up-left")
        self._menu.addSeparator()
        add("Replace with…", composites.replace, "Ctrl+R", "swap-horizontal")
        add("Keep in my library…", composites.keep_in_library, "", "bookshelf")
        add("Give it a type of its own", composites.give_own_type)
        add("Remove unused types", composites.remove_unused_types)

    def _view_menu(self) -> None:
        window, add = self._window, self._add
        self._menu = window.menuBar().addMenu("&View")
        add("Zoom to fit", lambda tab: tab.surface.zoom_to_fit(), "Ctrl+0", "fit-to-screen-outline")
        add("Zoom in", lambda tab: tab.surface.zoom_by(1.25), "Ctrl+=; Ctrl++", "magnify-plus-outline")
        add("Zoom out", lambda tab: tab.surface.zoom_by(0.8), "Ctrl+-", "magnify-minus-outline")
        pins = add(
            "Show pins",
            lambda tab: tab.document.draw_as("pins" if pins.isChecked() else "cards"),
            "Ctrl+Shift+P",
            "chip",
        )
        pins.setCheckable(True)
        add("Show blocks", lambda _: window.toggle_palette(), "Ctrl+Shift+A", "plus").setIconText("Add block")
        light = add("Light theme", lambda _: window.set_theme("light" if light.isChecked() else "dark"))
        light.setCheckable(True)
        light.setChecked(theme.name == "light")
        self._menu.addSeparator()
        self._menu.addActions([dock.toggleViewAction() for dock in window.docks.values()])
        add("Reset panels", lambda _: window.docks.lay_out())

    def _run_menu(self) -> None:
        add = self._add
        self._menu = self._window.menuBar().addMenu("&Run")
        add("Run", running.run, "F5").setIcon(icon("play", "#2fb56b"))
        add("Pause", lambda tab: tab.runner.pause(), "F7", "pause")
        add("Step", partial(running.step, how="over"), "F10", "debug-step-over")
        add("Step into", partial(running.step, how="into"), "F11", "debug-step-into")
        add("Step out", partial(running.step, how="out"), "Shift+F11", "debug-step-out")
        add("Step back", lambda tab: tab.view.step_back(), "Shift+F10", "step-backward")
        add("Run to here", running.run_to_here, "Ctrl+F10", "ray-end-arrow")
        add("Start a run here", running.fire_here, "", "flash-outline")
        add("Stop", lambda tab: tab.runner.stop(), "Shift+F5").setIcon(icon("stop", "#e0525f"))
        self._menu.addSeparator()
        add("Toggle breakpoint", running.toggle_breakpoint, "F9", "record-circle-outline")
        add("Breakpoint condition…", running.edit_breakpoint, "Shift+F9")
        add("Remove all breakpoints", lambda tab: tab.document.apply("Remove breakpoints", breakpoints=()))
        add("Break on error", self.show_state).setCheckable(True)
        add("Edit next inputs…", running.edit_next_inputs, "F4")
        self._menu.addSeparator()
        add("Run again from here", running.fork, "F6", "source-branch")
        add("Run again for all items", partial(running.fork, all_items=True), "Ctrl+F6")
        add("Run again, reusing nothing", partial(running.fork, afresh=True), "Ctrl+Shift+F6")
        add("Fork with changes…", running.fork_with_changes, "Shift+F6")
        add("Try block alone", running.try_alone, "Ctrl+T", "flask-outline")
        add("Pin or unpin output", running.toggle_pin, "P", "pin-outline", on_canvas=True)

    def _lab_menu(self) -> None:
        add, lab = self._add, self._files.lab
        self._menu = self._window.menuBar().addMenu("&Lab")
        add("Prompt lab", lab.toggle, "Ctrl+B", "test-tube").setCheckable(True)
        self._menu.addSeparator()
        add("Run on a folder…", lab.open_folder, "", "folder-table-outline")
        self._menu.addSeparator()
        add("Run cases", self._cases.run, "Ctrl+F5", "playlist-check")
        add("Cases", lab.show_cases, "Ctrl+Shift+B", "format-list-checks")
        add("Keep as a case…", self._cases.keep_shown, "", "playlist-plus")
        add("Show what no case reaches", lambda tab: (tab.show_lab(False), tab.coverage.toggle())).setCheckable(True)
        self._menu.addSeparator()
        add("Generate…", lab.generate, "Ctrl+Shift+G", "creation")
        add("Evaluate", lab.evaluate, "", "check-all")
        add("Optimise", lab.optimise, "", "trending-up")

    def _add(
        self,
        text: str,
        work: Callable[[FlowTab], object],
        keys: str = "",
        picture: str = "",
        *,
        on_canvas: bool = False,
    ) -> QAction:
        window, name = self._window, text.removesuffix("…")
        action = self[name] = self._menu.addAction(text)
        action.setIconText(name)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.setToolTip(f"{name} ({keys.partition(';')[0]})" if keys else name)
        action.triggered.connect(lambda: window.backend.attempt(lambda: work(window.tab)))
        if picture:
            action.setIcon(icon(picture))
        if on_canvas:  # In a text box or a list, these keys mean something else.
            action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
            window.tabs.addAction(action)
            self._on_canvas.append(name)
        return action

    def _toolbar(self) -> QToolBar:
        toolbar = self._window.addToolBar("Toolbar")
        toolbar.setObjectName("toolbar")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(19, 19))
        toolbar.toggleViewAction().setVisible(False)
        self._fill(toolbar, _TOOLBAR)
        for name in _WITH_TEXT:
            toolbar.widgetForAction(self[name]).setProperty(
                "toolButtonStyle", Qt.ToolButtonStyle.ToolButtonTextBesideIcon
            )
        toolbar.addWidget(self._standing_button())
        return toolbar

    def _standing_button(self) -> QToolButton:
        window, made = self._window, QToolButton()
        self.standing = QAction(made)
        self.standing.triggered.connect(lambda: window.backend.spawn(self._cases.follow_standing(window.tab)))
        made.setDefaultAction(self.standing)
        made.setMenu(menu := QMenu(made))
        self._fill(menu, _CASES_MENU)
        made.setPopupMode(QToolButton.ToolButtonPopupMode.MenuButtonPopup)
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        made.setProperty("role", "split")
        return made

    def _fill(self, holder: QMenu | QToolBar, names: tuple[str, ...]) -> None:
        for name in names:
            if name:
                holder.addAction(self[name])
            else:
                holder.addSeparator()

    def _list_recent(self) -> None:
        window = self._window
        self.recent.clear()
        for path in window.preferences.recent:
            self.recent.addAction(literal(path), lambda p=path: window.backend.spawn(self._files.open_paths([Path(p)])))
        if self.recent.isEmpty():
            self.recent.addAction("No recent files").setEnabled(False)
