"""Offers the ways to get a model before the first download. The window stays usable, and the run waits."""

import asyncio

from PySide6.QtWidgets import QFrame

from ...common.text import in_gigabytes
from ...services.models.embedded.shipped import Shipped
from ..backend import Backend
from ..dialogs.models import ModelsDialog
from ..widgets.asking import accepted
from ..widgets.basics import button, label, row, set_role


class ModelOffer(QFrame):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        # Each call that waits has a future here, whose result is whether to download.
        self._waiting: list[asyncio.Future[bool]] = []
        self._agreed: set[Shipped] = set()
        self.message = label()
        self.download = button("", lambda: self._answer(download=True), "primary")
        self.use_key = button("Use a key…", lambda: backend.spawn(self._set_up("openai")))
        self.use_server = button("Use a local server…", lambda: backend.spawn(self._set_up("ollama")))
        layout = row(self.message, self.download, self.use_key, self.use_server, margin=7)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        set_role(self, "notice")
        self.hide()
        backend.settings_changed.connect(lambda: self._answer(download=False))
        backend.workspace.models.may_download = lambda model: backend.in_window(self._offered(model))

    async def _offered(self, model: Shipped) -> bool:
        if model in self._agreed:
            return True
        self.message.setText(f"This run waits for a model. {model.name} runs on this machine, and needs no key.")
        self.download.setText(f"Download it ({in_gigabytes(model.download_size)})")
        self._waiting.append(answer := asyncio.get_running_loop().create_future())
        self.show()
        try:
            if await answer:
                self._agreed.add(model)
            return answer.result()
        finally:
            self._waiting.remove(answer)
            self.setVisible(bool(self._waiting))

    def _answer(self, *, download: bool) -> None:
        for answer in self._waiting:
            if not answer.done():
                answer.set_result(download)

    async def _set_up(self, service: str) -> None:
        self._backend.reload_settings()
        await accepted(ModelsDialog(self.window(), self._backend, service))
