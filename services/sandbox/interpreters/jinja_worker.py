"""Fills Jinja templates."""

import random
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from jinja2 import Undefined
from jinja2.sandbox import SandboxedEnvironment

from ...workers.child import Message, limit_memory, serve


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


def _filled(request: Message) -> Message:
    max_length = request["max_length"]
    random.seed(request["seed"])
    try:
        text = environment().from_string(request["text"]).render(request["values"])
    except MemoryError:
        return {"error": "it needed more memory than it may have."}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {str(error)[:500]}"}
    return {"text": text} if len(text) <= max_length else {"error": f"it is longer than {max_length:,} characters."}


def _start(max_bytes: int) -> Callable[[Message], Message]:
    limit_memory(max_bytes)
    return _filled


if __name__ == "__main__":
    serve(lambda: _start(int(sys.argv[1])))
