"""Runs CPython on WebAssembly. It gets only the system calls that are defined here, and any other ends it."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wasmtime import Engine, Store, WasmtimeError
from wasmtime.component import Linker, Record

from ...workers.child import Message, serve, tell
from .cpython_build import interpreter

_OWN_BYTES = 40_000_000  # The interpreter and its library take this much.


class _Sandbox:
    def __init__(self, cache: Path, max_bytes: int) -> None:
        self._engine, self._max_bytes = Engine(), max_bytes
        self._component = interpreter(self._engine, cache)
        self._request: Message = {}
        self._wanted, self._random = "", random.Random()
        self._linker = Linker(self._engine)
        self._linker.define_unknown_imports_as_traps(self._component)
        self._linker.allow_shadowing = True
        self._link(
            {
                "wasi:clocks/wall-clock": {"now": self._wall_clock},
                "wasi:clocks/monotonic-clock": {"now": lambda _: 0, "resolution": lambda _: 1},
                "wasi:random/random": {"get-random-bytes": self._random_bytes},
                "wasi:filesystem/preopens": {"get-directories": lambda _: []},
                "wasi:cli/environment": {"get-environment": lambda _: [], "get-arguments": lambda _: []},
            }
        )

    def _link(self, interfaces: dict[str, dict[str, Callable[..., Any]]]) -> None:
        with self._linker.root() as root:
            root.add_func("show", lambda _, text: tell(printed=text))
            for versioned in self._component.type.imports(self._engine):
                if functions := interfaces.get(versioned.partition("@")[0]):
                    with root.add_instance(versioned) as instance:
                        for name, function in functions.items():
                            instance.add_func(name, function)

    def _given(self, name: str) -> Any:
        if name not in self._request:
            self._wanted = name
            raise WasmtimeError(f"wants the {name}")
        return self._request[name]

    def _wall_clock(self, _: object) -> Record:
        seconds, microseconds = divmod(round(self._given("clock")["seconds"] * 1e6), 10**6)
        moment = Record()
        vars(moment).update(seconds=seconds, nanoseconds=microseconds * 1000)
        return moment

    def _random_bytes(self, _: object, count: int) -> bytes:
        self._given("seed")
        return self._random.randbytes(count)

    def answer(self, request: Message) -> Message:
        self._request, self._wanted = request, ""
        self._random.seed(request.get("seed", 0))
        with Store(self._engine) as store:
            store.set_limits(memory_size=self._max_bytes + _OWN_BYTES)
            try:
                run = self._linker.instantiate(store, self._component).get_func(store, "run")
                assert run
                return json.loads(run(store, json.dumps(request)))
            except WasmtimeError as error:
                return {"wants": self._wanted} if self._wanted else _ended(str(error))


def _ended(trap: str) -> Message:
    if "call stack exhausted" in trap:
        return {"error": "RecursionError: it nests too deep"}
    if "wasi:" in trap.rpartition("Caused by")[2]:
        return {"error": "it reached for a file, the network or the system, which the sandbox does not have."}
    if "alloc" in trap:
        return {"limit": "memory", "last": True}
    return {"error": f"its interpreter ended: {trap.strip().splitlines()[-1].strip()}"}


if __name__ == "__main__":
    serve(lambda: _Sandbox(Path(sys.argv[1]), int(sys.argv[2])).answer)
