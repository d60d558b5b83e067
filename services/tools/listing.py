"""Remembers the tools that each server offered when it was last asked, so that the palette needs to start none."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ..settings.tools import Server
from .connection import MAX_RESULT_LENGTH
from .servers import Servers


class _Tool(BaseModel):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool


class _Listing(BaseModel):
    # Another server that takes the same name must not inherit the list.
    source: str
    tools: list[_Tool]


class ToolListing:
    def __init__(self, home: Path, servers: Servers) -> None:
        self._folder, self._servers = home / "tools", servers

    def known(self) -> dict[str, list[dict[str, Any]]]:
        found = {}
        for name, server in self._servers.known.items():
            with suppress(UserError, ValidationError):  # The list is missing or damaged, and asking again mends both.
                listing = _Listing.model_validate_json(read_bytes(self._folder / f"{name}.json", 4 * MAX_RESULT_LENGTH))
                if listing.source == _source(server):
                    found[name] = [tool.model_dump() for tool in listing.tools]
        return found

    async def refresh(self, name: str) -> list[dict[str, Any]]:
        tools = await self._servers.tools(name)
        with suppress(OSError):  # If this fails, writing the file says what is wrong.
            self._folder.mkdir(parents=True, exist_ok=True)
        listing = {"source": _source(self._servers.known[name]), "tools": tools}
        write_atomically(self._folder / f"{name}.json", json.dumps(listing).encode())
        return tools


def _source(server: Server) -> str:
    return hashlib.sha256(json.dumps([server.command, server.url]).encode()).hexdigest()[:32]
