"""Keeps workers between requests, since starting one takes longer than most requests do."""

import atexit
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from ...common.errors import UserError
from .calls import WorkerCall, in_thread
from .child import Message
from .launching import module_command
from .worker import OnNews, Worker, WorkerEndedError


class WorkerPool:
    """Keeps workers whose module calls `child.serve`. One that dies, times out or is cancelled is never reused."""

    def __init__(
        self, module: str, *arguments: object, idle_seconds: float = 600, variables: Mapping[str, str] | None = None
    ) -> None:
        self._command, self._variables = module_command(module, *arguments), variables or {}
        self._idle_seconds = idle_seconds
        self._slots = threading.Semaphore(max(4, (os.cpu_count() or 1) // 2))
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._early_start: threading.Thread | None = None
        # This is told each stage of a slow start, and an empty text at its end.
        self.on_progress: Callable[[str], object] = len
        atexit.register(self.close_idle)

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in (*self._idle, *self._busy) if worker.is_alive]

    async def ask(
        self,
        request: Message,
        seconds: float | None,
        *,
        content: bytes | None = None,
        on_news: OnNews = len,
        patience: float = 0,
    ) -> Message:
        """Return a worker's reply, or raise TimeoutError, WorkerEndedError or, if none can start, UserError.

        The time to start a worker does not count towards `seconds`. `on_news` is called in another thread.
        """
        return await in_thread(lambda call: self._ask(call, request, content, seconds, on_news), patience)

    def ask_blocking(self, request: Message, seconds: float) -> Message:
        return self._ask(WorkerCall(), request, None, seconds, len)

    def start_early(self) -> None:
        """Start a first worker in the background. If that fails, the first request reports why."""

        def start() -> None:
            with suppress(UserError, OSError):
                self._keep(self._started(WorkerCall()))

        if self._early_start is None:
            self._early_start = threading.Thread(target=start, name="worker start", daemon=True)
            self._early_start.start()

    def close_idle(self) -> None:
        while worker := self._idle_worker():
            worker.close()

    def _ask(
        self, call: WorkerCall, request: Message, content: bytes | None, seconds: float | None, on_news: OnNews
    ) -> Message:
        with self._slots:
            if call.is_cancelled:
                raise InterruptedError
            worker, reply = self._idle_worker() or self._started(call), None
            self._busy.add(worker)
            try:
                with call.served_by(worker):
                    worker.send(request, content, seconds)
                    reply = worker.receive(on_news)
                return reply
            finally:
                self._busy.discard(worker)
                if reply is None or reply.get("last"):
                    worker.close()
                else:
                    self._keep(worker)

    def _keep(self, worker: Worker) -> None:
        worker.allow(self._idle_seconds)
        self._idle.append(worker)

    def _idle_worker(self) -> Worker | None:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).allow(None):
                worker.close()
            return worker
        return None

    def _started(self, call: WorkerCall) -> Worker:
        start_ended = call.start_ended = threading.Event()
        worker = Worker(self._command, self._variables)

        def report(news: Message) -> None:
            start_ended.set()
            self.on_progress(news["progress"])

        try:
            greeting = {"broken": "its process ended."}
            with call.served_by(worker), suppress(WorkerEndedError):
                greeting = worker.receive(report)
            if "broken" in greeting:
                raise UserError(f"A worker process could not start: {greeting['broken']}")
        except BaseException:
            worker.close()
            raise
        finally:
            if start_ended.is_set():
                self.on_progress("")
            start_ended.set()
        return worker
