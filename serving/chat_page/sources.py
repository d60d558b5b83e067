"""Finds what a run consulted. It goes by the shape of the effects' results, so a plugin's effects count too."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...flows.engine.record import EffectRecord
from ...flows.values.json_values import as_text
from .markup import as_html, is_linkable

_EXCERPT_LENGTH = 600


class Source(NamedTuple):
    name: str
    # The excerpt is HTML, rendered from the Markdown that documents are read into.
    excerpt: str = ""
    url: str = ""


def sources_in(effect: EffectRecord) -> Iterator[Source]:
    """Yield the sources in an effect's result: passages, whole documents, search hits, or a page that was read."""
    match effect.end.result if effect.end and effect.end.error is None else None:
        case {"passages": [*passages]}:
            yield from (_passage(each) for each in passages if isinstance(each, dict) and "source" in each)
        case {"sources": [*names]}:
            yield from (Source(name) for name in names if isinstance(name, str))
        case {"title": title, "text": text} if "url" in effect.start.request:
            yield _page(effect.start.request["url"], title, text)
        case [*hits]:
            for hit in hits:
                if isinstance(hit, dict) and {"url", "title", "snippet"} <= hit.keys():
                    yield _page(hit["url"], hit["title"], hit["snippet"])


def _excerpt(value: Any) -> str:
    text = as_text(value)
    return as_html(text[:_EXCERPT_LENGTH] + ("…" if len(text) > _EXCERPT_LENGTH else ""))


def _passage(passage: dict[str, Any]) -> Source:
    place = passage.get("place") or (f"page {passage['page']}" if passage.get("page") else "")
    name = ", ".join(as_text(part) for part in (passage["source"], place) if part)
    return Source(name, _excerpt(passage.get("text", "")))


def _page(address: Any, title: Any, text: Any) -> Source:
    url = as_text(address)
    return Source(as_text(title or url), _excerpt(text), url if is_linkable(url) else "")
