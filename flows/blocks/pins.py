"""Defines a block's interface, which has event pins on its head and data pins on its body."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

from ...common.errors import UserError
from ..document.flow import WireKind
from ..values.json_values import ValueType

Side = Literal["in", "out"]
ERROR, ERROR_MESSAGE = "Error", "ErrorMessage"
_VALUE_TYPES = get_args(ValueType)


@dataclass(frozen=True)
class EventPin:
    name: str
    # These data pins go with the event (IEC 61499's WITH). None means all of them.
    carries: tuple[str, ...] | None = None


@dataclass(frozen=True)
class DataPin:
    name: str
    type: ValueType = "text"
    # On an input, this is the default. On an output, it is what readers see before the first write.
    initial: Any = None
    # The check warns of a needed input that has no wire and no value.
    needed: bool = False
    # An output passes this input on unchanged. The editor then names the value after where it began.
    passes: str | None = None


@dataclass(frozen=True)
class Pins:
    events_in: tuple[EventPin, ...] = ()
    events_out: tuple[EventPin, ...] = ()
    data_in: tuple[DataPin, ...] = ()
    data_out: tuple[DataPin, ...] = ()

    def names(self, kind: WireKind, side: Side) -> list[str]:
        if kind == "events":
            return [pin.name for pin in (self.events_in if side == "in" else self.events_out)]
        return [pin.name for pin in (self.data_in if side == "in" else self.data_out)]

    def data(self, name: str, side: Side) -> DataPin | None:
        return self._data_by_name.get((side, name))

    def has(self, kind: WireKind, side: Side, name: str) -> bool:
        return (side, name) in (self._event_names if kind == "events" else self._data_by_name)

    @cached_property
    def _data_by_name(self) -> dict[tuple[str, str], DataPin]:
        sides = (("in", self.data_in), ("out", self.data_out))
        return {(side, pin.name): pin for side, pins in sides for pin in reversed(pins)}

    @cached_property
    def _event_names(self) -> set[tuple[str, str]]:
        return {(side, pin.name) for side, pins in (("in", self.events_in), ("out", self.events_out)) for pin in pins}


def events(*names: str) -> tuple[EventPin, ...]:
    return tuple(EventPin(name) for name in names)


def require_well_formed(pins: Pins) -> None:
    """Refuse the mistakes that a plugin's author is likely to make in `interface`."""
    if not all(isinstance(pin, EventPin) for pin in (*pins.events_in, *pins.events_out)):
        raise UserError('Its events must be pins and not names. Write them as events("Invoke").')
    for pin in (*pins.data_in, *pins.data_out):
        if not isinstance(pin, DataPin):
            raise UserError('Its data pins must be pins and not names. Write each as DataPin("InMessage").')
        if pin.type not in _VALUE_TYPES:
            raise UserError(f"The pin {pin.name} has the type '{pin.type}'. Choose from: {', '.join(_VALUE_TYPES)}.")
