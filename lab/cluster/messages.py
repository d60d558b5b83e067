"""Defines the messages between the caller and a worker. None is a tuple, as Dask would look for tasks inside one."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...flows.blocks.request import Request
from ...flows.document.flow import Flow
from ...flows.engine.record import RunRecord
from ...runtime.time_travel import Unsure
from ...runtime.workspace import Workspace

_NO_FLOW = Flow()


@dataclass(frozen=True)
class Order:
    """Describes one start of a job, with the flags that it was given."""

    id: str
    model: str | None
    hosts: tuple[str, ...]
    public_blocks: tuple[str, ...]
    folder: Path | None


@dataclass(frozen=True)
class PackedRun:
    """Holds a run's record with the files and stores that it needs. The flow is left out, as both sides have it."""

    record: RunRecord
    made_files: list[bytes]
    # These are the memory and documents of a run that may be resumed.
    stores: dict[str, bytes]

    @classmethod
    def of(cls, record: RunRecord, workspace: Workspace) -> "PackedRun":
        stores = {} if record.status == "done" else workspace.isolated.packed(record.start.request)
        return cls(without_flow(record), [workspace.journal.files.content(f) for f in record.made_files], stores)

    def opened(self, flow: Flow, workspace: Workspace) -> RunRecord:
        for content in self.made_files:
            workspace.journal.files.keep("", content)
        workspace.isolated.unpack(self.record.start.request, self.stores)
        return _with(self.record, flow)


@dataclass(frozen=True)
class PackedRow:
    order: Order
    id: str
    flow: str
    request: Request
    earlier: PackedRun | None
    until: str
    unsure: Unsure | None
    tries: list[RunRecord]


def without_flow(record: RunRecord) -> RunRecord:
    return _with(record, _NO_FLOW)


def _with(record: RunRecord, flow: Flow) -> RunRecord:
    return replace(record, start=replace(record.start, flow=flow))
