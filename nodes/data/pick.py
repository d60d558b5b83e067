import re
from typing import Any

from pydantic import Field, field_validator

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.declared_pins import NamedEntry
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, JsonValue, PinName
from ...flows.blocks.step import Step
from ...flows.values.json_paths import Part, value_at
from ...flows.values.json_values import ValueType, convert
from ...services.models.structured_replies import UnreadableReplyError, read_json
from ..prompting import IN_MESSAGE, required

_PART = re.compile(r'\[(?P<index>-?\d{1,9}|\*)\]|\["(?P<quoted>[^"]*)"\]|(?:^|\.)(?P<key>[^.\[\]]+)')
_EVERY = slice(None)


def _parts(path: str) -> list[Part]:
    matches = list(_PART.finditer(path))
    if "".join(match[0] for match in matches) != path:
        raise ValueError('a path reads like user.name, items[0], items[*].price or ["a.b"]')
    return [
        (_EVERY if match["index"] == "*" else int(match["index"]))
        if match["index"]
        else match["key"] or match["quoted"]
        for match in matches
    ]


class Picked(NamedEntry):
    name: PinName = "value"
    path: str = Field(default="", description="Such as `items[0].name`; `[*]` takes every item. Empty means the name.")
    type: ValueType = "json"
    default: JsonValue = Field(
        default=None, description="Given where the path leads nowhere, or to null. Without it, the first fails."
    )

    @field_validator("path")
    @classmethod
    def _well_written(cls, path: str) -> str:
        _parts(path.strip())
        return path.strip()


class PickSettings(BlockSettings):
    outputs: tuple[Picked, ...] = Field(default=(Picked(),), min_length=1, description="Each is an output pin.")


class Pick(Block[PickSettings]):
    """Picks values out of JSON. A text is searched for its JSON, which may stand in a fence or among prose."""

    Settings = PickSettings
    label = "Pick from JSON"
    keywords = ("path", "parse", "field")
    family = "Data"
    icon = "code-json"
    can_fail = True

    def interface(self) -> Pins:
        outputs = tuple(DataPin(output.name, output.type) for output in self.settings.outputs)
        return Pins(events("Invoke"), events("Output"), (DataPin(IN_MESSAGE, "json", needed=True),), outputs)

    def card(self) -> Card:
        return Card(", ".join(output.path or output.name for output in self.settings.outputs))

    def handle(self, step: Step) -> None:
        whole = required(step, IN_MESSAGE)
        if isinstance(whole, str):
            try:
                whole = read_json(whole, {"type": ["object", "array"]})
            except UnreadableReplyError:
                raise UserError(f"{IN_MESSAGE} holds no JSON object or list: '{one_line(whole, 60)}'.") from None
        for output in self.settings.outputs:
            try:
                value = value_at(whole, _parts(output.path) or [output.name])
            except LookupError as error:
                if "default" not in output.model_fields_set:
                    raise UserError(f"Nothing is at '{output.path or output.name}': {error.args[0]}") from None
                value = None
            value = output.default if value is None else value
            step.set(output.name, value if value is None else convert(value, output.type, output.name))
        step.fire("Output")


def picked(value: Any, path: str) -> Any:
    return value_at(value, _parts(path))
