"""Defines the blocks by which a message enters a flow and a reply leaves it."""

from collections.abc import Container

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.input_fields import InputField
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import GivesResults, ReadsAttachments, TakesFields
from ...flows.blocks.settings import BlockSettings, PinName, Prompt
from ...flows.blocks.step import Step
from ...flows.values.attachments import FILE_KINDS, kind_of
from ..prompting import IN_MESSAGE, OUT_MESSAGE, filled, message_of, variable_pins
from ..value_formatting import ValueStyle, all_written, written
from .fields import OTHER_FILES, FileField, FormField, sort_files

_AS_IT_CAME = "{{InMessage}}"


class InputSettings(BlockSettings):
    fields: tuple[FormField, ...] = Field(
        default=(), description="Values that the flow takes beside the message. Each is an output pin."
    )
    files: tuple[FileField, ...] = Field(
        default=(), description="Attached files that each have a part to play. Each is an output pin."
    )


class InputMessage(Block[InputSettings], TakesFields, ReadsAttachments):
    """Starts the flow with the user's message.

    Its fields make the chat's form and the keys of `--input`. A file field takes the attached file that its box
    names, or else the next one of its kind, and keeps it for the conversation. OtherFiles has the rest.
    """

    Settings = InputSettings
    label = "Message"
    keywords = ("start", "input", "user", "trigger", "chat", "begin")
    family = "Chat"
    icon = "message-arrow-right-outline"
    role = "entry"

    def interface(self) -> Pins:
        fields = (DataPin(field.name, field.type) for field in self.settings.fields)
        files = [DataPin(field.name, "list" if field.several else "json") for field in self.settings.files]
        files += [DataPin(OTHER_FILES, "list")] if files else []
        return Pins(events("Request"), events("Output"), (), (DataPin(OUT_MESSAGE), *fields, *files))

    def input_fields(self) -> tuple[InputField, ...]:
        return (*self.settings.fields, *(field.box for field in self.settings.files))

    def card(self) -> Card:
        names = ", ".join(field.name for field in self.input_fields())
        return Card(f"What the user types, and {names}" if names else "What the user types")

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        named = [kind.lower() for field in self.settings.files for kind in field.kinds or FILE_KINDS]
        kinds = (kind if kind in FILE_KINDS else kind_of(kind) for kind in named)
        return FILE_KINDS if OTHER_FILES in wired_outputs else tuple(kinds)

    def handle(self, step: Step) -> None:
        files = sort_files(step, self.settings.files) if self.settings.files else {}
        for pin, value in (step.inputs | files).items():
            step.set(pin, value)
        step.fire("Output")


class OutSettings(BlockSettings):
    text: Prompt = Field(
        default=_AS_IT_CAME, description="What it says. Each {{variable}} is an input. Type {{ to pick one."
    )
    results: tuple[PinName, ...] = Field(
        default=(), description="Named values that the flow returns, one a line. Each is an input pin."
    )
    value_style: ValueStyle = "json"
    show_sources: bool = Field(
        default=False, description="A page that is open to all lists the passages and pages that the run consulted."
    )
    show_files: bool = Field(default=False, description="Such a page offers the files that the run made or fetched.")


class OutMessage(Block[OutSettings], GivesResults):
    """Sends a message to the user.

    Each step reaches the user at once, and the run's output joins them in order. A model block that is wired
    straight to it streams into the chat, if the text is left as it is.
    """

    Settings = OutSettings
    label = "Reply"
    keywords = ("answer", "output", "end", "send", "respond", "say")
    family = "Chat"
    icon = "message-reply-text-outline"
    role = "exit"

    @property
    def streamed_input(self) -> str | None:
        return IN_MESSAGE if self.settings.text == _AS_IT_CAME else None

    @property
    def _says_something(self) -> bool:
        return not (self.streamed_input and self.settings.results)

    def interface(self) -> Pins:
        results = [DataPin(name, "json", needed=True) for name in self.settings.results]
        said = [pin for pin in variable_pins(self.settings.text) if pin.name not in self.settings.results]
        if self.streamed_input:
            said = [DataPin(IN_MESSAGE, needed=not results)]
        return Pins(events("Invoke"), events("Output"), (*said, *results))

    def result_names(self) -> tuple[str, ...]:
        return self.settings.results

    def card(self) -> Card:
        return Card(self.settings.text if self._says_something else "", ", ".join(self.settings.results))

    def handle(self, step: Step) -> None:
        names, style = self.settings.results, self.settings.value_style
        if self.streamed_input and IN_MESSAGE in step.inputs and style != "json":
            text = written(step.inputs[IN_MESSAGE], style)
        elif self.streamed_input:
            text = None if names and IN_MESSAGE not in step.inputs else message_of(step)
        else:
            text = filled(self.settings.text, step, all_written(step.inputs, style))
        step.say(text, {name: step.inputs.get(name) for name in names})
        shown = {"sources": self.settings.show_sources, "files": self.settings.show_files}
        step.outcome.shows = [part for part, is_shown in shown.items() if is_shown] or None
        step.fire("Output")
