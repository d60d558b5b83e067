"""Small helpers for text that came from a user or a model."""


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
    from charset_normalizer import from_bytes

    found = from_bytes(content).best()
    return None if found is None else str(found)
