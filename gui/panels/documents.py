"""Lists, adds and deletes the documents in a user's collections."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QAbstractItemView, QTreeWidgetItem

from ...common.text import counted, one_line
from ...nodes.documents.passages import DEFAULT_COLLECTION
from ...runtime.indexing import Indexing, checked_collection
from ..backend import Backend
from ..canvas.canvas import dropped_files
from ..widgets.asking import ask_text, choose, pick_files
from ..widgets.basics import TableWidget, button, column, label, row, tooltip
from ..widgets.encoding import EncodingButton
from .panel import Panel

_MAX_LISTED = 2000


class DocumentsPanel(Panel):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._store = backend.workspace.documents
        self._whose = label(role="hint", wrap=False)
        self.table = TableWidget(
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
        folder = button("Add a folder…", lambda: backend.spawn(self.add(folder=True)), icon_name="folder-plus-outline")
        self.stop_button, self._is_stopping = button("Stop", self._stop), False
        self.stop_button.hide()
        self.setAcceptDrops(True)
        tools = row(self._whose, None, self.stop_button, self.encoding, adding, folder, self.delete_button)
        self.setLayout(column(tools, self.table, self.outcome, margin=8))

    async def _load(self) -> None:
        user = self._user
        sources = await self._backend.call(lambda: self._store.sources(user))
        first = f"The first {_MAX_LISTED:,} of " if len(sources) > _MAX_LISTED else ""
        self._whose.setText(f"{first}{counted(len(sources), 'source')} of {user[:20]}")
        chosen = {(item.text(0), item.text(1)) for item in self.table.selectedItems()}
        self.table.clear()
        for source in sources[:_MAX_LISTED]:
            item = QTreeWidgetItem(self.table, [source.name, source.collection, str(source.passages)])
            item.setSelected((source.name, source.collection) in chosen)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self._backend.spawn(self.add(given=dropped_files(event.mimeData())))

    async def add(self, collection: str = "", given: Sequence[Path] = (), *, folder: bool = False) -> None:
        names: list[str] = []
        offered = collection or next((item.text(1) for item in self.table.selectedItems()), DEFAULT_COLLECTION)
        await ask_text(
            self, "Add files", "To which collection?", offered, lambda name: names.append(checked_collection(name))
        )
        if names and (paths := given or await pick_files(self, f"Add to {names[0]}", folder=folder)):
            await self._index(names[0], paths)

    async def _index(self, collection: str, paths: Sequence[Path]) -> None:
        backend, user, encodings = self._backend, self._user, self.encoding.encodings
        self.encoding.show_encoding("")  # The next files may have another encoding.
        indexing = await backend.call(lambda: Indexing(backend.workspace, user, collection, paths, encodings))
        engines, warnings = indexing.engines(), list[str]()

        async def advance() -> None:
            if engine := next(engines, None):
                indexing.take(record := await engine.run_recorded())
                warnings.extend(each for step in record.steps if step.end for each in step.outcome.warnings or ())

        self._is_stopping = False
        self.stop_button.show()
        try:
            while not indexing.is_done and not self._is_stopping:
                self.outcome.setText(indexing.progress)
                await backend.run(advance())
        finally:
            self.stop_button.hide()
            told = [indexing.outcome, *indexing.faults, *warnings]
            self.outcome.setText(one_line(" ".join(told), 400))
            self.outcome.setToolTip(tooltip("\n".join(told[:40])))
        backend.data_changed.emit()
        await self._load()

    def _stop(self) -> None:
        self._is_stopping = True

    async def _delete(self) -> None:
        user, chosen = self._user, [(item.text(1), [item.text(0)]) for item in self.table.selectedItems()]
        question = f"Delete {counted(len(chosen), 'source')}? The runs that read them stay in the run history."
        if await choose(self, question, "Delete"):
            await self._backend.call(lambda: [self._store.delete(user, *source) for source in chosen])
            await self._load()
