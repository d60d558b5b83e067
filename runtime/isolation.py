"""Keeps the memory and documents of runs that must not see the user's, nor each other's."""

import shutil
from pathlib import Path

from ..common.files import write_atomically
from ..flows.blocks.request import Request
from ..flows.values.json_values import digest
from ..services.documents.store import DocumentStore
from ..services.memory.store import MemoryStore


class IsolatedStores:
    """Keeps the stores on disk, so that a resumed run finds what it had stored. No file is made until it is used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, tuple[MemoryStore, DocumentStore]] = {}

    def of(self, request: Request) -> tuple[MemoryStore, DocumentStore]:
        folder = self._folder / digest(request.namespace)
        if request.namespace not in self._open:
            self._open[request.namespace] = (MemoryStore(folder / "memory.db"), DocumentStore(folder / "documents.db"))
        return self._open[request.namespace]

    def release(self, request: Request, *, delete: bool) -> None:
        for store in self._open.pop(request.namespace, ()):
            store.close()
        if delete:
            self.discard(request.namespace)

    def discard(self, namespace: str) -> None:
        for store in self._open.pop(namespace, ()):
            store.close()
        shutil.rmtree(self._folder / digest(namespace), ignore_errors=True)

    def packed(self, request: Request) -> dict[str, bytes]:
        """Return the files of the run's namespace, so that another machine can continue the run."""
        self.release(request, delete=False)
        return {path.name: path.read_bytes() for path in (self._folder / digest(request.namespace)).glob("*.db*")}

    def unpack(self, request: Request, files: dict[str, bytes]) -> None:
        if files:
            self.release(request, delete=True)
            (folder := self._folder / digest(request.namespace)).mkdir(parents=True)
            for name, content in files.items():
                write_atomically(folder / Path(name).name, content)

    def close(self) -> None:
        while self._open:
            for store in self._open.popitem()[1]:
                store.close()
