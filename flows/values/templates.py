"""Fills texts that have {{variables}}. All other braces are plain text."""

import re
from collections.abc import Callable

from .json_values import require_short

QUERY, HISTORIES, ENVIRONMENT = "#query#", "#histories#", "#environment#"
BUILT_IN = (QUERY, HISTORIES, ENVIRONMENT)
VARIABLE_NAME = r"[^\W\d]\w{0,29}"
PLACEHOLDER = re.compile(r"\{\{ *(" + VARIABLE_NAME + r"|#(?:query|histories|environment|context)#) *\}\}")

# This matches anything in double braces, which in the editor may name another block's output.
BRACED = re.compile(r"\{\{ *([^{}\n]{1,400}?) *\}\}")


def _name(match: re.Match[str]) -> str:
    return "context" if match[1] == "#context#" else match[1]


def placeholders(*templates: str) -> list[str]:
    return list(dict.fromkeys(_name(match) for text in templates for match in PLACEHOLDER.finditer(text)))


def variables(*templates: str) -> list[str]:
    """Return the names that become data inputs, in order of first use."""
    return [name for name in placeholders(*templates) if name not in BUILT_IN]


def fill(template: str, value_of: Callable[[str], str | None]) -> str:
    """Fill a template in one pass, so a value is never read as a template. A variable with no value stays as typed."""
    values, length = {name: value_of(name) for name in placeholders(template)}, len(template)

    def replacement(match: re.Match[str]) -> str:
        nonlocal length
        if (value := values[_name(match)]) is None:
            return match[0]
        require_short(length := length + len(value) - len(match[0]), "The filled text")
        return value

    return PLACEHOLDER.sub(replacement, template)
