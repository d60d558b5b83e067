import asyncio
from collections.abc import Container
from dataclasses import asdict
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ReadsAttachments
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.journal.files import FileStore
from ...flows.values.attachments import is_file, kind_of
from ...flows.values.json_values import Values
from ...services.reading.reader import read_file
from ..prompting import OUT_MESSAGE, required
from . import FAMILY
from .scans import with_scans_read

_MOST_TOLD = 20


class ReadFilesSettings(BlockSettings):
    chosen: bool = Field(
        default=False,
        description="Read only those at the input Files: one or several that were attached or downloaded.",
    )


class ReadFiles(Block[ReadFilesSettings], ReadsAttachments):
    """Reads the documents that are attached to the message, or fires NoFiles.

    It reads text, PDF, Word, PowerPoint, Excel, OpenDocument, RTF, EPUB, HTML and e-mail. Scans and photos are read
    by OCR or, without that extra, by the default model. With `chosen` it also reads what HTTP has downloaded, and a
    flow can read no other file.
    Documents has an item for each file, page, slide or sheet, with its `text`, `source` and `page`. OutMessage
    is all of the text, and Texts has that of each file. A file that cannot be read is left out with a warning, and
    named in Unread. The block fails if none can be read.
    """

    Settings = ReadFilesSettings
    label = "Read files"
    keywords = (
        "document",
        "pdf",
        "word",
        "excel",
        "powerpoint",
        "mail",
        "attachment",
        "upload",
        "load",
        "ocr",
        "scan",
        "folder",
    )
    family = FAMILY
    reaches = "documents"
    icon = "file-document-outline"
    can_fail = True
    revision = 2

    def interface(self) -> Pins:
        inputs = (DataPin("Files", "json", needed=True),) if self.settings.chosen else ()
        outputs = (DataPin("Documents", "list"), DataPin(OUT_MESSAGE), DataPin("Texts", "list"), DataPin("Unread"))
        return Pins(events("Invoke"), events("Output", "NoFiles"), inputs, outputs)

    def card(self) -> Card:
        return Card("The attached documents", events={"Output": "Read"})

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return () if self.settings.chosen else ("document", "image")

    async def handle(self, step: Step) -> None:
        files = [file for file in step.request.files if _is_readable(file)]
        if self.settings.chosen:
            files = _chosen(files, required(step, "Files"))
        attached = {file["sha256"] for file in step.request.files}
        documents, texts, refusals, notices = [], [], [], []
        for file in files:
            read = await _read(step, file)
            refusals += [read["refused"]] if "refused" in read else []
            if "refused" in read and file["sha256"] in attached:
                step.notify(read["refused"])
            notices += read.get("notices", ())
            documents += [_document(file["name"], part) for part in read.get("parts", ())]
            texts.append("\n\n".join(part["text"] for part in read.get("parts", ())))
        if refusals and not documents:
            raise UserError(" ".join(refusals[:_MOST_TOLD]))
        # The refusals come first and as one warning, since the chat shows only a few.
        for warning in filter(None, ["\n".join(refusals), *notices]):
            step.warn(warning)
        step.set("Texts", texts)
        step.set("Documents", documents)
        step.set(OUT_MESSAGE, "\n\n".join(filter(None, texts)))
        step.set("Unread", "\n".join(refusals))
        step.fire("Output" if documents else "NoFiles")


def _is_readable(file: Values) -> bool:
    return kind_of(file["name"]) in ("document", "image")


def _chosen(attached: list[Values], given: Any) -> list[Values]:
    wanted = given if isinstance(given, list) else [] if given is None else [given]
    if not all(map(is_file, wanted)):
        raise UserError("The input Files must be a file, as MessageInfo and HTTP give, or a list of them.")
    known = {(file["name"], file["sha256"]): file for file in attached}
    documents = (one for one in wanted if _is_readable(one))
    return [known.get((one["name"], one["sha256"]), {key: one[key] for key in ("name", "sha256")}) for one in documents]


def _document(source: str, part: Values) -> Values:
    told = {key: part[key] for key in ("place", "form") if part[key]}
    return {"text": part["text"], "source": source, "page": part["page"]} | told


async def _read(step: Step, file: Values) -> Values:
    """Return the file's parts and notices, or why it is refused."""

    async def read(_: Effect) -> Values:
        if "refused" in file:
            return {"refused": file["refused"]}
        content = await asyncio.to_thread(step.service(FileStore).content, file)
        try:
            return asdict(await read_file(file["name"], content, file.get("encoding", "")))
        except UserError as error:
            return {"refused": str(error)}

    # The revision is in the request, so that a resumed run from an older revision reads the file again.
    found = await step.effect("read", file | {"revision": ReadFiles.revision}, read, repeatable=True)
    return await with_scans_read(step, file, found)
