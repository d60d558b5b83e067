"""Describes files on Hugging Face's hub, at one fixed revision."""

import os
from typing import NamedTuple


class HubFile(NamedTuple):
    name: str
    size: int
    sha256: str


class Repository(NamedTuple):
    name: str
    revision: str
    files: tuple[HubFile, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def address(self, file: HubFile) -> str:
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        return f"{hub}/{self.name}/resolve/{self.revision}/{file.name}"
