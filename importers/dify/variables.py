"""Finds the values that an assigner can change: the conversation's variables, and a loop's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ...flows.values.json_values import Values, ValueType, from_typed
from .app import App, DifyNode
from .fields import Fields, Selector
from .parts import block_name

# A loop with a node that ends it has this further variable, which that node sets.
ENDED = "ended early"
_TYPES: dict[str, ValueType] = {"string": "text", "number": "number", "boolean": "boolean", "array": "list"}
_EMPTY = {"string": "", "number": 0, "integer": 0, "float": 0, "boolean": False, "object": {}}


class DifyVariable(NamedTuple):
    # GetVariable and SetVariable know the variable by these settings.
    settings: Values
    kind: str

    @property
    def empty(self) -> Any:
        return _EMPTY.get(self.kind, [])

    def typed(self, value: Any) -> Any:
        """Convert a value to the variable's type, since Dify's editor saves some numbers, lists and objects as text."""
        if not isinstance(value, str) or self.kind == "string":
            return value
        return from_typed(value, _TYPES.get(self.kind.partition("[")[0], "json"), "The value") if value else self.empty


def declaration(app: App, name: str, kind: str = "conversation_variables") -> Fields:
    return next((entry for entry in app.workflow.parts(kind) if entry.text("name") == name), Fields({}, ""))


def loop_variables(app: App, loop: DifyNode) -> dict[str, Fields]:
    entries = {entry.text("label"): entry for entry in loop.data.parts("loop_variables")}
    if any(node.kind == "loop-end" and node.parent == loop.id for node in app.nodes.values()):
        entries[ENDED] = Fields({"var_type": "boolean", "value": False}, "")
    return entries


def changeable(app: App, user: DifyNode, selector: Selector) -> DifyVariable | None:
    """Return the variable that a node means by a selector, or None if that is only some node's output."""
    scope, name = (*selector, "", "")[:2]
    if scope == "conversation" and (declared := declaration(app, name)).raw:
        return DifyVariable({"name": name, "default": declared.get("value")}, declared.text("value_type"))
    loops = [node for node in _around(app, user) if node.kind == "loop"]
    for depth, loop in enumerate(reversed(loops), 1):
        entry = loop_variables(app, loop).get(name) if loop.id == scope else None
        if entry and (name == ENDED or is_assigned(app, (scope, name))):
            own = block_name(name if depth == 1 else f"{name} of loop {depth}", ())
            return DifyVariable({"name": own, "local": True}, entry.text("var_type"))
    return None


def _around(app: App, node: DifyNode) -> Iterator[DifyNode]:
    seen = {node.id}
    while node.parent in app.nodes and node.parent not in seen:
        seen.add(node.parent)
        yield (node := app.nodes[node.parent])


def is_assigned(app: App, selector: Selector) -> bool:
    for data in (node.data for node in app.nodes.values() if node.kind == "assigner"):
        items = data.get("items") if isinstance(data.get("items"), list) else []
        targets = [item.get("variable_selector") for item in items if isinstance(item, dict)]
        if list(selector) in (*targets, data.get("assigned_variable_selector")):
            return True
    return False
