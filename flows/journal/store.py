"""Lists, loads and deletes the journal's runs, and provides a writer for a new one."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.database import StorageError, Store
from ...common.errors import UserError
from ...common.text import well_formed
from ..blocks.request import Request
from ..document.file import parse_flow
from ..engine.events import EffectEnded, EffectStarted, Failure, RunEnded, RunStarted, RunStatus
from ..engine.feedback import Feedback, Rating
from ..engine.record import Charge, EffectRecord, RunRecord, RunSummary
from .blobs import load_blobs, release_blobs
from .conversations import Conversations
from .files import FileStore
from .owners import Owners
from .packing import Unpacker
from .replies import Replies
from .requests import Requests
from .row_tries import RowTries
from .schema import MIGRATIONS
from .stored_steps import LazyStep, StepReader
from .usage import UsageStore
from .writer import JournalWriter

if TYPE_CHECKING:
    from sqlite_utils import Database


Row = dict[str, Any]
Unpack = Callable[[str], Any]
_IS_A_ROW = "shelf IS NOT NULL AND forked_from IS NULL"
_MOST_EARLIER_CALLS = 100


class NoSuchRunError(UserError):
    pass


class Journal:
    def __init__(self, path: Path, discard_namespace: Callable[[str], object] = len) -> None:
        """`discard_namespace` deletes the memory that isolated runs shared, once the last of them is deleted."""
        self.path = path
        self._discard_namespace = discard_namespace
        # This maps a flow's name to the file that this process has read it from.
        self.sources: dict[str, Path] = {}
        self._store = Store(path, "the run journal", MIGRATIONS)
        self._owners = Owners(path.with_suffix(".owners"))
        self.files = FileStore(path.with_name("files"))
        self.conversations = Conversations(self._store)
        self.row_tries = RowTries(self._store)
        self.replies = Replies(self._store)
        self.requests = Requests(self._store)
        self.usage = UsageStore(self._store)

    def writer(self, resuming: RunRecord | None = None) -> JournalWriter:
        return JournalWriter(self._store, self._owners, self.sources, len(resuming.steps) if resuming else None)

    def version(self) -> int:
        """Return a number that changes when another process writes."""
        with self._store.reading() as database:
            return database.execute("PRAGMA data_version").fetchone()[0]

    def runs(
        self,
        *,
        search: str = "",
        status: str | None = None,
        marked: Rating | None = None,
        limit: int | None = None,
        rows: bool | None = None,
    ) -> list[RunSummary]:
        """Return the summaries of the matching runs, newest first.

        Each word of `search` must be in the id, flow name, message, output, error or comment. `rows` says whether to
        list only the runs of batches, evaluations and cases, or only the others.
        """
        words = well_formed(search).casefold().split()
        searched = " || ' ' || ".join(("id", "flow_name", "message", "output", "ifnull(error, '')", "comment"))
        where = " AND ".join(["(? IS NULL OR rating = ?)", *[f"instr(casefold({searched}), ?)"] * len(words)])
        where += "" if rows is None else f" AND {'' if rows else 'NOT'} ({_IS_A_ROW})"
        found: list[RunSummary] = []
        with self._store.reading() as database:
            for row in database.query(
                f"SELECT * FROM runs WHERE {where} ORDER BY number DESC", [marked, marked, *words]
            ):
                if len(found) == limit:
                    break
                if status in (None, self._status(row)):
                    found.append(self._summary(database, row))
        return found

    def summaries(self, runs: Iterable[str]) -> dict[str, RunSummary]:
        """Return the summaries of those runs that are in the journal, by their whole ids."""
        with self._store.reading() as database:
            rows = (row for run in runs for row in database.query("SELECT * FROM runs WHERE id = ?", [run]))
            return {row["id"]: self._summary(database, row) for row in rows}

    def count_waiting(self) -> int:
        with self._store.reading() as database:
            return database.execute(
                f"SELECT count(*) FROM runs WHERE status = 'waiting' AND NOT ({_IS_A_ROW})"
            ).fetchone()[0]

    def newest_number(self) -> int:
        with self._store.reading() as database:
            return database.execute("SELECT ifnull(max(number), 0) FROM runs").fetchone()[0]

    def calls_of_rows(self, request_digest: str, up_to: int) -> list[list[tuple[EffectRecord, str]]]:
        """Return the calls with this request that rows paid for, with their steps' status, by run, newest first."""
        found = (
            "SELECT effects.*, steps.status FROM effects INDEXED BY calls_by_request JOIN steps USING (run, step)"
            " JOIN runs ON number = run WHERE digest = ? AND billed_as IS NOT NULL AND run <= ? AND shelf IS NOT NULL"
            " ORDER BY run DESC, step, position LIMIT ?"
        )
        with self._store.reading() as database:
            stored = "SELECT content FROM blobs WHERE hash = ?"
            value = Unpacker(lambda key: database.execute(stored, [key]).fetchone()[0]).value
            rows = database.execute(found, [request_digest, up_to, _MOST_EARLIER_CALLS]).fetchall()
            runs = groupby(rows, key=lambda row: row[0])
            return [[(_effect(row[:-1], value), row[-1]) for row in calls] for _, calls in runs]

    def load(self, run: str, *, lazily: bool = False) -> RunRecord:
        """Load a run by its id, the start of its id, or `last`."""
        with self._store.reading() as database:
            row = _find(database, run)
            try:
                return self._record(database, row, lazily)
            except (ValueError, TypeError, LookupError) as error:
                raise StorageError(f"Run {row['id'][:8]} is damaged in {self._store.path}: {error}") from error

    def source_of(self, run: str) -> Path | None:
        """Return the file that the run's flow was read from, if that is known."""
        with self._store.reading() as database:
            return Path(source) if (source := _find(database, run)["source"]) else None

    def mark(self, run: str, feedback: Feedback | None) -> None:
        """Replace the run's feedback. None removes it."""
        cells = (feedback.rating, well_formed(feedback.comment)) if feedback else (None, "")
        with self._store.writing() as database:
            number = _find(database, run)["number"]
            database.execute("UPDATE runs SET rating = ?, comment = ? WHERE number = ?", [*cells, number])

    def delete(self, runs: Sequence[str]) -> int:
        with self._store.writing() as database:
            rows = {row["number"]: row for row in (_find(database, run) for run in runs)}
            for row in rows.values():
                if self._status(row) == "running":
                    raise UserError(f"Run {row['id'][:8]} is still running. Stop it first.")
            unused = _delete(database, list(rows))
        self._discard(*unused)
        return len(rows)

    def prune(self, *, keep: int = 0, older_than_days: float | None = None) -> int:
        """Delete old runs, but never the newest `keep`, nor one that is running or waiting."""
        with self._store.writing() as database:
            rows = database.query(
                "SELECT number, id, status, owner, started_at FROM runs ORDER BY number DESC LIMIT -1 OFFSET ?",
                [keep],
            )
            old = [
                row["number"]
                for row in rows
                if self._status(row) not in ("running", "waiting")
                and (older_than_days is None or row["started_at"] < time.time() - older_than_days * 86_400)
            ]
            unused = _delete(database, old)
        self._discard(*unused)
        return len(old)

    def close(self) -> None:
        self._store.close()
        self._owners.close()

    def _discard(self, files: list[str], namespaces: list[str]) -> None:
        self.files.discard(files)
        for namespace in namespaces:
            self._discard_namespace(namespace)
        self._store.empty_log()

    def _status(self, row: Row) -> RunStatus:
        killed = row["status"] == "running" and not self._owners.owns(row["owner"], row["id"])
        return "stopped" if killed else row["status"]

    def _summary(self, database: Database, row: Row) -> RunSummary:
        number = [row["number"]]
        steps = database.execute("SELECT ifnull(max(step), 0) FROM steps WHERE run = ?", number).fetchone()[0]
        paid = "SELECT billed_as, tokens_in, tokens_out, cost FROM effects WHERE run = ? AND billed_as IS NOT NULL"
        return RunSummary(
            *(row["id"], row["flow_name"], row["message"], row["user"], row["started_at"], self._status(row)),
            *(row["output"], json.loads(row["results"]), _failure(row), row["seconds"]),
            step_count=steps,
            charges=[Charge(*cells) for cells in database.execute(paid, number)],
            forked_from=_origin(row),
            feedback=_feedback(row),
        )

    def _record(self, database: Database, row: Row, lazily: bool) -> RunRecord:
        def rows(table: str) -> Any:
            return database.execute(f"SELECT * FROM {table} WHERE run = ?", [row["number"]])

        value = Unpacker(load_blobs(database.conn, row["number"]).__getitem__).value
        flow, request, status = parse_flow(value(row["flow"])), Request(**value(row["request"])), self._status(row)
        record = RunRecord(
            RunStarted(row["id"], flow, request, row["started_at"], _origin(row)), feedback=_feedback(row)
        )
        child_flow = cache(lambda cell: parse_flow(value(cell)))
        reader = StepReader(value, live=status == "running")
        record.steps = [LazyStep(cells, reader) if lazily else reader.step(cells) for cells in rows("steps")]
        for effect in (_effect(cells, value) for cells in rows("effects")):
            record.step(effect.start.step).effects[effect.start.position] = effect
        record.scopes = {(step, path): child_flow(cell) for _, step, path, cell in rows("scopes")}
        if status != "running":
            record.end = RunEnded(status, row["output"], json.loads(row["results"]), _failure(row), row["seconds"])
        return record


