"""Files are read in another process, which can be stopped at once, and whose crash harms nothing else."""

import asyncio
import base64
import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, ClassVar

from ...common.errors import UserError
from .contents import Contents, DocumentPart

MAX_SECONDS, MAX_MEMORY_BYTES = 300, 2_000_000_000
_IDLE_SECONDS = 20


async def read_file(name: str, content: bytes, encoding: str = "") -> Contents:
    answer = await _ask({"name": name, "encoding": encoding}, content)
    return Contents([DocumentPart(**part) for part in answer["parts"]], answer["notices"])


async def picture_of_page(name: str, content: bytes, page: int) -> bytes:
    """Return a page of a PDF or a TIFF as a JPEG."""
    return base64.b64decode((await _ask({"name": name, "page": page}, content))["picture"])


class _Worker:
    """Starting one takes longer than most files do, so it waits a while for the next."""

    _idle: ClassVar[list["_Worker"]] = []
    _lock = threading.Lock()

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(MAX_MEMORY_BYTES), str(MAX_SECONDS)]
        # Not asyncio's subprocess, which some of Windows' event loops lack.
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._timer: threading.Timer | None = None

    @classmethod
    def taken(cls) -> "_Worker":
        with cls._lock:
            worker = cls._idle.pop() if cls._idle else None
        if worker and worker._timer:
            worker._timer.cancel()
        return worker if worker and worker._process.poll() is None else cls()

    def release(self) -> None:
        self._timer = threading.Timer(_IDLE_SECONDS, self._retire)
        self._timer.daemon = True
        with self._lock:
            self._idle.append(self)
        self._timer.start()

    def _retire(self) -> None:
        with self._lock:
            if self not in self._idle:
                return
            self._idle.remove(self)
        self.end()

    def end(self) -> None:
        self._process.kill()
        self._process.wait()

    def exchange(self, sent: bytes) -> bytes:
        """Return its next line, which is empty once it has died."""
        with suppress(OSError):
            self._process.stdin.write(sent)
            self._process.stdin.flush()
        return self._process.stdout.readline()


async def _ask(request: dict[str, Any], content: bytes) -> dict[str, Any]:
    name, worker = request["name"], _Worker.taken()
    sent = json.dumps(request | {"size": len(content)}).encode() + b"\n" + content
    try:
        # It sends a blank line before each scanned page, which gets a limit of its own.
        while (line := await asyncio.wait_for(asyncio.to_thread(worker.exchange, sent), MAX_SECONDS)) == b"\n":
            sent = b""
        if not line.endswith(b"\n"):
            raise UserError(f"{name} cannot be read: it is damaged, or needs more memory than it may have.")
    except BaseException as error:
        worker.end()
        if isinstance(error, TimeoutError):
            raise UserError(f"{name} was not read within the limit of {MAX_SECONDS} s.") from None
        raise
    answer = json.loads(line)
    if answer.get("is_spent"):
        worker.end()
    else:
        worker.release()
    if "refused" in answer:
        raise UserError(answer["refused"])
    return answer
