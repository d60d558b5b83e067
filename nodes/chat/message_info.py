from collections.abc import Container

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ReadsAttachments
from ...flows.blocks.request import NO_NAME
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.attachments import FILE_KINDS, described


class MessageInfo(Block[BlockSettings], ReadsAttachments):
    """Tells who sent the message, where it stands in the conversation, and which files came with it.

    Turn counts from 1, and EarlierTurns from 0. A file has a `name`, `extension`, `size`, `mime_type` and `type`,
    which is document, image, audio or video. FirstFile is null if there is none.
    """

    label = "Message details"
    keywords = ("user", "files", "attachments", "turn")
    family = "Chat"
    icon = "information-outline"
    revision = 1

    def interface(self) -> Pins:
        texts = (DataPin(name) for name in ("User", "Conversation", "Id"))
        counts = (DataPin(name, "integer") for name in ("Turn", "EarlierTurns"))
        files = (DataPin("Files", "list"), DataPin("FirstFile", "json"))
        return Pins(events("Invoke"), events("Output"), (), (*texts, *counts, *files))

    def card(self) -> Card:
        return Card("Who sent it, and its files")

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return FILE_KINDS if "Files" in wired_outputs or "FirstFile" in wired_outputs else ()

    def handle(self, step: Step) -> None:
        request, earlier = step.request, len(step.request.history)
        files = [described(file) for file in request.files]
        user = NO_NAME if request.anonymous else request.user
        values = (user, request.conversation, request.id, earlier + 1, earlier, files, next(iter(files), None))
        for pin, value in zip(self.pins.data_out, values, strict=True):
            step.set(pin.name, value)
        step.fire("Output")
