"""Lists, corrects, deletes, exports and imports the facts that a user has told."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit, QTreeWidgetItem

from ...common.text import counted
from ...services.memory.export import export_memory
from ..backend import Backend
from ..widgets.asking import choose, pick_file
from ..widgets.basics import TableWidget, button, column, icon_button, label, row, show_text, tooltip
from .panel import Panel

_MAX_LISTED = 500
_TEXT, _KIND = 0, 1
_FILES = "Memory files (*.json)"


class MemoryPanel(Panel):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._store = backend.workspace.memory
        self.search = QLineEdit(placeholderText="Search facts", clearButtonEnabled=True)
        self._whose = label(role="hint", wrap=False)
        self.table = TableWidget(["Fact", "Kind", "Told"])
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(_TEXT, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnWidth(2, 135)
        self.correct_button = button(
            "Correct", lambda: self._edit(self.table.selectedItems()[0], _TEXT), icon_name="pencil-outline"
        )
        self.delete_button = button("Delete", lambda: backend.spawn(self._delete()), icon_name="trash-can-outline")
        delete_key = QShortcut(QKeySequence.StandardKey.Delete, self.table, self.delete_button.click)
        delete_key.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.export_button = icon_button("export-variant", "Export this memory", lambda: backend.spawn(self._export()))
        self.import_button = icon_button("import", "Import a memory file", lambda: backend.spawn(self._import()))
        self.outcome = label(role="good")
        self.outcome.hide()
        buttons = (self.correct_button, self.delete_button, self.export_button, self.import_button)
        self.setLayout(column(row(self.search, self._whose, *buttons), self.outcome, self.table, margin=8))
        self.search.textChanged.connect(self.refresh)
        self.table.itemDoubleClicked.connect(self._edit)
        self.table.itemChanged.connect(
            lambda item: backend.spawn(
                self._correct(item.data(0, Qt.ItemDataRole.UserRole), item.text(_TEXT), item.text(_KIND))
            )
        )
        self.table.itemSelectionChanged.connect(self._enable)
        self._enable()

    async def _load(self) -> None:
        user, search = self._user, self.search.text()
        facts = await self._backend.call(lambda: self._store.facts(user, search, _MAX_LISTED))
        if self.table.state() == QAbstractItemView.State.EditingState:
            return  # A correction may have begun since the facts were asked for.
        chosen = self._selected()
        self.outcome.hide()
        self.table.clear()
        self.table.hint = (
            "No fact matches." if search else "Nothing is remembered yet. The example Recall stores what you tell it."
        )
        self._whose.setText(
            f"{'The newest ' if len(facts) == _MAX_LISTED else ''}{counted(len(facts), 'fact')} of {user[:20]}"
        )
        for fact in facts:
            item = QTreeWidgetItem([fact.text, fact.kind, fact.told_at[:16].replace("T", " ")])
            item.setData(0, Qt.ItemDataRole.UserRole, fact.id)
            item.setToolTip(_TEXT, tooltip(fact.text))
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.table.addTopLevelItem(item)
            item.setSelected(fact.id in chosen)

    def _selected(self) -> list[int]:
        return [item.data(0, Qt.ItemDataRole.UserRole) for item in self.table.selectedItems()]

    def _enable(self) -> None:
        self.correct_button.setEnabled(len(self.table.selectedItems()) == 1)
        self.delete_button.setEnabled(bool(self.table.selectedItems()))

    def _edit(self, item: QTreeWidgetItem | None, column_index: int) -> None:
        if item and column_index in (_TEXT, _KIND):
            self.table.editItem(item, column_index)

    async def _correct(self, fact: int, text: str, kind: str) -> None:
        user = self._user
        try:
            await self._backend.call(lambda: self._store.correct(user, fact, text=text, kind=kind))
        finally:
            await self._load()

    async def _delete(self) -> None:
        user, facts = self._user, self._selected()
        question = f"Delete {counted(len(facts), 'fact')} for good? The runs that told them stay in the run history."
        if await choose(self, question, "Delete"):
            await self._backend.call(lambda: self._store.forget(user, facts))
            await self._load()

    async def _export(self) -> None:
        user = self._user
        if path := await pick_file(self, "Export this memory", _FILES, save_as=Path("memory.json")):
            count = await self._backend.call(lambda: export_memory(self._store, user, path))
            show_text(self.outcome, f"Wrote {counted(count, 'fact')} to {path}.")

    async def _import(self) -> None:
        if path := await pick_file(self, "Import a memory", _FILES):
            report = await self._backend.run(self._backend.workspace.import_memory(self._user, path))
            await self._load()
            show_text(self.outcome, report)
