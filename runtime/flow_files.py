"""Opens a flow by path or by example name, and exports one."""

import os
from pathlib import Path

from ..common.errors import UserError, suggest
from ..common.files import user_path
from ..flows.blocks.registry import Registry
from ..flows.document.file import FlowFile
from ..flows.document.flow import Flow
from ..flows.document.own_types import without_unused_types
from ..flows.sharing.removing_keys import without_secrets
from ..resources import examples


def open_flow(reference: str) -> FlowFile:
    path = user_path(reference)
    if not os.path.isfile(path) and reference in examples():
        return FlowFile.open(examples()[reference])
    if not os.path.lexists(path):
        hint = "" if path.suffix else suggest(reference, examples())
        raise UserError(f"There is no flow file or example named '{reference}'.{hint}")
    if path.suffix.lower() in (".yml", ".yaml"):
        raise UserError(f"{path} is not a flow. If it is from Dify, make one by `promptblocks import FILE -o FLOW`.")
    return FlowFile.open(path)


def shipped(name: str) -> Flow:
    """Return a shipped example, even if the working folder has a file of that name."""
    return FlowFile.open(examples()[name]).flow


def is_example(file: FlowFile) -> bool:
    return file.path in examples().values()


def export_flow(flow: Flow, registry: Registry, path: Path) -> list[str]:
    """Write a copy that is safe to share, with the types that it uses, and say what was left out of it."""
    shareable, notices = without_secrets(without_unused_types(flow), registry)
    FlowFile.create(path, shareable)
    return notices
