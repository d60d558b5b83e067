"""Imports a file of any supported kind. The editor and the command line both come in here."""

from collections.abc import Sequence
from pathlib import Path

from ..flows.blocks.registry import Registry
from ..flows.document.file import format_flow, parse_flow
from ..flows.document.flow import Flow
from ..flows.document.own_types import body_of, tools_of, used_types
from ..nodes.structure.placeholder import Placeholder
from .result import Imported

FORDIAC_SUFFIXES, DIFY_SUFFIXES = (".sys", ".fbt", ".sub"), (".yml", ".yaml")


def import_file(
    path: Path, registry: Registry, network: str | None = None, type_folders: Sequence[Path] = ()
) -> Imported:
    # The importers load late, because their parsers are slow to load.
    if path.suffix.lower() in (*DIFY_SUFFIXES, ".json", ".txt", ".dsl", ""):
        from .dify.workflow import import_dify

        flow, notices = import_dify(path, registry)
    else:
        from .fordiac.project import import_fordiac

        flow, notices = import_fordiac(path, registry, network, type_folders)
        flow = flow.changed(view="pins")
    # The flow is read back, so that one past a limit is refused here and not when it is saved.
    return Imported(parse_flow(format_flow(flow, split_texts=False), f"The flow made from {path.name}"), notices)


def placeholders_in(flow: Flow) -> list[str]:
    """Return a line for each placeholder, with its path and its reason."""
    diagrams = {"": flow} | {f"{path}/": body_of(flow, name) for name, path in used_types(flow).items()}
    lines = []
    for place, diagram in diagrams.items():
        for name, spec in diagram.blocks.items():
            tools = [(f"Its tool {tool}: ", entry) for tool, entry in tools_of(diagram, spec)]
            lines += [
                f"{place}{name}: {which}{entry.settings.get('reason', '')}"
                for which, entry in [("", spec), *tools]
                if entry.type == Placeholder.__name__
            ]
    return lines
