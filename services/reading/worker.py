"""Reads one file: a JSON line and the file's bytes come in, and JSON goes out."""

import json
import signal
import sys
from dataclasses import asdict
from typing import Any

from ...common.errors import UserError, describe
from ...common.text import one_line
from .formats import contents_of


def _answer(name: str, content: bytes, encoding: str) -> dict[str, Any]:
    try:
        return asdict(contents_of(name, content, encoding))
    except UserError as error:
        return {"refused": str(error)}
    except MemoryError:
        return {"refused": f"{name} is too large to read: it needs more memory than it may have."}
    except Exception as error:  # a damaged file can raise nearly anything
        return {"refused": f"{name} cannot be read: {one_line(describe(error), 120)}."}


def _serve(max_bytes: int, seconds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes if hard < 0 else min(max_bytes, hard), hard))
    getattr(signal, "alarm", int)(2 * seconds)  # if the parent is killed, nobody else is left to end this
    name, encoding = json.loads(sys.stdin.buffer.readline())
    print(json.dumps(_answer(name, sys.stdin.buffer.read(), encoding)))


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
