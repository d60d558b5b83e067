"""Runs a call to a worker in a thread of its own, where it can be cancelled from the event loop."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

from .worker import Worker

ResultT = TypeVar("ResultT")
# The event loop waits this long for a worker to start, on top of its patience. Otherwise a first call would run in
# another order than the later ones.
_START_SECONDS = 3


class WorkerCall:
    """Tracks one call's worker, so that cancelling the call kills that process and no other."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self.is_cancelled = False
        # This is made if a worker has to be started. It is set when the start ends, or turns out to be slow.
        self.start_ended: threading.Event | None = None

    @contextmanager
    def served_by(self, worker: Worker) -> Iterator[None]:
        with self._lock:
            if self.is_cancelled:
                raise InterruptedError
            self._worker = worker
        try:
            yield
        finally:
            with self._lock:
                self._worker = None

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            if self._worker:
                self._worker.kill()


async def in_thread(work: Callable[[WorkerCall], ResultT], patience: float) -> ResultT:
    """Return the result of the work. If that ends within `patience` seconds, no other task runs meanwhile."""
    call, future = WorkerCall(), Future[ResultT]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(call))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="worker call").start()
    if patience and not wait([future], patience).done and call.start_ended and call.start_ended.wait(_START_SECONDS):
        wait([future], patience)
    if future.done():
        return future.result()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        call.cancel()
        raise
