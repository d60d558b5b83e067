"""Runs a worker's own side, which reads requests and writes messages, each as a line of JSON."""

import faulthandler
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TextIO

Message = dict[str, Any]
# If the parent is killed, nobody is left to enforce its limit, so the worker ends itself this much later.
_ORPHAN_SECONDS = 10
_writing = threading.Lock()


def serve(start: Callable[[], Callable[[Message], Message]]) -> None:
    """Answer requests with the function that `start` returns. Bytes that come with one are its `content`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _pipe()
    try:
        answer = start()
    except Exception as error:
        _write({"reply": {"broken": f"{type(error).__name__}: {str(error)[:500]}"}})
        return
    _write({"reply": {}})
    for line in sys.stdin.buffer:
        envelope = json.loads(line)
        request = envelope["request"]
        if envelope["size"] is not None:
            request["content"] = sys.stdin.buffer.read(envelope["size"])
        if envelope["seconds"]:
            _end_after(envelope["seconds"])
        reply(answer(request))
        faulthandler.cancel_dump_traceback_later()


def reply(message: Message) -> None:
    """Send the reply. If it has `last`, the parent then ends this worker."""
    _write({"reply": message})


def tell(**news: Any) -> None:
    """Send the parent news of work that is still going on."""
    _write({"news": news})


def restart_clock(seconds: float) -> None:
    """Give the current request this much time from this moment, in place of what it has left."""
    _end_after(seconds)
    _write({"seconds": seconds})


def limit_memory(max_bytes: int) -> None:
    """Make an allocation past the limit raise MemoryError. Only Linux enforces this."""
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes if hard < 0 else min(max_bytes, hard), hard))


def _end_after(seconds: float) -> None:
    faulthandler.dump_traceback_later(seconds + _ORPHAN_SECONDS, exit=True)


@cache
def _pipe() -> TextIO:
    """Return the pipe to the parent, and point standard output at standard error, so later prints stay out of it."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="ascii")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return pipe


def _write(envelope: Message) -> None:
    # Work that outlives its parent, such as a build, is still worth finishing.
    with _writing, suppress(OSError):
        print(json.dumps(envelope), file=_pipe(), flush=True)
