"""Edits a list of named entries, such as classes, that is typed or pasted as lines. No text is an error."""

import re
from dataclasses import dataclass

from ..document.flow import MAX_NAME_LENGTH
from ..values.json_values import Values

_SEPARATOR = re.compile(r"[\n,;\t，、]")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,3}[.)])(?:\s+|$)")
_UNFIT = re.compile(r"->|[./\[\]=]")


@dataclass(eq=False)
class NameEntry:
    """Holds one line's entry. It keeps its other settings while its name is retyped, even through an empty line."""

    values: Values
    first_name: str = ""

    @property
    def name(self) -> str:
        return self.values.get("name", "")


class NameList:
    def __init__(self, entries: list[Values], reserved: tuple[str, ...] = ()) -> None:
        self._reserved = reserved
        self._names = [entry["name"] for entry in entries]
        self._slots = [NameEntry(dict(entry), entry["name"]) for entry in entries]
        self._ever = list(self._slots)
        self._listed = list(self._slots)

    @property
    def text(self) -> str:
        return "\n".join(self._names)

    @property
    def entries(self) -> list[Values]:
        return [slot.values for slot in self._listed]

    def slot_at(self, text_before: str) -> NameEntry | None:
        """Return the entry that the cursor is in."""
        slot = self._slots[min(len(_SEPARATOR.findall(text_before)), len(self._slots) - 1)] if self._slots else None
        return slot if slot in self._listed else None

    def retype(self, text: str) -> list[tuple[str, str]]:
        """Take the new text, and return each old name with its new one. Empty lines and repeated names get no entry."""
        names = [as_name(part) for part in _SEPARATOR.split(text)]
        self._slots, self._names = self._matched(names), names
        renames, listed, taken = [], set(), {name.casefold() for name in self._reserved}
        # An unchanged line keeps its name, even if another line briefly has the same one while it is typed.
        for slot, name in sorted(zip(self._slots, names, strict=True), key=lambda pair: pair[0].name != pair[1]):
            if name and name.casefold() not in taken:
                taken.add(name.casefold())
                listed.add(slot)
                if slot.name and slot.name != name:
                    renames.append((slot.name, name))
                slot.values = slot.values | {"name": name}
        self._listed = [slot for slot in self._slots if slot in listed]
        return renames

    def _matched(self, names: list[str]) -> list[NameEntry]:
        old, slots = self._names, self._slots
        head = _shared_start(old, names)
        tail = _shared_start(old[head:][::-1], names[head:][::-1])
        is_one_line = len(old) == len(names) and head + tail >= len(old) - 1
        if is_one_line and (head == len(old) or slots[head].name):
            return slots
        before, after = slots[:head], slots[len(slots) - tail :]
        free, middle = [slot for slot in self._ever if slot not in before and slot not in after], []
        for name in names[head : len(names) - tail]:
            slot = next((each for each in free if name and name in (each.name, each.first_name)), None)
            if slot:
                free.remove(slot)
            else:
                self._ever.append(slot := NameEntry({}))
            middle.append(slot)
        return before + middle + after


def _shared_start(one: list[str], other: list[str]) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))


def as_name(typed: str) -> str:
    words = _UNFIT.sub(" ", _LIST_MARK.sub("", typed.strip())).split()
    return "".join(filter(str.isprintable, " ".join(words))).strip("\"' ")[:MAX_NAME_LENGTH].strip()
