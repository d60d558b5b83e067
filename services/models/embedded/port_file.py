"""Lets a user's programs find the process that keeps a model loaded, by a port file that only that user can read."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from ....common.files import write_atomically
from ...settings.folders import model_cache


class PortFile(NamedTuple):
    port: int
    # The server says this first. After a crash its port may be another program's, which must be told nothing.
    greeting: str
    # A key is needed, because other users of this machine can reach a loopback port too.
    key: str

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps(self).encode(), private=True)


def port_files_folder() -> Path:
    return model_cache() / "loaded"


def port_file_path(model: Path, version: object) -> Path:
    """Return the path of a server's port file. Programs share a server only if it is what each would have started."""
    same = [str(model), version, os.environ.get("PROMPTBLOCKS_THREADS")]
    return port_files_folder() / f"{hashlib.sha256(json.dumps(same).encode()).hexdigest()[:16]}.json"


def read_port_file(path: Path) -> PortFile | None:
    try:
        return PortFile(*json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
