"""Turns a node with no counterpart into a placeholder that keeps its pins, its wires and its settings."""

from collections.abc import Iterator
from typing import Any

from ...common.text import one_line
from .app import App, DifyNode
from .fields import REFERENCE, Fields, Selector, selector_of
from .parts import FAILED, TAKEN, ConvertedNode, block_name

_ADVICE = {
    "tool": "Replace it with HTTP if its service has an API, with MCP if it has a server, or else with Python.",
    "agent": "Replace it with Agent, and put what the strategy did into its prompt.",
    "code": "Replace it with Python or JavaScript, which takes the code over for you to change, or with HTTP or MCP.",
    "http-request": "Replace it with HTTP, and mend that.",
    "llm": "Replace it with Basic, and mend that.",
    "human-input": "Replace it with AskUser.",
    "loop": "Replace it with Repeat.",
    "iteration": "Replace it with ForEach.",
}
_USUAL_OUTPUT = {"tool": "text", "agent": "text", "knowledge-retrieval": "result"}
_ONLY_FOR_DRAWING = ("selected", "width", "height", "isInIteration", "isInLoop", "isIterationStart", "iteration_id")


def reason_for(node: DifyNode) -> str:
    data = node.data
    if node.kind == "tool":
        return tool_reason(data, _words(data, "tool_description") or _words(data, "desc"))
    if node.kind == "agent":
        strategy = f"{_words(data, 'agent_strategy_name')} ({_words(data, 'agent_strategy_label')})"
        return f"It was an agent with a plugin's strategy, {strategy.removesuffix(' ()')}."
    return f"It was a Dify node of the type '{one_line(node.kind, 40)}'. {_words(data, 'desc')}".strip()


def tool_reason(data: Fields, description: str) -> str:
    provider = _words(data, "provider_name").rpartition("/")[2]
    kind = (
        "called another Dify workflow,"
        if "workflow" in (data.get("provider_type"), data.get("type"))
        else "was the tool"
    )
    about = one_line(description, 160).rstrip(".。") or _words(data, "tool_label")
    return (
        f"It {kind} {_words(data, 'tool_name')}{f' of {provider}' if provider else ''}{f': {about}' if about else ''}."
    )


def _words(data: Fields, key: str) -> str:
    return one_line(str(data.get(key, "")), 160)


def selectors_in(value: Any, app: App) -> Iterator[Selector]:
    if isinstance(value, str):
        yield from (
            selector_of([match[1]]) for match in REFERENCE.finditer(value) if not match[1].startswith("secret.")
        )
    elif isinstance(value, dict):
        for item in value.values():
            yield from selectors_in(item, app)
    elif isinstance(value, list):
        plain = len(value) > 1 and all(isinstance(item, str | int) for item in value)
        if plain and (str(value[0]) in app.nodes or value[0] in ("sys", "env", "conversation")):
            yield selector_of(value)
        else:
            yield from (selector for item in value for selector in selectors_in(item, app))


def placeholder(part: ConvertedNode, reason: str, wanted: list[str]) -> None:
    """Make the node a Placeholder block. `wanted` holds those of its variables that other nodes read."""
    node, app = part.node, part.app
    inside = _inside(node, app)
    original = {key: value for key, value in node.data.raw.items() if key not in _ONLY_FOR_DRAWING}
    if inside:
        edges = [edge._asdict() for edge in app.edges if edge.source in inside]
        original["graph"] = {
            "nodes": [{"id": n.id, "parentId": n.parent, "data": n.data.raw} for n in inside.values()],
            "edges": edges,
        }
    for entry in (
        node.data.get("variables") if node.kind == "code" and isinstance(node.data.get("variables"), list) else ()
    ):
        if isinstance(entry, dict) and (selector := next(selectors_in(entry, app), None)):
            part.read(block_name(str(entry.get("variable")), [read.pin for read in part.reads]), selector)
    for selector in selectors_in(original, app):
        if selector[0] not in (node.id, *inside):
            part.pin_for(selector, "nothing")
    declared = node.data.get("outputs") if isinstance(node.data.get("outputs"), dict) else ()
    outputs: dict[str, str] = {}
    for variable in dict.fromkeys([*declared, *wanted] or [_USUAL_OUTPUT.get(node.kind, "output")]):
        outputs[variable] = "ErrorMessage" if variable == "error_message" else block_name(variable, outputs.values())
        part.offer(variable, outputs[variable])
    part.exits = {}
    for handle in dict.fromkeys(edge.handle for edge in app.edges if edge.source == node.id):
        part.exits[handle] = [
            block_name({TAKEN: "Output", FAILED: "Error"}.get(handle, handle), [e[0] for e in part.exits.values()])
        ]
    if set(part.exits) <= {FAILED}:
        part.exits = {TAKEN: ["Output"]} | part.exits
    code = {"code": original.pop("code")} if isinstance(original.get("code"), str) else {}
    pins = {"inputs": [read.pin for read in part.reads], "events": [events[0] for events in part.exits.values()]}
    took, gave = ", ".join(pins["inputs"]) or "nothing", ", ".join(outputs.values())
    advice = _ADVICE.get(node.kind, "Replace it with Python, or with blocks of your choice.")
    reason = f"{reason} It took {took}, and gave {gave}. {advice}"
    part.add("Placeholder", {"reason": reason, **pins, "outputs": list(outputs.values()), **code, "original": original})


def _inside(node: DifyNode, app: App) -> dict[str, DifyNode]:
    found: dict[str, DifyNode] = {}
    for parent in (parents := [node.id] if node.kind in ("loop", "iteration") else []):
        children = {
            other.id: other
            for other in app.nodes.values()
            if other.parent == parent and other.id not in (node.id, *found)
        }
        found |= children
        parents += [child.id for child in children.values() if child.kind in ("loop", "iteration")]
    return found
