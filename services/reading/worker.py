"""Reads one file after another: a JSON line and the file's bytes come in, and a JSON line goes out."""

import base64
import io
import json
import os
import signal
import sys
from dataclasses import asdict
from typing import Any

from ...common.errors import UserError, describe
from ...common.images import IMAGE_SUFFIXES, upright
from ...common.text import one_line
from .formats import contents_of
from .printed.scans import OnScan


def _answer(request: dict[str, Any], content: bytes, on_scan: OnScan) -> dict[str, Any]:
    name = request["name"]
    try:
        if "page" in request:
            return {"picture": base64.b64encode(_picture(name, content, request["page"])).decode()}
        return asdict(contents_of(name, content, request["encoding"], on_scan))
    except UserError as error:
        return {"refused": str(error)}
    except MemoryError:
        return {"refused": f"{name} is too large to read: it needs more memory than it may have.", "is_spent": True}
    except Exception as error:  # a damaged file can raise nearly anything
        return {"refused": f"{name} cannot be read: {one_line(describe(error), 120)}.", "is_spent": True}


def _picture(name: str, content: bytes, page: int) -> bytes:
    from .printed.pdf import page_picture

    is_image = name.lower().endswith(IMAGE_SUFFIXES)
    image = upright(name, content, flat=True, frame=page - 1) if is_image else page_picture(name, content, page)
    image.save(written := io.BytesIO(), "jpeg", quality=90)
    return written.getvalue()


def _serve(max_bytes: int, seconds: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes if hard < 0 else min(max_bytes, hard), hard))
    # What a library prints must not get among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    alarm = getattr(signal, "alarm", int)

    def say(line: str = "") -> None:
        alarm(2 * seconds)  # if the parent is killed, nobody else is left to end this
        answers.write(f"{line}\n".encode())
        answers.flush()

    for line in sys.stdin.buffer:
        alarm(2 * seconds)
        request = json.loads(line)
        say(json.dumps(_answer(request, sys.stdin.buffer.read(request["size"]), say)))


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
