"""Starts and stops a long piece of work on the engine's thread, and shows how far it is."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from ...common.errors import UserError
from ..backend import Backend
from ..widgets.basics import button, label, row, set_role

_REFRESH_MS = 250


class Work(Protocol):
    total: int
    resumed: bool

    @property
    def done(self) -> int: ...
    async def run(self) -> Any: ...
    def stop(self) -> None: ...


class WorkBar(QWidget):
    advanced = Signal()

    def __init__(self, backend: Backend, title: str, start: Callable[[], Awaitable[object]], role: str) -> None:
        super().__init__()
        self._backend, self._title, self._start = backend, title, start
        self._work: Work | None = None
        self._task: asyncio.Task[None] | None = None
        self._shown, self._noun = -1, ""
        self.button = button(title, self._clicked, role)
        self.progress, self.status = QProgressBar(textVisible=False), label(role="hint")
        self.progress.setFixedWidth(140)
        self.progress.hide()
        layout = row(self.button, self.progress, self.status)
        layout.setStretchFactor(self.status, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresh)

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def tell(self, text: str, role: str = "hint") -> None:
        self.status.setText(text[:600])
        set_role(self.status, role)

    async def perform(self, work: Work, noun: str) -> Any:
        self._work, self._noun, self._shown = work, noun, -1
        self.button.setText("Stop")
        self.progress.show()
        self._timer.start()
        self._refresh()
        try:
            return await self._backend.run(work.run())
        finally:
            self._refresh()
            self._work = None
            self._timer.stop()
            self.progress.hide()
            self.button.setText(self._title)
            self._backend.data_changed.emit()

    async def stopped(self) -> None:
        if self._task and self.busy:
            self._stop()
            await asyncio.wait([self._task])

    def _clicked(self) -> None:
        if self.busy:
            self._stop()
        else:
            self._task = self._backend.spawn(self._started())

    def _stop(self) -> None:
        if self._work:
            self._backend.post(self._work.stop)
        elif self._task:
            self._task.cancel()

    async def _started(self) -> None:
        try:
            await self._start()
        except UserError as error:
            self.tell(str(error), "error")

    def _refresh(self) -> None:
        if (work := self._work) and work.done != self._shown:
            self._shown = work.done
            self.progress.setRange(0, work.total)
            self.progress.setValue(self._shown)
            self.tell(f"{self._shown:,} of {work.total:,} {self._noun}" + ", going on from before" * work.resumed)
            self.advanced.emit()
