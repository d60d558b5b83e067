import asyncio
import json
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...common.text import well_formed
from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Effect, Step
from ...flows.journal.files import FileStore
from ...flows.values.attachments import is_file
from ...flows.values.json_values import Values, as_text
from ...services.files.folder import Folder
from ...services.files.writer import SQLITE_SUFFIXES
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required, variable_pins
from . import FAMILY
from .paths import path_faults, path_of

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pptx", ".pdf", *SQLITE_SUFFIXES)
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


class WriteFileSettings(BlockSettings):
    path: Prompt = Field(
        default="result.txt",
        description="Within the flow's folder, such as letters/{{name}}.md. Type {{ for a variable.",
    )


class WriteFile(Block[WriteFileSettings]):
    """Writes the message to a file in the flow's folder.

    Text is written as UTF-8, a record or a list as JSON, and an attached or downloaded file as it is. A file of that
    name is replaced. If no flow wrote what it held, that is kept beside it under another name.
    """

    Settings = WriteFileSettings
    label = "Write a file"
    keywords = ("save", "export", "folder", "disk", "text", "markdown", "report", "output")
    family = FAMILY
    reaches = "world"
    icon = "content-save-outline"
    can_fail = True

    def interface(self) -> Pins:
        named = [pin for pin in variable_pins(self.settings.path) if pin.name != IN_MESSAGE]
        inputs = (DataPin(IN_MESSAGE, "json", needed=True), *named)
        outputs = (DataPin(OUT_MESSAGE, "json", passes=IN_MESSAGE), DataPin("Path"))
        return Pins(events("Invoke"), events("Output"), inputs, outputs)

    def card(self) -> Card:
        return Card(f"Writes {{{{InMessage}}}} to {self.settings.path}")

    def needs(self) -> list[Need]:
        return [Need("folder")]

    def faults(self) -> Iterator[str]:
        return path_faults(self.settings.path)

    async def handle(self, step: Step) -> None:
        value, path = required(step, IN_MESSAGE), path_of(step, self.settings.path)
        text = None if is_file(value) else _text_for(path, value)

        async def write(_: Effect) -> Values:
            content = await asyncio.to_thread(step.service(FileStore).content, value) if text is None else text.encode()
            return {"kept": await step.service(Folder).write_file(path, content)}

        request = {"path": path, "content": value["sha256"] if text is None else text}
        written = await step.effect("write file", request, write, idempotent=True)
        if written and written["kept"]:
            step.warn(f"{path} held what no flow had written. That is kept as {written['kept']}.")
        step.set(OUT_MESSAGE, value)
        step.set("Path", path)
        step.fire("Output")


def _text_for(path: str, value: Any) -> str:
    suffix = PurePath(path).suffix.lower()
    if suffix in _NOT_TEXT or (suffix in _SEPARATORS and not isinstance(value, str)):
        raise UserError(f"This block writes text, and so cannot make {path} of this. For a table, use WriteRow.")
    if suffix in _SEPARATORS:
        from ...services.files.text_tables import without_formulas

        return without_formulas(well_formed(value), _SEPARATORS[suffix])
    is_nested = isinstance(value, dict | list)
    return well_formed(json.dumps(value, ensure_ascii=False, indent=2) + "\n" if is_nested else as_text(value))
