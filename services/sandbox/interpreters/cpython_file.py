"""Says what the interpreter is built from, and where a build is kept."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from .modules import PACKAGES

_SOURCE_NAMES = ("cpython_guest.py", "cpython_clock.py", "cpython_asyncio.py", "comparisons.py", "modules.py")
SOURCES = [Path(__file__).with_name(name) for name in _SOURCE_NAMES]
INTERFACE = """package promptblocks:sandbox;
world guest {
    import show: func(text: string);
    export run: func(request: string) -> string;
}"""


@cache
def interpreter_file(folder: Path) -> Path:
    versions = [version(name) for name in ("wasmtime", "componentize-py", "tzdata", *PACKAGES.values())]
    made_from = repr([platform.machine(), versions, INTERFACE, [file.read_bytes() for file in SOURCES]])
    return folder / f"cpython-{hashlib.sha256(made_from.encode()).hexdigest()[:16]}.bin"
