"""Keeps what a watcher remembers between its starts, where other processes can read it too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from ...common.errors import UserError
from ...common.files import write_atomically
from ...flows.values.json_values import digest
from ..running.spending_limit import Spent

# A watcher that starts waits this long, since a look at whether one is running takes its lock for a moment.
_LOCK_SECONDS = 1


@dataclass(frozen=True)
class WatchLimits:
    # The limits on calls and cost are for one day.
    calls: int = 1000
    cost: float = 5.0
    # So many rows or checks that fail in a row stop the watcher.
    failures: int = 5


class WatchState(BaseModel):
    flow: str = ""
    source: str = ""
    # This is when the watcher last looked and found nothing wrong.
    last_good_check: float | None = None
    schedule: str = ""
    last_time: float | None = None
    # What was due at the last time is not all done.
    is_midway: bool = False
    next_times: list[str] = []
    # These are the rows of a schedule that has no source.
    times: list[str] = []
    # `spent` holds what has been spent on this day.
    day: str = ""
    spent: Spent = Field(default_factory=Spent)
    # This says what the watcher's owner should know. It is cleared once the trouble is over.
    trouble: str = ""

    @property
    def title(self) -> str:
        return f"{self.flow} on {Path(self.source).name}" if self.source else self.flow

    @property
    def check_text(self) -> str:
        if self.last_good_check is None:
            return "No good check yet"
        return f"Last good check {datetime.fromtimestamp(self.last_good_check):%Y-%m-%d %H:%M:%S}"

    @property
    def summary(self) -> str:
        coming = f" Next at {', '.join(self.next_times)}." if self.next_times else ""
        return f"{self.check_text}.{coming} {self.spent} today."


class StateFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)

    @classmethod
    def of(cls, home: Path, flow: str, source: Path | None) -> "StateFile":
        """Return the state file for a flow and a source. `flow` is the path of the flow's file."""
        return cls(home / "watchers" / f"{digest([flow, source and os.path.realpath(source)])}.json")

    @classmethod
    def all_in(cls, home: Path) -> list["StateFile"]:
        return [cls(path) for path in sorted((home / "watchers").glob("*.json"))]

    def read(self) -> WatchState:
        with suppress(OSError, ValidationError):
            return WatchState.model_validate_json(self._path.read_bytes())
        return WatchState()

    def write(self, state: WatchState) -> None:
        write_atomically(self._path, state.model_dump_json().encode())

    def dismiss_trouble(self) -> None:
        with suppress(UserError), self.held(0):
            self.write(self.read().model_copy(update={"trouble": ""}))

    @property
    def is_running(self) -> bool:
        with suppress(UserError), self.held(0):
            return False
        return True

    @contextmanager
    def held(self, seconds: float = _LOCK_SECONDS) -> Iterator[None]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(seconds)
        except Timeout:
            raise UserError("This is being watched already, in another window or process.") from None
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror}.") from error
        try:
            yield
        finally:
            self._lock.release()


def watcher_states(home: Path) -> list[tuple[WatchState, bool]]:
    """Return the state of each watcher, and whether it is running."""
    return [(file.read(), file.is_running) for file in StateFile.all_in(home)]
