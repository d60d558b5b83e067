"""Takes a format code apart, and chooses its section for a value."""

import operator
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

_MONEY = "{0}#,##0{1}_);({0}#,##0{1})"
# Some ids leave the order of a date to the reader's country. They are given ISO's, which cannot be misread.
BUILT_IN = {
    **dict(enumerate(("General", "0", "0.00", "#,##0", "#,##0.00"))),
    **dict.fromkeys((5, 6, 42), _MONEY.format("$", "")),
    **dict.fromkeys((7, 8, 44), _MONEY.format("$", ".00")),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59), 71, 81), "yyyy-mm-dd"),
    **dict(enumerate(("d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"), 15)),
    22: "yyyy-mm-dd h:mm",
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    **dict.fromkeys((37, 38, 41), _MONEY.format("", "")),
    **dict.fromkeys((39, 40, 43), _MONEY.format("", ".00")),
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0", "@"), 45)),
}
# Each Thai id stands for the same format as another id.
_THAI = {59: 1, 60: 2, 61: 3, 62: 4, 67: 9, 68: 10, 69: 12, 70: 13, 72: 15, 73: 16, 74: 17, 75: 20, 76: 21, 77: 22}
BUILT_IN |= {thai: BUILT_IN[same] for thai, same in (_THAI | {78: 45, 79: 46, 80: 47}).items()}

_TOKEN = re.compile(
    r"""(?P<quoted>"[^"]*"?) | (?P<escaped>\\.) | (?P<padding>[_*].) | (?P<elapsed>\[(?:h+|m+|s+)\])
    | (?P<bracket>\[[^\]]*\]) | (?P<general>general) | (?P<exponent>e[+-]) | (?P<half>am/pm|a/p|上午/下午)
    | (?P<date>y+|m+|d+|h+|s+|e+|a{3,}|g+|b{2,}) | (?P<digit>[0#?]) | (?P<sign>[.,%/@;]) | (?P<text>.)""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "<": operator.lt, ">": operator.gt}
_MAX_CODE_LENGTH = 255


class Token(NamedTuple):
    kind: str
    text: str


@dataclass(eq=False)
class Section:
    tokens: list[Token]
    condition: tuple[str, float] | None = None
    # This is Windows' id of the language and the calendar, as in [$-407].
    locale: int = 0

    @cached_property
    def _kinds(self) -> set[str]:
        return {token.kind for token in self.tokens}

    def has(self, *kinds: str) -> bool:
        return not self._kinds.isdisjoint(kinds)

    def takes(self, number: float) -> bool:
        return not self.condition or _COMPARISONS.get(self.condition[0], operator.eq)(number, self.condition[1])


@lru_cache(maxsize=1024)
def sections_of(code: str) -> list[Section]:
    sections = [Section([])]
    for found in _TOKEN.finditer(code[:_MAX_CODE_LENGTH] or "General"):
        kind, text, section = found.lastgroup or "", found[0], sections[-1]
        if text == ";":
            sections.append(Section([]))
        elif condition := _CONDITION.fullmatch(text):
            section.condition = condition[1], float(condition[2])
        elif money := re.fullmatch(r"\[\$([^-]*)(?:-(?:([0-9A-Fa-f]+)|.*))?\]", text):
            section.tokens.append(Token("text", money[1]))
            section.locale = 0xF800 if "x-sysdate" in text else int(money[2] or "0", 16)
        elif kind in ("quoted", "escaped"):
            section.tokens.append(Token("text", text.strip('"') if kind == "quoted" else text[1]))
        elif kind == "padding":
            section.tokens.append(Token("text", " " if text[0] == "_" else ""))
        elif kind != "bracket":
            section.tokens.append(Token(text if kind == "sign" else kind, text))
    return sections


def section_for(code: str, number: float) -> tuple[Section, bool]:
    """Return the section, and whether it leaves a minus sign to be added."""
    sections = sections_of(code)[:3]
    if len(sections) > 1 and sections[-1].has("@"):
        sections = sections[:-1]
    if not any(section.condition for section in sections):
        at = 1 if number < 0 and sections[1:] else 2 if number == 0 and sections[2:] else 0
        return sections[at], number < 0 and at == 0
    if len(sections) == 3 and not sections[1].condition and not sections[0].takes(number):
        return sections[1 if number < 0 else 2], False
    section = next((each for each in sections if each.takes(number)), sections_of("General")[0])
    is_for_negatives = bool(section.condition) and not section.takes(0) and not section.takes(1e300)
    has_minus = any("-" in token.text or "(" in token.text for token in section.tokens[:2])
    return section, number < 0 and not (is_for_negatives or has_minus)
