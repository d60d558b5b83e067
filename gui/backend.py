"""Runs the workspace on a worker thread, so that runs, models and SQLite never hold up the window."""

import asyncio
import threading
import traceback
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from ..common.errors import UserError, describe
from ..runtime.workspace import Workspace
from ..services.models.chat import OnProgress
from ..services.models.choice import Choice, default_choice

ResultT = TypeVar("ResultT")
OpenWorkspace = Callable[[OnProgress], Workspace]


class Backend(QObject):
    progress = Signal(object)
    failed = Signal(str)
    settings_changed = Signal()
    library_changed = Signal()
    # A run has ended or been deleted, so the history and the memory may differ.
    data_changed = Signal()

    def __init__(self, open_workspace: OpenWorkspace) -> None:
        super().__init__()
        self.workspace = open_workspace(self.progress.emit)
        self.registry = self.workspace.registry
        # These settings are the window's own. The engine's thread gets copies.
        self.settings = self.workspace.models.settings.model_copy(deep=True)
        self.model_override = self.workspace.models.override
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closing = False
        self._in_order = asyncio.Lock()
        self._window_loop, self._loop = asyncio.get_event_loop(), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="engine", daemon=True)
        self._thread.start()

    def post(self, action: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(action)

    async def run(self, work: Coroutine[Any, Any, ResultT]) -> ResultT:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def in_window(self, work: Coroutine[Any, Any, ResultT]) -> ResultT:
        """Run a coroutine on the window's loop. The engine's thread uses this to ask the user."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._window_loop))

    async def call(self, work: Callable[[], ResultT]) -> ResultT:
        async def called() -> ResultT:
            return work()

        # Qt delivers a ready result before a queued one, so without the lock a panel could end on an older list.
        async with self._in_order:
            return await self.run(called())

    def spawn(self, work: Coroutine[Any, Any, object]) -> "asyncio.Task[Any]":
        """Start a coroutine on the window's loop, and tell the user if it fails."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        if self._is_closing:  # A timer may still fire while the window closes.
            task.cancel()
        return task

    def attempt(self, action: Callable[[], object]) -> None:
        """Do what the user asked for, now or as a coroutine, and tell them if it cannot be done."""
        try:
            result = action()
        except UserError as error:
            self.failed.emit(str(error))
        else:
            if asyncio.iscoroutine(result):
                self.spawn(result)

    def model_choice(self, name: str | None = None) -> Choice:
        """Return the model that `name` means when written as for --model, or else the default model."""
        return default_choice(self.settings, name or self.model_override)

    def reload_settings(self) -> None:
        self.settings = self.workspace.settings_file.load()
        snapshot, override = self.settings.model_copy(deep=True), self.model_override

        def hand_over() -> None:
            self.workspace.use_settings(snapshot)
            self.workspace.models.override = override

        self.post(hand_over)

    async def change_settings(self, change: Callable[[], ResultT]) -> ResultT:
        result = await asyncio.to_thread(change)  # The keyring may wait for the user.
        self.reload_settings()
        self.post(self.workspace.models.forget_keys)
        self.settings_changed.emit()
        return result

    async def close(self) -> None:
        self._is_closing = True
        for task in self._tasks:
            task.cancel()
        await self.run(self._wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _wind_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self.workspace.close()

    def _finished(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            if not isinstance(error, UserError):
                traceback.print_exception(error)
            self.failed.emit(describe(error))
