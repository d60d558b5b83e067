"""Small helpers for text that came from a user or a model."""

# What editors and spreadsheets save. In a short file, a rarer code page would only be a wrong guess.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "gb18030", "big5hkscs"),
    *("cp932", "cp949", "cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither SQLite nor UTF-8 can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, width: int = 80) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def decoded(content: bytes) -> str | None:
    """None if it is not text."""
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    return content.decode(found, "replace") if found else None


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Not by splitlines, which also splits at characters that a JSON text may hold."""
    return list(enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1))
