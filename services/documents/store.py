"""Stores each user's collections of passages, with the source of each."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...common.database import Store
from ...common.errors import UserError, suggest
from ...common.text import well_formed
from ..search.hybrid import Embedder, QueryEmbedding, Search, index_words
from ..search.terms import terms

if TYPE_CHECKING:
    from sqlite_utils import Database


_MAX_QUERY_TERMS = 64
# A passage that shares no word needs this similarity. Passages are longer than facts, and so less similar.
_CLOSE = 0.2
_PASSAGE, _OF_SOURCE = "text, source, page, place", "user = ? AND collection = ? AND source = ?"
_Row = tuple[int | None, str, str]


@dataclass(frozen=True)
class Passage:
    text: str
    source: str
    page: int | None = None
    # This says where the passage is in its source, if a page number does not: "sheet Staff".
    place: str = ""


@dataclass(frozen=True)
class DocumentSource:
    collection: str
    name: str
    passages: int


class Origin(NamedTuple):
    """Identifies the file that a source was read from."""

    path: str
    # The version changes whenever reading the file again could give other passages.
    version: str


def _m001_passages(database: Database) -> None:
    database.execute(
        "CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, shelf TEXT NOT NULL, user TEXT NOT NULL,"
        " collection TEXT NOT NULL, source TEXT NOT NULL, page INTEGER, text TEXT NOT NULL,"
        " embedded_by TEXT NOT NULL DEFAULT '')"
    )
    database.execute("CREATE INDEX passages_by_source ON passages (user, collection, source)")
    database.execute("CREATE INDEX passages_by_embedder ON passages (shelf, embedded_by)")
    database.execute("CREATE VIRTUAL TABLE passage_terms USING fts5 (terms, tokenize='porter unicode61')")


def _m002_places_and_batches(database: Database) -> None:
    """Add places and batches. Sources that were stored together share a batch, and later batches number higher."""
    database.execute("ALTER TABLE passages ADD COLUMN place TEXT NOT NULL DEFAULT ''")
    database.execute(
        "CREATE TABLE sources (user TEXT NOT NULL, collection TEXT NOT NULL, source TEXT NOT NULL,"
        " batch INTEGER NOT NULL, UNIQUE (user, collection, source))"
    )
    database.execute("INSERT INTO sources SELECT user, collection, source, max(id) FROM passages GROUP BY 1, 2, 3")
    _drop_deleted_words(database)


def _m003_origins(database: Database) -> None:
    database.execute("ALTER TABLE sources ADD COLUMN path TEXT NOT NULL DEFAULT ''")
    database.execute("ALTER TABLE sources ADD COLUMN version TEXT NOT NULL DEFAULT ''")


def _drop_deleted_words(database: Database) -> None:
    """Merge the full-text index, which keeps deleted words until then."""
    database.execute("INSERT INTO passage_terms (passage_terms) VALUES ('optimize')")


def namespace_of(user: str, collection: str) -> str:
    return json.dumps([user, collection])


class DocumentStore:
    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the documents", [_m001_passages, _m002_places_and_batches, _m003_origins])
        self.search = Search(self._store, "passages", "shelf", "passage_terms")

    def put(self, user: str, collection: str, passages: Sequence[Passage]) -> list[str]:
        """Store the passages, each source replacing the one of its name. Return the names of the replaced ones."""
        sources, namespace, replaced = defaultdict[str, list[_Row]](list), namespace_of(user, collection), []
        for each in passages:
            sources[well_formed(each.source)].append((each.page, well_formed(each.place), well_formed(each.text)))
        with self._store.writing() as database:
            query = "SELECT coalesce(max(batch), 0) + 1 FROM sources WHERE user = ? AND collection = ?"
            (batch,) = database.execute(query, [user, collection]).fetchone()
            for source, parts in sources.items():
                key = [user, collection, source]
                database.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, '', '')", [*key, batch])
                query = f"SELECT id, page, place, text FROM passages WHERE {_OF_SOURCE} ORDER BY id"
                known = database.execute(query, key).fetchall()
                if [row[1:] for row in known] == parts:
                    continue
                if known:
                    replaced.append(source)
                self.search.remove(database, [row[0] for row in known])
                for page, place, text in parts:
                    row = [namespace, *key, page, text, place]
                    item = database.execute(
                        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, '', ?)", row
                    ).lastrowid
                    index_words(database, "passage_terms", namespace, item or 0, text)
            if replaced:
                _drop_deleted_words(database)
        if replaced:
            self._store.empty_log()
        return replaced

    async def embed(self, user: str, collection: str, sources: Sequence[str], embedder: Embedder) -> None:
        """Embed the sources' passages. Older ones with no embedding, as after a stopped run, are left for searches."""
        with self._store.reading() as database:
            query = f"SELECT min(id) FROM passages WHERE {_OF_SOURCE}"
            starts = [database.execute(query, [user, collection, well_formed(name)]).fetchone()[0] for name in sources]
        if found := [start for start in starts if start is not None]:
            await self.search.embed_new(namespace_of(user, collection), embedder, first=min(found))

    def origins(self, user: str, collection: str) -> dict[str, Origin]:
        with self._store.reading() as database:
            query = "SELECT source, path, version FROM sources WHERE user = ? AND collection = ? AND path != ''"
            return {source: Origin(*origin) for source, *origin in database.execute(query, [user, collection])}

    def note_origins(self, user: str, collection: str, origins: Mapping[str, Origin]) -> None:
        with self._store.writing() as database:
            for source, origin in origins.items():
                query = f"UPDATE sources SET path = ?, version = ? WHERE {_OF_SOURCE}"
                database.execute(query, [*origin, user, collection, source])

    def batches(self, user: str, collection: str) -> list[list[str]]:
        """Return the names of the sources, grouped as they were stored together, the latest batch first."""
        with self._store.reading() as database:
            query = "SELECT batch, source FROM sources WHERE user = ? AND collection = ? ORDER BY batch DESC, rowid"
            rows = database.execute(query, [user, collection])
            return [[source for _, source in batch] for _, batch in groupby(rows, lambda row: row[0])]

    def passages_of(self, user: str, collection: str, source: str) -> list[Passage]:
        with self._store.reading() as database:
            query = f"SELECT {_PASSAGE} FROM passages WHERE {_OF_SOURCE} ORDER BY id"
            return [Passage(*row) for row in database.execute(query, [user, collection, source])]

    def retrieve(
        self, user: str, collections: Sequence[str], query: str, limit: int, embedding: QueryEmbedding | None
    ) -> list[tuple[int, Passage]]:
        """Return the matching passages, best first, each with a number that gives the order of storing."""
        words = list(dict.fromkeys(terms(well_formed(query))))[:_MAX_QUERY_TERMS]
        namespaces, scores = [namespace_of(user, name) for name in collections], defaultdict[int, float](float)
        with self._store.reading() as database:
            found = {namespace: self.search.best_by_words(database, namespace, words) for namespace in namespaces}
            best = max((score for by_words in found.values() for score in by_words.values()), default=1.0)
            for namespace, by_words in found.items():
                scores.update({item: 0.5 * score / best for item, score in by_words.items()})
                for item, (closeness,) in self.search.closeness(namespace, embedding, by_words).items():
                    if item in by_words or closeness >= _CLOSE:
                        scores[item] += closeness
            chosen = sorted(scores, key=lambda item: (scores[item], item), reverse=True)[:limit]
            rows = (database.execute(f"SELECT id, {_PASSAGE} FROM passages WHERE id = ?", [i]) for i in chosen)
            return [(row[0], Passage(*row[1:])) for found in rows for row in found]

    def has_any(self, user: str, collection: str) -> bool:
        with self._store.reading() as database:
            query = "SELECT 1 FROM passages WHERE user = ? AND collection = ?"
            return bool(database.execute(query, [user, collection]).fetchone())

    def sources(self, user: str) -> list[DocumentSource]:
        with self._store.reading() as database:
            query = "SELECT collection, source, count(*) FROM passages WHERE user = ? GROUP BY collection, source"
            return [DocumentSource(*row) for row in database.execute(query, [user])]

    def delete(self, user: str, collection: str, names: Sequence[str]) -> None:
        known = [source.name for source in self.sources(user) if source.collection == collection]
        with self._store.writing() as database:
            for name in names:
                if name not in known:
                    raise UserError(f"The collection '{collection}' has no '{name}'.{suggest(name, known)}")
            for name in names:
                key = [user, collection, name]
                items = database.execute(f"SELECT id FROM passages WHERE {_OF_SOURCE}", key)
                self.search.remove(database, [row[0] for row in items])
                database.execute(f"DELETE FROM sources WHERE {_OF_SOURCE}", key)
            _drop_deleted_words(database)
        self._store.empty_log()

    def close(self) -> None:
        self._store.close()
        self.search.close()
