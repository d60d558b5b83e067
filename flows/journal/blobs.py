"""Stores the large values that runs share. Each is kept only while a run or another blob holds it."""

import json
from sqlite3 import Connection

from .packing import references_in

_INSERT = "INSERT OR IGNORE INTO blobs VALUES (?, ?, 0)"


def save_blobs(database: Connection, run: int, unsaved: dict[str, str]) -> None:
    """Save a run's new blobs. `run_blobs` names only the outermost; `uses` counts the other blobs that hold each."""
    inner = {key: references_in(content) for key, content in unsaved.items()}
    outermost = unsaved.keys() - set().union(*inner.values())
    database.executemany("INSERT OR IGNORE INTO run_blobs VALUES (?, ?)", [(run, key) for key in outermost])
    keys, used = list(outermost), []
    while keys:
        key = keys.pop()
        if key in unsaved and database.execute(_INSERT, [key, unsaved[key]]).rowcount:
            keys += inner[key]
            used += inner[key]
    database.executemany("UPDATE blobs SET uses = uses + 1 WHERE hash = ?", [(key,) for key in used])


def load_blobs(database: Connection, run: int) -> dict[str, str]:
    found: dict[str, str] = {}
    wanted = _held_by(database, run)
    while wanted:
        query = "SELECT hash, content FROM blobs WHERE hash IN (SELECT value FROM json_each(?))"
        found |= (new := dict(database.execute(query, [json.dumps(wanted)])))
        wanted = [key for content in new.values() for key in references_in(content) if key not in found]
    return found


def release_blobs(database: Connection, run: int) -> None:
    keys = _held_by(database, run)
    database.execute("DELETE FROM run_blobs WHERE run = ?", [run])
    unused = (
        "SELECT content FROM blobs WHERE hash = :key AND uses = 0"
        " AND NOT EXISTS (SELECT 1 FROM run_blobs WHERE hash = :key)"
    )
    while keys:
        if row := database.execute(unused, {"key": (key := keys.pop())}).fetchone():
            database.execute("DELETE FROM blobs WHERE hash = ?", [key])
            inner = references_in(row[0])
            database.executemany("UPDATE blobs SET uses = uses - 1 WHERE hash = ?", [(each,) for each in inner])
            keys += inner


def _held_by(database: Connection, run: int) -> list[str]:
    return [key for (key,) in database.execute("SELECT hash FROM run_blobs WHERE run = ?", [run])]
