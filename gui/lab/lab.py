"""The lab's pages, which take the canvas's place."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget

from .dataset_page import DatasetPage
from .evaluate_page import EvaluatePage
from .host import Host
from .optimise_page import OptimisePage


class Lab(QTabWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self.dataset = DatasetPage(host)
        self.evaluate, self.optimise = EvaluatePage(host, self.dataset.model), OptimisePage(host, self.dataset.model)
        for title, page in (("Dataset", self.dataset), ("Evaluate", self.evaluate), ("Optimise", self.optimise)):
            page.setObjectName("page")
            page.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
            self.addTab(page, title)
        self.currentChanged.connect(self.dataset.table.finish_typing)

    async def stopped(self) -> None:
        for page in (self.dataset, self.evaluate, self.optimise):
            await page.work.stopped()
