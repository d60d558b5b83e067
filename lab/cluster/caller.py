"""Hands rows to a Dask scheduler, one task each, and puts the runs that come back into this journal."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker

from ...common.errors import UserError, describe
from ...common.text import counted, one_line
from ...flows.blocks.request import new_id
from ...flows.document.file import format_flow
from ...flows.document.flow import Flow
from ...flows.engine.events import RunEnded, RunStarted
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values, digest
from ...runtime.workspace import Workspace
from ..running.machines import MachinesLostError, RowRun
from . import worker
from .messages import Order, PackedRow, PackedRun, without_flow

_CONNECT_SECONDS, _WORKER_SECONDS, _WATCH_SECONDS = 10, 60, 3


class Cluster:
    def __init__(self, workspace: Workspace, address: str, tell: Callable[[str], object]) -> None:
        self._workspace, self._address, self._tell = workspace, address, tell
        access = workspace.access
        allowed = (tuple(access.hosts), tuple(access.public_blocks), workspace.folders.given)
        self._order = Order(new_id(), workspace.models.override, *allowed)
        self._client: Any = None
        self._models: dict[str, str] = {}
        self._threads = 0
        self._flows: dict[int, tuple[Flow, str]] = {}
        # Only the last files sent are held, so rows that share them send them once, and a folder's do not pile up.
        self._attached: dict[str, Any] = {}
        self._stopped = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None
        self._pending: set[Any] = set()

    async def connect(self, chosen: Sequence[str] = ()) -> None:
        """Connect to the scheduler, and check its workers. `chosen` lists the models that the job names."""
        # A lost scheduler is reported below, once. Dask gives its client's logger a level of its own.
        for name in ("distributed", "distributed.client", "tornado", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(self._address, timeout=_CONNECT_SECONDS, asynchronous=True, set_as_default=False)
            await self._client
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot reach a Dask scheduler at {self._address}: {one_line(str(error), 200)}") from error
        try:
            if not await self._client.nthreads():
                self._tell(f"Waiting up to {_WORKER_SECONDS} s for a worker.")
            await self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise UserError(f"The scheduler has no worker. Start one with `dask worker {self._address}`.") from None
        found = await self._client.run(worker.survey, self._order, list(chosen), on_error="return")
        for address, answer in found.items():
            if isinstance(answer, UserError):
                raise UserError(f"The worker at {address}: {answer}")
            if isinstance(answer, Exception) or answer[0] != version("promptblocks"):
                has = describe(answer) if isinstance(answer, Exception) else f"It has {answer[0]}."
                raise UserError(f"The worker at {address} needs promptblocks {version('promptblocks')}. {has}")
        offered = [models for _, models in found.values()]
        aliases = {alias for models in offered for alias in models}
        self._models = {
            alias: "; ".join(sorted({each[alias] for each in offered if alias in each})) for alias in aliases
        }
        self._threads = sum((await self._client.nthreads()).values())
        defaults = sorted({models[""] for models in offered})
        self._tell(
            f"Running on {counted(len(found), 'worker')}, with room for {counted(self._threads, 'row')} at once. "
            f"The default {'model is' if len(defaults) == 1 else 'models differ:'} {'; '.join(defaults)}."
        )
        self._watching = asyncio.ensure_future(self._watch())

    def models(self, chosen: Sequence[str] = ()) -> dict[str, str]:
        return self._models

    def concurrency(self, models: Mapping[str, str] | None) -> int:
        return 2 * self._threads  # Each worker then has its next row at hand.

    async def run(self, row: RowRun) -> RunRecord:
        workspace = self._workspace
        if id(row.flow) not in self._flows:
            self._flows[id(row.flow)] = (row.flow, format_flow(row.flow, split_texts=False))
        earlier = row.earlier and PackedRun.of(row.earlier, workspace)
        flow, tries = self._flows[id(row.flow)][1], list(map(without_flow, row.tries))
        sent = PackedRow(self._order, row.id, flow, row.request, earlier, row.until, row.unsure, tries)
        future = None
        try:
            future = self._client.submit(
                worker.run_row, sent, self._files(row.request.files), key=f"row-{self._order.id}{row.id}"
            )
            self._pending.add(future)
            result = await future
        except KilledWorker as error:
            raise UserError("Each worker that took this row was lost. It may need too much memory.") from error
        except UserError:
            raise
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if self._stopped.is_set():
                return RunRecord(RunStarted("", row.flow, row.request, 0), end=RunEnded("stopped", "", {}, None, 0))
            lost = isinstance(error, CancelledError | asyncio.CancelledError) or self._client.status != "running"
            reason = "was lost" if lost else f"failed: {one_line(describe(error), 200)}"
            raise MachinesLostError(f"The cluster at {self._address} {reason}. Start it again to go on.") from error
        finally:
            self._pending.discard(future)
        if isinstance(result, UserError):
            raise result
        record = result.opened(row.flow, workspace)
        workspace.journal.writer(resuming=row.earlier).write_whole(record)
        if row.earlier and record.status == "done":
            workspace.isolated.release(record.start.request, delete=True)
        return record

    def stop(self) -> None:
        self._stopped.set()

    async def _watch(self) -> None:
        """Tell the user when no worker is left. After a stop, cancel the rows that no worker gives back."""
        had_workers = True
        with suppress(OSError):  # The rows then learn that the scheduler is gone.
            while not self._stopped.is_set():
                if not (has_workers := bool(await self._client.nthreads())) and had_workers:
                    self._tell("No worker is left. The job goes on when one joins.")
                had_workers = has_workers
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopped.wait(), _WATCH_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._client.run(worker.stop, self._order, on_error="ignore"), _WATCH_SECONDS)
            await asyncio.sleep(_WATCH_SECONDS)
            await self._client.cancel(list(self._pending))

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        if self._client is None:
            return
        with suppress(Exception):  # The scheduler may be gone, and the workers then tidy up by themselves.
            async with asyncio.timeout(_CONNECT_SECONDS):
                if self._client.status == "running":
                    await self._client.run(worker.close, self._order, on_error="ignore")
                    await self._client.set_metadata([self._order.id], None)
                await self._client.close()

    def _files(self, files: Sequence[Values]) -> Any:
        if files and (key := digest(files)) not in self._attached:
            contents = {
                file["sha256"]: self._workspace.journal.files.content(file) for file in files if "refused" not in file
            }
            self._attached = {key: self._client.submit(worker.held, contents, key=f"files-{key}")}
        return self._attached[digest(files)] if files else {}
