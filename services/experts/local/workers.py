"""Keeps one process for each expert in use, all of them together under the cap on memory."""

import asyncio
import base64
import os
from contextlib import suppress
from importlib.util import find_spec

from ....common.errors import UserError
from ...models.chat import OnProgress, Progress
from ...workers.pool import WorkerPool
from ..answers import Arguments, BadInputError, ExpertOutput
from ..catalogue import Entry

INSTALL = "Local experts need the extra `experts`. In a clone of promptblocks, run: pip install '.[experts]'"
_NEEDED = ("torch", "transformers", "av", "piper", "psutil")
# Python and torch take this much before any weights are loaded.
_BASE_MEGABYTES = 600
_WATCH_SECONDS = 0.1


def installed() -> bool:
    return all(map(find_spec, _NEEDED))


def megabytes_for(entry: Entry) -> int:
    return _BASE_MEGABYTES + entry.megabytes * 5 // 4


class _Expert:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.turn = asyncio.Lock()
        variables = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
        if count := os.environ.get("PROMPTBLOCKS_THREADS"):
            variables["OMP_NUM_THREADS"] = count
        self.pool = WorkerPool(f"{__package__}.worker", entry.model_dump_json(), variables=variables)
        # These are the megabytes that it was promised, or has taken if that is more.
        self.promised = 0

    @property
    def reserved(self) -> int:
        return self.promised if self.turn.locked() or self.pool.pids else 0

    def used(self) -> int:
        import psutil

        with suppress(psutil.Error):
            return sum(psutil.Process(pid).memory_info().rss for pid in self.pool.pids) // 1_000_000
        return 0

    async def ask(self, job: Arguments, on_progress: OnProgress) -> ExpertOutput:
        loop = asyncio.get_running_loop()
        reply = await self.pool.ask(
            job, None, on_news=lambda news: loop.call_soon_threadsafe(on_progress, Progress(*news["progress"]))
        )
        if "error" in reply:
            raise (BadInputError if reply["bad_input"] else UserError)(reply["error"])
        return ExpertOutput(content=base64.b64decode(reply.pop("content")), **reply)


class ExpertWorkers:
    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        # The least recently used comes first.
        self._workers: dict[tuple[str, str], _Expert] = {}

    @property
    def loaded(self) -> list[str]:
        return [worker.entry.name for worker in self._workers.values() if worker.reserved]

    async def run(self, entry: Entry, given: Arguments, cap: int) -> ExpertOutput:
        """Run an expert within `cap` megabytes for all. One that does not fit beside the busy ones waits for them."""
        key = (entry.task, entry.name)
        worker = self._workers[key] = self._workers.pop(key, None) or _Expert(entry)
        job = {k: base64.b64encode(v).decode() if isinstance(v, bytes) else v for k, v in given.items()}
        async with worker.turn:
            if not worker.pool.pids:
                worker.promised = 0
                while not self._room_for(needed := min(cap, megabytes_for(entry)), cap):
                    await asyncio.sleep(_WATCH_SECONDS)
                worker.promised = needed
            try:
                return await self._watched(worker, job, cap)
            finally:
                self._on_progress(Progress(""))

    async def close(self) -> None:
        for worker in self._workers.values():
            worker.pool.close_idle()

    async def _watched(self, worker: _Expert, job: Arguments, cap: int) -> ExpertOutput:
        asking = asyncio.ensure_future(worker.ask(job, self._on_progress))
        try:
            while not (await asyncio.wait([asking], timeout=_WATCH_SECONDS))[0]:
                worker.promised = max(worker.promised, worker.used())
                uses = {} if self._room_for(0, cap) else {w: w.used() for w in self._workers.values() if w.reserved}
                if sum(uses.values()) > cap and uses[worker] == max(uses.values()):
                    raise UserError(f"It took the experts past their memory cap of {cap / 1000:g} GB.")
            return asking.result()
        finally:
            asking.cancel()
            await asyncio.wait([asking])

    def _room_for(self, megabytes: int, cap: int) -> bool:
        """Unload idle experts until `megabytes` more fit under the cap, and return whether they do."""
        workers = self._workers.values()
        while sum(worker.reserved for worker in workers) + megabytes > cap:
            if (idle := next((w for w in workers if w.reserved and not w.turn.locked()), None)) is None:
                return False
            idle.pool.close_idle()
        return True
