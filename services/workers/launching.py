"""Starts one of this program's modules as a process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

Process = subprocess.Popen[bytes]
_PACKAGE = __name__.partition(".")[0]


def module_command(module: str, *arguments: object) -> list[str]:
    # -P keeps the working folder, which may hold anything, off the child's import path.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def promptblocks_command(*arguments: object) -> list[str]:
    return module_command(f"{_PACKAGE}.cli", *arguments)


def launch(command: list[str], variables: Mapping[str, str], *, detached_in: Path | None = None) -> Process:
    """Start a process with these further environment variables, except those that the user has set.

    With `detached_in`, it works in that folder, has no pipes, gets no Ctrl+C, and outlives this program.
    """
    pipe = subprocess.DEVNULL if detached_in else subprocess.PIPE
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    if detached_in:
        flags |= getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    # This is not asyncio's subprocess, which some of Windows' event loops lack.
    return subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        cwd=detached_in,
        env={**variables, **os.environ},
        start_new_session=detached_in is not None,
        creationflags=flags,
    )
