"""Runs a flow once for each of many rows. Each is a run in the journal, and one that is there is not run twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..common.database import StorageError
from ..common.errors import UserError
from ..flows.document import Flow
from ..flows.engine.run import Engine
from ..flows.events import Failure, RunEnded, RunEvent, RunStarted, StepStarted
from ..flows.paths import without_indexes
from ..flows.record import RunRecord
from ..flows.request import Request
from ..flows.values import Values
from ..runtime import time_travel
from ..runtime.time_travel import UnsureActionsError
from ..runtime.workspace import Workspace
from .feed import Feed
from .job import Job

ItemT = TypeVar("ItemT")
_CONCURRENCY = 8


@dataclass(frozen=True)
class RowOptions:
    user: str | None = None
    message_column: str | None = None
    concurrency: int | None = None
    # Attached to every row.
    files: Sequence[Values] = ()
    restart: bool = False


class Rows:
    def __init__(self, workspace: Workspace, job: Job, options: RowOptions) -> None:
        self.stopped = False
        self._workspace, self._job, self._options = workspace, job, options
        self._engines: set[Engine] = set()

    def stop(self) -> None:
        self.stopped = True
        for engine in self._engines:
            engine.stop()

    async def each(
        self, items: Iterable[ItemT], work: Callable[[ItemT], Awaitable[None]], models: Mapping[str, str] | None = None
    ) -> None:
        pending = iter(items)

        async def worker() -> None:
            for item in pending:
                if self.stopped:
                    return
                await work(item)
                await asyncio.sleep(0)

        # A local model answers one call at a time, so more would only add their waiting to each row's time.
        count = self._options.concurrency or (1 if self._workspace.models.runs_here("", models) else _CONCURRENCY)
        workers = [asyncio.ensure_future(worker()) for _ in range(count)]
        try:
            await asyncio.gather(*workers)
        finally:
            for task in workers:
                task.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def fed(
        self, flow: Flow, feed: Feed, row: Values, place: Any, models: Mapping[str, str] | None = None, until: str = ""
    ) -> RunRecord:
        """A row that cannot start gives a failed record with no id."""
        try:
            if feed.gets_nothing_from(row):
                raise UserError(f"The row was not run, as its column '{feed.message}' is blank.")
            return await self.run(flow, self.request(feed.message_of(row), feed.inputs_of(row), models), place, until)
        except StorageError:
            raise
        except UserError as error:
            return RunRecord(RunStarted("", flow, Request(feed.message_of(row)), 0), end=_failed(error))

    def request(self, message: str, inputs: Values, models: Mapping[str, str] | None = None) -> Request:
        request = self._workspace.conversation(self._options.user).request(message, inputs, files=self._options.files)
        return replace(request, isolated=True, models=dict(models or {}))

    async def run(self, flow: Flow, request: Request, place: Any, until: str = "") -> RunRecord:
        """With `until`, the run stops as that block is reached."""
        run = self._job.run_id(place)
        earlier = self._job.recorded(run)
        if earlier is None:
            engine = self._workspace.prepare(flow, request)
            engine.started = replace(engine.started, run=run)
        elif earlier.status in ("done", "waiting") or any(without_indexes(s.block) == until for s in earlier.steps):
            return earlier
        else:
            try:
                engine = await time_travel.resume(self._workspace, run)
            except UnsureActionsError as error:
                advice = f"Find out, and run `promptblocks resume {run[:8]}` with --act-again or --assume-done."
                return replace(earlier, end=_failed(UserError(f"{error}\n{advice}")))

        def stop_there(event: RunEvent) -> None:
            if isinstance(event, StepStarted) and without_indexes(event.block) == until:
                engine.stop()

        engine.listeners += [stop_there] if until else []
        self._engines.add(engine)
        try:
            if self.stopped:
                engine.stop()
            return await engine.run_recorded()
        finally:
            self._engines.remove(engine)
            finished = bool(until and not self.stopped) or engine.ending == ("done", None)
            self._workspace.isolated.release(engine.request, delete=finished)


def _failed(error: UserError) -> RunEnded:
    return RunEnded("failed", "", {}, Failure(None, str(error)), 0)
