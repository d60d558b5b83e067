"""The program inside CPython for WebAssembly. Its top level runs once, and each call starts from a copy of that."""

import builtins
import gc
import importlib
import importlib.util
import io
import json
import linecache
import os
import random
import sys
import traceback
import types
import zlib
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import cpython_asyncio  # pyright: ignore[reportMissingImports]
import cpython_clock  # pyright: ignore[reportMissingImports]
import wit_world  # pyright: ignore[reportMissingImports]
from modules import PACKAGES, PRELOADED  # pyright: ignore[reportMissingImports]

_HERE, _LIBRARY = Path(__file__).parent, Path(json.__file__).parent.parent
_LEFT_OUT = {"test", "idlelib", "tkinter", "turtledemo", "ensurepip", "pydoc_data", "site-packages", "unittest"}
# The library imports these late, in functions that are much used.
_LATE = (
    "comparisons",
    "_strptime",
    "encodings.idna",
    "encodings.unicode_escape",
    "encodings.utf_8_sig",
    "annotationlib",
    "inspect",
)


class _Library:
    """The library's source, in memory, as no file can be read after the build."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[bytes, bool]] = {}
        files = [(_HERE, file) for name in PACKAGES for file in (_HERE / name).rglob("*.py")]
        for root, file in [*files, *((_LIBRARY, file) for file in _LIBRARY.rglob("*.py"))]:
            parts = file.relative_to(root).with_suffix("").parts
            if parts[0] not in _LEFT_OUT:
                name = ".".join(parts).removesuffix(".__init__")
                self._sources[name] = zlib.compress(file.read_bytes(), 1), parts[-1] == "__init__"

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=self._sources[name][1]) if name in self._sources else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        source = zlib.decompress(self._sources[module.__name__][0])
        exec(compile(source, module.__name__, "exec"), vars(module))
        if module.__name__ == "asyncio":
            cpython_asyncio.install(module)


class _Printer(io.TextIOBase):
    def __init__(self, room: int) -> None:
        self._room = room

    def write(self, text: str) -> int:
        if text and self._room > 0:
            wit_world.show(text[: self._room].encode(errors="replace").decode())
            self._room -= len(text)
        return len(text)


def _load_zones() -> None:
    import zoneinfo

    folder = _HERE / "zones"
    zones = {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    def load(key: str) -> io.BytesIO:
        if key not in zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(zones[key])

    zoneinfo.reset_tzpath([])
    zoneinfo._common.load_tzdata = load  # pyright: ignore[reportAttributeAccessIssue]
    zoneinfo.available_timezones = lambda: set(zones)


def _seed_on_import() -> None:
    """Or `random` would go on from the state that it had in the build."""
    plain, random.seed = builtins.__import__, _seed

    def seeding(name: str, *arguments: Any, **named: Any) -> types.ModuleType:
        if name == "random":
            builtins.__import__ = plain
            random.seed(os.urandom(32))
        return plain(name, *arguments, **named)

    builtins.__import__ = seeding


def _failure(error: BaseException, piece: int, sources: dict[str, str]) -> dict[str, Any]:
    if isinstance(error, MemoryError):
        return {"limit": "memory", "piece": piece}
    failure = {"error": f"{type(error).__name__}: {str(error)[:2000]}".removesuffix(": "), "piece": piece}
    for frame, line in traceback.walk_tb(error.__traceback__):
        if (source := sources.get(frame.f_code.co_filename)) and line:
            failure |= {"line": line, "source": source.split("\n")[line - 1]}
    return failure


class WitWorld(wit_world.WitWorld):
    def run(self, request: str) -> str:
        _seed_on_import()
        piece, sources = 0, {}
        try:
            asked = json.loads(request)
            sys.stdout = sys.stderr = _Printer(asked["max_printed"])
            if clock := asked.get("clock"):
                cpython_clock.set_zone(clock["offset"], clock["zone"])
            module = sys.modules["__main__"] = types.ModuleType("__main__")
            vars(module).update(asked["names"])
            for piece, source in enumerate(asked["pieces"]):
                name = f"<code {piece}>"
                sources[name] = source
                linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
                exec(compile(source, name, "exec"), vars(module))
            piece += 1
            return json.dumps({"json": json.dumps(eval(asked["result"], vars(module)))})
        except BaseException as error:
            return json.dumps(_failure(error, piece, sources))


# The library's own Python versions of these take the place of the C ones, as they ask `time` for the local zone.
for _name in ("datetime", "_datetime", "zoneinfo", "_zoneinfo"):
    sys.modules.pop(_name, None)
sys.modules.update(_datetime=None, _zoneinfo=None)  # pyright: ignore[reportCallIssue, reportArgumentType]
cpython_clock.install()
for _name in (*PRELOADED, *_LATE):
    importlib.import_module(_name)
_load_zones()
vars(sys.modules["uuid"])["_GETTERS"] = []  # they look for a network card, and then it takes a random number
del vars(importlib.import_module("select"))["poll"]  # asyncio would try it out on import, which ends the call
sys.meta_path[-1] = _Library()  # in the place of the finder that reads files
# The runtime calls `random.seed` before each call, which would take as long as all the rest of the call.
_seed, random.seed = random.seed, lambda *_, **__: None
gc.freeze()  # a collection would touch, and so copy, every page of the library
