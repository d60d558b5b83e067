"""Reads a type's pins and variables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from ...common.errors import UserError
from ...flows.values.json_values import Values
from .data_types import DataType, data_type
from .st_parser import read_value

_UNSUPPORTED = {"Plugs": "the adapter", "Sockets": "the adapter", "InOutVars": "the in-out variable"}


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from error


@dataclass(frozen=True)
class DeclaredVariable:
    name: str
    type: DataType
    initial: Any  # This is None where no initial value is declared.

    def declared(self, *, always_initial: bool = False) -> Values:
        initial = self.type.blank if self.initial is None and always_initial else self.initial
        return {"name": self.name, "type": self.type.pin_type} | ({} if initial is None else {"initial": initial})


@dataclass(frozen=True)
class Interface:
    # These map each event to the data pins of its WITH.
    events_in: dict[str, list[str]]
    events_out: dict[str, list[str]]
    data_in: list[DeclaredVariable]
    data_out: list[DeclaredVariable]


def read_interface(owner: Element) -> Interface:
    lists = [*owner.findall("InterfaceList/*"), *owner.findall("SubAppInterfaceList/*")]

    def entries(tag: str) -> list[Element]:
        return [entry for group in lists if group.tag.removeprefix("SubApp") == tag for entry in group]

    for tag, noun in _UNSUPPORTED.items():
        for entry in entries(tag):
            raise UserError(f"{noun} {entry.get('Name')} ({entry.get('Type')}) is not supported")
    events_in, events_out = (
        {event.get("Name", ""): [w.get("Var", "") for w in event.findall("With")] for event in entries(tag)}
        for tag in ("EventInputs", "EventOutputs")
    )
    return Interface(events_in, events_out, variables(entries("InputVars")), variables(entries("OutputVars")))


def variables(declarations: Iterable[Element]) -> list[DeclaredVariable]:
    found = []
    for declaration in declarations:
        name, initial = declaration.get("Name", ""), declaration.get("InitialValue", "").strip()
        with at(f"the variable {name}"):
            kind = data_type(declaration.get("Type", ""), declaration.get("ArraySize", ""))
            found.append(DeclaredVariable(name, kind, kind.fitted(read_value(initial)) if initial else None))
    return found


def declared_events(events: dict[str, list[str]]) -> list[Values]:
    return [{"name": name, "carries": carried} for name, carried in events.items()]


def position(element: Element, x: str = "x", y: str = "y") -> tuple[float, float]:
    try:
        found = float(element.get(x) or 0), float(element.get(y) or 0)
        if all(abs(number) < 1e7 for number in found):
            return found
    except ValueError:
        pass
    raise UserError(f"{element.get('Name', element.tag)} has an {x} or a {y} that is not a number below ten million")
