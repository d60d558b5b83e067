"""Reads files in another process, which can be stopped at once, and whose crash harms nothing else."""

import base64

from ...common.errors import UserError
from ..workers.child import Message
from ..workers.pool import WorkerPool
from ..workers.worker import WorkerEndedError
from .contents import Contents, DocumentPart

MAX_SECONDS, MAX_MEMORY_BYTES = 300, 2_000_000_000
workers = WorkerPool(f"{__package__}.worker", MAX_MEMORY_BYTES, MAX_SECONDS, idle_seconds=20)


async def read_file(name: str, content: bytes, encoding: str = "") -> Contents:
    answer = await _ask({"name": name, "encoding": encoding}, content)
    return Contents([DocumentPart(**part) for part in answer["parts"]], answer["notices"])


async def picture_of_page(name: str, content: bytes, page: int) -> bytes:
    """Return a page of a PDF or a TIFF as a JPEG."""
    return base64.b64decode((await _ask({"name": name, "page": page}, content))["picture"])


async def _ask(request: Message, content: bytes) -> Message:
    name = request["name"]
    try:
        answer = await workers.ask(request, MAX_SECONDS, content=content)
    except TimeoutError:
        raise UserError(f"{name} was not read within the limit of {MAX_SECONDS} s.") from None
    except WorkerEndedError:
        raise UserError(f"{name} cannot be read: it is damaged, or needs more memory than it may have.") from None
    if "refused" in answer:
        raise UserError(answer["refused"])
    return answer
