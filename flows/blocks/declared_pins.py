"""Defines the pins that a user declares in a block's settings."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import Field, model_validator

from ...common.errors import UserError, suggest
from ..values.json_values import ValueType, convert
from .pins import DataPin, EventPin
from .settings import BlockSettings, JsonValue, PinName


class NamedEntry(BlockSettings):
    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class DeclaredEvent(NamedEntry):
    name: PinName = "Event"
    carries: tuple[str, ...] | None = Field(
        default=None, description="The data pins that go with it (WITH), one a line. Left out, all of them."
    )

    @property
    def pin(self) -> EventPin:
        return EventPin(self.name, self.carries)


class DeclaredData(NamedEntry):
    name: PinName = "value"
    type: ValueType = "json"
    initial: JsonValue = Field(default=None, description="Its value before anything is written.")

    @property
    def pin(self) -> DataPin:
        initial = None if self.initial is None else convert(self.initial, self.type, "The initial value")
        return DataPin(self.name, self.type, initial)

    @model_validator(mode="after")
    def _initial_fits(self) -> "DeclaredData":
        try:
            _ = self.pin
        except UserError as error:
            raise ValueError(str(error).removesuffix(".")) from error
        return self


def carrying_faults(events: Sequence[DeclaredEvent], data: Sequence[DeclaredData]) -> Iterator[str]:
    names = [entry.name for entry in data]
    for event in events:
        for name in event.carries or ():
            if name not in names:
                yield f"The event {event.name} carries '{name}', which is not a data pin.{suggest(name, names)}"
