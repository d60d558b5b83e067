"""Remembers how a flow's cases last came out on this machine, and tells whether that still holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ...common.errors import UserError
from ...common.files import file_stamp, write_atomically
from ...flows.document.behaviour import behaviour_digest
from ...flows.document.flow import Flow
from ...flows.values.json_values import digest
from ...services.models.choice import described_models
from ...services.settings.store import UserSettings
from ..running.machines import models_digest
from .report import Report
from .sidecar_files import SidecarFiles

_FILE = "standing.json"


@dataclass(frozen=True)
class LastResult:
    report: Report
    sources: list[Path]
    # One covers the flow, its models and the sources as the run began, and the other the recording as it ended.
    fingerprints: tuple[str, str]

    @staticmethod
    def fingerprint(flow: Flow, sources: Sequence[Path], settings: UserSettings, model: str | None) -> str:
        models = ""
        with suppress(UserError):  # Cases can run offline with no model set up.
            models = models_digest(described_models(settings, model), flow)
        return digest([behaviour_digest(flow), models, *map(_stamp, sources)])

    @classmethod
    def of(cls, began: str, sources: Sequence[Path], files: SidecarFiles, report: Report) -> "LastResult":
        return cls(report, [path.absolute() for path in sources], (began, _stamp(files.recording())))

    @classmethod
    def load(cls, files: SidecarFiles, home: Path) -> "LastResult | None":
        with suppress(OSError, ValidationError):
            return _adapter().validate_json((files.in_home(home) / _FILE).read_bytes())
        return None

    def save(self, files: SidecarFiles, home: Path) -> None:
        with suppress(OSError, UserError):  # The last result is only a convenience.
            files.in_home(home).mkdir(parents=True, exist_ok=True)
            write_atomically(files.in_home(home) / _FILE, _adapter().dump_json(self))

    def is_stale(self, flow: Flow, files: SidecarFiles, settings: UserSettings, model: str | None) -> bool:
        return self.fingerprints != (self.fingerprint(flow, self.sources, settings, model), _stamp(files.recording()))


def _stamp(path: Path) -> str:
    if (stamp := file_stamp(path)) is None:
        return ""
    modified, size = stamp
    return f"{size} {modified}"


@cache
def _adapter() -> TypeAdapter[LastResult]:
    return TypeAdapter(LastResult)
