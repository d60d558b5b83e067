"""What a user's collections hold: to see and delete."""

from PySide6.QtWidgets import QAbstractItemView, QTreeWidgetItem

from ...common.text import counted
from ..backend import Backend
from ..widgets.asking import choose
from ..widgets.basics import Table, button, column, label, row
from .panel import Panel

_MAX_LISTED = 2000


class DocumentsPanel(Panel):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._store = backend.workspace.documents
        self._whose = label(role="hint", wrap=False)
        self.table = Table(
            ["Source", "Collection", "Passages"],
            "Nothing is indexed yet. A flow that reads your files keeps them here.",
        )
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setColumnWidth(0, 300)
        self.delete_button = button("Delete", lambda: backend.spawn(self._delete()), icon_name="trash-can-outline")
        self.delete_button.setEnabled(False)
        self.table.itemSelectionChanged.connect(lambda: self.delete_button.setEnabled(bool(self.table.selectedItems())))
        self.setLayout(column(row(self._whose, None, self.delete_button), self.table, margin=8))

    async def _load(self) -> None:
        user = self._user
        sources = await self._backend.call(lambda: self._store.sources(user))
        first = f"The first {_MAX_LISTED:,} of " * (len(sources) > _MAX_LISTED)
        self._whose.setText(f"{first}{counted(len(sources), 'source')} of {user[:20]}")
        chosen = {(item.text(0), item.text(1)) for item in self.table.selectedItems()}
        self.table.clear()
        for source in sources[:_MAX_LISTED]:
            item = QTreeWidgetItem(self.table, [source.name, source.collection, str(source.passages)])
            item.setSelected((source.name, source.collection) in chosen)

    async def _delete(self) -> None:
        user, chosen = self._user, [(item.text(1), [item.text(0)]) for item in self.table.selectedItems()]
        question = f"Delete {counted(len(chosen), 'source')}? The runs that read them stay in the run history."
        if await choose(self, question, "Delete"):
            await self._backend.call(lambda: [self._store.delete(user, *source) for source in chosen])
            await self._load()
