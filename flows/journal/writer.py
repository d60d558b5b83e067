"""Writes one run's events to the journal: effects at once, and the pure steps between them in batches."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection
from typing import Any, assert_never

from ...common.database import StorageError, Store
from ...common.errors import UserError
from ...common.text import well_formed
from ..document.flow import Flow
from ..engine.environment import Environment
from ..engine.events import (
    MODEL_CALL,
    Continued,
    EffectChunk,
    EffectEnded,
    EffectStarted,
    Paused,
    RunEnded,
    RunEvent,
    RunStarted,
    Said,
    ScopeOpened,
    StepEnded,
    StepStarted,
)
from ..engine.record import RunRecord, billed_as
from ..values.attachments import made_file
from .blobs import save_blobs
from .owners import Owners
from .packing import Packer, dumps

Row = tuple[Any, ...]
_KEEP_FILE = "INSERT OR IGNORE INTO run_files VALUES (?, ?)"
# An effect that failed and is tried again is in doubt anew, until its new end is recorded.
_DROP_EARLIER_FAILURE = (
    "DELETE FROM effects WHERE (run, step, position) = (?, ?, ?) AND error IS NOT NULL AND start_time != ?"
)
_STEP_COLUMNS = ",".join("?" * 17)
_EFFECT_COLUMNS = ",".join("?" * 17)
_UNHURRIED_SECONDS = 0.05
_STILL_RUNNING = ("running", None, None, None, None)


class JournalWriter:
    def __init__(
        self, store: Store, owners: Owners, sources: Mapping[str, Path], expected_steps: int | None = None
    ) -> None:
        """`expected_steps` is the length at which a resumed run was read."""
        self._store = store
        self._owners = owners
        self._sources = sources
        self._expected_steps = expected_steps
        self._packer = Packer()
        self._id = ""
        self._run = 0
        self._open_steps: dict[int, StepStarted] = {}
        # The open steps up to this one have a row.
        self._newest_saved = 0
        self._ended_steps: list[tuple[StepStarted, StepEnded]] = []
        self._has_unsaved_result = False
        self._statements: list[tuple[str, Row]] = []
        self._effects: dict[tuple[int, int], EffectStarted] = {}
        self._environment: tuple[Environment | None, str] = (None, "")
        self._flush_planned = self._deferring = False
        self._unhurried: asyncio.TimerHandle | None = None
        self._failure: StorageError | None = None

    def __call__(self, event: RunEvent) -> None:
        # Steps come by the thousand, so they are only noted here, and made into rows together.
        if type(event) is StepStarted and not self._failure:
            self._open_steps[event.step] = event
            if not self._unhurried:
                self._plan_unhurried_flush()
        elif type(event) is StepEnded and not self._failure:
            self._ended_steps.append((self._open_steps.pop(event.step), event))
            if not self._flush_planned:
                self._plan_flush()
        else:
            try:
                self._take(event)
            except UserError:
                self._owners.active.discard(self._id)
                raise

    def write_whole(self, record: RunRecord) -> None:
        """Write a run that has ended elsewhere. Nothing waits on its effects, so they commit together."""
        self._deferring = True
        for event in record.events():
            self(event)

    def _take(self, event: RunEvent) -> None:
        if self._failure:
            raise self._failure
        match event:
            case EffectStarted():
                self._effects[event.step, event.position] = event
                self._write_effect(event, None)
            case EffectEnded():
                if file := made_file(event.result):
                    self._statements.append((_KEEP_FILE, (self._run, file["sha256"])))
                self._write_effect(self._effects.pop((event.step, event.position)), event)
            case ScopeOpened():
                row = (self._run, event.step, event.path, self._packer.shared_cell(_flow_text(event.flow)))
                self._statements.append(("INSERT OR REPLACE INTO scopes VALUES (?,?,?,?)", row))
            case RunStarted():
                self._begin(event)
            case RunEnded():
                self._end(event)
            case StepStarted() | StepEnded() | EffectChunk() | Said() | Paused() | Continued():
                pass
            case _:
                assert_never(event)

    def _step_row(self, start: StepStarted, end: StepEnded | None) -> Row:
        cell, environment = self._packer.cell, start.environment
        if environment is not self._environment[0]:
            self._environment = (environment, self._packer.shared_cell([environment.values, environment.added_by]))
        ending = (end.status, cell(end.outcome.to_json()), end.source, end.tick, end.time) if end else _STILL_RUNNING
        return (
            self._run, start.step, start.block, start.event, start.cause, start.via, start.parent,
            cell(start.inputs), dumps(start.writers), self._environment[1], start.tick, start.time, *ending,
        )  # fmt: skip

    def _step_rows(self) -> tuple[list[Row], list[Row]]:
        """Return the rows that replace a step's earlier row, and those that must not."""
        ended, self._ended_steps = self._ended_steps, []
        final, tentative = [], []
        for start, end in ended:
            # A resume that is stopped while it rebuilds the past must not undo a recorded commit.
            is_tentative = end.status == "stopped" and self._expected_steps is not None
            (tentative if is_tentative else final).append(self._step_row(start, end))
        unsaved = [start for number, start in self._open_steps.items() if number > self._newest_saved]
        if unsaved:
            self._newest_saved = unsaved[-1].step
        return final, tentative + [self._step_row(start, None) for start in unsaved]

    def _begin(self, event: RunStarted) -> None:
        request = event.request
        with self._store.inserting() as database:
            if self._expected_steps is None:
                origin, step = event.forked_from or (None, None)
                flow = (self._packer.shared_cell(_flow_text(event.flow)), well_formed(event.flow.run_name))
                given = (
                    self._packer.conversation_cell(vars(request)),
                    well_formed(request.message),
                    well_formed(request.user),
                )
                row = (event.run, *flow, *given, event.started_at, origin, step, well_formed(request.conversation))
                source = self._sources.get(event.flow.run_name)
                row += (source and well_formed(str(source)), request.namespace if request.isolated else None)
                database.execute(
                    "INSERT INTO runs (id, flow, flow_name, request, message, user, started_at, forked_from,"
                    " fork_step, conversation, source, shelf, status) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,'running')",
                    row,
                )
            self._take_over(database, event.run)
            for file in request.files:
                database.execute(_KEEP_FILE, [self._run, str(file.get("sha256"))])
            if self._expected_steps is not None:  # A resume may bring a larger budget.
                cell = self._packer.conversation_cell(vars(request))
                database.execute("UPDATE runs SET request = ? WHERE number = ?", [cell, self._run])
            self._save_blobs(database)

    def _take_over(self, database: Connection, run: str) -> None:
        found = database.execute("SELECT number, status, owner FROM runs WHERE id = ?", [run]).fetchone()
        if found is None:
            raise UserError(f"Run {run[:8]} has been deleted.")
        self._run, status, owner = found
        steps = database.execute("SELECT count(*) FROM steps WHERE run = ?", [self._run]).fetchone()[0]
        taken = status == "done" or (status == "running" and self._owners.owns(owner, run))
        if taken or steps != (self._expected_steps or 0):
            raise UserError(f"Run {run[:8]} was resumed by another process a moment ago.")
        self._id = run
        database.execute(
            "UPDATE runs SET status = 'running', owner = ?, error = NULL, error_block = NULL WHERE number = ?",
            [self._owners.claim(run), self._run],
        )

    def _end(self, event: RunEnded) -> None:
        block, error = (event.error.block, well_formed(event.error.message)) if event.error else (None, None)
        self._statements.append(
            (
                "UPDATE runs SET status = ?, output = ?, results = ?, error_block = ?, error = ?, error_code = ?,"
                " seconds = ?, owner = NULL WHERE number = ?",
                (
                    event.status,
                    well_formed(event.output),
                    dumps(event.results),
                    block,
                    error,
                    event.error.code if event.error else "",
                    event.time,
                    self._run,
                ),
            )
        )
        self._flush()
        self._owners.active.discard(self._id)

    def _write_effect(self, start: EffectStarted, end: EffectEnded | None) -> None:
        cell = self._packer.cell
        request = (self._packer.conversation_cell if start.kind == MODEL_CALL else cell)(start.request)
        row = (self._run, start.step, start.position, start.kind, request, start.digest)
        row += (start.time, start.reused)
        if end is None:
            # An intent never replaces a recorded result: a resumed run announces those effects again.
            verb, ending = "IGNORE", (None,) * 6
            if self._expected_steps is not None:
                self._statements.append((_DROP_EARLIER_FAILURE, (self._run, start.step, start.position, start.time)))
        else:
            paid = start.kind == MODEL_CALL and end.error is None and not start.reused
            billed = well_formed(billed_as(end.result)) if paid else None
            error = end.error and well_formed(end.error)
            verb, ending = (
                "REPLACE",
                (cell(end.result), error, billed, end.tokens_in, end.tokens_out, end.time),
            )
        row += (*ending, start.repeatable, bool(end and end.unsure), end.cost if end else None)
        self._statements.append((f"INSERT OR {verb} INTO effects VALUES ({_EFFECT_COLUMNS})", row))
        if start.reused or self._deferring:
            self._plan_flush()
        elif end and start.repeatable:
            # Results that come at one moment share a commit, which is made before any other effect begins.
            self._has_unsaved_result = True
            self._plan_flush()
        elif start.repeatable and not self._has_unsaved_result:
            self._plan_unhurried_flush()
        else:
            # If a power cut lost the start of an action, a resume would do it again.
            self._flush(durably=not start.repeatable and end is None)

    def _plan_unhurried_flush(self) -> None:
        """Plan a delayed flush for starts of steps and repeatable effects. Losing one does not change a resume."""
        if not self._unhurried:
            self._unhurried = asyncio.get_running_loop().call_later(_UNHURRIED_SECONDS, self._planned_flush)

    def _plan_flush(self) -> None:
        if not self._flush_planned:
            self._flush_planned = True
            asyncio.get_running_loop().call_soon(self._planned_flush)

    def _planned_flush(self) -> None:
        self._flush_planned = False
        if self._unhurried:
            self._unhurried.cancel()
            self._unhurried = None
        try:
            if not self._failure:
                self._flush()
        except StorageError as error:
            self._failure = error

    def _flush(self, *, durably: bool = False) -> None:
        final, tentative = self._step_rows()
        statements, self._statements, self._has_unsaved_result = self._statements, [], False
        if not final and not tentative and not statements:
            return
        with self._store.inserting_durably() if durably else self._store.inserting() as database:
            database.executemany(f"INSERT OR REPLACE INTO steps VALUES ({_STEP_COLUMNS})", final)
            database.executemany(f"INSERT OR IGNORE INTO steps VALUES ({_STEP_COLUMNS})", tentative)
            for statement, parameters in statements:
                database.execute(statement, parameters)
            self._save_blobs(database)

    def _save_blobs(self, database: Connection) -> None:
        blobs, self._packer.unsaved = self._packer.unsaved, {}
        if blobs:
            save_blobs(database, self._run, blobs)


def _flow_text(flow: Flow) -> str:
    """Return the flow as JSON on one line, which is smaller than its file and far quicker to write."""
    return dumps({"blocks": {}} | flow.model_dump(mode="json", exclude_defaults=True))
