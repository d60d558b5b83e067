"""Superscripts and subscripts, which converters join to the text before them: a million would read as 106."""

import html
import io
import re
from xml.sax import SAXException
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

# These stand on both sides of such text while a converter works. Unicode keeps them free for a use like this.
RAISED, LOWERED = "\ufdd0", "\ufdd1"
_MARKED = re.compile(f"([{RAISED}{LOWERED}])([^{RAISED}{LOWERED}\n]*)\\1")
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|[\W_]*")
_MAY_HAVE_ANY = re.compile(rb"""vertAlign|rStyle|baseline=["'](?!0["'])|text-position|text:span|<su[pb]\b""")
_MARKS = {"sup": RAISED, "super": RAISED, "superscript": RAISED, "sub": LOWERED, "subscript": LOWERED}


def with_signs(text: str) -> str:
    """10^6 and 101_2 for what is marked. 1st and CO2 stay as people type them, so that a search finds them."""

    def signed(found: re.Match[str]) -> str:
        mark, inner = found.groups()
        before, after = text[max(found.start() - 3, 0) : found.start()].rstrip("*"), text[found.end() : found.end() + 1]
        if _NEEDS_NO_SIGN.fullmatch(inner) or (mark == LOWERED and not before[-1:].isdigit()):
            return inner
        return f"{'^' if mark == RAISED else '_'}{inner}{' ' * after.isdigit()}"

    text = text.replace(2 * RAISED, "").replace(2 * LOWERED, "")  # editors cut a word into runs anywhere
    return _MARKED.sub(signed, text).replace(RAISED, "").replace(LOWERED, "")


def marked_xml(xml: bytes, styles: dict[str, str]) -> bytes:
    """A part of an Office, OpenDocument or EPUB file. `styles` gathers the mark of each style from part to part."""
    from defusedxml.sax import parseString

    if not _MAY_HAVE_ANY.search(xml):
        return xml
    marker = _Marker(written := io.StringIO(), styles)
    try:
        # XHTML names a DTD, which the parser does not fetch.
        parseString(xml, marker, forbid_external=False)  # pyright: ignore[reportArgumentType]
    except (SAXException, ValueError, LookupError):  # the converter forgives more
        return xml
    return written.getvalue().encode() if marker.has_marked else xml


class _Marker(XMLGenerator):
    def __init__(self, out: io.StringIO, styles: dict[str, str]) -> None:
        super().__init__(out, "utf-8", short_empty_elements=True)
        self.has_marked = False
        self._styles, self._style = styles, ""
        # The mark of each open element, and that of Office's current run, whose properties come before its text.
        self._open, self._run = [""], ""

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        super().startElement(name, attrs)
        values, mark = {_local(key): value for key, value in attrs.items()}, self._open[-1]
        match tag := _local(name):
            case "style":
                self._style = values.get("styleId") or values.get("name", "")
                self._styles.pop(self._style, None)
            case "text-properties" if "text-position" in values:
                self._styles[self._style] = _mark_for(values["text-position"])
            case "vertAlign" if self._style:
                self._styles[self._style] = _mark_for(values.get("val", ""))
            case "vertAlign":
                self._run = _mark_for(values.get("val", ""))
            case "rPr" if "baseline" in values:
                self._run = _mark_for(values["baseline"])
            case "rStyle":
                self._run = self._styles.get(values.get("val", ""), "")
            case "r" | "fld" | "si" | "is":
                self._run = ""
            case "t":
                mark = self._run
            case "span":
                mark = self._styles.get(values.get("style-name", ""), mark)
            case "sup" | "sub" if ":" not in name:  # those of an equation have a prefix, and are read well
                mark = _MARKS[tag]
            case "p":  # a footnote's text lies within its raised number
                mark = self._run = ""
        self._open.append(mark)

    def endElement(self, name: str) -> None:
        super().endElement(name)
        self._open.pop()
        if _local(name) == "style":
            self._style = ""

    def characters(self, content: str) -> None:
        mark = self._open[-1] if content.strip() else ""
        self.has_marked |= bool(mark)
        super().characters(f"{mark}{content}{mark}")

    def skippedEntity(self, name: str) -> None:
        self.characters(html.unescape(f"&{name};"))


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _mark_for(position: str) -> str:
    """It is a word, or a height above the line."""
    if height := re.match(r"(-?)0*[1-9]", position):
        return LOWERED if height[1] else RAISED
    return _MARKS.get(position.partition(" ")[0], "")
