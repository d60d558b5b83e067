"""Reads an EPUB, which is web pages in a zip."""

from ...common.errors import UserError
from ...common.text import decoded
from .contents import Contents, DocumentPart, require_short
from .package import Package, attribute, beside
from .text_runs import joined
from .web_pages import read_html


def read_book(package: Package) -> Contents:
    main = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    book = package.xml(main)
    files = {item.get("id"): beside(main, item.get("href", "")) for item in book.iter("{*}item")}
    sealed = {each.get("URI") for each in package.xml("META-INF/encryption.xml").iter("{*}CipherReference")}
    texts, notices, length = [], [], 0
    for chapter in (files[entry.get("idref")] for entry in book.iter("{*}itemref")):
        if chapter in sealed:
            raise UserError(f"{package.name} is locked by its seller, and cannot be read.")
        read = read_html(package.name, decoded(package.content(chapter)) or "")
        texts.append(read.parts[0].text.strip())
        notices += read.notices
        require_short(package.name, length := length + len(texts[-1]))
    return Contents([DocumentPart(joined(texts), form="markdown")], list(dict.fromkeys(notices)))
