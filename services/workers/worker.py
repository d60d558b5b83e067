"""Controls one worker process, from its parent's side."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from ...common.errors import UserError
from .child import Message
from .launching import launch

OnNews = Callable[[Message], object]


class WorkerEndedError(UserError):
    def __init__(self, status: int) -> None:
        super().__init__(f"Its process stopped with the exit status {status}.")


class Worker:
    """Runs a process, and kills it at its deadline, which is a request's time limit or the end of an idle wait."""

    def __init__(self, command: list[str], variables: Mapping[str, str]) -> None:
        self._process = launch(command, variables)
        self.pid = self._process.pid
        self._changed = threading.Condition()
        self._deadline: float | None = None
        self._is_killed = self._is_late = False
        threading.Thread(target=self._kill_at_deadline, name="worker deadline", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return not self._is_killed and self._process.poll() is None

    def allow(self, seconds: float | None) -> bool:
        """Set the deadline, or lift it. Return whether the worker still lives."""
        with self._changed:
            self._deadline = None if seconds is None else time.monotonic() + seconds
            self._changed.notify()
            return self.is_alive

    def send(self, request: Message, content: bytes | None, seconds: float | None) -> None:
        assert self._process.stdin
        envelope = {"request": request, "size": None if content is None else len(content), "seconds": seconds}
        line = json.dumps(envelope).encode() + b"\n"
        self.allow(seconds)
        with suppress(OSError):  # If the worker has died, `receive` says so.
            self._process.stdin.write(line)
            self._process.stdin.write(content or b"")
            self._process.stdin.flush()

    def receive(self, on_news: OnNews) -> Message:
        """Return the worker's next reply. Raise TimeoutError or WorkerEndedError if it gives none."""
        assert self._process.stdout
        while (line := self._process.stdout.readline()).endswith(b"\n"):
            if not line.startswith(b'{"'):  # A library printed this while it was imported.
                continue
            envelope = json.loads(line)
            if "reply" in envelope:
                return envelope["reply"]
            if "news" in envelope:
                on_news(envelope["news"])
            else:
                self.allow(envelope["seconds"])
        if self._is_late:
            raise TimeoutError
        self.kill()
        raise WorkerEndedError(self._process.wait())

    def kill(self) -> None:
        """Kill the process. Any thread may call this."""
        with self._changed:
            self._is_killed = True
            self._process.kill()
            self._changed.notify()

    def close(self) -> None:
        """Kill the process and close its pipes. No other thread may be using them."""
        self.kill()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        self._process.wait()

    def _kill_at_deadline(self) -> None:
        with self._changed:
            while not self._is_killed:
                left = None if self._deadline is None else self._deadline - time.monotonic()
                if left is not None and left <= 0:
                    self._is_late = True
                    self.kill()
                else:
                    self._changed.wait(left)
        self._process.wait()
