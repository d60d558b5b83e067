"""Each file is read in a process of its own, which can be stopped at once, and whose crash harms nothing else."""

import asyncio
import json
import subprocess
import sys

from ...common.errors import UserError
from .contents import Contents, Part

MAX_SECONDS, MAX_MEMORY_BYTES = 300, 2_000_000_000


async def read_file(name: str, content: bytes, encoding: str = "") -> Contents:
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(MAX_MEMORY_BYTES), str(MAX_SECONDS)]
    request = json.dumps([name, encoding]).encode() + b"\n" + content
    # Not asyncio's subprocess, which some of Windows' event loops lack.
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            reply, _ = await asyncio.to_thread(worker.communicate, request)
    except TimeoutError:
        raise UserError(f"{name} was not read within the limit of {MAX_SECONDS} s.") from None
    finally:
        worker.kill()
    if worker.returncode:
        raise UserError(f"{name} cannot be read: it is damaged, or needs more memory than it may have.")
    answer = json.loads(reply)
    if "refused" in answer:
        raise UserError(answer["refused"])
    return Contents([Part(**part) for part in answer["parts"]], answer["notices"])
