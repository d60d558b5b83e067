"""Reads what a Word file keeps apart from its text: styles, and the numbers of its lists."""

import re

from ..numerals import numeral
from ..package import Element, attribute, child, children, tag, value

# Looks are the properties of a paragraph or a run, by name.
Looks = dict[str, Element]
_NUMERALS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_NUMERALS |= {"ordinal": "1st", "none": ""} | dict.fromkeys(("chineseCounting", "chineseCountingThousand"), "一")
_NUMERALS |= dict.fromkeys(("japaneseCounting", "taiwaneseCountingThousand"), "一")


def looks_in(properties: Element | None) -> Looks:
    found = {tag(each): each for each in children(properties)}
    return found | {tag(each): each for each in children(found.get("numPr"))}


def is_on(looks: Looks, name: str) -> bool:
    return name in looks and attribute(looks[name], "val", "1") not in ("0", "false", "off")


class WordStyles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in children(root, "style")}
        self._known: dict[tuple[str, str], Looks] = {}

    def looks(self, style: str, kind: str) -> Looks:
        """Return the style's pPr or rPr, over those of the styles that it is based on."""
        if (style, kind) not in self._known and (found := self._styles.get(style)) is not None:
            self._known[style, kind] = {}  # Styles may be based on each other in a circle.
            self._known[style, kind] = self.looks(value(found, "basedOn"), kind) | looks_in(child(found, kind))
        return self._known.get((style, kind), {})

    def heading_level(self, style: str, looks: Looks) -> int:
        if named := re.fullmatch(r"heading (\d)|title", value(self._styles.get(style), "name").lower()):
            return int(named[1] or 1)
        level = int(attribute(looks.get("outlineLvl"), "val", "9"))
        return level + 1 if level < 9 else 0


class Numbering:
    def __init__(self, root: Element) -> None:
        self._lists = {attribute(each, "numId"): each for each in children(root, "num")}
        self._kinds = {attribute(each, "abstractNumId"): each for each in children(root, "abstractNum")}
        self._by_style = {value(each, "styleLink"): each for each in self._kinds.values() if value(each, "styleLink")}
        # Lists of one kind count on from each other, unless one says where it starts.
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[Element, int]] = set()

    def label(self, looks: Looks, style: str) -> tuple[str, int]:
        """Count a paragraph, and return its number or bullet and its depth."""
        listed = self._lists.get(attribute(looks.get("numId"), "val"))
        kind = self._kinds.get(value(listed, "abstractNumId"))
        if (kind := self._by_style.get(value(kind, "numStyleLink"), kind)) is None or listed is None:
            return "", 0
        changes = {int(attribute(each, "ilvl", "0")): each for each in children(listed, "lvlOverride")}
        levels = {int(attribute(each, "ilvl", "0")): each for each in (*children(kind, "lvl"), *listed.iter("{*}lvl"))}
        of_style = next((at for at, level in levels.items() if style and value(level, "pStyle") == style), 0)
        depth = min(int(attribute(looks.get("ilvl"), "val", str(of_style))), 8)
        if value(level := levels.get(depth), "numFmt") == "bullet":
            return "-", depth

        def start(at: int) -> int:
            return int(value(changes.get(at), "startOverride") or value(levels.get(at), "start", default="0"))

        counts = self._counts.setdefault(kind, {})
        if value(changes.get(depth), "startOverride") and (listed, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((listed, depth))
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        for deeper in [at for at in counts if at > depth and value(levels.get(at), "lvlRestart") != "0"]:
            del counts[deeper]

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            style = "1" if child(level, "isLgl") is not None else _NUMERALS.get(value(levels.get(at), "numFmt"), "1")
            return numeral(counts.setdefault(at, start(at)), style)

        return re.sub(r"%([1-9])", number, value(level, "lvlText")), depth
