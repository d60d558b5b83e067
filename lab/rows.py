"""Runs a flow once for each of many rows. Each is a run in the journal, and one that is there is not run twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..common.database import StorageError
from ..common.errors import UserError
from ..flows.document.flow import Flow
from ..flows.document.paths import without_indexes
from ..flows.document.request import Request
from ..flows.document.values import Values
from ..flows.engine.events import Failure, RunEnded, RunStarted
from ..flows.engine.record import RunRecord
from ..runtime.time_travel import UnsureActionsError
from ..runtime.workspace import Workspace
from .feed import Feed
from .job import Job
from .machines import Machines, MachinesLostError, RowRun, ThisMachine

ItemT = TypeVar("ItemT")


@dataclass(frozen=True)
class RowOptions:
    user: str | None = None
    message_column: str | None = None
    concurrency: int | None = None
    # Attached to every row.
    files: Sequence[Values] = ()
    restart: bool = False
    # In place of this machine.
    cluster: Machines | None = None


class Rows:
    def __init__(self, workspace: Workspace, work: list[Any], options: RowOptions, models: Sequence[str] = ()) -> None:
        """`work` is all that decides the results, but for the models. `models` are those that it names."""
        self.stopped = False
        self._workspace, self._options = workspace, options
        self._machines = options.cluster or ThisMachine(workspace)
        self.job = Job(workspace, [work, models, self._machines.models(models)], restart=options.restart)

    def stop(self) -> None:
        self.stopped = True
        self._machines.stop()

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

        count = self._options.concurrency or self._machines.concurrency(models)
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
        except (StorageError, MachinesLostError):
            raise
        except UserError as error:
            return RunRecord(RunStarted("", flow, Request(feed.message_of(row)), 0), end=_failed(error))

    def request(self, message: str, inputs: Values, models: Mapping[str, str] | None = None) -> Request:
        request = self._workspace.conversation(self._options.user).request(message, inputs, files=self._options.files)
        return replace(request, isolated=True, models=dict(models or {}))

    async def run(self, flow: Flow, request: Request, place: Any, until: str = "") -> RunRecord:
        """With `until`, the run stops as that block is reached."""
        run = self.job.run_id(place)
        earlier = self.job.recorded(run)
        if earlier and (
            earlier.status in ("done", "waiting") or any(without_indexes(s.block) == until for s in earlier.steps)
        ):
            return earlier
        try:
            return await self._machines.run(RowRun(run, flow, request, earlier, until))
        except UnsureActionsError as error:
            assert earlier is not None
            advice = f"Find out, and run `promptblocks resume {run[:8]}` with --act-again or --assume-done."
            return replace(earlier, end=_failed(UserError(f"{error}\n{advice}")))


def _failed(error: UserError) -> RunEnded:
    return RunEnded("failed", "", {}, Failure(None, str(error)), 0)
