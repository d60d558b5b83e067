"""Runs as the process that reads one file after another."""

import base64
import io
import sys
from collections.abc import Callable
from dataclasses import asdict

from ...common.errors import UserError, describe
from ...common.images import IMAGE_SUFFIXES, upright
from ...common.text import one_line
from ..workers.child import Message, limit_memory, restart_clock, serve
from .formats import contents_of
from .printed.scans import OnScan


def _answer(request: Message, on_scan: OnScan) -> Message:
    name, content = request["name"], request["content"]
    try:
        if "page" in request:
            return {"picture": base64.b64encode(_picture(name, content, request["page"])).decode()}
        return asdict(contents_of(name, content, request["encoding"], on_scan))
    except UserError as error:
        return {"refused": str(error)}
    except MemoryError:
        return {"refused": f"{name} is too large to read: it needs more memory than it may have.", "last": True}
    except Exception as error:  # A damaged file can raise nearly anything.
        return {"refused": f"{name} cannot be read: {one_line(describe(error), 120)}.", "last": True}


def _picture(name: str, content: bytes, page: int) -> bytes:
    from .printed.pdf import page_picture

    is_image = name.lower().endswith(IMAGE_SUFFIXES)
    image = upright(name, content, flat=True, frame=page - 1) if is_image else page_picture(name, content, page)
    image.save(written := io.BytesIO(), "jpeg", quality=90)
    return written.getvalue()


def _start(max_bytes: int, seconds: int) -> Callable[[Message], Message]:
    limit_memory(max_bytes)
    # Each scanned page gets a time limit of its own.
    return lambda request: _answer(request, lambda: restart_clock(seconds))


if __name__ == "__main__":
    serve(lambda: _start(*map(int, sys.argv[1:])))
