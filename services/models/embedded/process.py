"""Starts and stops a local model's server. As a process of its own, it can neither freeze nor crash ours."""

import asyncio
import json
import secrets
import sys
from contextlib import suppress
from pathlib import Path

from ..chat import ModelError, OnProgress, Progress
from .default import NAME


class LocalServer:
    def __init__(self, path: str, on_progress: OnProgress) -> None:
        """An empty `path` is the default model."""
        self.model = Path(path).stem if path else NAME
        # Other users of this machine can reach a loopback port too.
        self.key = secrets.token_urlsafe(24)
        self._path = path
        self._on_progress = on_progress
        self._process: asyncio.subprocess.Process | None = None
        self._address = ""

    async def address(self) -> str:
        if self._process is None or self._process.returncode is not None:
            try:
                self._address = await self._start()
            except BaseException:
                await self.close()
                raise
            finally:
                self._on_progress(Progress(""))
        return self._address

    async def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _start(self) -> str:
        # -P keeps the working folder, which may hold anything, off the child's import path.
        process = self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.server"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps({"path": self._path, "name": self.model, "key": self.key}).encode() + b"\n")
        async for line in process.stdout:
            news = json.loads(line)
            if "address" in news:
                return f"{news['address']}/v1"
            if "error" in news:
                raise ModelError(news["error"])
            self._on_progress(Progress(**news["progress"]))
        raise ModelError(
            f"llama.cpp stopped while it loaded {self._path or NAME} (exit status {await process.wait()}). "
            "The file may be damaged, or the model too large for this machine."
        )
