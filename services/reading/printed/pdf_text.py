"""Reads the letters, rules and form values of a PDF's page, with their places."""

import ctypes
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2.raw as pdfium

from ..contents import Omissions
from ..symbols import as_drawn
from ..text_runs import CHECKED, UNCHECKED
from .layout import page_text
from .phrases import Glyphs, Phrase, Rule, joined_up

# PDFium puts these in place of a hyphen at the end of a line.
_HYPHENS = (0x2, 0xFFFE)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
_THICKEST_RULE, _MOST_RULES = 2.5, 2000
_FORM_SIZE = 10


class PageText:
    def __init__(self, page: Any, omissions: Omissions) -> None:
        self._page, self._omissions, self._rules = page, omissions, list[Rule]()
        # Phrases are kept by their angle in degrees, since a stamp or a label at the side is read by itself.
        self._phrases: dict[int, list[Phrase]] = defaultdict(list)
        self.letters = self.unreadable = self.pictures = self.paths = 0
        self.picture_share = 0.0
        self._read_shapes()
        values = list(self._annotations())
        self._read_letters()
        self._values = [Phrase.of(piece, -1) for piece in values]

    def text(self) -> str:
        turned = {angle: joined_up(phrases) for angle, phrases in self._phrases.items()}
        turned.setdefault(self._page.get_rotation(), []).extend(self._values)
        ranked = sorted(turned, key=lambda angle: -sum(len(phrase.pieces) for phrase in turned[angle]))
        return "\n\n".join(page_text(turned[angle], () if angle else self._rules) for angle in ranked).strip()

    def _read_shapes(self) -> None:
        width, height = self._page.get_size()
        for shape in self._page.get_objects([pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE]):
            bounds, holder = shape.get_bounds(), shape.container
            while holder:
                bounds, holder = holder.get_matrix().on_rect(*bounds), holder.container
            left, bottom, right, top = bounds
            if shape.type == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.pictures += 1
                self.picture_share += (right - left) * (top - bottom) / max(width * height, 1)
                continue
            self.paths += 1
            if top - bottom < _THICKEST_RULE < right - left and len(self._rules) < _MOST_RULES:
                self._rules.append(Rule(left, right, -(top + bottom) / 2))

    def _read_letters(self) -> None:
        letters = self._page.get_textpage()
        raw, box, matrix = letters.raw, pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        x, y, last = ctypes.c_double(), ctypes.c_double(), None
        rules = defaultdict[int, list[Rule]](list)
        for rule in self._rules:
            rules[int(rule.height // 4)].append(rule)
        for at in range(letters.count_chars()):
            code = pdfium.FPDFText_GetUnicode(raw, at)
            if chr(code % 0x110000).isspace():
                if last and not pdfium.FPDFText_IsGenerated(raw, at) and not (before := last.pieces[-1]).text.isspace():
                    last.add(before._replace(text=" "))
                continue
            text = self._letter(raw, at, code)
            pdfium.FPDFText_GetLooseCharBox(raw, at, box)
            pdfium.FPDFText_GetMatrix(raw, at, matrix)
            pdfium.FPDFText_GetCharOrigin(raw, at, x, y)
            size = abs(pdfium.FPDFText_GetFontSize(raw, at)) * math.hypot(matrix.c, matrix.d) or 1
            angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 15) * 15 % 360
            left, right, _ = _turned(angle, box.left, box.bottom, box.right, box.top)
            baseline = _turned(angle, x.value, y.value, x.value, y.value)[2]
            # A line through the middle of a letter strikes it out.
            top, bottom, middle = baseline - 0.5 * size, baseline - 0.15 * size, (left + right) / 2
            near = (rule for key in range(int(top // 4), int(bottom // 4) + 1) for rule in rules.get(key, ()))
            struck = (
                bool(rules)
                and not angle
                and size < 200
                and any(top < rule.height < bottom and rule.left < middle < rule.right for rule in near)
            )
            piece, phrases = Glyphs(text, left, right, baseline, size, struck), self._phrases[angle]
            if last and phrases[-1:] == [last] and last.takes(piece):
                last.add(piece)
            else:
                phrases.append(last := Phrase.of(piece, at))
        letters.close()

    def _letter(self, letters: Any, at: int, code: int) -> str:
        self.letters += 1
        if code in _HYPHENS and pdfium.FPDFText_IsHyphen(letters, at):
            return "-"
        is_unmapped = pdfium.FPDFText_HasUnicodeMapError(letters, at) == 1
        if not is_unmapped and not 0xF020 <= code <= 0xF0FF and 0x20 <= code < 0x110000:
            return chr(code).translate(_LIGATURES)
        pdfium.FPDFText_GetFontInfo(letters, at, name := ctypes.create_string_buffer(128), len(name), None)
        font = name.value.decode("latin-1").lower()
        if 0x20 <= code % 0xF000 <= 0xFF and ("wingdings" in font or "symbol" in font):
            # LibreOffice draws both with one font of its own, whose name does not say which was meant.
            is_wingdings = "wingdings" in font or ("open" in font and code % 0xF000 in b"\xa7\xa8\xfb\xfc\xfd\xfe")
            return as_drawn(chr(code), "wingdings" if is_wingdings else "symbol", self._omissions)
        self.unreadable += 1
        return "\ufffd"

    def _annotations(self) -> Iterator[Glyphs]:
        """Yield what was typed into the form or onto the page."""
        page, box = self._page, pdfium.FS_RECTF()
        for at in range(pdfium.FPDFPage_GetAnnotCount(page)):
            note = pdfium.FPDFPage_GetAnnot(page, at)
            kind, text = pdfium.FPDFAnnot_GetSubtype(note), ""
            pdfium.FPDFAnnot_GetRect(note, box)
            bottom, top = sorted((box.bottom, box.top))
            if pdfium.FPDFAnnot_GetFlags(note) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
                kind = None
            if kind == pdfium.FPDF_ANNOT_WIDGET:
                text = (
                    _field_value(page.formenv, note)
                    if page.formenv
                    else _string(pdfium.FPDFAnnot_GetStringValue, note, b"V")
                )
            elif kind == pdfium.FPDF_ANNOT_FREETEXT:
                text = _string(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
            elif kind == pdfium.FPDF_ANNOT_STRIKEOUT and top - bottom < 3 * _FORM_SIZE:
                self._rules.append(Rule(box.left, box.right, -(top + bottom) / 2))
            elif kind not in (None, pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP):
                self._omissions["comment"] += 1
            pdfium.FPDFPage_CloseAnnot(note)
            if text.strip():
                left, right, low = _turned(page.get_rotation(), box.left, bottom, box.right, top)
                high = -_turned((page.get_rotation() + 180) % 360, box.left, bottom, box.right, top)[2]
                # One line stands in the middle of its box, and several start at its top.
                baseline = min((low + high) / 2, high + 1.3 * _FORM_SIZE) + 0.3 * _FORM_SIZE
                yield Glyphs(" ".join(text.split()), left, right, baseline, _FORM_SIZE)


def _turned(angle: int, left: float, bottom: float, right: float, top: float) -> tuple[float, float, float]:
    """Return a box's left, right and lower edge for a reader who has turned the page by that angle."""
    if not angle:
        return left, right, -bottom
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    corners = [(x, y) for x in (left, right) for y in (bottom, top)]
    along = [x * cosine + y * sine for x, y in corners]
    return min(along), max(along), max(x * sine - y * cosine for x, y in corners)


def _field_value(form: Any, field: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, field)
    if kind in (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON):
        return CHECKED if pdfium.FPDFAnnot_IsChecked(form, field) else UNCHECKED
    if (
        kind == pdfium.FPDF_FORMFIELD_TEXTFIELD
        and pdfium.FPDFAnnot_GetFormFieldFlags(form, field) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return ""
    options = range(max(pdfium.FPDFAnnot_GetOptionCount(form, field), 0))
    chosen = (at for at in options if pdfium.FPDFAnnot_IsOptionSelected(form, field, at))
    labels = ", ".join(_string(pdfium.FPDFAnnot_GetOptionLabel, form, field, at) for at in chosen)
    return labels or _string(pdfium.FPDFAnnot_GetFormFieldValue, form, field)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    """Fetch a string from PDFium, which first tells its length and then writes it as UTF-16."""
    buffer = ctypes.create_string_buffer(max(get(*arguments, None, 0), 2))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
