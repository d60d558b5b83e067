"""Finds rows of text by their words and by their embeddings. Facts and passages are both searched this way."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ...common.database import Store
from .terms import terms
from .vectors import Vector, VectorIndex

if TYPE_CHECKING:
    from sqlite_utils import Database


_BATCH = 64
_ROWS_A_WORD = 200


class Embedder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def floor(self) -> float: ...
    @property
    def encode(self) -> Callable[[Sequence[str]], Awaitable[Sequence[Vector | None]]]: ...


@dataclass(frozen=True)
class QueryEmbedding:
    """Holds a query's embeddings. The first finds the candidates."""

    embedder: Embedder
    vectors: list[Vector]

    @classmethod
    async def of(cls, embedder: Embedder, *texts: str) -> QueryEmbedding | None:
        vectors = [vector for vector in await embedder.encode(texts) if vector is not None]
        return cls(embedder, vectors) if len(vectors) == len(texts) else None


class Search:
    """Searches a table that has the columns id, text and embedded_by, and one that names each row's owner."""

    def __init__(self, store: Store, table: str, owner_column: str, terms_table: str) -> None:
        self._store, self._table, self._owner, self._terms = store, table, owner_column, terms_table
        self._vectors = VectorIndex(store.path.with_name(f"{store.path.stem}-vectors.db"))

    def remove(self, database: Database, items: Sequence[int]) -> None:
        self._vectors.remove(items)
        for table, key in ((self._table, "id"), (self._terms, "rowid")):
            database.conn.executemany(f"DELETE FROM {table} WHERE {key} = ?", [[item] for item in items])

    async def embed_new(
        self,
        owner: str,
        embedder: Embedder,
        limit: int | None = None,
        on_done: Callable[[int], object] = int,
        *,
        first: int = 0,
    ) -> bool:
        """Embed the rows, from the id `first` on, that have no embedding from this model.

        Return False if `limit` left some without.
        """
        with self._store.reading():  # Opening the store makes the folder.
            mark, done = f"{self._vectors.identity} {embedder.name}", 0
        part = f"SELECT id, text FROM {self._table} WHERE {self._owner} = :owner AND +id >= :first AND embedded_by"
        while True:
            with self._store.reading() as database:
                # The query takes two ranges, since != could not use the index.
                query = f"{part} < :mark UNION ALL {part} > :mark LIMIT {_BATCH}"
                rows = database.execute(query, {"owner": owner, "mark": mark, "first": first}).fetchall()
            if not rows or (limit is not None and done >= limit):
                return not rows
            vectors = await embedder.encode([text for _, text in rows])
            with self._store.writing() as database:
                # A row may have been corrected or deleted meanwhile.
                update = f"UPDATE {self._table} SET embedded_by = ? WHERE id = ? AND text = ?"
                unchanged = {
                    row[0]: vector
                    for row, vector in zip(rows, vectors, strict=True)
                    if database.execute(update, [mark, *row]).rowcount
                }
                self._vectors.put(_space(owner, embedder), unchanged)
            on_done(done := done + len(rows))
            await asyncio.sleep(0)

    def having(self, database: Database, owner: str, words: Iterable[str], limit: int = _ROWS_A_WORD) -> list[int]:
        """Return the newest rows that have all of the words."""
        query = f"SELECT rowid FROM {self._terms} WHERE {self._terms} MATCH ? ORDER BY rowid DESC LIMIT ?"
        return [row[0] for row in database.execute(query, [_phrases([_token(owner), *words], "AND"), limit])]

    def best_by_words(self, database: Database, owner: str, words: Sequence[str]) -> dict[int, float]:
        """Score the best rows by BM25, which suits passages: they are many, and of like length."""
        query = f"SELECT rowid, -rank FROM {self._terms} WHERE {self._terms} MATCH ? ORDER BY rank LIMIT ?"
        match = f'"{_token(owner)}" AND ({_phrases(words, "OR")})'
        return dict(database.execute(query, [match, _ROWS_A_WORD]).fetchall()) if words else {}

    def closeness(self, owner: str, embedding: QueryEmbedding | None, also: Iterable[int]) -> dict[int, list[float]]:
        """Score the nearest rows and `also` against each of the query's embeddings: 0 is unrelated, 1 the same."""
        if embedding is None:
            return {}
        space, floor = _space(owner, embedding.embedder), embedding.embedder.floor
        items = {*self._vectors.nearest(space, embedding.vectors[0]), *also}
        cosines = self._vectors.cosines(space, items, embedding.vectors)
        return {item: [(value - floor) / (1 - floor) for value in values] for item, values in cosines.items()}

    def query_embedding(self, owner: str, item: int, embedder: Embedder) -> QueryEmbedding | None:
        """Return a stored row's embedding, as a query."""
        vector = self._vectors.vector(_space(owner, embedder), item)
        return QueryEmbedding(embedder, [vector]) if vector else None

    def close(self) -> None:
        self._vectors.close()


def index_words(database: Database, table: str, owner: str, item: int, text: str) -> None:
    # With the owner as a word, a search never walks through other owners' rows.
    row = [item, " ".join([_token(owner), *terms(text)])]
    database.execute(f"INSERT OR REPLACE INTO {table} (rowid, terms) VALUES (?, ?)", row)


def _token(owner: str) -> str:
    return f"0{hashlib.sha256(owner.encode()).hexdigest()[:24]}0"


def _phrases(words: Iterable[str], joint: str) -> str:
    return f" {joint} ".join(f'"{word}"' for word in words)


def _space(owner: str, embedder: Embedder) -> str:
    return _token(f"{owner}\n{embedder.name}")
