"""Reads a Dify file as far as its nodes and edges."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.document.flow import Position
from .fields import Fields

MAX_NODES, MAX_EDGES = 2000, 10_000
_WITHOUT_GRAPH = {"chat": "chatbot", "agent-chat": "agent", "completion": "text generator"}
_OTHER_FILES = {
    ("blocks",): "a promptblocks flow, which opens as it is",
    ("prompt", "qa"): "a task file, for `promptblocks optimize`",
    ("nodes", "connections"): "an n8n workflow",
    ("rag_pipeline",): "a Dify knowledge pipeline",
    ("services",): "a Compose file",
    ("jobs",): "a CI workflow",
    ("openapi",): "an OpenAPI document",
}


@dataclass(frozen=True)
class DifyNode:
    id: str
    kind: str
    title: str
    data: Fields
    # `parent` is the iteration or loop that the node lies in, and `position` is its place there.
    parent: str
    position: Position
    size: tuple[float, float]


class Edge(NamedTuple):
    source: str
    handle: str
    target: str


@dataclass(frozen=True)
class App:
    about: Fields
    version: str
    workflow: Fields
    nodes: dict[str, DifyNode]
    edges: list[Edge]


def require_workflow(raw: Any, path: Path) -> None:
    if not isinstance(raw, dict) or not raw:
        kind = "empty" if not raw else "a list" if isinstance(raw, list) else "plain text"
        raise UserError(f"{path} is not a Dify workflow: it is {kind}.")
    if not isinstance(raw.get("app"), dict) and not ("workflow" in raw and "rag_pipeline" not in raw):
        known = next((what for keys, what in _OTHER_FILES.items() if all(key in raw for key in keys)), None)
        what = f"it is {known}" if known else f"it has no `app` and `workflow`, but {one_line(', '.join(raw), 100)}"
        raise UserError(f"{path} is not a Dify workflow: {what}.")
    if (
        mode := Fields(raw.get("app") if isinstance(raw.get("app"), dict) else None, "app").get("mode")
    ) and not raw.get("workflow"):
        kind = _WITHOUT_GRAPH.get(str(mode), f"app of the mode '{one_line(str(mode), 40)}'")
        raise UserError(f"{path} is a Dify {kind}, which has no graph. Only a workflow or a chatflow can be imported.")


def app_of(raw: dict[str, Any]) -> App:
    whole = Fields(raw, "the file")
    graph = whole.part("workflow").part("graph")
    if len(graph.items("nodes")) > MAX_NODES or len(graph.items("edges")) > MAX_EDGES:
        raise UserError(f"It is too large: the limits are {MAX_NODES:,} nodes and {MAX_EDGES:,} edges.")
    nodes: dict[str, DifyNode] = {}
    for number, entry in enumerate(graph.parts("nodes"), 1):
        try:
            node = _node(entry)
        except UserError as error:
            raise UserError(f"Node {number}: {error}") from None
        if not node.id or node.id in nodes:
            raise UserError(f"Node {number} has no `id`, or that of another node.")
        nodes[node.id] = node
    if not nodes:
        raise UserError("It is a Dify app with no graph: `workflow.graph` has no nodes.")
    edges = (Edge(e.text("source"), e.text("sourceHandle", "source"), e.text("target")) for e in graph.parts("edges"))
    return App(whole.part("app"), whole.text("version"), whole.part("workflow"), nodes, list(dict.fromkeys(edges)))


def _node(entry: Fields) -> DifyNode:
    data, place = entry.part("data"), entry.part("position")
    kind = "note" if entry.text("type") == "custom-note" else data.text("type")
    return DifyNode(
        *(entry.text("id"), kind, _readable(data.text("title").strip()) or kind, data),
        parent=entry.text("parentId"),
        position=(place.number("x", 0), place.number("y", 0)),
        size=(entry.number("width", data.number("width", 244)), entry.number("height", data.number("height", 90))),
    )


def _readable(title: str) -> str:
    """Rewrite a title such as FINAL_REVIEW as words, since it is too wide for a card and cannot be wrapped."""
    is_shouted = title.isupper() and title.isascii() and len(title) > 8 and "LLM" not in title
    return title.replace("_", " ").capitalize() if is_shouted else title
