"""Each user's facts, with their kinds and the times at which they were told."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from ..common.database import Store
from ..common.errors import UserError
from ..common.text import well_formed
from .terms import terms

MAX_FACT_LENGTH = 20_000
_MAX_QUERY_TERMS = 64
_CANDIDATES = 200
# The best text match scores 1. The question's kind adds this much: enough to break near ties, and too little
# to bury a fact that was sorted wrongly.
_KIND_BONUS = 0.25
_COLUMNS = "facts.id, facts.kind, facts.text, facts.told_at"


@dataclass(frozen=True)
class Fact:
    id: int
    kind: str
    text: str
    told_at: str  # ISO 8601, in the teller's time zone

    @property
    def age_order(self) -> tuple[float, int]:
        return datetime.fromisoformat(self.told_at).timestamp(), self.id


def _m001_facts(database: Database) -> None:
    database.execute(
        "CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, kind TEXT NOT NULL,"
        " text TEXT NOT NULL, told_at TEXT NOT NULL)"
    )
    database.execute("CREATE INDEX facts_by_kind ON facts (user, kind)")
    database.execute("CREATE INDEX facts_by_user ON facts (user)")
    # A write's key outlives its fact, so that resuming a run cannot bring back what was deleted.
    database.execute("CREATE TABLE writes (key TEXT PRIMARY KEY, fact INTEGER NOT NULL) WITHOUT ROWID")
    database.execute("CREATE VIRTUAL TABLE fact_terms USING fts5 (terms, tokenize='porter unicode61')")


class MemoryStore:
    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the memory", [_m001_facts])

    def remember(self, user: str, text: str, kind: str, told_at: datetime, key: str) -> int:
        """Store a fact and return its id. A second write with the same key adds none, and only sorts it anew."""
        text = _checked(text)
        with self._store.writing() as database:
            if written := database.execute("SELECT fact FROM writes WHERE key = ?", [key]).fetchone():
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [kind, written[0]])
                return written[0]
            row = [user, kind, text, told_at.isoformat(timespec="seconds")]
            fact = database.execute("INSERT INTO facts VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
            assert fact is not None
            database.execute("INSERT INTO writes VALUES (?, ?)", [key, fact])
            _index(database, fact, text)
            return fact

    def recall(self, user: str, question: str, kind: str | None, limit: int) -> list[Fact]:
        """The facts that best match by text and by kind, oldest first."""
        words = list(dict.fromkeys(terms(well_formed(question))))[:_MAX_QUERY_TERMS]
        with self._store.reading() as database:
            matches = _matches(database, user, words) if words else {}
            recent = database.execute(
                f"SELECT {_COLUMNS} FROM facts WHERE user = ? AND kind = ? ORDER BY id DESC LIMIT ?",
                [user, kind, limit + _CANDIDATES],
            )
            scores = dict.fromkeys((Fact(*row) for row in recent), 0.0) | matches
            if not matches:
                # No word is shared, and either sorting may be wrong, so the newest facts fill what room is left.
                newest = database.execute(
                    f"SELECT {_COLUMNS} FROM facts WHERE user = ? ORDER BY id DESC LIMIT ?", [user, limit]
                )
                scores |= dict.fromkeys((Fact(*row) for row in newest), 0.0)
        ranked = sorted(
            scores,
            key=lambda fact: (scores[fact] + _KIND_BONUS * (fact.kind == kind), fact.age_order),
            reverse=True,
        )
        # A sentence told twice takes one place, at its later time.
        distinct: dict[str, Fact] = {}
        for fact in ranked:
            known = distinct.setdefault(fact.text.casefold(), fact)
            distinct[fact.text.casefold()] = max(known, fact, key=lambda told: told.age_order)
        return sorted(list(distinct.values())[:limit], key=lambda fact: fact.age_order)

    def facts(self, user: str, search: str = "", limit: int | None = None) -> list[Fact]:
        """Newest first."""
        with self._store.reading() as database:
            rows = database.execute(
                f"SELECT {_COLUMNS} FROM facts WHERE user = ? AND instr(casefold(text), casefold(?))"
                " ORDER BY id DESC LIMIT ?",
                [user, well_formed(search), -1 if limit is None else limit],
            )
            return [Fact(*row) for row in rows]

    def correct(self, user: str, fact: int, *, text: str | None = None, kind: str | None = None) -> None:
        with self._store.writing() as database:
            _require(database, user, fact)
            if text is not None:
                database.execute("UPDATE facts SET text = ? WHERE id = ?", [_checked(text), fact])
                _index(database, fact, _checked(text))
            if kind is not None:
                if not kind.strip():
                    raise UserError("A fact's kind cannot be empty.")
                database.execute("UPDATE facts SET kind = ? WHERE id = ?", [well_formed(kind).strip(), fact])

    def forget(self, user: str, facts: list[int]) -> None:
        with self._store.writing() as database:
            for fact in dict.fromkeys(facts):
                _require(database, user, fact)
                database.execute("DELETE FROM facts WHERE id = ?", [fact])
                database.execute("DELETE FROM fact_terms WHERE rowid = ?", [fact])

    def close(self) -> None:
        self._store.close()


def _matches(database: Database, user: str, words: list[str]) -> dict[Fact, float]:
    """Facts by the share of the best match's score. A rare word counts for more than a common one.

    BM25 is not used: it gives no weight to a word that half of a small memory has, and it favours a short old
    fact over the longer one that replaced it.
    """
    scores: dict[Fact, float] = {}
    for word in words:
        rows: list[Any] = database.execute(
            f"SELECT {_COLUMNS} FROM fact_terms CROSS JOIN facts ON facts.id = fact_terms.rowid"
            " WHERE fact_terms MATCH ? AND user = ? ORDER BY fact_terms.rowid DESC LIMIT ?",
            [f'"{word}"', user, _CANDIDATES],
        ).fetchall()
        for fact in (Fact(*row) for row in rows):
            scores[fact] = scores.get(fact, 0.0) + len(rows) ** -0.5
    best = max(scores.values(), default=1.0)
    return {fact: score / best for fact, score in scores.items()}


def _index(database: Database, fact: int, text: str) -> None:
    database.execute("INSERT OR REPLACE INTO fact_terms (rowid, terms) VALUES (?, ?)", [fact, " ".join(terms(text))])


def _require(database: Database, user: str, fact: int) -> None:
    known = (
        abs(fact) < 2**63 and database.execute("SELECT 1 FROM facts WHERE id = ? AND user = ?", [fact, user]).fetchone()
    )
    if not known:
        raise UserError(f"'{user}' has no fact {fact}.")


def _checked(text: str) -> str:
    text = well_formed(text).strip()
    if not text:
        raise UserError("There is nothing to remember: the text is empty.")
    if len(text) > MAX_FACT_LENGTH:
        raise UserError(f"A fact has at most {MAX_FACT_LENGTH:,} characters, and this has {len(text):,}.")
    return text
