"""Provides small functions for text that came from a user or a model."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .errors import UserError, suggest

# Editors and spreadsheets save in these encodings. In a short file, a rarer one would only be a wrong guess.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "gb18030", "big5hkscs"),
    *("cp932", "cp949", "cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)
# These encodings are offered, each with its common description. Any other that Python knows may be named too.
COMMON_ENCODINGS = {
    "utf-8": "Unicode", "utf-16": "Unicode", "cp1252": "Western European", "mac-roman": "Western European, Mac",
    "cp1250": "Central European", "cp1251": "Cyrillic", "cp1253": "Greek", "cp1254": "Turkish", "cp1255": "Hebrew",
    "cp1256": "Arabic", "cp874": "Thai", "gb18030": "Simplified Chinese", "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese", "cp949": "Korean",
}  # fmt: skip
# This maps a file's name to the encoding that a user named for it. The key "" stands for every other file.
Encodings = Mapping[str, str]


class Decoded(NamedTuple):
    text: str
    notices: list[str]
    # This holds the encoding if it was guessed and is not Unicode.
    guess: str = ""


# The weekdays are listed here because strftime would name them in the machine's language.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither SQLite nor UTF-8 can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, width: int = 80) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def mostly_latin(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 4 * sum(letter < "\u0250" for letter in letters) > 3 * len(letters)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def decoded(content: bytes) -> str | None:
    """Decode the content in its guessed encoding, or return None if it is not text."""
    return content.decode(found, "replace") if (found := guessed_encoding(content)) else None


def guessed_encoding(content: bytes) -> str | None:
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"]


def is_unicode(encoding: str) -> bool:
    return encoding.startswith(("utf", "ascii"))


def decoded_file(name: str, content: bytes, encoding: str = "") -> Decoded | None:
    """Decode a file in the named encoding or a guessed one, with notices for the user. Return None for non-text."""
    if not (taken := encoding or guessed_encoding(content)):
        return None
    notices, guess = [], "" if encoding or is_unicode(taken) else taken
    if guess:
        notices.append(
            f"{name} is not plain Unicode, and was read as {titled_encoding(taken)}, which is a guess. If its letters"
            " look wrong, save it as UTF-8, or name its encoding: with --encoding, or the editor's Encoding button."
        )
    try:
        text = content.decode(taken)
    except UnicodeError as error:
        text = content.decode(taken, "replace")
        line = content[: getattr(error, "start", 0)].decode(taken, "replace").count("\n") + 1
        notices.append(f"{name} has bytes that are not {taken}, first on line {line:,}. They were read as \ufffd.")
    return Decoded(well_formed(text).removeprefix("\ufeff"), notices, guess)


def titled_encoding(encoding: str) -> str:
    return f"{encoding} ({COMMON_ENCODINGS[encoding]})" if encoding in COMMON_ENCODINGS else encoding


def checked_encoding(encoding: str) -> str:
    try:
        b"\xff".decode(encoding, "replace")
    except (LookupError, ValueError):
        common = ", ".join(COMMON_ENCODINGS)
        raise UserError(f"There is no encoding '{one_line(encoding, 40)}'. Common ones are {common}.") from None
    return encoding


def checked_encodings(encodings: Encodings, files: Collection[str]) -> Encodings:
    for name in encodings:
        if name and name not in files:
            raise UserError(f"An encoding is named for {name}, which is not among the files.{suggest(name, files)}")
    return {name: checked_encoding(encoding) for name, encoding in encodings.items()}


def encoding_for(name: str, encodings: Encodings | None) -> str:
    return (encodings.get(name.rpartition("/")[2]) or encodings.get("", "")) if encodings else ""


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Return each line with its number. `splitlines` would also split at characters that a JSON text may hold."""
    return list(enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1))


def in_gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"
