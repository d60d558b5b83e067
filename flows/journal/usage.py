"""Counts what a page's visitors have used in the last day. It outlives a restart, and the deleting of their runs."""

import time
from typing import NamedTuple

from ...common.database import Store

# All visitors are counted together under this user.
EVERYONE = ""
_HOURS = 24


class Amounts(NamedTuple):
    messages: int
    tokens: int


class UsageStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, flow: str, user: str) -> Amounts:
        query = "SELECT total(messages), total(tokens) FROM usage WHERE flow = ? AND user = ? AND hour >= ?"
        with self._store.reading() as database:
            return Amounts(*map(int, database.execute(query, [flow, user, _hour() - _HOURS]).fetchone()))

    def add(self, flow: str, user: str, used: Amounts) -> None:
        with self._store.inserting() as database:
            database.execute("DELETE FROM usage WHERE hour < ?", [_hour() - _HOURS])
            database.executemany(
                "INSERT INTO usage VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
                " SET messages = messages + excluded.messages, tokens = tokens + excluded.tokens",
                [(flow, each, _hour(), *used) for each in (user, EVERYONE)],
            )


def _hour() -> int:
    return int(time.time() // 3600)
