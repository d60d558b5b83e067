"""Fetches a whole document from a collection, for a question that a few passages cannot answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePath

from pydantic import Field

from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.values.attachments import kind_of
from ...flows.values.json_values import Values
from ...services.documents.store import DocumentStore, Passage
from ..prompting import IN_MESSAGE, message_of
from . import FAMILY
from .passages import DEFAULT_COLLECTION, Collection

# A shorter likeness between the end of a passage and the start of the next may be chance.
_OVERLAPS = range(400, 11, -1)
_FILE_NAME = re.compile(
    r"\w\.(?:pdf|(?:doc|xls|ppt)x?|od[tsp]|rtf|epub|html?|eml|txt|md|csv|log)(?![a-z])", re.IGNORECASE
)


class WholeDocumentSettings(BlockSettings):
    collection: Collection = DEFAULT_COLLECTION
    size: int = Field(
        default=6000, ge=500, le=5_000_000, description="The size of a part in bytes, of which a token has one or more."
    )
    most: int = Field(default=60, ge=1, le=10_000, description="The most parts to give. They are then evenly spread.")


class WholeDocument(Block[WholeDocumentSettings]):
    """Gives all the text of the documents that a message is about, in parts that fit a model's context.

    Those are the ones whose names are in the message, or else the ones that were indexed last. If files are attached
    to the message, it chooses among them only. Each item of Parts has a `text`. Sources names the documents, and says
    so if parts were left out. NothingFound fires if the collection is empty, or lacks the file that is named.
    """

    Settings = WholeDocumentSettings
    label = "Get a whole document"
    keywords = ("summarize", "summary", "file", "all", "rag")
    family = FAMILY
    reaches = "documents"
    icon = "book-open-page-variant-outline"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin("Parts", "list"), DataPin("Sources"))
        return Pins(events("Invoke"), events("Output", "NothingFound"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    def needs(self) -> list[Need]:
        return [*super().needs(), Need("collection", self.settings.collection)]

    def card(self) -> Card:
        return Card(f"The one meant, from {self.settings.collection}", events={"Output": "Found"})

    async def handle(self, step: Step) -> None:
        settings, user, message = self.settings, step.request.user, message_of(step)
        attached = [file["name"] for file in step.request.files if kind_of(file["name"]) in ("document", "image")]

        async def fetch(_: Effect) -> Values:
            store = step.service(DocumentStore)
            sources = _meant(store.batches(user, settings.collection), attached, message)
            documents = [store.passages_of(user, settings.collection, source) for source in sources]
            parts = list(_parts(documents, settings.size))
            return {"sources": sources, "parts": _spread(parts, settings.most), "count": len(parts)}

        request = {"user": user, "message": message, "attached": attached} | settings.model_dump()
        found = await step.effect("document", request, fetch, repeatable=True)
        lines = [f"[{number}] {source}" for number, source in enumerate(found["sources"], 1)]
        if found["count"] > len(found["parts"]):
            lines.append(f"Only {len(found['parts']):,} of {found['count']:,} parts were read, evenly spread.")
            step.warn(f"{lines[-1]} To read more, raise this block's `size` or `most`.")
        if found["parts"]:  # An empty list would fail whatever reads the first part, even at a composite boundary.
            step.set("Parts", [{"text": text} for text in found["parts"]])
        step.set("Sources", "\n".join(lines))
        step.fire("Output" if found["parts"] else "NothingFound")


def _meant(batches: Sequence[Sequence[str]], attached: Sequence[str], message: str) -> list[str]:
    known = [source for batch in batches for source in batch]
    fresh = [source for source in known if source in attached]
    # Full names are tried first, since "report" alone may be any report.
    for name_of in (str, lambda source: PurePath(source).name, lambda source: PurePath(source).stem):
        if named := [source for source in fresh or known if _mentions(message, name_of(source))]:
            return named
    # If the named file was refused or never given, no other file may stand in for it.
    if any(_mentions(message, name) for name in attached) or (not fresh and _FILE_NAME.search(message)):
        return []
    return fresh or list(batches[0] if batches else ())


def _mentions(message: str, name: str) -> bool:
    """Return whether the message has the name, which in Chinese needs no spaces around it.

    A name of a letter or two never counts, as it is too likely a word by chance.
    """
    words = re.sub(r"(?:\\[-_ ]|_)+", "[-_ ]+", re.escape(name))
    return len(name.encode()) > 2 and bool(re.search(rf"(?<![a-z0-9_-]){words}(?![a-z0-9_-])", message, re.IGNORECASE))


def _parts(documents: Sequence[Sequence[Passage]], size: int) -> Iterator[str]:
    """Yield the documents in parts of about `size` bytes. Each part names its document, and short ones share a part."""
    lines: list[str] = []
    length = 0
    for passages in documents:
        for number, passage in enumerate(passages):
            titled = f"File: {passage.source}\n{passage.text}"
            text = _without_repeats(passages[number - 1].text, passage.text) if number else f"\n{titled}"
            if lines and length + len(text.encode()) > size:
                yield "".join(lines).strip()
                lines, length, text = [], 0, titled
            lines.append(text if text.startswith(" ") else f"\n{text}")
            length += len(lines[-1].encode())
    if lines:
        yield "".join(lines).strip()


def _without_repeats(before: str, text: str) -> str:
    """Return a passage without the headings, table header and last words that it repeats from the one before."""
    lines = text.split("\n")
    same = takewhile(lambda pair: pair[0] == pair[1], zip(before.split("\n"), lines[:-1], strict=False))
    rest = "\n".join(lines[len(list(same)) :])
    shared = next((length for length in _OVERLAPS if length < len(rest) and before.endswith(rest[:length])), 0)
    return rest[shared:].lstrip("\n")


def _spread(parts: Sequence[str], most: int) -> list[str]:
    """Return at most `most` of the parts, evenly spread from the first to the last."""
    count = min(most, len(parts))
    return [parts[number * (len(parts) - 1) // max(count - 1, 1)] for number in range(count)]
