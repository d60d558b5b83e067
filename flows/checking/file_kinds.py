"""Finds which attached files a flow can use, so that none is silently ignored."""

from collections.abc import Collection, Iterable

from ...common.text import listed
from ..blocks.protocols import ReadsAttachments
from ..blocks.registry import Registry
from ..document.flow import Flow
from ..values.attachments import kind_of
from ..values.json_values import Values


def kinds_taken(flow: Flow, registry: Registry) -> set[str]:
    readers = ((block, wired) for block, wired in registry.blocks_within(flow) if isinstance(block, ReadsAttachments))
    return {kind for block, wired in readers for kind in block.file_kinds(wired)}


def unread_notices(files: Iterable[Values], kinds: Collection[str], taker: str = "this flow") -> list[str]:
    reads = f"only {' and '.join(sorted(kinds))} files" if kinds else "no files"
    unread = [file["name"] for file in files if kind_of(file["name"]) not in kinds]
    if len(unread) > 3:
        return [f"{listed(unread)} were not read, as {taker} takes {reads}."]
    return [f"{name} was not read, as {taker} takes {reads}." for name in unread]
