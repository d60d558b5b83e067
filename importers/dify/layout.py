"""Lays out an imported Dify graph: its blocks are arranged afresh, each note above the block that it was beside."""

import json
from contextlib import suppress
from typing import Any

from ...flows.blocks.registry import Registry
from ...flows.diagram.arrange import arranged
from ...flows.diagram.text_wrapping import text_width
from ...flows.document.flow import Flow, Note, note_key
from .app import DifyNode
from .parts import ConvertedNode


def laid_out(flow: Flow, registry: Registry, parts: list[ConvertedNode], notes: list[DifyNode]) -> Flow:
    """Return the flow arranged. In the pins view, a data wire that passes other blocks is a label at each end."""
    follows = {wire[::2] for wire in flow.wires("events")}
    labels = tuple(str(wire) for wire in flow.wires("data") if wire[::2] not in follows)
    made = {str(number): _note(node) for number, node in enumerate(notes, 1)}
    layout = {name: part.node.position for part in parts for name in (*part.joins, *part.blocks)}
    layout |= {note_key(key): node.position for key, node in zip(made, notes, strict=True)}
    return arranged(flow.changed(labels=labels, notes=made, layout=layout), registry, "cards")


def _note(node: DifyNode) -> Note:
    text = str(node.data.get("text", ""))
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        text = _plain(json.loads(text)["root"]).strip()
    if node.data.get("showAuthor") and node.data.get("author"):
        text = f"{text}\n— {node.data.get('author')}".strip()
    width = int(max(260, min(node.size[0], 700)))
    lines = sum(1 + int(text_width(line, 13) // (width - 30)) for line in text.split("\n"))
    return Note(text=text, width=width, height=min(24 + 20 * lines, 100_000))


def _plain(element: dict[str, Any]) -> str:
    """Return the plain text of the rich text that Dify's note editor saves."""
    inner = element.get("text") or "".join(map(_plain, element.get("children", ())))
    ending = {
        "paragraph": "\n",
        "listitem": "\n",
        "linebreak": "\n",
        "link": (f" ({element.get('url')})" if element.get("url") != inner else ""),
    }
    return ("• " if element.get("type") == "listitem" else "") + inner + ending.get(element.get("type", ""), "")
