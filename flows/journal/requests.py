"""Stores the requests that a client may send again, each with the run that it started or answered."""

import time
from typing import NamedTuple

from ...common.database import Store

# A request with no key is forgotten after this long. OpenAI's clients wait ten minutes for each of their tries.
_KEPT_SECONDS = 3600


class Received(NamedTuple):
    number: int
    # This is a digest of the request.
    content: str
    # The run is None if the request was turned away for the moment.
    run: str | None
    answers: int
    # This is the client's count of retries at the last try that was seen.
    retries: int
    # This says whether a caller was still there when the reply ended.
    delivered: bool
    at: float


_SELECT = f"SELECT {', '.join(Received._fields)} FROM requests"


class Requests:
    def __init__(self, store: Store) -> None:
        self._store = store

    def with_key(self, key: str) -> Received | None:
        with self._store.reading() as database:
            return next(map(Received._make, database.execute(f"{_SELECT} WHERE key = ?", [key]).fetchall()), None)

    def before_retry(self, content: str, retries: int) -> list[Received]:
        """Return the requests with no key that this retry may repeat, oldest first."""
        query = f"{_SELECT} WHERE content = ? AND key IS NULL AND retries < ? AND at > ? ORDER BY number"
        with self._store.reading() as database:
            return list(map(Received._make, database.execute(query, [content, retries, time.time() - _KEPT_SECONDS])))

    def put(
        self, number: int | None, key: str | None, content: str, run: str | None, answers: int, retries: int
    ) -> int:
        """Store a request and return its number. With the `number` of an earlier try, it takes that one's place."""
        now = time.time()
        with self._store.inserting() as database:
            database.execute("DELETE FROM requests WHERE key IS NULL AND at < ?", [now - _KEPT_SECONDS])
            row = [number, key, content, run, answers, retries, now]
            return database.execute("REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, 0, ?)", row).lastrowid or 0

    def note_delivered(self, number: int) -> None:
        with self._store.inserting() as database:
            database.execute("UPDATE requests SET delivered = 1, at = ? WHERE number = ?", [time.time(), number])
