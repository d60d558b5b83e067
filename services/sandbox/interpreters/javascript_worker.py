"""Runs JavaScript in V8, which by itself has no files, network or environment. Each call has a heap of its own."""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from py_mini_racer import JSEvalException, JSOOMException, JSTimeoutException, MiniRacer, init_mini_racer

from ...workers.child import Message, reply, serve, tell

_PARTS = ("clock", "values", "call")
_PRELUDE = "\n".join(Path(__file__).with_name(f"javascript_{part}.js").read_text("utf-8") for part in _PARTS)
_OUT_OF_MEMORY, _OUT_OF_TIME = {"limit": "memory", "last": True}, {"limit": "time", "last": True}
_SYNTAX_ERROR = re.compile(r"<anonymous>:(\d+): (SyntaxError: .*)")


def _syntax_fault(engine: MiniRacer, code: str) -> Message:
    """Return the code's syntax error, if any. V8 parses it all first, and a leading `throw` keeps it from running."""
    try:
        engine.eval(f"throw 0; {code}")
    except JSEvalException as error:
        if match := _SYNTAX_ERROR.match(str(error)):
            return {"error": match[2], "line": int(match[1])}
    return {}


def _run(engine: MiniRacer, request: Message) -> Message:
    deadline = time.monotonic() + request["time_limit"]

    def evaluate(code: str) -> object:
        return engine.eval(code, timeout_sec=max(deadline - time.monotonic(), 0.001))

    limit = {}
    engine.eval(f"const __call = (() => {{{_PRELUDE}\nreturn prepare}})()({json.dumps(json.dumps(request))})")
    try:
        evaluate("__call.start()")
        while evaluate("__call.runTimer()"):
            pass
    except JSTimeoutException:
        limit = _OUT_OF_TIME
    report = json.loads(str(engine.eval("__call.report()", timeout_sec=1)))
    if printed := report.pop("output"):
        tell(printed=printed)
    return report | limit


@contextmanager
def _memory_watched(max_bytes: int) -> Iterator[None]:
    """End the process if it grows by `max_bytes`. V8's own limit skips typed arrays, and waits for a collection."""
    process, done = psutil.Process(), threading.Event()
    ceiling = process.memory_info().rss + max_bytes

    def watch() -> None:
        while not done.wait(0.01):
            if process.memory_info().rss > ceiling:
                reply(_OUT_OF_MEMORY)
                os._exit(1)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _start(max_bytes: int) -> Callable[[Message], Message]:
    # Most ways out of V8 have led through its compilers, and a flow may come from a stranger.
    init_mini_racer(flags=["--single-threaded", "--jitless"])

    def answer(request: Message) -> Message:
        with _memory_watched(max_bytes * 5 // 4), MiniRacer() as engine:
            engine.set_hard_memory_limit(max_bytes)
            try:
                return _run(engine, request) if "arguments" in request else _syntax_fault(engine, request["code"])
            except JSOOMException:
                return _OUT_OF_MEMORY
            except JSTimeoutException:
                return _OUT_OF_TIME

    return answer


if __name__ == "__main__":
    serve(lambda: _start(int(sys.argv[1])))
