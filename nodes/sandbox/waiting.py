"""Waits for a worker process, in a way that keeps quick code in wire order."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

ResultT = TypeVar("ResultT")
# Work that ends within this time never yields to the loop, so its block counts as one that does not wait.
_PATIENCE_SECONDS = 0.25
# The start of a worker does not count, or the first call would run in another order than the rest.
_START_SECONDS = 3


class WorkerCall:
    """Lets a stopped step end the process that works for it, and no other."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: int | None = None
        self._aborted = False
        # Once a worker has to be started: it is set when that is ready, or turns out to need long.
        self.start_ended: threading.Event | None = None

    @contextmanager
    def held_by(self, process: int | None) -> Iterator[None]:
        with self._lock:
            if self._aborted:
                raise InterruptedError
            self._process = process
        try:
            yield
        finally:
            with self._lock:
                self._process = None

    def abort(self) -> None:
        with self._lock, suppress(OSError):
            self._aborted = True
            if self._process:
                os.kill(self._process, signal.SIGTERM)


async def result_of(work: Callable[[WorkerCall], ResultT]) -> ResultT:
    job, future = WorkerCall(), Future[ResultT]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(job))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="sandbox").start()
    if not wait([future], _PATIENCE_SECONDS).done and job.start_ended and job.start_ended.wait(_START_SECONDS):
        wait([future], _PATIENCE_SECONDS)
    if future.done():
        return future.result()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        job.abort()
        raise
