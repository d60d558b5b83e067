"""Scripts that run in processes of their own, kept between calls. They speak in lines of JSON."""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...common.errors import UserError
from ...flows.values.json_values import Values
from .waiting import WorkerCall

_MAX_AT_ONCE = 4
_INSIDE = Path(__file__).with_name("inside")
# Runs a module of that folder without importing the packages above it.
_START = """
import runpy, sys, types
sys.modules["inside"] = types.ModuleType("inside")
sys.modules["inside"].__path__ = [sys.argv.pop(1)]
runpy.run_module("inside." + sys.argv.pop(1), run_name="__main__")
"""

Process = subprocess.Popen[bytes]


class SandboxWorkers:
    """A worker first tells any `progress`, and then says `ready`, or `broken` and why.

    To a request it gives any `printed` lines, and then a reply.
    """

    def __init__(self, script: str, *arguments: object, environment: dict[str, str] | None = None) -> None:
        self._command = [sys.executable, "-P", "-c", _START, str(_INSIDE), script, *map(str, arguments)]
        self._environment = environment or {}
        self._slots = threading.Semaphore(_MAX_AT_ONCE)
        self._idle: list[Process] = []
        self._early_start: threading.Thread | None = None
        # It is told each stage of a slow start, and an empty text at its end.
        self.on_progress: Callable[[str], object] = len
        atexit.register(lambda: [_end(worker) for worker in self._idle])

    def start_early(self) -> None:
        """Start a first worker in the background. A step that needs one reports any fault."""

        def start() -> None:
            with suppress(UserError, OSError):
                self._idle.append(self._started(WorkerCall()))

        if self._early_start is None:
            self._early_start = threading.Thread(target=start, name="sandbox start", daemon=True)
            self._early_start.start()

    def ask(self, job: WorkerCall, request: Values, seconds: float, on_print: Callable[[str], object] = len) -> Values:
        """The reply. If the worker ends without one, `limit` is "time" or `error` says so. Starting is not timed."""
        with self._slots:
            worker, reply = self._idle_worker() or self._started(job), None
            assert worker.stdin
            limit, began = threading.Timer(seconds, worker.kill), time.monotonic()
            limit.start()
            try:
                with job.held_by(worker.pid), suppress(BrokenPipeError):
                    worker.stdin.write(json.dumps(request | {"seconds": seconds}).encode() + b"\n")
                    worker.stdin.flush()
                    while (reply := _read(worker)) and "printed" in reply:
                        on_print(reply["printed"])
            finally:
                limit.cancel()
                late = time.monotonic() - began >= seconds
                if reply and "limit" not in reply and not late:
                    self._idle.append(worker)
                else:
                    _end(worker)
        return reply or ({"limit": "time"} if late else {"error": "its interpreter ended without a result."})

    def _idle_worker(self) -> Process | None:
        with suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                _end(worker)
            return worker
        return None

    def _started(self, job: WorkerCall) -> Process:
        pipe, environment = subprocess.PIPE, os.environ | self._environment
        start_ended = job.start_ended = threading.Event()
        worker = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
        try:
            with job.held_by(worker.pid):
                greeting = self._greeting(worker, start_ended)
            if "broken" in greeting:
                raise UserError(f"The sandbox could not start: {greeting['broken']}")
        except BaseException:
            _end(worker)
            raise
        return worker

    def _greeting(self, worker: Process, start_ended: threading.Event) -> Values:
        was_slow = False
        while (message := _read(worker)) and "progress" in message:
            start_ended.set()
            self.on_progress(message["progress"])
            was_slow = True
        start_ended.set()
        if was_slow:
            self.on_progress("")
        return message or {"broken": "its process ended."}


def _read(worker: Process) -> Values | None:
    assert worker.stdout
    line = worker.stdout.readline()
    return json.loads(line) if line.endswith(b"\n") else None


def _end(worker: Process) -> None:
    worker.kill()
    with suppress(OSError):
        worker.communicate()
