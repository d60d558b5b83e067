"""Runs a table's new and changed rows as they come, or at a schedule's times. One check ends before the next begins."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from ...common.errors import UserError
from ...common.files import write_atomically
from ...common.text import counted
from ...flows.document.flow import Flow
from ...runtime.workspace import Workspace
from ..running.rows import RowOptions
from ..running.spending_limit import SpendingLimit, Spent
from ..table.batch import Batch
from ..table.export import export
from ..table.results import Results
from ..table.source import FolderSource, RowSource, SourceOptions, Times, read_source, stamp_of
from .schedule import Schedule, time_text
from .stable_files import Settling
from .state import StateFile, WatchLimits

_BEAT_SECONDS, _SETTLE_SECONDS = 0.25, 1
# A network drive may send no word of a change, so the source is also looked at this often.
_RESCAN_SECONDS, _EXPORT_SECONDS = 30, 10
# What has failed is tried again after this long, and then after twice as long each time.
RETRY_SECONDS = 60
_TIMES_KEPT = 10_000


@dataclass(frozen=True)
class Watch:
    zone: ZoneInfo
    source: Path | None = None
    output: Path | None = None
    schedule: Schedule | None = None
    reading: SourceOptions = field(default_factory=SourceOptions)
    pins: Sequence[str] = ()
    limits: WatchLimits = field(default_factory=WatchLimits)
    # The editor turns this off, since each edit of a watched flow would run every row again.
    runs_stale_rows: bool = True


class Watcher:
    def __init__(
        self,
        workspace: Workspace,
        flow: Callable[[], Flow],
        watch: Watch,
        options: RowOptions,
        tell: Callable[[str], object] = len,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._workspace, self._flow, self._watch, self._tell, self._clock = workspace, flow, watch, tell, clock
        self._file = StateFile.of(workspace.home, workspace.source_of(flow()), watch.source)
        self.state = self._file.read()
        self._spending_limit = SpendingLimit(Spent(watch.limits.calls, watch.limits.cost), self.state.spent, self._save)
        self._options = replace(options, on_engine=self._spending_limit.follow)
        self.results: Results | None = None
        self._batch: Batch | None = None
        self._settling, self._stopped = Settling(), asyncio.Event()
        self._next_check: float | None = None if watch.schedule else 0
        self._exported: object = None
        self._is_waiting_for_files = self._has_given_up = False
        self._failures_in_a_row = 0
        # This holds, by row, how often it has failed in this watcher, and when it is tried again.
        self._retries: dict[str, tuple[int, float]] = {}

    def stop(self) -> None:
        self._stopped.set()
        if self._batch:
            self._batch.stop()

    def look_again(self, pins: Sequence[str], output: Path | None) -> None:
        self._watch = replace(self._watch, pins=pins, output=output)
        if not self._watch.schedule:
            self._next_check = 0

    async def run(self) -> bool:
        """Watch until it ends, and return whether it was asked to stop. If it gave up instead, its state says why."""
        with self._file.held():
            self._begin()
            listening = asyncio.ensure_future(self._listen())
            try:
                while not self._stopped.is_set():
                    await self._beat()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stopped.wait(), _BEAT_SECONDS)
            finally:
                self._stopped.set()
                await listening
        return not self._has_given_up

    def _begin(self) -> None:
        state, schedule = self.state, self._watch.schedule
        if state.schedule != (written := f"{schedule.cron} {schedule.zone.key}" if schedule else ""):
            state.schedule, state.last_time = written, self._clock()
        elif state.is_midway:
            self._next_check = 0
        state.flow, state.source, state.trouble = self._flow().run_name, str(self._watch.source or ""), ""
        self._note_next_times()
        self._save()
        if notice := self._notice:
            notice.unlink(missing_ok=True)
        when = f" {schedule}. Next at {', '.join(state.next_times)}." if schedule else ""
        limits = self._watch.limits
        self._tell(
            f"Watching {state.title}.{when} It may spend {counted(limits.calls, 'call')} and ${limits.cost:g} a day."
        )

    async def _beat(self) -> None:
        now, state, schedule = self._clock(), self.state, self._watch.schedule
        self._note_day()
        if schedule and (come := schedule.due(state.last_time or now, now)) and not self._spending_limit.reached:
            state.last_time, state.is_midway, self._next_check = now, True, 0
            state.times = [*state.times, time_text(come)][-_TIMES_KEPT:] if self._watch.source is None else []
            self._note_next_times()
            self._save()
        if self._next_check is not None and now >= self._next_check and not self._spending_limit.reached:
            self._next_check = None if schedule else now + _RESCAN_SECONDS
            await self._checked()

    async def _checked(self) -> None:
        self._is_waiting_for_files = False
        try:
            trouble = await self._check()
        except UserError as error:
            trouble = self._note_failure(str(error))
            if not self._watch.schedule:
                self._next_check = self._clock() + RETRY_SECONDS * 2 ** (self._failures_in_a_row - 1)
        if self._is_waiting_for_files or self._spending_limit.reached:
            self._next_check = self._clock() + _SETTLE_SECONDS
        if self._has_given_up:
            trouble = f"It has stopped, after {counted(self._failures_in_a_row, 'failure')} in a row. {trouble}"
        elif self._spending_limit.reached:
            trouble = f"It has reached its cap of {self._spending_limit.reached} a day, and goes on tomorrow."
        if trouble and trouble != self.state.trouble:
            self._tell(trouble)
        if not trouble and not self._stopped.is_set() and not (self._watch.schedule and self._is_waiting_for_files):
            self.state.last_good_check = self._clock()
        self.state.is_midway &= self._next_check is not None or self._stopped.is_set()
        self.state.trouble = trouble
        self._save()
        if self._has_given_up and (notice := self._notice):
            with suppress(UserError):
                write_atomically(notice, f"{self.state.title}: {trouble}\n".encode())

    async def _check(self) -> str:
        """Run the rows that are due. Return what went wrong with the last that failed, if none was done after it."""
        if (source := await self._source()) is None:
            return self.state.trouble
        results = self.results = Results(self._workspace, self._flow(), source, self._options, self._watch.pins)
        trouble = ""

        def note(index: int) -> None:
            nonlocal trouble
            self._note_day()
            row, key = results.rows[index], results.history.matches[index].row
            self._tell(f"{source.title(index)}: {row.status}. {row.error}".strip())
            if row.status != "failed":
                self._failures_in_a_row, trouble = 0, ""
                return
            count = self._retries.get(key, (0, 0))[0]
            self._retries[key] = (count + 1, self._clock() + RETRY_SECONDS * 2 ** min(count, 10))
            # A file that is known to be damaged must not stop the watcher again at every start.
            if not count and index not in failed_before:
                trouble = self._note_failure(f"{source.title(index)}: {row.error}")

        failed_before = set(results.having(["failed"]))
        if due := self._due(results):
            self._batch = Batch(results, due)
            self._spending_limit.on_refusal = self._batch.stop
            running = asyncio.ensure_future(self._batch.run(note))
            try:
                if self._stopped.is_set():
                    self._batch.stop()
                while not (await asyncio.wait([running], timeout=_EXPORT_SECONDS))[0]:
                    await self._export(results)
                await running
            finally:
                running.cancel()
        elif not self._watch.schedule and not self._retries:
            self._failures_in_a_row = 0
        return await self._export(results) or trouble

    def _due(self, results: Results) -> list[int]:
        """Return the indexes of the rows to run, with those that have failed last."""
        if isinstance(results.source, Times):
            return [at for at in results.having(("new", "stopped")) if at == len(results.rows) - 1]
        matches, now = results.history.matches, self._clock()
        rows = [
            *results.having(("new", "stopped", *(["stale"] if self._watch.runs_stale_rows else []))),
            *results.having(["failed"]),
        ]
        return [at for at in rows if now >= self._retries.get(matches[at].row, (0, 0))[1]]

    async def _source(self) -> RowSource | None:
        """Read the source, or return None while a sheet is being saved."""
        path, reading = self._watch.source, self._watch.reading
        if path is None:
            return Times.of(self.state.times, reading.given)
        if not path.exists():
            raise UserError(f"{path} is not there.")
        if path.is_file() and self._settling.changing({path: stamp_of(path.stat())}):
            self._is_waiting_for_files = True
            return None
        left_out = list(filter(None, (self._watch.output, self._notice)))
        reading = replace(reading, left_out=left_out, may_be_empty=True)
        source = await read_source(self._workspace, self._flow(), path, reading, self._settling.unfinished)
        self._is_waiting_for_files = isinstance(source, FolderSource) and bool(source.unfinished)
        return source

    async def _export(self, results: Results) -> str:
        """Write the output file, and return why that failed, if it did.

        That does not count as a failure of the watcher, since the file is written at the next check.
        """
        ended = [at for at, row in enumerate(results.rows) if row.status not in ("new", "running", "stopped")]
        shown = [(results.source.title(at), results.rows[at].status, results.rows[at].run) for at in ended]
        if (path := self._watch.output) is None or ((shown, results.corrections) == self._exported and path.exists()):
            return ""
        if not shown and self._is_waiting_for_files:
            return ""
        try:
            if kept := await export(results, path, ended):
                self._tell(f"{path.name} had been changed by someone else. That version is kept as {kept.name}.")
        except UserError as error:
            self._next_check = self._clock() + _EXPORT_SECONDS
            return str(error)
        self._exported = (shown, results.corrections)
        return ""

    async def _listen(self) -> None:
        """Ask for a check whenever the source changes.

        If the system reports no changes, such as past its limit on watched folders, the rescans still find them.
        """
        import watchfiles

        path = self._watch.source
        if path is None or self._watch.schedule:
            return
        folder = path if path.is_dir() else path.absolute().parent
        changes = watchfiles.awatch(
            folder, watch_filter=None, stop_event=self._stopped, recursive=path.is_dir(), ignore_permission_denied=True
        )
        home = self._workspace.home.resolve()
        with suppress(OSError, RuntimeError):
            async for batch in changes:
                changed = (Path(name) for _, name in batch)
                if any(each.name == path.name or (path.is_dir() and not each.is_relative_to(home)) for each in changed):
                    self._next_check = 0

    def _note_failure(self, reason: str) -> str:
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= self._watch.limits.failures:
            self._has_given_up = True
            self.stop()
        return reason

    def _note_next_times(self) -> None:
        schedule = self._watch.schedule
        self.state.next_times = list(map(time_text, schedule.after(self._clock(), 3))) if schedule else []

    @property
    def _notice(self) -> Path | None:
        """Return the path of the notice that the watcher has stopped. It lies beside the output, to be seen there."""
        output = self._watch.output
        return output and output.with_name(f"{output.stem} HAS STOPPED.txt")

    def _note_day(self) -> None:
        if self.state.day != (today := str(datetime.fromtimestamp(self._clock(), self._watch.zone).date())):
            self.state.day = today
            self._spending_limit.renew()

    def _save(self) -> None:
        self._file.write(self.state)
