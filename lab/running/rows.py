"""Runs a flow once for each of many rows. Each is a run in the journal, and one that is there is not run twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ...common.database import StorageError
from ...common.errors import UserError
from ...flows.blocks.request import Request
from ...flows.document.flow import Flow
from ...flows.document.paths import without_indexes
from ...flows.engine.earlier_actions import is_held
from ...flows.engine.events import Failure, RunEnded, RunStarted
from ...flows.engine.pending import action_line
from ...flows.engine.record import RunRecord
from ...flows.engine.recorded import Recorded
from ...flows.engine.run import Engine
from ...flows.engine.staging import is_held_back
from ...flows.values.json_values import Values
from ...runtime.time_travel import Unsure, UnsureActionsError
from ...runtime.workspace import Workspace
from ..scoring.case import Setting
from .concurrency import work_through
from .input_columns import InputColumns
from .job import Job
from .machines import Machines, MachinesLostError, RowRun, ThisMachine

ItemT = TypeVar("ItemT")


@dataclass(frozen=True)
class RowOptions:
    user: str | None = None
    message_column: str | None = None
    concurrency: int | None = None
    # These files are attached to every row.
    files: Sequence[Values] = ()
    restart: bool = False
    # The rows run on this cluster in place of this machine.
    cluster: Machines | None = None
    # Its stubs and answers are those of every row.
    setting: Setting = field(default_factory=Setting)
    # This is told of the first outside action that has no stub, and says whether the work may act. With None, it may.
    may_act: Callable[[Failure], Awaitable[bool]] | None = None
    # This is told of the first action held back as a possible repeat, and decides for all. With None, they fail.
    on_repeat: Callable[[str], Awaitable[Unsure | None]] | None = None
    # This is called with the engine of each run on this machine just before it starts.
    on_engine: Callable[[Engine], object] = id


class RowRunner:
    def __init__(self, workspace: Workspace, work: list[Any], options: RowOptions, models: Sequence[str] = ()) -> None:
        """`work` is all that decides the results, but for the models. `models` are those that it names."""
        self.stopped = False
        self._workspace, self._options = workspace, options
        self._machines = options.cluster or ThisMachine(workspace, options.on_engine)
        staged = [options.setting.stubs, options.setting.answers]
        work = [*work, staged] if any(staged) else work
        self.models = self._machines.models(models)
        self.job = Job(workspace, [work, models, self.models], restart=options.restart)
        self._decisions: list[Unsure | None] = []
        self._consent: bool | None = True if options.may_act is None else None
        self._asking = asyncio.Lock()

    def stop(self) -> None:
        self.stopped = True
        self._machines.stop()

    async def each(
        self, items: Iterable[ItemT], work: Callable[[ItemT], Awaitable[None]], models: Mapping[str, str] | None = None
    ) -> None:
        await work_through(items, work, self.at_once(models), lambda: self.stopped)

    def at_once(self, models: Mapping[str, str] | None = None) -> int:
        return self._options.concurrency or self._machines.concurrency(models)

    async def fed(self, flow: Flow, feed: InputColumns, row: Values, place: Any, until: str = "") -> RunRecord:
        try:
            turn = feed.turn_of(row)
            request = self.request(turn.message, turn.inputs)
        except UserError as error:
            return unstarted(flow, Request(feed.message_of(row)), error)
        return await self.run(flow, request, place, until)

    def request(self, message: str, inputs: Values, models: Mapping[str, str] | None = None) -> Request:
        options = self._options
        request = self._workspace.conversation(options.user).request(message, inputs, files=options.files)
        staged = {"stubs": options.setting.stubs, "answers": options.setting.answers}
        return replace(request, isolated=True, models=dict(models or {}), **staged)

    def sealed(self, request: Request) -> Request:
        return replace(request, sealed="" if self._consent else "actions")

    async def unsealed(self, record: RunRecord) -> RunRecord | None:
        """Return a run whose action was held back, ready to be resumed, if the user allows the work to act."""
        failure, ask = record.end and record.end.error, self._options.may_act
        if not (failure and is_held_back(failure)) or self.stopped:
            return None
        async with self._asking:
            if ask and self._consent is None:
                self._consent = await ask(failure)
        return self.reopened(record) if self._consent else None

    def reopened(self, record: RunRecord) -> RunRecord:
        """Return the record, sealed or unsealed as the user's current consent requires."""
        return replace(record, start=replace(record.start, request=self.sealed(record.start.request)))

    async def run(
        self, flow: Flow, request: Request, place: Any, until: str = "", recorded: Recorded | None = None
    ) -> RunRecord:
        """Run one row, unless the job has done so already.

        With `until`, the run stops as that block is reached. A run that cannot start gives a record with no id.
        """
        run = self.job.run_id(place)
        earlier = self.job.recorded(run)
        if earlier and (
            earlier.status in ("done", "waiting") or any(without_indexes(s.block) == until for s in earlier.steps)
        ):
            return earlier
        row = RowRun(run, flow, self.sealed(request), earlier and self.reopened(earlier), until)
        return await self.perform(row if self._options.cluster else row._replace(recorded=recorded))

    async def perform(self, row: RowRun) -> RunRecord:
        try:
            record = row.earlier if row.earlier and held_line(row.earlier) else await self._machines.run(row)
            if allowed := await self.unsealed(record):
                record = await self._machines.run(row._replace(earlier=allowed))
            while decision := await self._decision(record):
                record = await self._machines.run(row._replace(earlier=record, unsure=decision, answers=None))
        except UnsureActionsError as error:
            assert row.earlier is not None
            advice = f"Find out, and run `promptblocks resume {row.id[:8]}` with --act-again or --assume-done."
            return replace(row.earlier, end=_failed(UserError(f"{error}\n{advice}")))
        except (StorageError, MachinesLostError):
            raise
        except UserError as error:
            return unstarted(row.flow, row.request, error)
        return record

    async def _decision(self, record: RunRecord) -> Unsure | None:
        """Return the user's decision on a held-back action, or None if the run has other actions in doubt."""
        line, ask = held_line(record), self._options.on_repeat
        if not line or ask is None or self.stopped:
            return None
        async with self._asking:
            if not self._decisions:
                self._decisions.append(await ask(line))
        return self._decisions[0]


def held_line(record: RunRecord) -> str | None:
    """Describe the action that ended the run by being held back, if that is the only kind of doubt in it."""
    if record.status != "failed":
        return None
    doubts = [effect for step in record.steps_with_effects() for effect in step.effects.values() if effect.in_doubt]
    if not doubts or not all(map(is_held, doubts)):
        return None
    return f"{action_line(record, doubts[0])}\n{doubts[0].end and doubts[0].end.error}"


def unstarted(flow: Flow, request: Request, error: UserError) -> RunRecord:
    return RunRecord(RunStarted("", flow, request, 0), end=_failed(error))


def _failed(error: UserError) -> RunEnded:
    return RunEnded("failed", "", {}, Failure(None, str(error)), 0)
