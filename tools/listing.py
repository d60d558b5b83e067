"""The tools that each server offered when it was last asked, so that the palette needs to start none."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..common.errors import UserError
from ..common.files import parse_json, read_bytes, write_atomically
from .servers import MAX_RESULT_LENGTH, Servers


class ToolListing:
    def __init__(self, home: Path, servers: Servers) -> None:
        self._folder, self._servers = home / "tools", servers

    def known(self) -> dict[str, list[dict[str, Any]]]:
        found = {}
        for name in self._servers.known:
            with suppress(UserError):  # not asked yet, or damaged: asking again mends both
                found[name] = parse_json(read_bytes(self._folder / f"{name}.json", 2 * MAX_RESULT_LENGTH), name)
        return found

    async def refresh(self, name: str) -> list[dict[str, Any]]:
        tools = await self._servers.tools(name)
        with suppress(OSError):  # writing the file then says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._folder / f"{name}.json", json.dumps(tools).encode())
        return tools
