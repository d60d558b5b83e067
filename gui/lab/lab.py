"""Holds the lab's pages, which take the canvas's place, and restores them as they were left."""

import asyncio
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from ...common.errors import UserError
from ...lab.dataset.table import Dataset
from ...lab.saved_state import LabState
from .cases_page import CasesPage
from .dataset_page import DatasetPage
from .evaluate_page import EvaluatePage
from .host import Host
from .optimise_page import OptimisePage


class Lab(QTabWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._notebook = host.notebook
        self.dataset, self.cases = DatasetPage(host), CasesPage(host)
        self.evaluate, self.optimise = EvaluatePage(host, self.dataset.model), OptimisePage(host, self.dataset.model)
        pages = {"Table": self.dataset, "Evaluate": self.evaluate, "Cases": self.cases, "Optimise": self.optimise}
        for title, page in pages.items():
            page.setObjectName("page")
            page.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
            self.addTab(page, title)
        self.currentChanged.connect(self.dataset.table.finish_typing)
        # An unreadable dataset's path is still remembered, since its drive may only be disconnected.
        self._missing: Path | None = None
        self.restored = host.backend.spawn(self._restore())

    def remember(self) -> bool:
        """Store the lab state, and return whether it can be restored later."""
        if not self.restored.done():
            return False
        model, lab_state = self.dataset.model, LabState(choices=self.evaluate.choices())
        lab_state.pins, lab_state.unattended = self.dataset.rows.pins, self.dataset.watching.choices
        if model.path and model.path.exists():
            lab_state.dataset = model.path.absolute()
        elif rows := model.filled.rows:
            lab_state.columns, lab_state.rows = model.dataset.columns, rows
        else:
            lab_state.dataset = self._missing
        return self._notebook.leave(lab_state)

    async def may_close(self) -> bool:
        self.dataset.table.finish_typing()
        return (self.dataset.model.path is None and self.remember()) or await self.dataset.may_discard()

    async def stopped(self) -> None:
        self.restored.cancel()
        await self.dataset.watching.stopped()
        for page in (self.dataset, self.evaluate, self.optimise):
            await page.work.stopped()

    async def _restore(self) -> None:
        lab_state = await asyncio.to_thread(self._notebook.lab_state)
        self.dataset.rows.pins, self.dataset.watching.choices = lab_state.pins, lab_state.unattended
        try:
            if lab_state.dataset:
                await self.dataset.read(lab_state.dataset)
            elif lab_state.rows:
                self.dataset.model.load(Dataset(lab_state.columns, lab_state.rows), None)
        except UserError as error:
            self._missing = lab_state.dataset
            self.dataset.work.tell(f"The dataset of last time is not loaded. {error}", "warning")
        self.evaluate.choose(lab_state.choices)
        self.dataset.model.changed.connect(self.remember)
        self.evaluate.chosen.connect(self.remember)
        self.dataset.rows.chosen.connect(self.remember)
