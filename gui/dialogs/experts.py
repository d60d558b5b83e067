"""Shows the catalogue of expert models, and where they may run."""

import asyncio

import shiboken6
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDialog, QTreeWidgetItem, QWidget

from ...common.errors import UserError
from ...services.experts import hub
from ...services.settings.experts import ExpertChoice
from ..backend import Backend
from ..inspector.form import Form, FormContext
from ..widgets.basics import TableWidget, button, column, label, page, row, show_text, tooltip


class ExpertsDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend) -> None:
        super().__init__(parent)
        self.setWindowTitle("Experts")
        self._backend, self._experts = backend, backend.workspace.experts
        values = backend.settings.experts.model_dump(exclude_defaults=True)
        self.form = Form(ExpertChoice, values, FormContext(), lambda *_: None)
        self.table = TableWidget(["Task", "Model", "Runs", "Downloads"])
        self.status = label(role="hint")
        self._refresh = button("Refresh from the Hub", lambda: backend.spawn(self._refreshed()))
        side = page(column(self.form, None))
        side.setFixedWidth(270)
        self.setLayout(
            column(
                row(self.table, side, spacing=14),
                self.status,
                row(
                    *(button("Edit the catalogue", self._edit), button("Reload", self._list), self._refresh, None),
                    *(button("Close", self.reject), button("Save", lambda: backend.spawn(self._saved()), "primary")),
                ),
                margin=12,
            )
        )
        self.resize(1080, 640)
        self._list()

    def _list(self, news: str = "") -> None:
        self.table.clear()
        try:
            offers = self._experts.by_task()
        except UserError as error:
            show_text(self.status, str(error), "error")
            return
        for offer in offers:
            entry = offer.entry
            item = QTreeWidgetItem(self.table, [entry.task, entry.name, offer.place or "no", f"{entry.downloads:,}"])
            item.setToolTip(1, tooltip(entry.description))
            item.setToolTip(2, tooltip(offer.obstacle))
        for place, width in enumerate((210, 370, 65)):
            self.table.setColumnWidth(place, width)
        obstacles = list(dict.fromkeys(offer.obstacle for offer in offers if offer.obstacle))[:3]
        show_text(self.status, "\n".join(filter(None, [news, *obstacles])), "hint")

    def _edit(self) -> None:
        try:
            path = self._experts.catalogue.editable()
        except UserError as error:
            show_text(self.status, str(error), "error")
            return
        QDesktopServices.openUrl(QUrl.fromLocalFile(path))
        show_text(self.status, f"Edit {path}, and then press Reload.", "hint")

    async def _refreshed(self) -> None:
        self._refresh.setEnabled(False)
        show_text(self.status, "Asking the Hugging Face Hub…", "hint")
        try:
            news = await asyncio.to_thread(hub.refresh, self._experts.catalogue, hub.TOP)
        except UserError as error:
            news = str(error)
        if shiboken6.isValid(self):
            self._refresh.setEnabled(True)
            self._list(news)

    async def _saved(self) -> None:
        values, file = ExpertChoice().model_dump() | self.form.values, self._backend.workspace.settings_file
        try:
            await self._backend.change_settings(lambda: file.change_experts(values))
        except UserError as error:
            show_text(self.status, str(error), "error")
        else:
            self._list("Saved.")
