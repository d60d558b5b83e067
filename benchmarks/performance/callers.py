"""Conversations that stream from a server and check each reply. They speak HTTP by hand, so as to cost little."""

import asyncio
import json
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from endpoint import marked

CHAT, RESPONSES, RUNS = "/v1/chat/completions", "/v1/responses", "/runs"
TURNS = 10
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Pace:
    wait: float
    pieces: int
    gap: float

    @property
    def seconds(self) -> float:
        return self.wait + self.pieces * self.gap


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    first_token_seconds: list[float] = field(default_factory=list)
    streaming: int = 0


class Caller:
    """It talks until the deadline, and begins a new conversation after every `TURNS` turns."""

    def __init__(self, name: str, url: str, route: str, pace: Pace, tally: Tally, leaves: float = 0) -> None:
        """`leaves` is the share of its replies at whose first piece it hangs up."""
        self._name, self._address, self._route = name, urlsplit(url), route
        self._pace, self._tally, self._leaves = pace, tally, leaves
        self._random = random.Random(name)
        self._connection: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._history: list[dict[str, str]] = []
        self._before: str | None = None

    async def talk(self, deadline: float) -> None:
        pace, count = self._pace, 0
        await asyncio.sleep(self._random.uniform(0, pace.seconds))  # or all would send in step
        while time.monotonic() < deadline:
            count += 1
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    outcome = await self._turn(f"{pace.wait} {pace.pieces} {pace.gap} {self._name}.{count}")
            except (OSError, EOFError, ValueError) as error:
                outcome = f"lost ({error!r:.80})"
            self._tally.outcomes[outcome] += 1
            if outcome != "right":
                self._hang_up()
            if len(self._history) == 2 * TURNS:
                self._history, self._before = [], None
        self._hang_up()

    async def _turn(self, message: str) -> str:
        messages = [*self._history, {"role": "user", "content": message}]
        start, pieces, last = time.monotonic(), list[str](), {}
        try:
            async for last in self._events(self._body(messages)):
                if not (piece := self._piece_in(last)):
                    continue
                pieces.append(piece)
                if len(pieces) == 1:
                    self._tally.first_token_seconds.append(time.monotonic() - start)
                    self._tally.streaming += 1
                    if self._random.random() < self._leaves:
                        return "left"
        finally:
            self._tally.streaming -= bool(pieces)
        text, wanted = "".join(pieces), "".join(marked(messages, self._pace.pieces))
        if not wanted.startswith(text):
            return "crossed"
        if text != wanted or not self._ends_well(last):
            return "lost (cut short)"
        self._history = [*messages, {"role": "assistant", "content": text}]
        self._before = last.get("run") or last.get("response", {}).get("id")
        return "right"

    def _body(self, messages: list[dict[str, str]]) -> dict[str, Any]:
        """Under two of the protocols, the server has to find the history itself."""
        own = {
            CHAT: {"messages": messages},
            RESPONSES: {"input": messages[-1]["content"], "previous_response_id": self._before},
            RUNS: {"message": messages[-1]["content"], "after": self._before},
        }
        return own[self._route] | {"user": self._name, "stream": True}

    def _piece_in(self, event: dict[str, Any]) -> str | None:
        if self._route == CHAT:
            return event["choices"][0]["delta"].get("content") if "choices" in event else None
        if self._route == RESPONSES:
            return event.get("delta")
        return event["text"] if event.keys() == {"text"} else None

    def _ends_well(self, event: dict[str, Any]) -> bool:
        if self._route == CHAT:
            return "choices" in event and event["choices"][0]["finish_reason"] == "stop"
        return event.get("type") == "response.completed" or event.get("status") == "done"

    async def _events(self, body: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        self._connection = self._connection or await asyncio.open_connection(self._address.hostname, self._address.port)
        (reader, writer), content = self._connection, json.dumps(body)
        head = f"POST {self._route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
        writer.write((head + content).encode())
        if not (status := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"):
            raise ValueError(status.splitlines()[0].decode())
        while size := int(await reader.readline(), 16):
            for line in (await reader.readexactly(size + 2)).splitlines():
                if line.startswith(b"data: {"):
                    yield json.loads(line.removeprefix(b"data: "))
        await reader.readline()

    def _hang_up(self) -> None:
        if self._connection:
            self._connection[1].close()
        self._connection = None
