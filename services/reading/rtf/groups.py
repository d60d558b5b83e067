"""Takes RTF apart into groups, control words and the bytes of its text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2}[\r\n]*|\\[\\{}]|[^\\{}])++)|\\(.)|([{}])", re.DOTALL
)
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n\0]")


class Word(NamedTuple):
    name: str
    number: int | None = None


class Group(list["Word | bytes | Group"]):
    @property
    def name(self) -> str:
        """Return the group's first control word, which may say what it holds."""
        return next((item.name for item in self[:2] if isinstance(item, Word) and item.name != "*"), "")

    @property
    def is_optional(self) -> bool:
        return self[:1] == [Word("*")]

    def within(self, name: str) -> Iterator["Group"]:
        for item in self:
            if isinstance(item, Group):
                yield from [item] if item.name == name else item.within(name)

    def words(self) -> dict[str, int | None]:
        return dict(item for item in self if isinstance(item, Word))


def parsed(content: bytes) -> Group:
    groups, at = [Group()], 0
    while found := _TOKEN.match(content, at):
        name, number, text, sign, brace = found.groups()
        at = found.end()
        if name == b"bin":
            at += max(int(number or 0), 0)
        elif name:
            groups[-1].append(Word(name.decode(), int(number) if number else None))
        elif sign:
            groups[-1].append(Word("par" if sign in b"\r\n" else sign.decode("latin-1")))
        elif text and groups[-1].name not in ("pict", "objdata"):
            if text := _ESCAPE.sub(lambda each: bytes.fromhex(each[1].decode()) if each[1] else each[2] or b"", text):
                groups[-1].append(text)
        elif brace == b"{":
            groups[-1].append(inner := Group())
            groups.append(inner)
        elif brace:
            closed = groups.pop()
            if len(groups) == 1:
                return closed
    raise ValueError("it ends too early, as if cut off")
