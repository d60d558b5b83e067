"""Finds a flow's sidecar files, which lie beside it and share its name."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import UserError
from ...flows.values.json_values import digest
from ...resources import FOLDER

CASES_SUFFIXES = (".cases.yaml", ".cases.yml")
_SKIPPED_FOLDERS = ("node_modules", "site-packages")


@dataclass(frozen=True)
class SidecarFiles:
    flow: Path
    # The flow is an example that was opened by name. What a run adds to its files is kept in the home folder.
    shipped: bool = False

    @classmethod
    def of_cases(cls, path: Path) -> "SidecarFiles":
        flow = path.with_name(path.name.rsplit(".", 2)[0] + ".json")
        if not flow.is_file():
            raise UserError(f"{path} has no flow: there is no {flow.name} beside it.")
        return cls(flow)

    @property
    def cases(self) -> Path:
        paths = [self._beside(suffix) for suffix in CASES_SUFFIXES]
        return next(filter(os.path.lexists, paths), paths[0])

    @property
    def passes(self) -> Path:
        return self._beside(".passed.jsonl")

    @property
    def attachments(self) -> Path:
        return self._beside(".files")

    def recording(self, model: str = "") -> Path:
        name = re.sub(r"[^\w.-]+", "-", Path(model).stem if model.lower().endswith(".gguf") else model)[:80]
        return self._beside(f".recording{name and '.'}{name}.jsonl")

    def recorded_models(self) -> list[str]:
        """Return the models besides the default that have a recording."""
        pattern = re.compile(rf"{re.escape(self.flow.stem)}\.recording\.(.+)\.jsonl")
        return sorted(match[1] for path in self.flow.parent.iterdir() if (match := pattern.fullmatch(path.name)))

    def in_home(self, home: Path) -> Path:
        """Return the folder for the flow's files that concern only this machine."""
        return home / "cases" / digest(str(self.flow.resolve()))

    def written(self, path: Path, home: Path) -> Path:
        return self.in_home(home) / path.name if self.shipped else path

    def copy_beside(self, flow: Path) -> list[Path]:
        """Copy the sidecar files beside a copy of the flow, unless that has cases already. Return the new paths."""
        target = SidecarFiles(flow)
        if not self.cases.is_file() or os.path.lexists(target.cases):
            return []
        recordings = [(self.recording(name), target.recording(name)) for name in ("", *self.recorded_models())]
        # The cases name the folder of attachments, so it keeps its name.
        attachments = (self.attachments, flow.with_name(self.attachments.name))
        pairs = [(self.cases, target.cases), (self.passes, target.passes), *recordings, attachments]
        pairs = [(old, new) for old, new in pairs if old.exists() and not os.path.lexists(new)]
        try:
            for old, new in pairs:
                (shutil.copytree if old.is_dir() else shutil.copyfile)(old, new)
        except OSError as error:
            raise UserError(f"Cannot copy the cases of {self.flow}: {error.strerror or error}.") from error
        return [new for _, new in pairs]

    def _beside(self, suffix: str) -> Path:
        return self.flow.with_name(self.flow.stem + suffix)


def companions_of(reference: str, flow: Path) -> SidecarFiles:
    """Return the sidecar files of the flow that was opened by `reference`, a path or an example's name."""
    return SidecarFiles(flow, shipped=flow.is_relative_to(FOLDER) and not os.path.isfile(reference))


def cases_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        found += [Path(parent, name) for name in names if name.endswith(CASES_SUFFIXES)]
    return sorted(found)
