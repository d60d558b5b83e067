"""Reads PowerPoint's pptx, slide by slide."""

from collections.abc import Iterator

from ..contents import DocumentPart, require_few, require_short
from ..package import Element, Package, child, children
from ..text_runs import joined, paragraph
from .drawings import Drawings


def read_slides(package: Package, main: str) -> list[DocumentPart]:
    listed = [package.target(main, each) for each in children(child(package.xml(main), "sldIdLst"))]
    require_few(package.name, len(listed))
    parts, length, layouts = [], 0, dict[str, list[str]]()
    for number, slide in enumerate(listed, 1):
        parts.append(
            DocumentPart(joined(_blocks(package, slide, number, layouts)), number, f"slide {number}", "markdown")
        )
        require_short(package.name, length := length + len(parts[-1].text))
    return parts


def _blocks(package: Package, part: str, number: int, layouts: dict[str, list[str]]) -> Iterator[str]:
    if part not in package:
        raise ValueError(f"slide {number} is missing")
    slide, drawings = package.xml(part), Drawings(package, part, number)
    titles = [shape for shape in _shapes(slide) if _role(shape) in ("title", "ctrTitle")]
    yield from (paragraph(joined(drawings.blocks(shape)), heading=1) for shape in titles)
    if slide.get("show") in ("0", "false"):
        yield "(This slide is hidden in the show.)"
    for shape in _shapes(slide):
        if shape not in titles:
            yield from drawings.blocks(shape)
    yield from _inherited(package, part, slide, layouts)
    notes = package.related(part, "notesSlide")
    for shape in _shapes(package.xml(notes)):
        if _role(shape) in ("body", None) and (text := joined(Drawings(package, notes).blocks(shape))):
            yield f"Notes: {text}"
    package.omissions["comment"] += len(package.xml(package.related(part, "comments")))


def _inherited(package: Package, part: str, root: Element, known: dict[str, list[str]]) -> list[str]:
    """Return the text that a slide's layout and master put on it. Their placeholders hold only prompts."""
    above = package.related(part, "slideLayout" if root.tag.endswith("}sld") else "slideMaster")
    if not above or root.get("showMasterSp") in ("0", "false"):
        return []
    if above not in known:
        layout, drawings, known[above] = package.xml(above), Drawings(package, above), []
        own = [block for shape in _shapes(layout) if _role(shape) is None for block in drawings.blocks(shape)]
        known[above] = own + _inherited(package, above, layout, known)
    return known[above]


def _shapes(root: Element) -> Iterator[Element]:
    return children(child(root, "cSld", "spTree"))


def _role(shape: Element) -> str | None:
    """Return the kind of placeholder that a shape is, or None if it is not one."""
    found = shape.find("*/{*}nvPr/{*}ph")
    return None if found is None else found.get("type", "body")
