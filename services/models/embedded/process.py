"""Finds or starts a local model's server. As a process of its own, it can neither freeze nor crash ours."""

import asyncio
import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ....common.missing import is_installed
from ...settings.folders import model_file_fault
from ...workers.launching import Process, launch, module_command
from ..chat import ModelError, OnProgress, Progress
from ..profile import Profile
from .port_file import PortFile, port_file_path, port_files_folder, read_port_file
from .shipped import shipped_at

Line = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_SECONDS_TO_ANSWER, _SECONDS_TO_START = 5, 60
# llama.cpp copies a block's cached prompt, tens of MB, for each call. These make glibc reuse that memory, where it
# would ask the system for fresh pages each time. Other systems ignore them. See mallopt(3).
_REUSING_MEMORY = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}


class LocalServer:
    def __init__(self, path: Path, on_progress: OnProgress, warm_seconds: float = 0, context: int = 0) -> None:
        """With no `context`, the server gets as much of the model's own as fits this machine."""
        self._shipped = shipped_at(path)
        self.model = self._shipped.name if self._shipped else path.stem
        self.key, self.profile, self._context = "", Profile(), context
        self._path, self._on_progress, self._warm_seconds = path, on_progress, warm_seconds
        self._line: Line | None = None
        self._process: Process | None = None
        self._address = ""

    async def address(self) -> str:
        if self._line is None or self._line[0].at_eof() or self._line[0].exception():
            try:
                await self.close()
                self._address = await self._once_loaded(await self._joined())
            except BaseException:
                await self.close()
                raise
            finally:
                self._on_progress(Progress(""))
        return self._address

    async def close(self) -> None:
        line, self._line = self._line, None
        if line:
            line[1].close()
            with suppress(OSError):
                await line[1].wait_closed()

    async def _joined(self) -> asyncio.StreamReader:
        if not is_installed("xllamacpp"):
            raise ModelError("llama.cpp has no build for this machine. Choose an endpoint in the model settings.")
        try:
            path = port_file_path(self._path, [None if self._shipped else self._path.stat().st_mtime_ns, self._context])
            async with asyncio.timeout(_SECONDS_TO_START):
                while True:
                    port_file = read_port_file(path)
                    if port_file and (line := await _called(port_file, {"warm_seconds": self._warm_seconds})):
                        self._line, self.key = line, port_file.key
                        return line[0]
                    self._keep_one_starting(path)
                    await asyncio.sleep(0.02)
        except TimeoutError:
            raise ModelError(f"The process that runs {self.model} does not answer.") from None
        except OSError as error:
            raise ModelError(model_file_fault(error)) from None

    def _keep_one_starting(self, port_file: Path) -> None:
        if self._process and self._process.poll() is None:
            return
        status, self._process = self._process and self._process.returncode, None
        if status and not self._address:
            raise ModelError(f"The process that runs {self.model} could not start (exit status {status}).")
        self._address = ""
        port_file.parent.mkdir(parents=True, exist_ok=True)
        command = module_command(f"{__package__}.server", self._path.absolute(), port_file, self._context)
        self._process = launch(command, _REUSING_MEMORY, detached_in=port_file.parent)
        threading.Thread(target=self._process.wait, daemon=True).start()

    async def _once_loaded(self, reader: asyncio.StreamReader) -> str:
        with suppress(OSError):
            async for line in reader:
                news = json.loads(line)
                if "address" in news:
                    self.profile = Profile(**news["profile"])
                    return f"{news['address']}/v1"
                if "error" in news:
                    raise ModelError(news["error"])
                self._on_progress(Progress(**news["progress"]))
        raise ModelError(
            f"llama.cpp stopped while it loaded {self._path}. The file may be damaged, or too large for this machine."
        )


async def stop_all() -> int:
    """Unload this user's models, and say how many there were. A program that still needs one loads it again."""
    stopped = 0
    for port_file in filter(None, map(read_port_file, port_files_folder().glob("*.json"))):
        if line := await _called(port_file, {"stop": True}):
            with suppress(OSError):
                await line[0].read()
            line[1].close()
            stopped += 1
    return stopped


async def _called(port_file: PortFile, wish: dict[str, Any]) -> Line | None:
    with suppress(OSError, ValueError):
        async with asyncio.timeout(_SECONDS_TO_ANSWER):
            reader, writer = await asyncio.open_connection("127.0.0.1", port_file.port)
            if (await reader.readline()).strip() == port_file.greeting.encode():
                writer.write(json.dumps({"key": port_file.key} | wish).encode() + b"\n")
                return reader, writer
            writer.close()
    return None
