"""Runs rows on a Dask worker, which reads its own settings and keys, and writes no journal."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Semaphore, get_client, get_worker

from ...common.errors import UnsureError, UserError
from ...flows.document.file import parse_flow
from ...flows.values.json_values import digest
from ...runtime.time_travel import UnsureActionsError
from ...runtime.workspace import Workspace
from ...services.settings.store import ModelSettings
from ..running.machines import RowRun, ThisMachine
from .messages import Order, PackedRow, PackedRun

# An idle workspace is closed after this long, since a caller that is killed cannot close it.
_IDLE_SECONDS = 120


class _Site:
    """Holds one order's workspace on this worker."""

    def __init__(self, order: Order) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="promptblocks-", dir=get_worker().local_directory))
        self.workspace = Workspace(model=order.model, data=self.folder)
        self.workspace.access.allow(order.hosts, order.public_blocks)
        self.workspace.models.shared_limit = _call_slot
        self.workspace.folders.give(order.folder)
        self.workspace.folders.shared_lock = _file_lock
        self.machine = ThisMachine(self.workspace)
        self.files: set[str] = set()
        self.rows = 0
        self.expiry: asyncio.Task[None] | None = None


_sites: dict[str, _Site] = {}
_semaphores: dict[str, Semaphore] = {}
_parsed = lru_cache(maxsize=16)(parse_flow)


def survey(order: Order, chosen: list[str]) -> tuple[str, dict[str, str]] | UserError:
    """Return this worker's version and its models."""
    try:
        return version("promptblocks"), ThisMachine(Workspace(model=order.model)).models(chosen)
    except UserError as error:
        return UserError(str(error))


def held(files: dict[str, bytes]) -> dict[str, bytes]:
    """Return the files unchanged. This is a task of its own, so that they travel to each worker once."""
    return files


async def run_row(sent: PackedRow, attached: Mapping[str, bytes]) -> PackedRun | UserError:
    """Run one row. A UserError is returned, since Dask would log a raised one together with the row."""
    try:
        async with _site(sent.order) as site:
            return await _run(site, sent, attached)
    except UserError as error:
        return error if type(error) is UnsureActionsError else UserError(str(error))


def stop(order: Order) -> None:
    if site := _sites.get(order.id):
        site.machine.stop()


async def close(order: Order, after: float = 0) -> None:
    await asyncio.sleep(after)
    if (site := _sites.get(order.id)) and not site.rows:
        del _sites[order.id]
        await site.workspace.close()
        shutil.rmtree(site.folder, ignore_errors=True)


async def _run(site: _Site, sent: PackedRow, attached: Mapping[str, bytes]) -> PackedRun:
    workspace, flow = site.workspace, _parsed(sent.flow)
    for key in attached.keys() - site.files:
        site.files.add(workspace.journal.files.keep("", attached[key])["sha256"])
    earlier = sent.earlier and sent.earlier.opened(flow, workspace)
    row = RowRun(sent.id, flow, sent.request, earlier, unsure=sent.unsure, tries=sent.tries)
    engine = await site.machine.prepared(row, journaled=False)
    # A row that is sent again to resume from its record counts as a separate start.
    engine.before_action = _FirstAction(sent.order, f"{sent.id} {earlier and earlier.step_count}").claim
    try:
        return PackedRun.of(await site.machine.performed(engine, sent.until), workspace)
    finally:
        workspace.isolated.release(engine.request, delete=True)


@asynccontextmanager
async def _site(order: Order) -> AsyncIterator[_Site]:
    site = _sites[order.id] = _sites.get(order.id) or _Site(order)
    if site.expiry:
        site.expiry.cancel()
    site.rows += 1
    try:
        yield site
    finally:
        site.rows -= 1
        site.expiry = None if site.rows else asyncio.ensure_future(close(order, _IDLE_SECONDS))


def _call_slot(model: ModelSettings) -> Semaphore:
    """Return the semaphore that limits all workers' calls to a model. A dead worker's slots are freed in about 30 s."""
    name = f"promptblocks-{digest([model.base_url, model.model, model.max_in_flight])}"
    if name not in _semaphores:
        _semaphores[name] = Semaphore(model.max_in_flight, name)
    return _semaphores[name]


def _file_lock(path: str) -> Semaphore:
    name = f"promptblocks-{digest(path.casefold())}"
    if name not in _semaphores:
        _semaphores[name] = Semaphore(1, name)
    return _semaphores[name]


class _FirstAction:
    """Keeps a row from repeating an outside action unasked when Dask runs a dead worker's rows again."""

    def __init__(self, order: Order, run: str) -> None:
        self._key = [order.id, run]
        self._claim: asyncio.Task[bool] | None = None

    async def claim(self) -> None:
        self._claim = self._claim or asyncio.ensure_future(self._is_first())
        if not await asyncio.shield(self._claim):
            raise UnsureError("A worker was lost after this row had begun to act, with this action and any after it.")

    async def _is_first(self) -> bool:
        client: Any = get_client()
        if await client.get_metadata(self._key, None):
            return False
        await client.set_metadata(self._key, True)
        return True
