"""Reads the styles of an OpenDocument part's text, lists and numbers."""

from collections.abc import Iterator

from ..package import Element, attribute, child, children, tag

_UNITS = {"year": "yy", "month": "m", "day": "d", "hours": "h", "minutes": "m", "seconds": "s", "day-of-week": "ddd"}


class OpenDocumentStyles:
    def __init__(self, *holders: Element | None) -> None:
        """Of styles that share a name, the one in the last holder counts."""
        listed = [style for holder in holders for style in children(holder)]
        self._named = {(attribute(each, "family", tag(each)), attribute(each, "name")): each for each in listed}
        self._known: dict[tuple[str, str], dict[str, str]] = {}
        self.outline = next((each for each in listed if tag(each) == "outline-style"), None)

    def looks(self, family: str, name: str) -> dict[str, str]:
        """Return a style's properties, over those of its parents."""
        if (family, name) not in self._known and (style := self._named.get((family, name))) is not None:
            self._known[family, name] = {}  # Styles may be each other's parents.
            own = {key.rpartition("}")[2]: given for each in (style, *children(style)) for key, given in each.items()}
            if font := own.get("font-name"):
                own["font-family"] = attribute(self._named.get(("font-face", font)), "font-family") or font
            self._known[family, name] = self.looks(family, own.get("parent-style-name", "")) | own
        return self._known.get((family, name), {})

    def list_style(self, name: str) -> Element | None:
        return self._named.get(("list-style", name))

    def format_code(self, family: str, style: str) -> str:
        """Return the style's way to show a number, as a spreadsheet's format code."""
        name = self.looks(family, style).get("data-style-name", "")
        kinds = ("number", "percentage", "currency", "date", "time")
        found = next((self._named[key] for kind in kinds if (key := (f"{kind}-style", name)) in self._named), None)
        code = "".join(_code_pieces(found))
        # A style with a condition itself formats the numbers that do not meet the condition.
        if (positive := attribute(child(found, "map"), "apply-style-name")) and found is not None:
            return f"{''.join(_code_pieces(self._named.get((tag(found), positive))))};{code}"
        return code


def _code_pieces(style: Element | None) -> Iterator[str]:
    for each in children(style):
        kind, is_long = tag(each), attribute(each, "style") == "long"
        if kind in ("text", "currency-symbol"):
            is_scale = "percentage" in tag(style)
            yield "".join(letter if letter == "%" and is_scale else f"\\{letter}" for letter in each.text or "")
        elif kind in ("number", "scientific-number") and (places := attribute(each, "decimal-places")):
            whole = "#,##0" if attribute(each, "grouping") == "true" else "0"
            yield f"{whole}.{'0' * min(int(places), 20)}".rstrip(".") + ("" if kind == "number" else "E+00")
        elif kind == "number":
            yield "General"
        elif kind == "month" and attribute(each, "textual") == "true":
            yield "mmmm" if is_long else "mmm"
        elif kind in _UNITS:
            yield _UNITS[kind] * (2 if is_long else 1)
        elif kind == "am-pm":
            yield "AM/PM"
