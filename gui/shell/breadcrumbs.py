"""Says which composite or chart is open, and leads back out."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...common.text import one_line
from ...flows.blocks.titles import WITHIN
from ...flows.document.own_types import count_uses
from ...flows.document.paths import without_indexes
from ..document import Document
from ..run_view import RunView
from ..widgets.basics import button, clear, label, row


class Breadcrumbs(QWidget):
    save_wanted = Signal()

    def __init__(self, document: Document, view: RunView) -> None:
        super().__init__()
        self.setObjectName("page")
        self._document, self._view = document, view
        self._shown: object = None
        self._row = row(margin=4, spacing=4)
        self.setLayout(self._row)
        document.changed.connect(self._refresh)
        view.changed.connect(self._refresh)
        self.hide()

    def _words(self, path: str) -> str:
        items = self._view.items
        item = items.current.get(path) if items and path.endswith("]") else None
        title = self._view.words_for(without_indexes(path) if item else path).rpartition(WITHIN)[2]
        return f"{title} #{items.name_of(item)}" if items and item else title

    def _refresh(self) -> None:
        document = self._document
        places = document.place.split("/") if document.place else []
        # With a run shown, each name carries the item that is in view.
        parts = self._view.instance.split("/") if places else []
        paths = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
        paths += [document.path_of(document.chart)] if document.chart else []
        names = [document.state.flow.name, *map(self._words, paths)]
        kind = document.flow.blocks[document.chart].type if document.chart else document.flow.name if places else ""
        uses = count_uses(document.state.flow, kind) if len(names) > 1 else 0
        if (names, kind, uses) == self._shown:
            return
        self._shown = (names, kind, uses)
        self.setVisible(len(names) > 1)
        clear(self._row)
        self._row.addSpacing(6)
        for depth, name in enumerate(names[:-1]):
            self._row.addWidget(
                button(one_line(name, 24), lambda d=depth: document.go_to("/".join(places[:d])), "link")
            )
            self._row.addWidget(label("›", "hint", wrap=False))
        self._row.addWidget(label(one_line(names[-1], 60), "name", wrap=False))
        if document.in_plan:
            self._row.addWidget(label("  The plan that this run built", "hint"), 1)
            self._row.addWidget(button("Save plan as a flow…", self.save_wanted.emit, "link"))
            return
        shared = f"; an edit here changes all {uses} blocks of this type" if uses > 1 else ""
        self._row.addWidget(label(f"  {kind}{shared}", "warning" if shared else "hint"), 1)
