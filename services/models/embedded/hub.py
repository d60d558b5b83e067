"""A file on Hugging Face's hub."""

import os
from typing import NamedTuple


class HubFile(NamedTuple):
    name: str
    size: int
    sha256: str


def hub_address(repository: str, revision: str, file: HubFile) -> str:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{hub}/{repository}/resolve/{revision}/{file.name}"
