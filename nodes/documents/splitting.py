import asyncio
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from ...common.missing import require_installed
from ...common.text import one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...services.documents.store import Passage
from ...services.reading.contents import form_of
from ..prompting import required
from . import FAMILY
from .chunking import Cutter
from .values import as_value, documents_in

_PASSAGES_AT_A_STRETCH = 100


class SplitDocumentsSettings(BlockSettings):
    size: int = Field(default=600, ge=50, le=100_000, description="The most characters in a passage.")
    overlap: int = Field(default=80, ge=0, description="The most characters that neighbours share.")
    rows: int = Field(
        default=0,
        ge=0,
        description="The most rows in a passage, of a table too long for one. 0 is no limit. A small model needs 1.",
    )


class SplitDocuments(Block[SplitDocumentsSettings]):
    """Cuts documents, or any text, into passages that keep their source and page.

    It cuts at the largest boundary that fits: a heading, a paragraph, a sentence or a word. A passage starts with
    the headings that it stands under, and a table's rows come with its header.
    """

    Settings = SplitDocumentsSettings
    label = "Cut into passages"
    keywords = ("chunk", "split", "rag")
    family = FAMILY
    icon = "format-page-split"
    can_fail = True
    revision = 2

    def interface(self) -> Pins:
        pins = (DataPin("Documents", "json", needed=True),), (DataPin("Passages", "list"),)
        return Pins(events("Invoke"), events("Output"), *pins)

    def card(self) -> Card:
        return Card(f"Of size {self.settings.size:,}")

    def faults(self) -> Iterator[str]:
        if 2 * self.settings.overlap > self.settings.size:
            yield "The overlap can be at most half of the size."

    async def handle(self, step: Step) -> None:
        require_installed("semantic_text_splitter", "Splitting documents")
        cutter, passages = Cutter(self.settings.size, self.settings.overlap, self.settings.rows), []
        for document, form in documents_in(required(step, "Documents"), "Documents", ""):
            form = form or ("printed" if document.page and not document.place else form_of(document.source))
            for text, title in cutter.cut(document.text, form):
                passages.append(as_value(replace(document, text=text, place=_place(document, title))))
                if len(passages) % _PASSAGES_AT_A_STRETCH == 0:
                    await asyncio.sleep(0)  # This lets the run be stopped.
        step.set("Passages", passages)
        step.fire("Output")


def _place(document: Passage, title: str) -> str:
    if document.place or document.page or not title:
        return document.place
    return f"section {one_line(title.strip('*_'), 60)}"
