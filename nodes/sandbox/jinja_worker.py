"""Fills Jinja templates, one JSON line in and one out. It runs as a script, so it imports nothing of ours."""

import json
import random
import signal
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from jinja2 import Undefined
from jinja2.sandbox import SandboxedEnvironment

# If the parent is killed midway, nobody is left to enforce its shorter limit.
_ORPHAN_SECONDS = 30


class _Environment(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # In JSON, `order.items` is far likelier a key than the dict's method.
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)


def _printable(value: Any) -> Any:
    if callable(value) and not isinstance(value, Undefined):
        raise TypeError("a function stands where a value should; call it with ()")
    return list(value) if isinstance(value, Iterator) else value


@cache
def environment() -> SandboxedEnvironment:
    made = _Environment(extensions=["jinja2.ext.loopcontrols"], optimized=False, finalize=_printable)
    made.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    return made


def _filled(request: dict[str, Any], max_length: int) -> dict[str, str]:
    random.seed(request["seed"])
    try:
        text = environment().from_string(request["text"]).render(request["values"])
    except MemoryError:
        return {"error": "it needed more memory than it may have."}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {str(error)[:500]}"}
    return {"text": text} if len(text) <= max_length else {"error": f"it is longer than {max_length:,} characters."}


def _serve(max_bytes: int, max_length: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
    alarm = getattr(signal, "alarm", int)
    for line in sys.stdin:
        alarm(_ORPHAN_SECONDS)
        print(json.dumps(_filled(json.loads(line), max_length)), flush=True)
        alarm(0)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
