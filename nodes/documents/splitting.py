from collections.abc import Iterator
from dataclasses import asdict, replace

from pydantic import Field

from ...common.missing import require_installed
from ...flows.document.block import Block, BlockSettings
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Step
from ..prompting import required
from . import FAMILY
from .values import passages_in


class SplitDocumentsSettings(BlockSettings):
    size: int = Field(default=600, ge=50, le=100_000, description="The most characters in a passage.")
    overlap: int = Field(default=80, ge=0, description="The most characters that neighbours share.")


class SplitDocuments(Block[SplitDocumentsSettings]):
    """Cuts documents, or any text, into passages that keep their source and page.

    It cuts at the largest boundary that fits: a Markdown heading, a paragraph, a sentence or a word.
    """

    Settings = SplitDocumentsSettings
    label = "Cut into passages"
    keywords = ("chunk", "split", "rag")
    family = FAMILY
    icon = "format-page-split"
    can_fail = True

    def interface(self) -> Pins:
        pins = (DataPin("Documents", "json", needed=True),), (DataPin("Passages", "list"),)
        return Pins(events("Invoke"), events("Output"), *pins)

    def card(self) -> Card:
        return Card(f"Of size {self.settings.size:,}")

    def faults(self) -> Iterator[str]:
        if 2 * self.settings.overlap > self.settings.size:
            yield "The overlap can be at most half of the size."

    def handle(self, step: Step) -> None:
        require_installed("semantic_text_splitter", "Splitting documents")
        from semantic_text_splitter import MarkdownSplitter, TextSplitter

        plain, markdown = (kind(self.settings.size, self.settings.overlap) for kind in (TextSplitter, MarkdownSplitter))
        passages = []
        for document in passages_in(required(step, "Documents"), "Documents", ""):
            splitter = markdown if document.source.lower().endswith((".md", ".markdown")) else plain
            # A PDF breaks its lines in the middle of sentences.
            text = document.text.replace("\n", " ") if document.page else document.text
            passages += [asdict(replace(document, text=part)) for part in splitter.chunks(text)]
        step.set("Passages", passages)
        step.fire("Output")
