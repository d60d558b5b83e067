"""The child process that downloads, loads and serves a local model.

It reads one JSON line of orders, writes JSON lines of news, and exits when its standard input closes, so it
never outlives its parent.
"""

import json
import os
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from ....common.errors import describe
from ..chat import ModelError, Progress
from .default import fetch_default_model

CONTEXT_TOKENS = 8192
# A small model can repeat itself for ever. A block's own max_tokens may be higher.
DEFAULT_REPLY_TOKENS = 1024


class News:
    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe
        self._last: tuple[str, int] | None = None

    def send(self, **news: Any) -> None:
        print(json.dumps(news), file=self._pipe, flush=True)

    def progress(self, progress: Progress) -> None:
        mark = (progress.stage, 500 * progress.done // max(progress.total, 1))
        if mark != self._last:
            self._last = mark
            self.send(progress=asdict(progress))


def serve(path: Path, name: str, key: str) -> Any:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF model file.")
    try:
        import xllamacpp
    except ImportError as error:
        hint = " Install it with: sudo apt install libgomp1" if "libgomp" in str(error) else ""
        raise ModelError(f"llama.cpp cannot start: {error}.{hint}") from error
    params = xllamacpp.CommonParams()  # pyright: ignore[reportAttributeAccessIssue]
    params.model.path = str(path)
    params.model_alias = {name}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_predict = CONTEXT_TOKENS, DEFAULT_REPLY_TOKENS
    params.n_parallel = 1
    params.cache_ram_mib = 1024
    params.warmup = params.ui = False
    params.verbosity = 1
    if threads := os.environ.get("PROMPTBLOCKS_THREADS"):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    try:
        return xllamacpp.Server(params)  # pyright: ignore[reportAttributeAccessIssue]
    except RuntimeError as error:
        raise ModelError(f"llama.cpp could not load {path}. It may be cut off, or too large for the memory.") from error


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is the parent's to handle
    news = News(os.fdopen(os.dup(sys.stdout.fileno()), "w"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # llama.cpp prints to both
    orders = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)))
    watcher.start()
    try:
        path = Path(orders["path"]) if orders["path"] else fetch_default_model(news.progress)
        news.progress(Progress("Loading the model"))
        server = serve(path, orders["name"], orders["key"])
        news.send(address=server.listening_address)
    except OSError as error:
        news.send(error=f"Cannot use {error.filename or 'the model folder'}: {error.strerror}.")
    except Exception as error:
        news.send(error=describe(error))
    watcher.join()


if __name__ == "__main__":
    main()
