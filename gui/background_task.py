"""Starts and stops a long piece of work on the engine's thread, and tracks its progress."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from ..common.errors import UserError
from .backend import Backend

_REFRESH_MS = 250


class Work(Protocol):
    total: int
    resumed: bool

    @property
    def done(self) -> int: ...
    async def run(self) -> Any: ...
    def stop(self) -> None: ...


class BackgroundTask(QObject):
    # The status text or the busy state has changed.
    changed = Signal()
    advanced = Signal()
    refused = Signal(str)

    def __init__(self, parent: QObject, backend: Backend) -> None:
        super().__init__(parent)
        self._backend = backend
        self._work: Work | None = None
        self._task: asyncio.Task[None] | None = None
        self._noun = ""
        self.busy = False
        self.done = self.total = 0
        self.text, self.role = "", "hint"
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._refresh)

    def tell(self, text: str, role: str = "hint") -> None:
        self.text, self.role = text, role
        self.changed.emit()

    def start(self, begin: Callable[[], Awaitable[object]]) -> None:
        """Start `begin`, which prepares the work and hands it to `perform`."""
        if self.busy:
            raise UserError("Stop the work that is under way first.")
        self.busy, self.done, self.total = True, 0, 0
        self._task = self._backend.spawn(self._begun(begin))
        self._task.add_done_callback(self._ended)
        self.changed.emit()

    async def perform(self, work: Work, noun: str) -> Any:
        self._work, self._noun, self.done, self.total = work, noun, -1, work.total
        self._timer.start()
        self._refresh()
        try:
            return await self._backend.run(work.run())
        finally:
            self._refresh()
            self._work = None
            self._timer.stop()
            self._backend.data_changed.emit()

    def stop(self) -> None:
        if self._work:
            self._backend.post(self._work.stop)
        elif self._task:
            self._task.cancel()

    async def stopped(self) -> None:
        if self._task and self.busy:
            self.stop()
            await asyncio.wait([self._task])

    async def _begun(self, begin: Callable[[], Awaitable[object]]) -> None:
        try:
            await begin()
        except UserError as error:
            self.tell(str(error), "error")
            self.refused.emit(str(error))

    def _ended(self, _: object) -> None:
        self.busy = False
        self.changed.emit()

    def _refresh(self) -> None:
        if (work := self._work) and work.done != self.done:
            self.done = work.done
            self.tell(
                f"{self.done:,} of {work.total:,} {self._noun}" + (", going on from before" if work.resumed else "")
            )
            self.advanced.emit()