def _effect(cells: Any, value: Unpack) -> EffectRecord:
    _, step, position, kind, request, digest, began, reused, *ending, repeatable, unsure, cost = cells
    result, error, _, tokens_in, tokens_out, ended = ending
    effect = EffectRecord(
        EffectStarted(step, position, kind, value(request), digest, began, bool(reused), bool(repeatable))
    )
    if result is not None:
        effect.end = EffectEnded(step, position, value(result), error, tokens_in, tokens_out, ended, bool(unsure), cost)
    return effect


def _find(database: Database, run: str) -> Row:
    if run == "last":
        rows = list(database.query("SELECT * FROM runs ORDER BY number DESC LIMIT 1"))
    else:
        start = well_formed(run).strip().lower()
        rows = list(database.query("SELECT * FROM runs WHERE id >= ? AND id < ? LIMIT 2", [start, start + "~"]))
    if not rows or not run.strip():
        raise NoSuchRunError(f"There is no run '{run}'. `promptblocks runs` lists the recorded ones.")
    if len(rows) > 1:
        raise UserError(f"More than one run starts with '{run}'. Give more of its id.")
    return rows[0]


def _delete(database: Database, numbers: list[int]) -> tuple[list[str], list[str]]:
    """Delete the runs, and return the files and the namespaces that no remaining run has."""
    attached, namespaces = set(), set()
    for number in numbers:
        run, namespace = database.execute("SELECT id, shelf FROM runs WHERE number = ?", [number]).fetchone()
        namespaces |= {namespace} - {None}
        # A batch must still know that the row has acted.
        if database.execute("SELECT 1 FROM effects WHERE run = ? AND NOT repeatable", [number]).fetchone():
            database.execute("UPDATE row_tries SET may_have_acted = 1 WHERE run = ?", [run])
        database.execute("DELETE FROM row_tries WHERE run = ? AND NOT may_have_acted", [run])
        attached |= {row[0] for row in database.execute("SELECT hash FROM run_files WHERE run = ?", [number])}
        release_blobs(database.conn, number)
        for table in ("steps", "effects", "scopes", "run_files", "replies"):
            database.execute(f"DELETE FROM {table} WHERE run = ?", [number])
        database.execute("DELETE FROM requests WHERE run = ?", [run])
        database.execute("DELETE FROM runs WHERE number = ?", [number])
    return (
        [key for key in attached if not database.execute("SELECT 1 FROM run_files WHERE hash = ?", [key]).fetchone()],
        [key for key in namespaces if not database.execute("SELECT 1 FROM runs WHERE shelf = ?", [key]).fetchone()],
    )


def _failure(row: Row) -> Failure | None:
    return None if row["error"] is None else Failure(row["error_block"], row["error"], row["error_code"])


def _feedback(row: Row) -> Feedback | None:
    return Feedback(row["rating"], row["comment"]) if row["rating"] else None


def _origin(row: Row) -> tuple[str, int] | None:
    return (row["forked_from"], row["fork_step"]) if row["forked_from"] else None
