import asyncio
from collections import Counter
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...flows.document.attachments import is_file, medium_of
from ...flows.document.block import Block, BlockSettings
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Effect, Step
from ...flows.document.values import Values
from ...flows.journal.files import Files
from ..prompting import OUT_MESSAGE, required
from . import FAMILY
from .formats import Page, pages_of


class ReadFilesSettings(BlockSettings):
    chosen: bool = Field(
        default=False, description="Read only those at the input Files: one or several of MessageInfo's."
    )


class ReadFiles(Block[ReadFilesSettings]):
    """Reads the text, Markdown and PDF files that are attached to the message, or fires NoFiles.

    A flow can read no other file. Documents has an item for each file or PDF page, with its `text`, `source` and
    `page`. OutMessage is all of the text, and Texts has that of each file.
    """

    Settings = ReadFilesSettings
    label = "Read files"
    keywords = ("document", "pdf", "attachment", "upload", "load")
    family = FAMILY
    reaches = "documents"
    icon = "file-document-outline"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin("Files", "json", needed=True),) * self.settings.chosen
        outputs = (DataPin("Documents", "list"), DataPin(OUT_MESSAGE), DataPin("Texts", "list"))
        return Pins(events("Invoke"), events("Output", "NoFiles"), inputs, outputs)

    def card(self) -> Card:
        return Card("The attached documents", events={"Output": "Read"})

    async def handle(self, step: Step) -> None:
        files = list({file["sha256"]: file for file in step.request.files if not medium_of(file["name"])}.values())
        if self.settings.chosen:
            files = _chosen(files, required(step, "Files"))
        for name, count in Counter(file["name"] for file in files).items():
            if count > 1:
                raise UserError(f"{count} different files are named {name}, so a citation could not tell them apart.")
        documents, texts = [], []
        for file in files:
            pages = await _read(step, file)
            if empty := [str(number) for number, text in pages if not text.strip()]:
                step.warn(
                    f"{file['name']} has no text on page {', '.join(empty[:10])}{' and more' * (len(empty) > 10)}."
                )
            documents += [{"text": text, "source": file["name"], "page": n} for n, text in pages if text.strip()]
            texts.append("\n\n".join(text for _, text in pages if text.strip()))
        step.set("Texts", texts)
        step.set("Documents", documents)
        step.set(OUT_MESSAGE, "\n\n".join(texts))
        step.fire("Output" if files else "NoFiles")


def _chosen(attached: list[Values], given: Any) -> list[Values]:
    wanted = given if isinstance(given, list) else [] if given is None else [given]
    if not all(map(is_file, wanted)):
        raise UserError("The input Files must be a file of MessageInfo, or a list of them.")
    return [file for one in wanted for file in attached if file["sha256"] == one["sha256"]]


async def _read(step: Step, file: Values) -> list[Page]:
    async def read(_: Effect) -> list[Page]:
        files = step.service(Files)
        return await asyncio.to_thread(lambda: pages_of(file["name"], files.content(file)))

    return await step.effect("read", file, read, repeatable=True)
