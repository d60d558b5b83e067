"""Defines the interface for running rows here or on a cluster, and runs them on this machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from ...common.errors import UserError
from ...flows.blocks.request import Request
from ...flows.document.file import format_flow
from ...flows.document.flow import Flow
from ...flows.document.paths import without_indexes
from ...flows.engine.events import RunEvent, StepStarted
from ...flows.engine.record import RunRecord
from ...flows.engine.recorded import Recorded
from ...flows.engine.run import Engine
from ...flows.values.json_values import Values, digest
from ...runtime import time_travel
from ...runtime.reuse import reuse_from
from ...runtime.time_travel import Unsure
from ...runtime.workspace import Workspace
from ...services.models.choice import default_choice, describe_model, described_models

_CONCURRENCY = 8


def models_digest(models: Mapping[str, str], flow: Flow) -> str:
    """Return a digest of the default model and of each other model that the flow names."""
    text = format_flow(flow)
    return digest({alias: model for alias, model in models.items() if not alias or f'"{alias}"' in text})


class MachinesLostError(UserError):
    """Signals that no more rows can be run, so the job ends and must be started again."""


class RowRun(NamedTuple):
    id: str
    flow: Flow
    request: Request
    # This is what an earlier start of the same job recorded of the run.
    earlier: RunRecord | None = None
    # The run stops as this block is reached.
    until: str = ""
    # This says what to do with the actions that `earlier` leaves in doubt.
    unsure: Unsure | None = None
    # This serves earlier replies. They are in this machine's journal, so a cluster does without them.
    recorded: Recorded | None = None
    # These are the row's earlier runs, newest first. The run reuses their replies and answers for equal requests.
    tries: Sequence[RunRecord] = ()
    # These answer the questions that `earlier` waits on, by block.
    answers: Values | None = None


class Machines(Protocol):
    def models(self, chosen: Sequence[str] = ()) -> dict[str, str]:
        """Return what each alias and each of `chosen` stands for on these machines. The default has the key ""."""
        ...

    def concurrency(self, models: Mapping[str, str] | None) -> int: ...

    async def run(self, row: RowRun) -> RunRecord: ...

    def stop(self) -> None: ...


class ThisMachine:
    def __init__(self, workspace: Workspace, on_engine: Callable[[Engine], object] = id) -> None:
        """`on_engine` is given each run just before it starts."""
        self._workspace, self._on_engine = workspace, on_engine
        self._engines: set[Engine] = set()
        self._stopped = False

    def models(self, chosen: Sequence[str] = ()) -> dict[str, str]:
        pool = self._workspace.models
        named = {name: describe_model(default_choice(pool.settings, name).settings) for name in chosen if name}
        return described_models(pool.settings, pool.override) | named

    def concurrency(self, models: Mapping[str, str] | None) -> int:
        # A local model answers one call at a time, so more would only add their waiting to each row's time.
        return min(self._workspace.models.choice("", models).calls_at_once, _CONCURRENCY)

    async def run(self, row: RowRun) -> RunRecord:
        engine = await self.prepared(row)
        if row.recorded and not row.earlier:
            engine.recorded = row.recorded
        try:
            return await self.performed(engine, row.until)
        finally:
            finished = bool(row.until and not self._stopped) or engine.ending == ("done", None)
            self._workspace.isolated.release(engine.request, delete=finished)

    def stop(self) -> None:
        self._stopped = True
        for engine in self._engines:
            engine.stop()

    async def prepared(self, row: RowRun, *, journaled: bool = True) -> Engine:
        workspace = self._workspace
        if row.earlier:
            engine = await time_travel.resume(
                workspace, row.earlier, answers=row.answers, unsure=row.unsure, journaled=journaled
            )
        else:
            writers = [workspace.journal.writer()] if journaled else []
            engine = workspace.engine(workspace.network(row.flow), row.request, writers)
            engine.started = replace(engine.started, run=row.id)
        if row.tries:
            reuse_from(workspace, engine, row.tries, row.earlier.steps if row.earlier else (), row.earlier)
        return engine

    async def performed(self, engine: Engine, until: str) -> RunRecord:
        def stop_there(event: RunEvent) -> None:
            if isinstance(event, StepStarted) and without_indexes(event.block) == until:
                engine.stop()

        engine.listeners += [stop_there] if until else []
        self._on_engine(engine)
        self._engines.add(engine)
        try:
            if self._stopped:
                engine.stop()
            return await engine.run_recorded()
        finally:
            self._engines.remove(engine)
