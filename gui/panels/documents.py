"""What a user's collections hold: to add, see and delete."""

from PySide6.QtWidgets import QAbstractItemView, QTreeWidgetItem

from ...common.text import counted
from ...flows.engine.record import RunRecord
from ...nodes.documents.passages import DEFAULT_COLLECTION
from ...runtime.indexing import begin_indexing, checked_collection
from ..backend import Backend
from ..widgets.asking import ask_text, choose, pick_files
from ..widgets.basics import Table, button, column, label, row
from ..widgets.encoding import EncodingButton
from .panel import Panel

_MAX_LISTED = 2000


class DocumentsPanel(Panel):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._store = backend.workspace.documents
        self._whose = label(role="hint", wrap=False)
        self.table = Table(
            ["Source", "Collection", "Passages"],
            "Nothing is indexed yet. Add files, or run a flow that reads yours.",
        )
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setColumnWidth(0, 300)
        self.table.setColumnWidth(1, 200)
        self.delete_button = button("Delete", lambda: backend.spawn(self._delete()), icon_name="trash-can-outline")
        self.delete_button.setEnabled(False)
        self.table.itemSelectionChanged.connect(lambda: self.delete_button.setEnabled(bool(self.table.selectedItems())))
        adding = button("Add files…", lambda: backend.spawn(self.add()), icon_name="plus")
        self.outcome = label(role="hint")
        self.encoding = EncodingButton()
        tools = row(self._whose, None, self.encoding, adding, self.delete_button)
        self.setLayout(column(tools, self.table, self.outcome, margin=8))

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

    async def add(self, collection: str = "") -> None:
        user, names = self._user, []
        offered = collection or next((item.text(1) for item in self.table.selectedItems()), DEFAULT_COLLECTION)
        await ask_text(
            self, "Add files", "To which collection?", offered, lambda name: names.append(checked_collection(name))
        )
        if not names or not (files := await pick_files(self, f"Add to {names[0]}")):
            return

        encodings = self.encoding.encodings
        self.encoding.show_encoding("")  # the next files may be saved otherwise

        async def index() -> RunRecord:
            return await begin_indexing(self._backend.workspace, user, names[0], files, encodings).run_recorded()

        self.outcome.setText(f"Reading {counted(len(files), 'file')}…")
        told = []
        try:
            record = await self._backend.run(index())
            told = [warning for step in record.steps if step.end for warning in step.outcome.warnings or ()]
            told.insert(0, str(record.end.error or record.end.output) if record.end else "")
        finally:
            self.outcome.setText(" ".join(told))
        self._backend.data_changed.emit()
        await self._load()

    async def _delete(self) -> None:
        user, chosen = self._user, [(item.text(1), [item.text(0)]) for item in self.table.selectedItems()]
        question = f"Delete {counted(len(chosen), 'source')}? The runs that read them stay in the run history."
        if await choose(self, question, "Delete"):
            await self._backend.call(lambda: [self._store.delete(user, *source) for source in chosen])
            await self._load()
