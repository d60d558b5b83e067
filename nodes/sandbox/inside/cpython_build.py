"""Makes CPython for WebAssembly into machine code, once on each machine, from what componentize-py ships."""

import hashlib
import platform
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from wasmtime import Engine, WasmtimeError
from wasmtime.component import Component

from .modules import PACKAGES

_KEPT_SECONDS = 30 * 24 * 3600
_SOURCES = [Path(__file__).with_name(name) for name in ("cpython_guest.py", "cpython_clock.py", "modules.py")]
_INTERFACE = """package promptblocks:sandbox;
world guest {
    import begin: func();
    import show: func(text: string);
    export run: func(request: string) -> string;
}"""


def interpreter(engine: Engine, cache: Path) -> Component:
    versions = [version(name) for name in ("wasmtime", "componentize-py", "tzdata", *PACKAGES.values())]
    made_from = repr([platform.machine(), versions, _INTERFACE, [file.read_bytes() for file in _SOURCES]])
    built = cache / f"cpython-{hashlib.sha256(made_from.encode()).hexdigest()[:16]}.bin"
    if component := _loaded(engine, built):
        return component
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "build.lock"):
        if component := _loaded(engine, built):
            return component
        _drop_old_builds(cache)
        work = cache / "build"
        shutil.rmtree(work, ignore_errors=True)  # left by a build that was stopped
        work.mkdir()
        (work / "built").write_bytes(Component.from_file(engine, _webassembly(work)).serialize())
        (work / "built").replace(built)
        shutil.rmtree(work, ignore_errors=True)
    return Component.deserialize_file(engine, str(built))


def _drop_old_builds(cache: Path) -> None:
    """A newer one may belong to another installation."""
    for file in cache.glob("cpython-*.bin"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def _loaded(engine: Engine, file: Path) -> Component | None:
    try:
        return Component.deserialize_file(engine, str(file))
    except WasmtimeError:  # missing, cut short, or made for another processor
        return None


def _webassembly(work: Path) -> Path:
    import componentize_py

    program = work / "program"
    program.mkdir()
    for file in _SOURCES:
        shutil.copy(file, program)
    for name in PACKAGES:
        shutil.copytree(_folder_of(name), program / name, ignore=shutil.ignore_patterns("__pycache__", "*.so", "*.pyd"))
    shutil.copytree(_folder_of("tzdata") / "zoneinfo", program / "zones", ignore=shutil.ignore_patterns("_*", "*.*"))
    (work / "guest.wit").write_text(_INTERFACE, encoding="utf-8")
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
