"""Each user's collections of passages, with the source of each."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.database import Store
from ...common.errors import UserError, suggest
from ...common.text import well_formed
from .search import Meaning, Search, index_words
from .terms import terms

if TYPE_CHECKING:
    from sqlite_utils import Database


_MAX_QUERY_TERMS = 64
# With no word shared, a passage must be this close in meaning. Passages are longer than facts, and so less close.
_CLOSE = 0.2


@dataclass(frozen=True)
class Passage:
    text: str
    source: str
    page: int | None = None


@dataclass(frozen=True)
class Source:
    collection: str
    name: str
    passages: int


def _m001_passages(database: Database) -> None:
    database.execute(
        "CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, shelf TEXT NOT NULL, user TEXT NOT NULL,"
        " collection TEXT NOT NULL, source TEXT NOT NULL, page INTEGER, text TEXT NOT NULL,"
        " embedded_by TEXT NOT NULL DEFAULT '')"
    )
    database.execute("CREATE INDEX passages_by_source ON passages (user, collection, source)")
    database.execute("CREATE INDEX passages_by_embedder ON passages (shelf, embedded_by)")
    database.execute("CREATE VIRTUAL TABLE passage_terms USING fts5 (terms, tokenize='porter unicode61')")


def shelf_of(user: str, collection: str) -> str:
    return json.dumps([user, collection])


class DocumentStore:
    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the documents", [_m001_passages])
        self.search = Search(self._store, "passages", "shelf", "passage_terms")

    def put(self, user: str, collection: str, passages: Sequence[Passage]) -> list[str]:
        """Each source takes the place of one with its name. Returns the names of those that were replaced."""
        sources, shelf, replaced = defaultdict[str, list[tuple[int | None, str]]](list), shelf_of(user, collection), []
        for passage in passages:
            sources[well_formed(passage.source)].append((passage.page, well_formed(passage.text)))
        with self._store.writing() as database:
            for source, parts in sources.items():
                query = (
                    "SELECT id, page, text FROM passages WHERE user = ? AND collection = ? AND source = ? ORDER BY id"
                )
                known = database.execute(query, [user, collection, source]).fetchall()
                if [row[1:] for row in known] == parts:
                    continue
                replaced += [source] * bool(known)
                self.search.remove(database, [row[0] for row in known])
                for page, text in parts:
                    row = [shelf, user, collection, source, page, text]
                    item = database.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, '')", row).lastrowid
                    index_words(database, "passage_terms", shelf, item or 0, text)
        return replaced

    def retrieve(
        self, user: str, collection: str, query: str, limit: int, meaning: Meaning | None
    ) -> list[tuple[int, Passage]]:
        """Best first, each with a number that gives the order in which they were stored."""
        shelf, words = shelf_of(user, collection), list(dict.fromkeys(terms(well_formed(query))))[:_MAX_QUERY_TERMS]
        with self._store.reading() as database:
            by_words = self.search.best_by_words(database, shelf, words)
            best = max(by_words.values(), default=1.0)
            scores = defaultdict(float, {item: 0.5 * score / best for item, score in by_words.items()})
            for item, (closeness,) in self.search.closeness(shelf, meaning, by_words).items():
                if item in by_words or closeness >= _CLOSE:
                    scores[item] += closeness
            chosen = sorted(scores, key=lambda item: (scores[item], item), reverse=True)[:limit]
            rows = (database.execute("SELECT id, text, source, page FROM passages WHERE id = ?", [i]) for i in chosen)
            return [(row[0], Passage(*row[1:])) for found in rows for row in found]

    def has_any(self, user: str, collection: str) -> bool:
        with self._store.reading() as database:
            query = "SELECT 1 FROM passages WHERE user = ? AND collection = ?"
            return bool(database.execute(query, [user, collection]).fetchone())

    def sources(self, user: str) -> list[Source]:
        with self._store.reading() as database:
            query = "SELECT collection, source, count(*) FROM passages WHERE user = ? GROUP BY collection, source"
            return [Source(*row) for row in database.execute(query, [user])]

    def delete(self, user: str, collection: str, names: Sequence[str]) -> None:
        known = [source.name for source in self.sources(user) if source.collection == collection]
        with self._store.writing() as database:
            for name in names:
                if name not in known:
                    raise UserError(f"The collection '{collection}' has no '{name}'.{suggest(name, known)}")
            for name in names:
                query = "SELECT id FROM passages WHERE user = ? AND collection = ? AND source = ?"
                self.search.remove(database, [row[0] for row in database.execute(query, [user, collection, name])])

    def close(self) -> None:
        self._store.close()
        self.search.close()
