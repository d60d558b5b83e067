"""Defines a fact, and the tables that hold it. Migrations are only ever appended."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..search.hybrid import index_words

if TYPE_CHECKING:
    from sqlite_utils import Database


COLUMNS = "id, kind, text, told_at"


@dataclass(frozen=True)
class Fact:
    id: int
    kind: str
    text: str
    told_at: str  # This is in ISO 8601, in the teller's time zone.

    @property
    def age_order(self) -> tuple[float, int]:
        return datetime.fromisoformat(self.told_at).timestamp(), self.id


def derive(database: Database, user: str, fact: int, text: str, told_at: str) -> None:
    """Work out all that a fact is found by, from its text and the time of telling."""
    told = datetime.fromisoformat(told_at).timestamp()
    database.execute("UPDATE facts SET told = ?, embedded_by = '' WHERE id = ?", [told, fact])
    index_words(database, "fact_terms", user, fact, text)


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


def _m002_topics_days_and_vectors(database: Database) -> None:
    for column in ("told REAL", "topic TEXT", "first_day TEXT", "last_day TEXT", "embedded_by TEXT"):
        database.execute(f"ALTER TABLE facts ADD COLUMN {column}")
    indexes = {"time": "told", "topic": "topic, told", "day": "first_day, last_day", "embedder": "embedded_by"}
    for name, columns in indexes.items():
        database.execute(f"CREATE INDEX facts_by_{name} ON facts (user, {columns})")
    rows: list[Any] = database.execute("SELECT user, id, text, told_at FROM facts").fetchall()
    for row in rows:
        derive(database, *row)


def _m003_replacements_for_topics(database: Database) -> None:
    """Replace topics with explicit replacements, which uncovers the older facts that a shared topic hid."""
    database.execute("DROP INDEX facts_by_topic")
    database.execute("ALTER TABLE facts DROP COLUMN topic")
    database.execute("ALTER TABLE facts ADD COLUMN replaced_by INTEGER")
    # A restored fact is one that the user has said still holds.
    database.execute("ALTER TABLE facts ADD COLUMN restored INTEGER NOT NULL DEFAULT 0")
    database.execute("CREATE INDEX facts_by_replacer ON facts (replaced_by) WHERE replaced_by IS NOT NULL")


def _m004_nothing_read_from_the_wording(database: Database) -> None:
    """Drop the columns that rules filled in from a fact's wording. Every fact stays, and none counts as replaced."""
    for index in ("facts_by_day", "facts_by_replacer", "facts_by_kind"):
        database.execute(f"DROP INDEX {index}")
    for column in ("first_day", "last_day", "replaced_by", "restored"):
        database.execute(f"ALTER TABLE facts DROP COLUMN {column}")


MIGRATIONS = [
    _m001_facts,
    _m002_topics_days_and_vectors,
    _m003_replacements_for_topics,
    _m004_nothing_read_from_the_wording,
]
