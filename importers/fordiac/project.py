"""Imports one 4diac file as a flow: a type as its only block, or one network of a system."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from pydantic import ValidationError

from ...common.errors import UserError, faults_of
from ...flows.blocks.registry import Registry
from ...flows.document.flow import BlockSpec, Flow
from ...flows.document.own_types import MAX_DEPTH
from ..result import Imported, MissingTypesError, WhichNetworkError
from .files import TypeFiles, read_xml
from .interface import read_interface
from .networks import read_network, remark_of
from .types import Types

_MAX_REFUSALS_SHOWN = 30
_KINDS = {"AdapterType": "an adapter type", "DataType": "a data type"}


def import_fordiac(path: Path, registry: Registry, network: str | None, type_folders: Sequence[Path]) -> Imported:
    root = read_xml(path)
    types = Types(TypeFiles(path, type_folders), registry)
    if root.tag == "System":
        name, chosen = _chosen(path, root, network)
    elif root.tag in ("FBType", "SubAppType"):
        if network:
            raise UserError(f"{path} is one block type, so it has no network to choose.")
        name, chosen = root.get("Name") or path.stem, root
    else:
        kind = _KINDS.get(root.tag, f"XML of the kind <{root.tag}>")
        raise UserError(f"{path} is {kind}, which is not supported. Import a block type (.fbt) or a system (.sys).")
    flow = Flow()
    try:
        flow = _system_flow(name, chosen, types) if root.tag == "System" else _type_flow(name, root, types)
    except UserError as error:
        types.refusals.append(f"The network {name}: {str(error).removesuffix('.')}.")
    except ValidationError as error:
        types.refusals += faults_of(error)
    if refusals := list(dict.fromkeys(types.refusals)):
        lines = refusals[:_MAX_REFUSALS_SHOWN] + (["and more"] if len(refusals) > _MAX_REFUSALS_SHOWN else [])
        kind = MissingTypesError if types.missing else UserError
        raise kind("\n  ".join([f"{path} cannot be imported:", *lines]))
    if devices := [device.get("Name", "") for device in root.findall("Device")]:
        types.notices.append(f"Devices and mappings are left out ({', '.join(devices)}): it all runs in one engine.")
    flow = flow.changed(name=name, description=remark_of(chosen), types=types.own)
    return Imported(flow, list(dict.fromkeys(types.notices)))


def _type_flow(name: str, root: Element, types: Types) -> Flow:
    typed = types.made(name, root, f"The type {name}")
    return Flow(blocks={name: BlockSpec(type=typed[0])}, layout={name: (0, 0)}) if typed else Flow()


def _system_flow(name: str, owner: Element, types: Types) -> Flow:
    network = owner.find("SubAppNetwork" if owner.find("SubAppNetwork") is not None else "FBNetwork")
    flow = Flow(
        **read_network(Element("FBNetwork") if network is None else network, read_interface(owner), types.of_member)
    )
    if owner.find("Parameter") is not None:
        types.notices.append(f"{name}: the values that its parent gives its inputs are left out.")
    return flow


def _chosen(path: Path, system: Element, wanted: str | None) -> tuple[str, Element]:
    applications = [(application.get("Name", ""), application) for application in system.findall("Application")]
    resources = [
        (f"{device.get('Name')}/{resource.get('Name')}", resource)
        for device in system.findall("Device")
        for resource in device.findall("Resource")
        if resource.find("FBNetwork/FB") is not None
    ]
    networks = applications + resources
    for name, owner in networks:  # The list grows as sub-applications are found.
        inner = owner.findall("SubAppNetwork/SubApp") if name.count("/") < MAX_DEPTH else ()
        networks += [(f"{name}/{part.get('Name')}", part) for part in inner if not part.get("Type")]
    by_name = dict(sorted(networks, key=lambda network: network[0]))
    if not by_name:
        raise UserError(f"{path} is a system with no application in it.")
    if wanted is None:
        if len(applications) == 1:
            return applications[0]
        raise WhichNetworkError(f"{path} has several networks.", list(by_name))
    typed = wanted.strip().replace(".", "/").replace("\\", "/").strip("/")
    ending = [name for name in by_name if f"/{name.casefold()}".endswith(f"/{typed.casefold()}")]
    found = [typed] if typed in by_name else ending
    if len(found) != 1:
        opening = f"{path} has {'more than one network' if found else 'no network'} named '{wanted}'."
        raise WhichNetworkError(opening, found or list(by_name))
    return found[0], by_name[found[0]]
