"""Keeps the classifiers that runs share. Each is fitted once a process, and each example is embedded once a home."""

import asyncio
import hashlib
import time
from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from ...common.database import StorageError, Store
from .embeddings import ModelEmbedder

if TYPE_CHECKING:
    from sqlite_utils import Database

    from .classifier import Classifier

_CLASSIFIERS_KEPT, _VECTORS_KEPT = 16, 30_000
_BATCH = 64


@dataclass(frozen=True)
class Fitted:
    # This is None if some class has no text that the model can read, and so could never be chosen.
    classifier: "Classifier | None"
    # These are the texts that the classifier was fitted on, in its order.
    texts: list[str]


def _create_vectors(database: "Database") -> None:
    database.execute("CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL, used REAL NOT NULL)")
    database.execute("CREATE INDEX vectors_by_use ON vectors (used)")


class Classifiers:
    """Caches classifiers, and embeddings in a file that holds no text. If that file fails, it embeds them again."""

    def __init__(self, path: Path) -> None:
        self._store = Store(path, "the examples' vectors", [_create_vectors])
        self._fitted: dict[tuple[str, str], Fitted] = {}
        self._fitting: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def fitted(self, embedder: ModelEmbedder, digest: str, classes: Sequence[Sequence[str]]) -> Fitted:
        """Return the classifier for `classes`, which has the texts of each class. `digest` stands for those texts."""
        key = (_space(embedder), digest)
        async with self._fitting.setdefault(key, asyncio.Lock()):
            fitted = self._fitted.pop(key, None) or await self._fit(embedder, classes)
            self._fitted[key] = fitted
        if len(self._fitted) > _CLASSIFIERS_KEPT:
            del self._fitted[next(iter(self._fitted))]
        return fitted

    def close(self) -> None:
        self._store.close()

    async def _fit(self, embedder: ModelEmbedder, classes: Sequence[Sequence[str]]) -> Fitted:
        vectors = await self._vectors(embedder, [text for texts in classes for text in texts])
        rows = [(text, label) for label, texts in enumerate(classes) for text in texts if text in vectors]
        texts, labels = [text for text, _ in rows], [label for _, label in rows]
        if len(set(labels)) < len(classes):
            return Fitted(None, texts)

        def fit() -> "Classifier":
            from .classifier import Classifier  # numpy takes a while to import.

            return Classifier([vectors[text] for text in texts], labels, embedder.floor)

        return Fitted(await asyncio.to_thread(fit), texts)

    async def _vectors(self, embedder: ModelEmbedder, texts: Sequence[str]) -> "dict[str, array[float]]":
        """Embed the texts that the model can read. Each batch is stored as it comes, so a stop loses little."""
        space = _space(embedder)
        keys = {text: hashlib.sha256(f"{space}\n{text}".encode(errors="replace")).digest()[:16] for text in texts}
        stored = self._load(list(keys.values()))
        vectors = {text: array("f", stored[key]) for text, key in keys.items() if key in stored}
        missing = [text for text in keys if text not in vectors]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            pairs = zip(batch, await embedder.encode(batch), strict=True)
            new = {text: array("f", vector) for text, vector in pairs if vector}
            self._save({keys[text]: vector.tobytes() for text, vector in new.items()})
            vectors |= new
        return vectors

    def _load(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with suppress(StorageError), self._store.inserting() as database:
            query, now = "UPDATE vectors SET used = ? WHERE key = ? RETURNING key, vector", time.time()
            for key in keys:
                found.update(database.execute(query, (now, key)).fetchall())
        return found

    def _save(self, vectors: dict[bytes, bytes]) -> None:
        with suppress(StorageError), self._store.inserting() as database:
            rows = [(key, vector, time.time()) for key, vector in vectors.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            oldest = "SELECT rowid FROM vectors ORDER BY used DESC LIMIT -1 OFFSET ?"
            database.execute(f"DELETE FROM vectors WHERE rowid IN ({oldest})", (_VECTORS_KEPT,))


def _space(embedder: ModelEmbedder) -> str:
    """Name an embedding space. Its floor gives away an endpoint that serves another model under the same name."""
    return f"{embedder.name} {embedder.floor:.3f}"
