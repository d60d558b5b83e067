"""Reads an OpenAI chat request as a message, its files and the turns before it."""

import mimetypes
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from ...common.errors import UserError
from ...flows.journal.files import Upload
from ...flows.values.json_values import digest
from ..callers import UserName
from ..exchange import from_base64

Turns = list[dict[str, str]]
# Open WebUI puts this before a message that has files in its own store.
_FILE_LIST = re.compile(r"<attached_files>\n(?:<file [^\n]*/>\n)+</attached_files>\n*")


class ParsedChat(NamedTuple):
    turns: Turns
    message: str
    files: list[Upload]
    # Each of the user's turns, the new one too, has a digest of its files here, which is empty if it has none.
    file_digests: list[str]
    # This is a digest of what the flow is not given: system messages, and the names of speakers.
    context: str


class Part(BaseModel):
    type: Literal["text", "refusal", "image_url", "file"]
    text: str = ""
    image_url: dict[str, Any] = {}
    file: dict[str, Any] = {}


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None
    name: str | None = None

    @property
    def attachments(self) -> list[tuple[int, Part]]:
        """Return the images and files, each with its number among the message's parts."""
        parts = enumerate(self.content if isinstance(self.content, list) else [], 1)
        return [(number, part) for number, part in parts if part.type in ("image_url", "file")]

    @property
    def text(self) -> str:
        return _FILE_LIST.sub("", self.written, 1) if self.role == "user" else self.written

    @property
    def written(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatOptions(BaseModel):
    """What both of OpenAI's protocols take."""

    model: str = ""
    user: UserName = None
    safety_identifier: UserName = None
    inputs: dict[str, Any] = Field(default={}, description="The flow's fields.")
    stream: bool | None = None

    @property
    def named_user(self) -> str | None:
        return self.user or self.safety_identifier


class ChatCompletion(ChatOptions):
    """System messages, tools and sampling parameters are taken and not used: the flow has its own."""

    messages: list[ChatMessage] = Field(min_length=1)
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None


def read_messages(messages: Sequence[ChatMessage]) -> ParsedChat:
    """Split messages into turns and the new message. Consecutive messages of one role are joined into one."""
    spoken = [message for message in messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user":
        raise UserError("The last of the messages must be the user's.")
    turns: list[dict[str, list[ChatMessage]]] = []
    for message in spoken[:-1]:
        if not turns or (message.role == "user" and turns[-1]["assistant"]):
            turns.append({"user": [], "assistant": []})
        turns[-1][message.role].append(message)
    sent = [*(turn["user"] for turn in turns if turn["user"]), spoken[-1:]]
    names = sorted({message.name for message in spoken if message.name and message.role == "user"})
    return ParsedChat(
        [{role: "\n".join(message.text for message in said) for role, said in turn.items()} for turn in turns],
        spoken[-1].text,
        [_attachment(number, part) for number, part in spoken[-1].attachments],
        list(map(_digest_of_files, sent)),
        digest([names, [message.text for message in messages if message.role in ("system", "developer")]]),
    )


def _digest_of_files(messages: Sequence[ChatMessage]) -> str:
    files = [[part.image_url.get("url"), part.file] for message in messages for _, part in message.attachments]
    files += [found for message in messages for found in _FILE_LIST.findall(message.written)]
    return digest(files)[:16] if files else ""


def _attachment(number: int, part: Part) -> Upload:
    address = str(part.image_url.get("url") or part.file.get("file_data") or "")
    head, comma, encoded = address.partition(",")
    if not (head.startswith("data:") and head.endswith(";base64") and comma):
        raise UserError(f"Part {number} of the last message must be a base64 data: URL. The server fetches no address.")
    ending = mimetypes.guess_extension(head.removeprefix("data:").partition(";")[0]) or ".png"
    name = str(part.file.get("filename") or f"attachment{number}{ending}")[-255:]
    return Upload(name, from_base64(encoded, f"Part {number} of the last message"))
