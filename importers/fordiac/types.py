"""Turns the types that a network uses into the flow's own, each once, and gathers what is refused."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from ...common.errors import UserError
from ...flows.blocks.registry import Registry
from ...flows.document.flow import BlockSpec, Flow, OwnType, free_name
from ...flows.document.own_types import MAX_DEPTH
from .charts import chart_settings
from .files import TypeFiles, read_xml, short_name
from .interface import Interface, read_interface
from .networks import Typed, read_network, remark_of

# A runtime supplies these, so their files have an interface and no body.
_OPERATORS = {"F_ADD": "+", "F_SUB": "-", "F_MUL": "*", "F_DIV": "/", "F_MOD": "MOD"}
_OPERATORS |= {"F_GT": ">", "F_GE": ">=", "F_EQ": "=", "F_NE": "<>", "F_LE": "<=", "F_LT": "<"}
_RESTARTING_DELAY = OwnType(description="A delay that START begins again.", base="E_DELAY", settings={"restart": True})


class Types:
    def __init__(self, files: TypeFiles, registry: Registry) -> None:
        self._files, self._registry = files, registry
        self.own: dict[str, OwnType] = {}
        self.notices: list[str] = []
        self.refusals: list[str] = []
        self.missing = False
        self._by_name: dict[str, Typed | None] = {}
        self._by_file: dict[Path, Typed | None] = {}
        self._open: list[str] = []

    def of_member(self, member: Element) -> Typed | None:
        if member.tag == "SubApp" and not member.get("Type"):
            name = member.get("Name", "")
            return self.made(f"{name[:70]}_subapp", member, f"The sub-application {name}")
        wanted = member.get("Type", "")
        if wanted.casefold() not in self._by_name:
            self._by_name[wanted.casefold()] = self._from_library(wanted)
        return self._by_name[wanted.casefold()]

    def made(self, name: str, root: Element, place: str) -> Typed | None:
        if root.tag != "SubApp" and name in self._open:
            return self._refuse(place, f"it contains itself: {' > '.join([*self._open, name])}")
        if len(self._open) >= MAX_DEPTH:
            return self._refuse(place, f"it lies more than {MAX_DEPTH} levels deep")
        self._open.append(name)
        notices: list[str] = []
        try:
            interface = read_interface(root)
            own = self._body(name, root, interface, notices)
        except UserError as error:
            return self._refuse(place, str(error))
        finally:
            self._open.pop()
        self.notices += [f"{name}: {notice}." for notice in notices]
        if own:
            name = free_name(name, {*self.own, "Inputs", "Outputs"})
            self.own[name] = own.model_copy(update={"description": remark_of(root)})
        return self._typed(name, interface)

    def _from_library(self, wanted: str) -> Typed | None:
        name = short_name(wanted)
        try:
            path = self._files.find(wanted)
            if path and path not in self._by_file:
                root = read_xml(path)
                self._by_file[path] = self.made(root.get("Name") or name, root, f"The type {name} ({path.name})")
            if path:
                return self._by_file[path]
        except UserError as error:
            return self._refuse(f"The type {name}", str(error))
        if name == "E_RDELAY":
            self.own[name] = _RESTARTING_DELAY
        elif not self._is_built_in(name):
            self.missing = True
            return self._refuse(f"The type {name}", f"there is no file {name}.fbt in the type library")
        self.notices.append(f"{name}: the library has no file for it, so the built-in block stands in.")
        return self._typed(name, None)

    def _body(self, name: str, root: Element, interface: Interface, notices: list[str]) -> OwnType | None:
        """Return the type as one of the flow's own, or None where the built-in block of that name is the type."""
        if root.tag not in ("FBType", "SubAppType", "SubApp"):
            raise UserError(f"its file holds a {root.tag}, which is not supported")
        body = next((part for part in root if part.tag in ("BasicFB", "SimpleFB", "FBNetwork", "SubAppNetwork")), None)
        if body is None and root.tag != "FBType":
            body = Element("SubAppNetwork")
        if body is None and (self._is_built_in(name) or name == "E_RDELAY"):
            return _RESTARTING_DELAY if name == "E_RDELAY" else None
        if body is None:
            interface, body = _supplied(name, interface, notices)
        if body.tag.endswith("Network"):
            return OwnType(**read_network(body, interface, self.of_member))
        return OwnType(base="StateMachine", settings=chart_settings(interface, body, notices))

    def _is_built_in(self, name: str) -> bool:
        return name.startswith("E_") and name in self._registry.types

    def _typed(self, name: str, interface: Interface | None) -> Typed:
        probe = Flow.model_construct(types=self.own, blocks={"probe": BlockSpec(type=name)})
        return name, self._registry.build(probe, "probe").pins, interface

    def _refuse(self, place: str, reason: str) -> None:
        self.refusals.append(f"{place}: {reason.removesuffix('.')}{'' if reason.endswith('?') else '.'}")


def _supplied(name: str, interface: Interface, notices: list[str]) -> tuple[Interface, Element]:
    body = Element("SimpleFB")
    if name in _OPERATORS:
        SubElement(SubElement(body, "Algorithm", Name="REQ"), "ST", Text=f"OUT := IN1 {_OPERATORS[name]} IN2;")
        return interface, body
    if name == "E_RESTART":
        notices.append("nothing restarts a flow, so it has the added input START, which fires COLD")
        SubElement(SubElement(body, "ECState", Name="START"), "ECAction", Output="COLD")
        return Interface({"START": []}, interface.events_out, [], []), body
    raise UserError("it is a service interface block, whose body only a device's runtime has; that is not supported")
