"""Fills a collection with files and folders, by runs like any other."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..common.errors import UserError
from ..common.folders import NamedFile, named_files
from ..common.missing import is_installed
from ..common.text import Encodings, counted, encoding_for, listed, well_formed
from ..flows.document.flow import BlockSpec, Flow
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..nodes.documents.passages import COLLECTION_NAME
from ..nodes.documents.reading import ReadFiles
from ..services.documents.store import Origin
from .turn import Turn, begin_turn
from .workspace import Workspace

# These limit one run, so that memory stays flat and a stop loses little.
_MOST_FILES, _MOST_BYTES = 50, 5_000_000


def checked_collection(name: str) -> str:
    if not re.fullmatch(COLLECTION_NAME, name):
        raise UserError("A collection's name has up to 60 letters, digits, spaces, _ and -.")
    return name


class Indexing:
    """Adds files to a collection, and skips unchanged ones. Run each of `engines`, and hand its record to `take`."""

    def __init__(
        self,
        workspace: Workspace,
        user: str | None,
        collection: str,
        paths: Sequence[Path],
        encodings: Encodings | None,
    ) -> None:
        self._workspace, self._collection, self._encodings = workspace, checked_collection(collection), encodings
        self._user = workspace.user(user)
        known = workspace.documents.origins(self._user, collection)
        given = named_files(paths)
        self._files = {file.name: file for file in _apart_from(known, given)}
        self._origins = {name: Origin(_place(file), self._version(file)) for name, file in self._files.items()}
        self._due = [file for name, file in self._files.items() if known.get(name) != self._origins[name]]
        self.added: list[str] = []
        self.left_out: list[str] = []
        self.faults: list[str] = []

    def engines(self) -> Iterator[Engine]:
        for files in _shares(self._due):
            turn = Turn(files=files, encodings=self._encodings)
            try:
                engine = begin_turn(
                    self._workspace, _flow(self._collection), self._workspace.conversation(self._user), turn
                )
            except UserError as error:  # None of these files can be opened, which must not stop the others.
                self.left_out += [file.name for file in files]
                self.faults.append(str(error))
            else:
                yield engine

    def take(self, record: RunRecord) -> None:
        read = next((step.outcome.outputs for step in record.steps if step.block == "read" and step.end), {})
        sources = {document["source"] for document in read.get("Documents", ())} if record.status == "done" else set()
        names = [file["name"] for file in record.start.request.files]
        self._workspace.documents.note_origins(
            self._user, self._collection, {name: self._origins[name] for name in sources}
        )
        self.faults += [record.end.error.message] if record.end and record.end.error else []
        self.added += [name for name in names if name in sources]
        self.left_out += [name for name in names if name not in sources]

    @property
    def is_done(self) -> bool:
        return len(self.added) + len(self.left_out) == len(self._due)

    @property
    def progress(self) -> str:
        return f"Read {len(self.added) + len(self.left_out):,} of {counted(len(self._due), 'file')}…"

    @property
    def outcome(self) -> str:
        unchanged = len(self._files) - len(self._due)
        added = f"Added {listed(self.added)} to {self._collection}." if self.added else "Nothing was added."
        return f"{added} Unchanged: {counted(unchanged, 'file')}." if unchanged else added

    def _version(self, file: NamedFile) -> str:
        reader = f"{ReadFiles.revision} {is_installed('rapidocr')}"
        return f"{_hash(file.path)} {encoding_for(file.name, self._encodings)} {reader}"


def _apart_from(known: dict[str, Origin], given: Sequence[NamedFile]) -> Iterator[NamedFile]:
    """Yield the files under distinct names. One keeps the name it was added under; a namesake gains its folder."""
    by_place = {origin.path: name for name, origin in known.items()}
    taken = {by_place[place] for file in given if (place := _place(file)) in by_place}
    for file in given:
        if _place(file) in by_place:
            yield file._replace(name=by_place[_place(file)])
            continue
        while (file.name in taken or _is_another(known.get(file.name), file)) and file.lengthened() != file:
            file = file.lengthened()
        taken.add(file.name)
        yield file


def _is_another(origin: Origin | None, file: NamedFile) -> bool:
    """Return whether a known source is another document. One that has moved, or has this content, is the same."""
    return bool(origin and os.path.isfile(origin.path) and not origin.version.startswith(_hash(file.path)))


def _place(file: NamedFile) -> str:
    return well_formed(os.path.realpath(file.path))


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # Attaching the file then says why.
        return "unread"


def _shares(files: Sequence[NamedFile]) -> Iterator[list[NamedFile]]:
    share, size = list[NamedFile](), 0
    for file in files:
        share.append(file)
        size += file.path.stat().st_size if file.path.is_file() else 0
        if len(share) == _MOST_FILES or size > _MOST_BYTES:
            yield share
            share, size = [], 0
    if share:
        yield share


def _flow(collection: str) -> Flow:
    return Flow(
        name=f"Add to {collection}",
        blocks={
            "in": BlockSpec(type="InputMessage"),
            "read": BlockSpec(type="ReadFiles"),
            "split": BlockSpec(type="SplitDocuments"),
            "keep": BlockSpec(type="Index", settings={"collection": collection}),
            "added": BlockSpec(type="OutMessage", settings={"text": f"Added {{{{Sources}}}} to {collection}."}),
            "none": BlockSpec(type="OutMessage", settings={"text": "Nothing was added, as no file has any text."}),
        },
        events=(
            *("in.Output -> read.Invoke", "read.Output -> split.Invoke", "split.Output -> keep.Invoke"),
            *("keep.Output -> added.Invoke", "read.NoFiles -> none.Invoke"),
        ),
        data=("read.Documents -> split.Documents", "split.Passages -> keep.Passages", "keep.Sources -> added.Sources"),
    )
