"""Each user's facts, with their kinds and the times at which they were told."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.database import Store
from ...common.errors import UserError
from ...common.text import well_formed
from .facts import COLUMNS, MIGRATIONS, Fact, derive
from .questions import Question
from .ranking import Ranking, Recalled
from .retractions import retractions_in
from .search import Meaning, Search

if TYPE_CHECKING:
    from sqlite_utils import Database


MAX_FACT_LENGTH = 20_000


class MemoryStore:
    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the memory", MIGRATIONS)
        self.search = Search(self._store, "facts", "user", "fact_terms")

    def remember(self, user: str, text: str, kind: str, told_at: datetime, key: str) -> int:
        """Store a fact and return its id. A second write with the same key adds none, and only sorts it anew."""
        text = checked_text(text)
        with self._store.writing() as database:
            if written := database.execute("SELECT fact FROM writes WHERE key = ?", [key]).fetchone():
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [kind, written[0]])
                return written[0]
            fact = self._insert(database, user, text, kind, told_at)
            database.execute("INSERT INTO writes VALUES (?, ?)", [key, fact])
            return fact

    def add_all(self, user: str, facts: Iterable[tuple[str, str, datetime]]) -> int:
        """Each is a text, a kind and a time. Those that the user already has are skipped; returns how many were new."""
        with self._store.writing() as database:
            known = set(database.execute("SELECT text, told FROM facts WHERE user = ?", [user]))
            before = len(known)
            for text, kind, told_at in sorted(facts, key=lambda fact: fact[2]):
                if (key := (checked_text(text), told_at.replace(microsecond=0).timestamp())) not in known:
                    known.add(key)
                    self._insert(database, user, key[0], kind, told_at)
            return len(known) - before

    def recall(
        self, user: str, question: Question, kind: str | None, limit: int, meaning: Meaning | None = None
    ) -> Recalled:
        """`meaning` holds the vectors of the question and of its keywords."""
        with self._store.reading() as database:
            return Ranking(database, self.search, user, question).best(kind, limit, meaning)

    def facts(self, user: str, search: str = "", limit: int | None = None) -> list[Fact]:
        """Newest first."""
        with self._store.reading() as database:
            rows = database.execute(
                f"SELECT {COLUMNS} FROM facts WHERE user = ? AND instr(casefold(text), casefold(?))"
                " ORDER BY told DESC, id DESC LIMIT ?",
                [user, well_formed(search), -1 if limit is None else limit],
            )
            return [Fact(*row) for row in rows]

    def replacers(self, facts: Iterable[Fact]) -> dict[int, str]:
        """For each that was replaced, the text that replaced it."""
        with self._store.reading() as database:
            query, replaced = "SELECT text FROM facts WHERE id = ?", (fact for fact in facts if fact.replaced_by)
            return {fact.id: row[0] for fact in replaced for row in database.execute(query, [fact.replaced_by])}

    def count(self, user: str) -> int:
        with self._store.reading() as database:
            return database.execute("SELECT count(*) FROM facts WHERE user = ?", [user]).fetchone()[0]

    def about(self, user: str, subject: str, today: date) -> list[Fact]:
        """The facts that have every keyword of `subject`, and those that they replaced, oldest first."""
        question = Question.read(subject, today)
        words, days = question.keywords or question.words, question.days
        with self._store.reading() as database:
            named = self.search.having(database, user, words, limit=-1) if words or days else []
            rows = database.execute(
                "WITH named AS (SELECT id FROM facts WHERE id IN (SELECT value FROM json_each(?))"
                " AND last_day >= ? AND first_day <= ?)"
                f" SELECT {COLUMNS} FROM facts WHERE user = ? AND (id IN named OR replaced_by IN named)"
                " ORDER BY told, id",
                [str(named), *map(str, days or (date.min, date.max)), user],
            )
            return [Fact(*row) for row in rows]

    def correct(self, user: str, fact: int, *, text: str | None = None, kind: str | None = None) -> None:
        with self._store.writing() as database:
            before = _required(database, user, fact)
            if text is not None and (text := checked_text(text)) != before.text:
                database.execute("UPDATE facts SET text = ? WHERE id = ?", [text, fact])
                database.execute("UPDATE facts SET replaced_by = NULL WHERE ? IN (id, replaced_by)", [fact])
                derive(database, user, fact, text, before.told_at)
                self._replace_retracted(database, user, fact, text)
                _drop_deleted_words(database)
            if kind is not None:
                if not kind.strip():
                    raise UserError("A fact's kind cannot be empty.")
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [well_formed(kind).strip(), fact])
        self._store.empty_log()

    def restore(self, user: str, facts: list[int]) -> None:
        """They count as true again, and from now on no later fact replaces them or is preferred to them."""
        with self._store.writing() as database:
            for fact in facts:
                _required(database, user, fact)
                database.execute("UPDATE facts SET replaced_by = NULL, restored = 1 WHERE id = ?", [fact])

    def restored(self, facts: Iterable[Fact]) -> set[int]:
        """The ids of those that the user has said are still true."""
        with self._store.reading() as database:
            query = "SELECT id FROM facts WHERE id IN (SELECT value FROM json_each(?)) AND restored"
            return {row[0] for row in database.execute(query, [str([fact.id for fact in facts])])}

    def forget(self, user: str, facts: list[int]) -> None:
        with self._store.writing() as database:
            self.search.remove(database, [_required(database, user, fact).id for fact in facts])
            database.conn.executemany("UPDATE facts SET replaced_by = NULL WHERE replaced_by = ?", zip(facts))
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
        self._replace_retracted(database, user, fact, text)
        return fact

    def _replace_retracted(self, database: Database, user: str, fact: int, text: str) -> None:
        for retraction in retractions_in(text):
            rows = database.execute(
                "SELECT id, text FROM facts WHERE id IN (SELECT value FROM json_each(:alike)) AND NOT restored"
                " AND replaced_by IS NULL AND (told, id) < (SELECT told, id FROM facts WHERE id = :fact)",
                {"alike": str(self.search.having(database, user, retraction.words)), "fact": fact},
            ).fetchall()
            taken_back = [(fact, earlier) for earlier, said in rows if retraction.takes_back(said)]
            database.conn.executemany("UPDATE facts SET replaced_by = ? WHERE id = ?", taken_back)


def _drop_deleted_words(database: Database) -> None:
    """Until it is merged, the index keeps them."""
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
