"""Compiles CPython for WebAssembly to machine code, once on each machine, from what componentize-py ships."""

import shutil
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from wasmtime import Engine, WasmtimeError
from wasmtime.component import Component

from ...workers.child import tell
from .cpython_file import INTERFACE, SOURCES, interpreter_file
from .modules import PACKAGES

_KEPT_SECONDS = 30 * 24 * 3600


def interpreter(engine: Engine, cache: Path) -> Component:
    built = interpreter_file(cache)
    if component := _loaded(engine, built):
        return component
    cache.mkdir(parents=True, exist_ok=True)
    tell(progress="Setting up Python, once: part 1 of 2")
    with FileLock(cache / "build.lock"):
        if component := _loaded(engine, built):
            return component
        _drop_old_builds(cache)
        work = cache / "build"
        shutil.rmtree(work, ignore_errors=True)  # A build that was stopped may have left this.
        work.mkdir()
        program = _webassembly(work)
        tell(progress="Setting up Python, once: part 2 of 2")
        (work / "built").write_bytes(Component.from_file(engine, program).serialize())
        (work / "built").replace(built)
        shutil.rmtree(work, ignore_errors=True)
    return Component.deserialize_file(engine, str(built))


def _drop_old_builds(cache: Path) -> None:
    """Delete builds that are over 30 days old. A newer one may belong to another installation."""
    for file in cache.glob("cpython-*.bin"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def _loaded(engine: Engine, file: Path) -> Component | None:
    try:
        return Component.deserialize_file(engine, str(file))
    except WasmtimeError:  # The file is missing, cut short, or made for another processor.
        return None


def _webassembly(work: Path) -> Path:
    import componentize_py

    program = work / "program"
    program.mkdir()
    for file in SOURCES:
        shutil.copy(file, program)
    for name in PACKAGES:
        shutil.copytree(_folder_of(name), program / name, ignore=shutil.ignore_patterns("__pycache__", "*.so", "*.pyd"))
    shutil.copytree(_folder_of("tzdata") / "zoneinfo", program / "zones", ignore=shutil.ignore_patterns("_*", "*.*"))
    (work / "guest.wit").write_text(INTERFACE, encoding="utf-8")
    componentize_py.componentize(  # pyright: ignore[reportAttributeAccessIssue]
        wit_path=[work / "guest.wit"],
        worlds=["guest"],
        features=[],
        all_features=False,
        world_module=None,
        python_path=[str(program)],
        module_worlds=[],
        app_name="cpython_guest",
        output_path=work / "guest.wasm",
        stub_wasi=False,
        import_interface_names=[],
        export_interface_names=[],
        full_names=False,
        intersect_world=None,
    )
    return work / "guest.wasm"


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent
