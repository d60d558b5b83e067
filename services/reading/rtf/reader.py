"""Follows RTF's control words, and writes the text that they show."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ..contents import Contents, DocumentPart, Omissions
from ..numerals import numeral
from ..office.equations import equation
from ..office.fields import drawn_from, link_in
from ..package import Element
from ..symbols import as_drawn, is_symbol_font
from ..text_runs import CHECKED, LOWERED, RAISED, UNCHECKED, TextRun, joined
from ..web_pages import known_encoding
from .groups import Group, Word, parsed
from .story import Story

_CHARACTERS = {"tab": "\t", "line": "\n", "page": "\n", "column": "\n", "~": "\u00a0", "_": "-", "emdash": "—"}
_CHARACTERS |= {"endash": "–", "bullet": "•", "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_CHARACTERS |= {"nestcell": "; "} | dict.fromkeys(("emspace", "enspace", "qmspace"), " ")
_CHARACTERS |= {f"{kind}tabq{side}": "\t" for kind in ("pmar", "pind") for side in "lcr"}
_UNSHOWN = {"fonttbl", "colortbl", "stylesheet", "info", "nonshppict", "nonesttables", "shprslt", "sp", "xe", "tc"}
_SHOWN_THOUGH_OPTIONAL = {"shppict", "shpinst", "shpgrp", "do", "ud"}
_CODE_PAGES = {77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255}
_CODE_PAGES |= {0: 1252, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}
# This is in half points. A smaller shift only evens out a line.
_LEAST_SHIFT = 4
# A form field has this result while it still has its default.
_DEFAULT_RESULT = 25


@dataclass
class _Looks:
    font: int | None = None
    shift: str = ""
    struck: bool = False
    hidden: bool = False
    deleted: bool = False
    capitals: bool = False
    link: str = ""
    # This many characters follow each Unicode one, for programs that do not know it.
    stand_ins: int = 1
    in_table: bool = False
    heading: int = 0
    depth: int = 0


def read_rtf(name: str, content: bytes) -> Contents:
    reader = _Reader(root := parsed(content))
    body = reader.text_of(root, _Looks())
    text = joined([*reader.margins["header"], body, *reader.margins["footer"]])
    return Contents([DocumentPart(text, form="markdown")], reader.omissions.notices(name))


class _Reader:
    def __init__(self, root: Group) -> None:
        self.omissions, self.margins = Omissions(), {"header": dict[str, None](), "footer": dict[str, None]()}
        self._note_counts, self._merge, words = Counter[bool](), "", root.words()
        self._encoding = _encoding(
            words.get("ansicpg") or (10000 if "mac" in words else 437 if "pc" in words else 1252)
        )
        self._default_font, self._fonts = words.get("deff"), dict[int | None, tuple[str, str]]()
        for table in root.within("fonttbl"):
            for font in [each for each in table if isinstance(each, Group)] or [table]:
                page = _CODE_PAGES.get(charset) if (charset := font.words().get("fcharset")) is not None else None
                self._fonts[font.words().get("f")] = _name_of(font), _encoding(page) if page else self._encoding
        styles = (each for sheet in root.within("stylesheet") for each in sheet if isinstance(each, Group))
        named = ((style.words().get("s"), re.fullmatch(r"heading (\d)", _name_of(style).lower())) for style in styles)
        self._headings = {number: int(found[1]) for number, found in named if found}

    def text_of(self, group: Group, looks: _Looks) -> str:
        self._walk(group, _Looks(looks.font, stand_ins=looks.stand_ins), story := Story())
        return story.text()

    def _walk(self, group: Group, looks: _Looks, story: Story) -> None:
        looks, skip = replace(looks), 0
        for item in group:
            if isinstance(item, Group):
                skip = 0
                self._group(item, looks, story)
            elif isinstance(item, bytes):
                font, encoding = self._font(looks)
                self._write(
                    item[skip:].decode("latin-1" if is_symbol_font(font) else encoding, "replace"), looks, story
                )
                skip = max(skip - len(item), 0)
            elif item.name == "u" and item.number is not None:
                self._write(chr(item.number % 65536), looks, story)
                skip = looks.stand_ins
            elif skip:
                skip -= 1
            elif item.name in _CHARACTERS:
                self._write(_CHARACTERS[item.name], replace(looks, font=-1), story)
            else:
                self._structure(item, looks, story)
                _format(item, looks)

    def _font(self, looks: _Looks) -> tuple[str, str]:
        """Return the current font's name and encoding."""
        return self._fonts.get(self._default_font if looks.font is None else looks.font, ("", self._encoding))

    def _write(self, text: str, looks: _Looks, story: Story) -> None:
        if looks.deleted:
            self.omissions["tracked deletion"] += 1
        elif not looks.hidden:
            font, _ = self._font(looks)
            text = as_drawn(text.replace("\r", "\n"), font, self.omissions)
            story.runs.append(TextRun(text.upper() if looks.capitals else text, looks.shift, looks.struck, looks.link))

    def _structure(self, word: Word, looks: _Looks, story: Story) -> None:
        match word.name:
            case "par" | "sect":
                story.end_paragraph(looks.depth, looks.heading, in_table=looks.in_table)
            case "cell":
                story.end_cell()
            case "row":
                story.end_row()
            case "trowd":
                story.edges = []
            case "clvmgf" | "clvmrg" | "clmgf" | "clmrg":
                self._merge = word.name
            case "cellx":
                story.edges.append((word.number or 0, self._merge))
                self._merge = ""
            case "s":
                looks.heading = self._headings.get(word.number, 0)

    def _group(self, group: Group, looks: _Looks, story: Story) -> None:
        match name := group.name:
            case "field":
                self._field(group, looks, story)
            case "footnote":
                is_endnote = "ftnalt" in group.words()
                self._note_counts[is_endnote] += 1
                mark = f"[^{numeral(self._note_counts[is_endnote], 'i' if is_endnote else '1')}]"
                story.runs.append(TextRun(mark))
                story.asides.append(f"{mark}: {self.text_of(group, looks)}")
            case "listtext" | "pntext":
                label = self.text_of(group, looks)
                story.label = label if any(map(str.isalnum, label)) and label != "o" else "-"
            case "shptxt" | "dptxbxtext":
                story.asides.append(self.text_of(group, looks))
            case "mmath":
                story.runs.append(TextRun(f" {equation(self._as_xml(group, looks)).strip()} "))
            case "pict" | "object" | "annotation":
                self.omissions[{"pict": "picture", "object": "embedded object"}.get(name, "comment")] += 1
            case "upr":  # It holds the same text twice, the second time in Unicode.
                self._walk(Group(group.within("ud")), looks, story)
            case "nesttableprops":
                story.runs.append(TextRun("\n"))
            case _ if re.fullmatch("(header|footer)[lrf]?", name):
                self.margins[name[:6]][self.text_of(group, looks)] = None
            case _ if name not in _UNSHOWN and (not group.is_optional or name in _SHOWN_THOUGH_OPTIONAL):
                self._walk(group, looks, story)

    def _field(self, group: Group, looks: _Looks, story: Story) -> None:
        parts = {each.name: each for each in group if isinstance(each, Group)}
        code, form = self.text_of(parts.get("fldinst", Group()), looks), next(group.within("formfield"), Group())
        words = form.words() | {
            key: given for each in form if isinstance(each, Group) for key, given in each.words().items()
        }
        chosen = (
            words.get("ffdefres") if words.get("ffres", _DEFAULT_RESULT) == _DEFAULT_RESULT else words["ffres"]
        ) or 0
        if code.startswith("FORMCHECKBOX") and words:
            story.runs.append(TextRun(CHECKED if chosen else UNCHECKED))
        elif entries := [self.text_of(entry, looks) for entry in form.within("ffl")]:
            story.runs.append(TextRun("".join(entries[chosen : chosen + 1])))
        else:
            before = len(story.runs), len(story.blocks), len(story.asides)
            self._walk(parts.get("fldrslt", Group()), replace(looks, link=link_in(code) or looks.link), story)
            if before == (len(story.runs), len(story.blocks), len(story.asides)):
                story.runs.append(TextRun(drawn_from(code, self.omissions)))

    def _as_xml(self, group: Group, looks: _Looks) -> Element:
        """Convert an equation to Word's own elements, which RTF writes as groups whose word starts with m."""
        element = etree.Element(group.name[1:] if re.fullmatch(r"m[a-zA-Z]+", group.name) else "r")
        if element.tag.endswith("hr"):
            element.set("val", self.text_of(group, looks))
        elif element.tag == "r" and not any(isinstance(each, Group) and each.name[:1] == "m" for each in group):
            etree.SubElement(element, "t").text = self.text_of(group, looks)
        else:
            inner = (each for each in group if isinstance(each, Group) and each.name != "mmathPict")
            element.extend(self._as_xml(each, looks) for each in inner)
        return element


def _format(word: Word, looks: _Looks) -> None:
    is_on = word.number != 0
    match word.name:
        case "f":
            looks.font = word.number
        case "uc":
            looks.stand_ins = word.number or 0
        case "super" | "sub" | "nosupersub":
            looks.shift = {"super": RAISED, "sub": LOWERED}.get(word.name, "") if is_on else ""
        case "up" | "dn" if word.number is None or word.number >= _LEAST_SHIFT:
            looks.shift = RAISED if word.name == "up" else LOWERED
        case "up" | "dn" if not is_on:
            looks.shift = ""
        case "strike" | "striked":
            looks.struck = is_on
        case "v":
            looks.hidden = is_on
        case "deleted" | "mvf":
            looks.deleted = is_on
        case "caps":
            looks.capitals = is_on
        case "plain":
            looks.font, looks.shift = None, ""
            looks.struck = looks.hidden = looks.deleted = looks.capitals = False
        case "pard":
            looks.in_table, looks.heading, looks.depth = False, 0, 0
        case "intbl":
            looks.in_table = True
        case "outlinelevel" if (word.number or 0) < 9:
            looks.heading = (word.number or 0) + 1
        case "ilvl":
            looks.depth = min(word.number or 0, 8)


def _encoding(page: int) -> str:
    return known_encoding("mac-roman" if page == 10000 else f"cp{page}") or "cp1252"


def _name_of(group: Group) -> str:
    return b"".join(item for item in group if isinstance(item, bytes)).decode("latin-1").partition(";")[0].strip()
