"""Fills a collection with files, by a run like any other."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..common.errors import UserError
from ..common.text import Encodings
from ..flows.document.flow import BlockSpec, Flow
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..nodes.documents.passages import COLLECTION_NAME
from .turn import Turn, begin_turn
from .workspace import Workspace


def checked_collection(name: str) -> str:
    if not re.fullmatch(COLLECTION_NAME, name):
        raise UserError("A collection's name has up to 60 letters, digits, spaces, _ and -.")
    return name


def begin_indexing(
    workspace: Workspace, user: str | None, collection: str, files: Sequence[Path], encodings: Encodings | None = None
) -> Engine:
    """Its output says what was added."""
    flow = Flow(
        name=f"Add to {checked_collection(collection)}",
        blocks={
            "in": BlockSpec(type="InputMessage"),
            "read": BlockSpec(type="ReadFiles"),
            "split": BlockSpec(type="SplitDocuments"),
            "keep": BlockSpec(type="Index", settings={"collection": collection}),
            "added": BlockSpec(type="OutMessage", settings={"text": f"Added {{{{Sources}}}} to {collection}."}),
            "none": BlockSpec(
                type="OutMessage", settings={"text": "Nothing was added: images and sound have no text."}
            ),
        },
        events=(
            *("in.Output -> read.Invoke", "read.Output -> split.Invoke", "split.Output -> keep.Invoke"),
            *("keep.Output -> added.Invoke", "read.NoFiles -> none.Invoke"),
        ),
        data=("read.Documents -> split.Documents", "split.Passages -> keep.Passages", "keep.Sources -> added.Sources"),
    )
    return begin_turn(workspace, flow, workspace.conversation(user), Turn(files=files, encodings=encodings))


def left_out(record: RunRecord) -> list[str]:
    """Return the names of the files that an indexing run was given and has not read."""
    read = next((step.outcome.outputs for step in record.steps if step.block == "read"), {})
    sources = {document["source"] for document in read.get("Documents", ())}
    files = record.start.request.files
    # Of several files with the same content, one is read.
    contents = {file["sha256"] for file in files if file["name"] in sources}
    return [file["name"] for file in files if file["sha256"] not in contents]
