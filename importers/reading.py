"""The one way in, for the editor and the command line."""

from collections.abc import Sequence
from pathlib import Path

from ..flows.file import format_flow, parse_flow
from ..flows.registry import Registry
from .result import Imported

SUFFIXES = (".sys", ".fbt", ".sub")


def import_file(
    path: Path, registry: Registry, network: str | None = None, type_folders: Sequence[Path] = ()
) -> Imported:
    from .fordiac.project import import_fordiac  # its parser is slow to load

    flow, notices = import_fordiac(path, registry, network, type_folders)
    # Read back, so that a flow past a limit is refused here and not when it is saved.
    return Imported(parse_flow(format_flow(flow), f"The flow made from {path.name}"), notices)
