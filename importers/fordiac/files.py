"""Reads 4diac's XML, and finds the file of a type."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from ...common.errors import UserError
from ...common.files import read_bytes

MAX_XML_BYTES = 20_000_000
_MAX_FOLDERS_SEARCHED = 5000
_LIBRARY_NAMES = ("type library", "typelib")


def read_xml(path: Path) -> Element:
    """Parse an XML file. A DOCTYPE is allowed, since most files name one, but is never fetched."""
    content = read_bytes(path, MAX_XML_BYTES)
    if not content.strip():
        raise UserError(f"{path} is empty.")
    try:
        return fromstring(content.lstrip(b" \t\r\n"))
    except DefusedXmlException as error:
        raise UserError(f"{path} declares XML entities, which are not expanded. Remove them.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not valid XML, as a 4diac file is: {error}.") from error


def short_name(type_name: str) -> str:
    """Return a type's name without its package: E_CTU for iec61499::events::E_CTU."""
    return type_name.rpartition("::")[2].strip()


class TypeFiles:
    """Finds the file of a type. A project's own library comes first, since types of the same name can differ."""

    def __init__(self, imported: Path, further: Sequence[Path]) -> None:
        for folder in further:
            if not folder.is_dir():
                raise UserError(f"{folder} is not a folder of types.")
        here = imported.resolve().parent
        around = [folder for folder in here.parents if folder.name.lower() in _LIBRARY_NAMES]
        self._folders = [
            here / "Type Library",
            *([here] if imported.suffix.lower() != ".sys" else ()),
            *around,
            *further,
            here,
        ]
        self._listed = cache(_listed)

    def find(self, type_name: str) -> Path | None:
        *package, name = type_name.casefold().split("::")
        for folder in self._folders:
            found = self._listed(folder).get(name.strip(), [])
            found = [path for path in found if package[-1:] == [path.parent.name.casefold()]] or found
            nearest = [path for path in found if len(path.parts) == min(len(other.parts) for other in found)]
            if len({read_bytes(path, MAX_XML_BYTES) for path in nearest}) > 1:
                raise UserError(f"two files define it differently: {nearest[0]} and {nearest[1]}")
            if nearest:
                return nearest[0]
        return None


def _listed(folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for parent, folders, names in islice(os.walk(folder), _MAX_FOLDERS_SEARCHED):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith((".fbt", ".sub")):
                found[name[:-4].casefold()].append(Path(parent, name))
    return found
