"""Stores each user's facts, with their kinds and the times at which they were told."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.database import Store
from ...common.errors import UserError
from ...common.text import well_formed
from ..search.hybrid import QueryEmbedding, Search
from .facts import COLUMNS, MIGRATIONS, Fact, derive
from .ranking import FactRanking

if TYPE_CHECKING:
    from sqlite_utils import Database


MAX_FACT_LENGTH = 20_000
# This limits all recalled facts together, so that they fit the shortest context beside the rest of a prompt.
MAX_RECALLED_LENGTH = 8_000
_NEWEST = 3


@dataclass(frozen=True)
class Recalled:
    # The oldest comes first.
    facts: list[Fact]
    # This many more facts bear on the question, but did not fit.
    left_out: int = 0


class MemoryStore:
    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the memory", MIGRATIONS)
        self.search = Search(self._store, "facts", "user", "fact_terms")

    def remember(self, user: str, text: str, kind: str, told_at: datetime, key: str) -> int:
        """Store a fact and return its id. A second write with the same key adds no fact, and only updates its kind."""
        text = checked_text(text)
        with self._store.writing() as database:
            if written := database.execute("SELECT fact FROM writes WHERE key = ?", [key]).fetchone():
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [kind, written[0]])
                return written[0]
            fact = self._insert(database, user, text, kind, told_at)
            database.execute("INSERT INTO writes VALUES (?, ?)", [key, fact])
            return fact

    def add_all(self, user: str, facts: Iterable[tuple[str, str, datetime]]) -> int:
        """Add facts, each a text, a kind and a time. Skip those that the user has, and return how many were new."""
        with self._store.writing() as database:
            known = set(database.execute("SELECT text, told FROM facts WHERE user = ?", [user]))
            before = len(known)
            for text, kind, told_at in sorted(facts, key=lambda fact: fact[2]):
                if (key := (checked_text(text), told_at.replace(microsecond=0).timestamp())) not in known:
                    known.add(key)
                    self._insert(database, user, key[0], kind, told_at)
            return len(known) - before

    def whole(self, user: str, limit: int) -> Recalled | None:
        """Return all of the user's facts, or None if they are too many or too long for one prompt."""
        facts = self.facts(user, limit=limit + 1)
        return Recalled(facts[::-1]) if _fitting(facts, limit) == facts else None

    def best(self, user: str, question: str, limit: int, embedding: QueryEmbedding | None = None) -> Recalled:
        """Return the facts that bear most on the question, and the newest few if there is room."""
        with self._store.reading() as database:
            relevant = FactRanking(database, self.search, user).relevant(question, embedding)
        # A question about "just now" or "yesterday" shares no word with its answer.
        newest = [fact for fact in self.facts(user, limit=_NEWEST) if fact not in relevant]
        shown = _fitting([*relevant, *newest], limit)
        return Recalled(sorted(shown, key=lambda fact: fact.age_order), len(set(relevant) - set(shown)))

    def facts(self, user: str, search: str = "", limit: int | None = None) -> list[Fact]:
        """Return the user's facts that contain `search`, newest first."""
        with self._store.reading() as database:
            rows = database.execute(
                f"SELECT {COLUMNS} FROM facts WHERE user = ? AND instr(casefold(text), casefold(?))"
                " ORDER BY told DESC, id DESC LIMIT ?",
                [user, well_formed(search), -1 if limit is None else limit],
            )
            return [Fact(*row) for row in rows]

    def count(self, user: str) -> int:
        with self._store.reading() as database:
            return database.execute("SELECT count(*) FROM facts WHERE user = ?", [user]).fetchone()[0]

    def correct(self, user: str, fact: int, *, text: str | None = None, kind: str | None = None) -> None:
        with self._store.writing() as database:
            before = _required(database, user, fact)
            if text is not None and (text := checked_text(text)) != before.text:
                database.execute("UPDATE facts SET text = ? WHERE id = ?", [text, fact])
                derive(database, user, fact, text, before.told_at)
                _drop_deleted_words(database)
            if kind is not None:
                if not kind.strip():
                    raise UserError("A fact's kind cannot be empty.")
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [well_formed(kind).strip(), fact])
        self._store.empty_log()

    def forget(self, user: str, facts: list[int]) -> None:
        with self._store.writing() as database:
            self.search.remove(database, [_required(database, user, fact).id for fact in facts])
            if facts:
                _drop_deleted_words(database)
        self._store.empty_log()

    def close(self) -> None:
        self._store.close()
        self.search.close()

    def _insert(self, database: Database, user: str, text: str, kind: str, told_at: datetime) -> int:
        told = told_at.isoformat(timespec="seconds")
        query = "INSERT INTO facts (user, kind, text, told_at) VALUES (?, ?, ?, ?)"
        fact = database.execute(query, [user, kind, text, told]).lastrowid
        assert fact is not None
        derive(database, user, fact, text, told)
        return fact


def _fitting(facts: list[Fact], limit: int) -> list[Fact]:
    """Return those of the first `limit` facts that fit. The very first always does."""
    kept, room = [], MAX_RECALLED_LENGTH
    for fact in facts[:limit]:
        if len(fact.text) <= room or not kept:
            kept.append(fact)
            room -= len(fact.text)
    return kept


def _drop_deleted_words(database: Database) -> None:
    """Merge the full-text index, which keeps deleted words until then."""
    database.execute("INSERT INTO fact_terms (fact_terms) VALUES ('optimize')")


def _required(database: Database, user: str, fact: int) -> Fact:
    query = f"SELECT {COLUMNS} FROM facts WHERE id = ? AND user = ?"
    if not (row := abs(fact) < 2**63 and database.execute(query, [fact, user]).fetchone()):
        raise UserError(f"'{user}' has no fact {fact}.")
    return Fact(*row)


def checked_text(text: str) -> str:
    text = well_formed(text).strip()
    if not text:
        raise UserError("There is nothing to remember: the text is empty.")
    if len(text) > MAX_FACT_LENGTH:
        raise UserError(f"A fact has at most {MAX_FACT_LENGTH:,} characters, and this has {len(text):,}.")
    return text
