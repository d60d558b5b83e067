"""Defines what is read from a file, and the limits on it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePath

from ...common.errors import UserError
from ...common.text import counted

MAX_PAGES, MAX_TEXT_LENGTH, MAX_UNPACKED_BYTES = 5000, 10_000_000, 250_000_000
_FORMS = {".md": "markdown", ".markdown": "markdown", ".csv": "rows", ".tsv": "rows"}


@dataclass(frozen=True)
class DocumentPart:
    """Holds a page, a slide, a sheet, or all of a file that has none of those."""

    text: str
    page: int | None = None
    # This says where the part is in the file, if a page number does not: "slide 3".
    place: str = ""
    # The lines are "markdown", the "rows" of a CSV file, those of a "printed" page, or "" for plain ones.
    form: str = ""
    # This is true for a picture of a page when no OCR was installed to read it.
    unread_scan: bool = False


@dataclass
class Contents:
    parts: list[DocumentPart]
    notices: list[str] = field(default_factory=list)


class Omissions(Counter[str]):
    """Counts the things in a file that its text leaves out, by their noun."""

    def notices(self, name: str) -> list[str]:
        listed = ", ".join(counted(count, noun) for noun, count in self.items() if count)
        return [f"{name} was read without its {listed}."] if listed else []


def form_of(name: str) -> str:
    return _FORMS.get(PurePath(name).suffix.lower(), "")


def require_short(name: str, length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise UserError(f"{name} has more than the limit of {MAX_TEXT_LENGTH:,} characters.")


def require_few(name: str, pages: int) -> None:
    if pages > MAX_PAGES:
        raise UserError(f"{name} has more than the limit of {MAX_PAGES:,} pages.")


def locked(name: str) -> UserError:
    return UserError(f"{name} is locked with a password. Save a copy without one.")
