"""Opens an Office, OpenDocument or EPUB file, which is a zip of XML parts."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from urllib.parse import unquote

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ...common.errors import UserError
from .contents import MAX_UNPACKED_BYTES, Omissions, locked

Element = Any
_SAFELY = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}
# These newer kinds of content are read. For any other, the file's fallback is taken.
_UNDERSTOOD = {"wps", "wpg", "wpc", "w14", "a14", "p14", "v"}


class Relation(NamedTuple):
    kind: str
    # The target is the name of a part, or an address outside the file.
    target: str


class Package:
    def __init__(self, name: str, content: bytes, limit: int = MAX_UNPACKED_BYTES) -> None:
        self.name, self.omissions = name, Omissions()
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        entries = self._archive.infolist()
        if sum(entry.file_size for entry in entries) > limit:
            raise UserError(f"{name} unpacks to more than the limit of {limit // 1_000_000:,} MB.")
        if any(entry.flag_bits & 1 for entry in entries):
            raise locked(name)
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            # zipfile cannot unpack the others within a limit.
            raise UserError(f"{name} is packed in a way that no office program writes. Save it again.")
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in entries}
        self._relations: dict[str, dict[str, Relation]] = {}

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._entries

    def content(self, part: str) -> bytes:
        with self._open(part) as file:
            # With no size, a read could unpack more than is declared.
            return file.read(self._entries[part.lower()].file_size)

    def xml(self, part: str) -> Element:
        """Return the part's root, or an empty element if there is no such part."""
        if part not in self:
            return etree.Element("missing")
        with self._open(part) as file:
            return etree.parse(file, etree.XMLParser(**_SAFELY)).getroot()

    def stream(self, part: str, *tags: str) -> Iterator[Element]:
        """Yield the elements of those names one by one, so that a large part is never held whole."""
        with self._open(part) as file:
            for _, element in etree.iterparse(file, tag=[f"{{*}}{name}" for name in tags], **_SAFELY):
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]

    def relations(self, part: str) -> dict[str, Relation]:
        """Return what an Office part refers to, by id. The part "" is the package itself."""
        if part not in self._relations:
            folder, name = posixpath.split(part)
            found = self._relations[part] = {}
            for link in self.xml(posixpath.join(folder, "_rels", f"{name}.rels")):
                target = link.get("Target", "")
                target = target if link.get("TargetMode") == "External" else beside(part, target)
                found[link.get("Id")] = Relation(link.get("Type", "").rpartition("/")[2], target)
        return self._relations[part]

    def related(self, part: str, kind: str) -> str:
        return next((link.target for link in self.relations(part).values() if link.kind == kind), "")

    def target(self, part: str, element: Element, key: str = "id") -> str:
        """Return what the element's relation leads to, or "" if it has none."""
        given = (value for name, value in element.items() if name.endswith(f"relationships}}{key}"))
        link = self.relations(part).get(next(given, ""))
        return link.target if link else ""

    def _open(self, part: str) -> IO[bytes]:
        if part not in self:
            raise ValueError(f"it has no part '{part}'")
        return self._archive.open(self._entries[part.lower()])


def beside(part: str, path: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(path))).lstrip("/")


def tag(element: Element) -> str:
    """Return an element's name without its namespace, since the strict form of each format has other namespaces."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str, default: str = "") -> str:
    if element is not None:
        for key, value in element.items():
            if key.rpartition("}")[2] == name:
                return value
    return default


def child(element: Element | None, *path: str) -> Element | None:
    return None if element is None else element.find("/".join(f"{{*}}{name}" for name in path))


def value(element: Element | None, *path: str, default: str = "") -> str:
    return attribute(child(element, *path), "val", default)


def children(element: Element | None, *names: str) -> Iterator[Element]:
    """Yield an element's children, or those of the given names. Of alternate content, one version is taken."""
    for each in () if element is None else element:
        if tag(each) == "AlternateContent":
            usable = (one for one in each if _UNDERSTOOD.issuperset(one.get("Requires", "").split()))
            yield from children(next(usable, None), *names)
        elif not names or tag(each) in names:
            yield each
