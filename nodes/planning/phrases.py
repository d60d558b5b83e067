"""Cuts a request into the phrases that may each ask for a task, and the texts that it gives to work on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...flows.document.attachments import medium_of

_QUOTED = re.compile(r"\"([^\"]+)\"|“([^”]+)”|「([^」]+)」|(?<!\w)['‘](\S.{0,2000}?)['’](?!\w)", re.DOTALL)
_FILE_NAME = re.compile(r"[\w-]{1,200}\.\w{3,4}\b", re.ASCII)
_LEAD_IN = re.compile(r":\s|：|\n")
_MARK = re.compile("\0(\\d+)\0")
_BREAK = re.compile(r"[.?!;,]\s+|[。？！；，\n]|\s(?:and|then)\s|然后|并且", re.IGNORECASE)
_FILLER = re.compile(
    r"^(?:(?:and|then|first|next|also|finally|lastly|after that|afterwards|please|(?:can|could) you)\b[\s,]*)+", re.I
)
_CALLED = {"image": "this picture", "audio": "this recording", "video": "this video", None: "this text"}


@dataclass
class Phrase:
    # With "this text" or "this picture" where a quotation or a file's name stood.
    words: str
    texts: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def phrases_of(request: str, attached: Sequence[str], *, lead_in: bool = True) -> list[Phrase]:
    """With `lead_in`, all that follows a colon or the first line is a text to work on."""
    held: list[str] = []

    def hold(text: str) -> str:
        held.append(text.strip())
        return f"\0{len(held) - 1}\0"

    request = request.replace("\0", "").strip()
    quoted, end = _QUOTED.search(request), _LEAD_IN.search(request) if lead_in else None
    rest = request[end.end() :].strip() if end else ""
    if end and rest and not (quoted and quoted.start() <= len(request) - len(rest)):
        request = f"{request[: end.start()].rstrip('.?!。？！')} {hold(rest)}"
    request = _QUOTED.sub(lambda match: hold(match[match.lastindex or 0]), request)
    for name in sorted(attached, key=len, reverse=True):
        request = re.sub(rf"(?<![\w-]){re.escape(name)}", lambda _, name=name: hold(name), request, flags=re.I)
    request = _FILE_NAME.sub(lambda match: hold(match[0]) if medium_of(match[0]) else match[0], request)
    phrases = []
    for part in _BREAK.split(request):
        given = [held[int(number)] for number in _MARK.findall(part)]
        words = _MARK.sub(lambda match: _CALLED[medium_of(held[int(match[1])])], _FILLER.sub("", part.strip()))
        words = re.sub(r"\b(?:this|the) (?:\w+ )?(?:named |called )?(this \w+)", r"\1", words).strip(" .?!:")
        if words:
            phrases.append(Phrase(words, [t for t in given if not medium_of(t)], [t for t in given if medium_of(t)]))
    return phrases
