"""Runs as the process that downloads, loads and serves a local model, for all of one user's programs.

Each program stays connected while it needs the model, and gets news as lines of JSON. The process ends a while after
the last one has left. It never reads its standard input: on Windows a thread that does so can make an import hang.
"""

import asyncio
import json
import os
import secrets
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from ....common.errors import describe
from ...settings.folders import model_file_fault
from ..chat import Progress
from .llama import serve
from .model_file import ModelFile
from .port_file import PortFile
from .shipped import shipped_at

_SECONDS_FOR_FIRST_USER = 20


class ModelServer:
    def __init__(self, model: Path, port_file: Path, context: int) -> None:
        self._model, self._port_file, self._context = model, port_file, context
        self._greeting, self._key = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._loop = asyncio.get_running_loop()
        self._users: set[asyncio.StreamWriter] = set()
        self._news: dict[str, Any] = {"progress": asdict(Progress("Loading the model"))}
        self._last_progress: tuple[str, int] | None = None
        self._loading: asyncio.Task[None] | None = None
        self._llama: object = None
        self._ending = self._loop.call_later(_SECONDS_FOR_FIRST_USER, self._end)

    async def run(self) -> None:
        listener = await asyncio.start_server(self._welcome, "127.0.0.1", 0)
        PortFile(listener.sockets[0].getsockname()[1], self._greeting, self._key).write(self._port_file)
        await listener.serve_forever()

    async def _welcome(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            writer.write(self._greeting.encode() + b"\n")
            wish = json.loads(await asyncio.wait_for(reader.readline(), _SECONDS_FOR_FIRST_USER))
            if secrets.compare_digest(wish["key"], self._key):
                if wish.get("stop"):
                    self._end()
                await self._attend(reader, writer, wish["warm_seconds"])
        writer.close()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, warm_seconds: float) -> None:
        self._ending.cancel()
        self._users.add(writer)
        writer.write(json.dumps(self._news).encode() + b"\n")
        self._loading = self._loading or asyncio.ensure_future(self._load())
        try:
            await reader.read()
        finally:
            self._users.discard(writer)
            if not self._users:
                self._ending = self._loop.call_later(warm_seconds if self._llama else 0, self._end)

    async def _load(self) -> None:
        try:
            self._tell(await asyncio.to_thread(self._loaded))
        except OSError as error:
            self._tell({"error": model_file_fault(error)})
        except Exception as error:
            self._tell({"error": describe(error)})

    def _loaded(self) -> dict[str, Any]:
        if (shipped := shipped_at(self._model)) and not self._model.exists():
            from .fetch import fetch

            fetch(shipped, self._progress)
        self._progress(Progress("Loading the model"))
        file, name = ModelFile.read(self._model), shipped.name if shipped else self._model.stem
        profile = replace(file.profile, context=(context := self._context or file.profile.context or 0))
        self._llama = server = serve(self._model, file, context, name, self._key)
        return {"address": server.listening_address, "profile": asdict(profile)}

    def _progress(self, progress: Progress) -> None:
        mark = (progress.stage, 500 * progress.done // max(progress.total, 1))
        if mark != self._last_progress:
            self._last_progress = mark
            self._loop.call_soon_threadsafe(self._tell, {"progress": asdict(progress)})

    def _tell(self, news: dict[str, Any]) -> None:
        self._news = news
        for user in self._users:
            user.write(json.dumps(news).encode() + b"\n")

    def _end(self) -> NoReturn:
        with suppress(OSError):
            self._port_file.unlink()
        os._exit(0)  # Neither llama.cpp nor a download can be asked to stop.


async def main(model: Path, port_file: Path, context: int) -> None:
    # Of several that were started at once, one serves them all.
    with suppress(Timeout), FileLock(port_file.with_suffix(".lock"), timeout=0):
        await ModelServer(model, port_file, context).run()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
