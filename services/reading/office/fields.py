"""Reads Word's fields, which docx and RTF share. Most hold their result, and a few are drawn from their code alone."""

import re

from ..contents import Omissions
from ..symbols import as_drawn


def link_in(code: str) -> str:
    found = re.match(r'\s*HYPERLINK\s+(?:"([^"]*)"|([^\s\\]+))', code)
    return (found[1] or found[2] or "") if found else ""


def drawn_from(code: str, omissions: Omissions) -> str:
    """Return the text that is shown for a field with no result."""
    if found := re.match(r'\s*SYMBOL\s+(\d{1,5})(?:.*\\f\s*"([^"]*)")?', code, re.IGNORECASE):
        return as_drawn(chr(int(found[1])), found[2] or "", omissions)
    if found := re.match(r"\s*(?:MACROBUTTON|GOTOBUTTON)\s+\S+\s+(.*)", code):
        return found[1].strip()
    if found := re.search(r"\\o\\a\w\(\\s\\up ?\d+\((.*)\)[,;](.*)\)", code):  # This is a reading aid above its word.
        return f"{found[2]}({found[1]})"
    # These show nothing in Word either.
    if not re.match(r"\s*(?:XE|TC|TA|RD|SET|ASK|ADDIN|PRIVATE|ADVANCE|FORMTEXT|PAGE|NUMPAGES|$)", code):
        omissions["empty field"] += 1
    return ""
