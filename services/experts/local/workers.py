"""Keeps one process for each expert in use, all of them together under the cap on memory."""

import asyncio
import base64
import json
import os
import sys
from contextlib import suppress
from importlib.util import find_spec

from ....common.errors import UserError
from ...models.chat import OnProgress, Progress
from ..answers import Arguments, BadInputError, ExpertOutput
from ..catalogue import Entry

INSTALL = "Local experts need the extra `experts`. In a clone of promptblocks, run: pip install '.[experts]'"
_NEEDED = ("torch", "transformers", "av", "piper", "psutil")
# Python and torch, before any weights.
_BASE_MEGABYTES = 600
_WATCH_SECONDS = 0.1
_IDLE_SECONDS = 600
_MAX_LINE_BYTES = 500_000_000


def installed() -> bool:
    return all(map(find_spec, _NEEDED))


def megabytes_for(entry: Entry) -> int:
    return _BASE_MEGABYTES + entry.megabytes * 5 // 4


class _Worker:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.turn = asyncio.Lock()
        self.process: asyncio.subprocess.Process | None = None
        # What it has been promised, or has taken if that is more. Zero while it is not running.
        self.reserved = 0
        self.expiry: asyncio.TimerHandle | None = None

    def used(self) -> int:
        import psutil

        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss // 1_000_000 if self.process else 0
        return 0

    async def ask(self, job: Arguments, on_progress: OnProgress) -> ExpertOutput:
        if self.process is None or self.process.returncode is not None:
            await self._start()
        process = self.process
        assert process and process.stdin and process.stdout
        process.stdin.write(json.dumps(job).encode() + b"\n")
        async for line in process.stdout:
            news = json.loads(line)
            if answer := news.get("answer"):
                return ExpertOutput(**answer | {"content": base64.b64decode(answer["content"])})
            if "error" in news:
                raise (BadInputError if news["bad_input"] else UserError)(news["error"])
            on_progress(Progress(*news["progress"]))
        raise UserError(f"Its process stopped with the exit status {await process.wait()}.")

    def kill(self) -> None:
        self.reserved = 0
        if self.process and self.process.stdin:
            self.process.stdin.close()
            with suppress(ProcessLookupError):
                self.process.kill()

    async def close(self) -> None:
        self.kill()
        process, self.process = self.process, None
        if process:
            await process.wait()

    async def _start(self) -> None:
        threads = {"OMP_NUM_THREADS": count} if (count := os.environ.get("PROMPTBLOCKS_THREADS")) else {}
        # -P keeps the working folder, which may hold anything, off the child's import path.
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_MAX_LINE_BYTES,
            env={"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"} | threads | dict(os.environ),
        )
        assert self.process.stdin
        self.process.stdin.write(self.entry.model_dump_json().encode() + b"\n")


class ExpertWorkers:
    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        # The least recently used first.
        self._workers: dict[tuple[str, str], _Worker] = {}

    @property
    def loaded(self) -> list[str]:
        return [worker.entry.name for worker in self._workers.values() if worker.reserved]

    async def run(self, entry: Entry, given: Arguments, cap: int) -> ExpertOutput:
        """`cap` is in megabytes. An expert that does not fit beside the busy ones waits for them."""
        key = (entry.task, entry.name)
        worker = self._workers[key] = self._workers.pop(key, None) or _Worker(entry)
        job = {k: base64.b64encode(v).decode() if isinstance(v, bytes) else v for k, v in given.items()}
        async with worker.turn:
            if worker.expiry:
                worker.expiry.cancel()
            if not worker.reserved:
                await worker.close()
                while not self._room_for(needed := min(cap, megabytes_for(entry)), cap):
                    await asyncio.sleep(_WATCH_SECONDS)
                worker.reserved = needed
            try:
                answer = await self._watched(worker, job, cap)
            except BaseException as error:
                if not isinstance(error, BadInputError):
                    await worker.close()
                raise
            finally:
                self._on_progress(Progress(""))
                worker.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, worker.kill)
            return answer

    async def close(self) -> None:
        for worker in self._workers.values():
            await worker.close()

    async def _watched(self, worker: _Worker, job: Arguments, cap: int) -> ExpertOutput:
        asking = asyncio.ensure_future(worker.ask(job, self._on_progress))
        try:
            while not (await asyncio.wait([asking], timeout=_WATCH_SECONDS))[0]:
                worker.reserved = max(worker.reserved, worker.used())
                uses = {} if self._room_for(0, cap) else {w: w.used() for w in self._workers.values() if w.reserved}
                if sum(uses.values()) > cap and uses[worker] == max(uses.values()):
                    raise UserError(f"It took the experts past their memory cap of {cap / 1000:g} GB.")
            return asking.result()
        finally:
            asking.cancel()

    def _room_for(self, megabytes: int, cap: int) -> bool:
        """Unloads idle experts to make it."""
        workers = self._workers.values()
        while sum(worker.reserved for worker in workers) + megabytes > cap:
            if (idle := next((w for w in workers if w.reserved and not w.turn.locked()), None)) is None:
                return False
            idle.kill()
        return True
