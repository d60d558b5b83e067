"""Writes one run's events to the journal: effects at once, and the pure steps between them in batches."""

import asyncio
from sqlite3 import Connection
from typing import Any, assert_never

from ...common.database import StorageError, Store
from ...common.errors import UserError
from ...common.text import well_formed
from ..document import Flow
from ..environment import Environment
from ..events import (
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
from ..record import RunRecord, billed_as
from .files import made_file
from .owners import Owners
from .packing import Packer, dumps

_KEEP_FILE = "INSERT OR IGNORE INTO run_files VALUES (?, ?)"
_STEP_COLUMNS = ",".join("?" * 17)
_UNHURRIED_SECONDS = 0.05
_STILL_RUNNING = ("running", None, None, None, None)


class Writer:
    def __init__(self, store: Store, owners: Owners, expected_steps: int | None = None) -> None:
        """`expected_steps` is the length at which a resumed run was read."""
        self._store = store
        self._owners = owners
        self._expected_steps = expected_steps
        self._packer = Packer()
        self._id = ""
        self._run = 0
        self._open_steps: dict[int, tuple[Any, ...]] = {}
        self._unsaved_open: dict[int, tuple[Any, ...]] = {}
        self._ended_steps: list[tuple[Any, ...]] = []
        self._statements: list[tuple[str, tuple[Any, ...]]] = []
        self._effects: dict[tuple[int, int], EffectStarted] = {}
        self._environment: tuple[Environment | None, str] = (None, "")
        self._flush_planned = self._deferring = False
        self._unhurried: asyncio.TimerHandle | None = None
        self._failure: StorageError | None = None

    def __call__(self, event: RunEvent) -> None:
        try:
            if self._failure:
                raise self._failure
            self._take(event)
        except UserError:
            self._owners.active.discard(self._id)
            raise

    def write_whole(self, record: RunRecord) -> None:
        """A run that has ended elsewhere. Nothing waits on its effects, so they commit together."""
        self._deferring = True
        for event in record.events():
            self(event)

    def _take(self, event: RunEvent) -> None:
        match event:
            case StepStarted():
                self._start_step(event)
            case StepEnded():
                self._end_step(event)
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
            case EffectChunk() | Said() | Paused() | Continued():
                pass
            case _:
                assert_never(event)

    def _start_step(self, event: StepStarted) -> None:
        if event.environment is not self._environment[0]:
            parts = [event.environment.values, event.environment.added_by]
            self._environment = (event.environment, self._packer.shared_cell(parts))
        self._open_steps[event.step] = self._unsaved_open[event.step] = (
            self._run, event.step, event.block, event.event, event.cause, event.via, event.parent,
            self._packer.cell(event.inputs), dumps(event.writers), self._environment[1], event.tick, event.time,
        )  # fmt: skip
        if not self._unhurried:
            self._plan_unhurried_flush()

    def _end_step(self, event: StepEnded) -> None:
        self._unsaved_open.pop(event.step, None)
        ending = (event.status, self._packer.cell(event.outcome.to_json()), event.source, event.tick, event.time)
        row = self._open_steps.pop(event.step) + ending
        # A resume that is stopped while it rebuilds the past must not undo a recorded commit.
        if event.status == "stopped" and self._expected_steps is not None:
            self._statements.append((f"INSERT OR IGNORE INTO steps VALUES ({_STEP_COLUMNS})", row))
        else:
            self._ended_steps.append(row)
        if not self._flush_planned:
            self._plan_flush()

    def _begin(self, event: RunStarted) -> None:
        request = event.request
        with self._store.inserting() as database:
            if self._expected_steps is None:
                origin, step = event.forked_from or (None, None)
                row = (
                    *(
                        event.run,
                        self._packer.shared_cell(_flow_text(event.flow)),
                        well_formed(event.flow.run_name),
                    ),
                    *(self._packer.cell(vars(request)), well_formed(request.message)),
                    *(well_formed(request.user), event.started_at, origin, step),
                )
                database.execute(
                    "INSERT INTO runs (id, flow, flow_name, request, message, user, started_at, forked_from,"
                    " fork_step, status) VALUES (?,?,?,?,?,?,?,?,?,'running')",
                    row,
                )
            self._take_over(database, event.run)
            for file in request.files:
                database.execute(_KEEP_FILE, [self._run, str(file.get("sha256"))])
            if self._expected_steps is not None:  # a resume may bring a larger budget
                cell = self._packer.cell(vars(request))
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
                "UPDATE runs SET status = ?, output = ?, results = ?, error_block = ?, error = ?, seconds = ?,"
                " owner = NULL WHERE number = ?",
                (
                    event.status,
                    well_formed(event.output),
                    dumps(event.results),
                    block,
                    error,
                    event.time,
                    self._run,
                ),
            )
        )
        self._flush()
        self._owners.active.discard(self._id)

    def _write_effect(self, start: EffectStarted, end: EffectEnded | None) -> None:
        cell = self._packer.cell
        row = (self._run, start.step, start.position, start.kind, cell(start.request), start.digest)
        row += (start.time, start.reused)
        if end is None:
            # An intent never replaces a recorded result: a resumed run announces those effects again.
            verb, ending = "IGNORE", (None,) * 6
        else:
            paid = start.kind == MODEL_CALL and end.error is None and not start.reused
            billed = well_formed(billed_as(end.result)) if paid else None
            error = end.error and well_formed(end.error)
            verb, ending = (
                "REPLACE",
                (cell(end.result), error, billed, end.tokens_in, end.tokens_out, end.time),
            )
        self._statements.append((f"INSERT OR {verb} INTO effects VALUES ({','.join('?' * 14)})", row + ending))
        if start.reused or self._deferring:
            self._plan_flush()
        elif end is None and start.kind == MODEL_CALL:
            self._plan_unhurried_flush()
        else:
            self._flush()

    def _plan_unhurried_flush(self) -> None:
        """For beginnings. If a kill loses one, a resume does just what it would have done with it."""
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
            if not self._failure and (self._ended_steps or self._unsaved_open or self._statements):
                self._flush()
        except StorageError as error:
            self._failure = error

    def _flush(self) -> None:
        ended, self._ended_steps = self._ended_steps, []
        statements, self._statements = self._statements, []
        running = [row + _STILL_RUNNING for row in self._unsaved_open.values()]
        self._unsaved_open.clear()
        with self._store.inserting() as database:
            database.executemany(f"INSERT OR REPLACE INTO steps VALUES ({_STEP_COLUMNS})", ended)
            database.executemany(f"INSERT OR IGNORE INTO steps VALUES ({_STEP_COLUMNS})", running)
            for statement, parameters in statements:
                database.execute(statement, parameters)
            self._save_blobs(database)

    def _save_blobs(self, database: Connection) -> None:
        blobs, self._packer.unsaved = self._packer.unsaved, {}
        database.executemany("INSERT OR IGNORE INTO blobs VALUES (?,?)", blobs.items())
        database.executemany("INSERT OR IGNORE INTO run_blobs VALUES (?,?)", [(self._run, key) for key in blobs])


def _flow_text(flow: Flow) -> str:
    """As its file, but on one line, which is smaller and far quicker to write."""
    return dumps({"blocks": {}} | flow.model_dump(mode="json", exclude_defaults=True))
