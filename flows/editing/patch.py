"""Applies a list of edits that are given as data, all or none. Each uses the same operation as the canvas."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ...common.errors import UserError, faults_of, suggest
from ...common.text import one_line
from ..blocks.forms import takes_body
from ..blocks.pins import Side
from ..blocks.protocols import HoldsTools
from ..blocks.registry import Registry
from ..document.flow import MAX_TITLE_LENGTH, BlockSpec, Flow, Wire, WireKind, name_fault, parse_wire
from ..document.own_types import (
    BODY,
    TOOLS,
    body_of,
    edited_at,
    home_of,
    inner_type,
    nesting_fault,
    resolved,
    with_body,
)
from ..values.json_values import Values, as_text, copied
from . import auto_wiring, edits, grouping, looping
from .replacing import replace_block
from .wiring import End, wire_between

MAX_EDITS = 2000
# An agent's tool has these keys beside those of a block.
_OF_TOOLS = ("description", "arguments", "approve", "asks")
_OF_BLOCKS = ("settings", "inputs", "title", *_OF_TOOLS)
_OF_FLOWS = ("name", "description", "opening_statement", "suggestions", "budgets")
# This maps each kind of edit to the further keys that it takes.
KINDS = {
    "add": ("type", *_OF_BLOCKS),
    "set": _OF_BLOCKS,
    "connect": (),
    "disconnect": (),
    "rename": ("to",),
    "remove": (),
    "replace": ("type", "settings"),
    "pack": ("name",),
    "for_each": (),
    "flow": (),
}


def patched(flow: Flow, registry: Registry, given: Any) -> Flow:
    """Return the flow with the edits applied. New blocks are given no position."""
    if not isinstance(given, list):
        raise UserError('The edits must be a JSON list, such as [{"remove": "old"}].')
    if len(given) > MAX_EDITS:
        raise UserError(f"A list has at most {MAX_EDITS:,} edits.")
    patch = _Patch(flow, registry)
    for number, edit in enumerate(given, 1):
        try:
            patch.apply(copied(edit))
        except UserError as error:
            raise UserError(f"Edit {number}, {one_line(as_text(edit), 70)}: {error} No edit was applied.") from None
    return patch.flow


class _Patch:
    def __init__(self, flow: Flow, registry: Registry) -> None:
        self.flow, self._registry = flow, registry
        # These data wires came along with this list's event wires. Each is paired with its composite's path.
        self._brought: set[tuple[str, Wire]] = set()

    def apply(self, edit: Any) -> None:
        if not isinstance(edit, dict) or len(kinds := [key for key in edit if key in KINDS]) != 1:
            first = next(iter(edit), "") if isinstance(edit, dict) else ""
            hint = suggest(first, KINDS) if first not in KINDS and first else ""
            raise UserError(
                f"An edit is an object with exactly one of: {', '.join(KINDS)}.{hint.partition(' Choose')[0]}"
            )
        kind, before = kinds[0], self.flow
        for key in (key for key in edit if key not in (kind, *KINDS[kind])):
            advice = ' A block\'s setting goes under "settings".' if "settings" in KINDS[kind] else ""
            raise UserError(f"'{kind}' takes no key '{key}'.{advice or suggest(key, KINDS[kind])}")
        for key, wanted in {
            "settings": dict,
            "inputs": dict,
            "type": str,
            "to": str,
            "title": str,
            "name": str,
        }.items():
            if key in edit and not isinstance(edit[key], wanted):
                raise UserError(f"'{key}' must be {'an object' if wanted is dict else 'a text'}.")
        wanted, noun = {"flow": (dict, "an object"), "pack": (list, "a list"), "for_each": (list, "a list")}.get(
            kind, (str, "a text")
        )
        if not isinstance(edit[kind], wanted):
            raise UserError(f"'{kind}' must be {noun}.")
        getattr(self, f"_{kind}")(edit[kind], edit)
        self.flow = edits.following_types(before, self.flow, self._registry)
        for name in (name for name, own in self.flow.types.items() if own is not before.types.get(name)):
            if (fault := nesting_fault(self.flow, name)) and not (name in before.types and nesting_fault(before, name)):
                raise UserError(fault)

    def _add(self, path: str, edit: Values) -> None:
        outer, _, name = path.rpartition("/")
        if fault := name_fault(name):
            raise UserError(f"A block cannot be named '{name}': {fault}.")
        spec = BlockSpec(type=self._type_in(edit))
        if self._holds_tools(outer):
            if any(tool.get("name") == name for tool in self._tools(outer)):
                raise UserError(f"'{outer}' already has a tool named '{name}'.")
            self._set_tools(outer, [*self._tools(outer), {"name": name, "type": spec.type}])
        else:

            def add(home: Flow) -> Flow:
                if name in home.blocks:
                    raise UserError(f"There is already a block named '{name}'. Change it with \"set\".")
                return home.changed(blocks=home.blocks | {name: spec})

            self._edit_inside(outer, add)
        self._set(path, edit)

    def _set(self, path: str, edit: Values) -> None:
        if self._holds_tools(path.rpartition("/")[0]):
            self._change_tool(path, lambda tool: self._tool_with(tool, edit))
            return
        for key in (key for key in _OF_TOOLS if key in edit):
            raise UserError(f"Only an agent's tool has '{key}'. A block's setting goes under \"settings\".")
        if len(edit.get("title", "")) > MAX_TITLE_LENGTH:
            raise UserError(f"A title has at most {MAX_TITLE_LENGTH} characters.")

        def change(home: Flow, name: str) -> Flow:
            before = home.blocks[name]
            if "settings" in edit:
                settings = _merged(resolved(home, before).settings, edit["settings"])
                self._require_valid(home, before, before.model_copy(update={"settings": settings}))
                home = edits.set_settings(home, self._registry, name, settings)
            if "inputs" in edit:
                known = self._registry.build(home, name).pins.names("data", "in")
                for pin in (pin for pin, value in edit["inputs"].items() if pin not in known and value is not None):
                    raise UserError(f"'{name}' has no data input '{pin}'.{suggest(pin, known)}")
                home = edits.set_inputs(home, name, _merged(home.blocks[name].inputs, edit["inputs"]))
            return edits.set_title(home, name, edit["title"]) if "title" in edit else home

        self.flow = edited_at(self.flow, path, change)

    def _connect(self, text: str, _: Values) -> None:
        outer, kind, wire = self._wire_in(text)

        def connect(home: Flow) -> Flow:
            self._brought.discard((outer, wire))
            if str(wire) in home.wire_texts(kind):  # It may have come along with its event.
                return home
            wire_between(home, self._registry, End(*wire[:2], kind, "out"), End(*wire[2:], kind, "in"))
            if kind == "events":
                wired = auto_wiring.connect(home, self._registry, wire)
                self._brought |= {(outer, each) for each in wired.wires("data")[len(home.data) :]}
                return wired
            # If only one event leads in, an explicit data wire replaces one that was added automatically.
            has_one_way_in = sum(each.target == wire.target for each in home.wires("events")) == 1
            competitors = [
                each for place, each in self._brought if place == outer and each[2:] == wire[2:] and has_one_way_in
            ]
            return edits.connect(edits.remove(home, wires=[("data", str(each)) for each in competitors]), kind, wire)

        self._edit_inside(outer, connect)

    def _disconnect(self, text: str, _: Values) -> None:
        outer, wire = _parsed(text)

        def disconnect(home: Flow) -> Flow:
            kinds: list[WireKind] = [kind for kind in ("events", "data") if str(wire) in home.wire_texts(kind)]
            if not kinds:
                raise UserError(f"There is no wire '{wire}'.{suggest(str(wire), (*home.events, *home.data))}")
            return auto_wiring.remove(home, self._registry, (), [(kinds[0], str(wire))])

        self._edit_inside(outer, disconnect)

    def _rename(self, path: str, edit: Values) -> None:
        outer = path.rpartition("/")[0]
        new = edit.get("to", "").removeprefix(f"{outer}/")
        if not self._holds_tools(outer):
            self.flow = edited_at(self.flow, path, lambda home, name: edits.rename(home, name, new))
        elif any(tool.get("name") == new for tool in self._tools(outer)):
            raise UserError(f"The tool cannot be named '{new}': it is taken.")
        elif fault := name_fault(new):
            raise UserError(f"The tool cannot be named '{new}': {fault}.")
        else:
            self._change_tool(path, lambda tool: tool | {"name": new})

    def _remove(self, path: str, _: Values) -> None:
        if self._holds_tools(path.rpartition("/")[0]):
            self._change_tool(path, lambda _: None)
        else:
            self.flow = edited_at(
                self.flow, path, lambda home, name: auto_wiring.remove(home, self._registry, [name], ())
            )

    def _replace(self, path: str, edit: Values) -> None:
        spec = BlockSpec(type=self._type_in(edit), settings=edit.get("settings", {}))
        self._require_valid(self.flow, BlockSpec(type=spec.type), spec)
        self.flow = edited_at(self.flow, path, lambda home, name: replace_block(home, self._registry, name, spec)[0])

    def _pack(self, paths: list[Any], edit: Values) -> None:
        self._group(paths, lambda home, names: grouping.pack(home, self._registry, names, edit.get("name", ""))[0])

    def _for_each(self, paths: list[Any], _: Values) -> None:
        self._group(paths, lambda home, names: looping.wrap(home, self._registry, names)[0])

    def _flow(self, parts: Values, _: Values) -> None:
        for key in (key for key in parts if key not in _OF_FLOWS):
            raise UserError(f"A flow has no '{key}' to set.{suggest(key, _OF_FLOWS)}")
        if isinstance(parts.get("budgets"), dict):
            parts = parts | {"budgets": _merged(self.flow.budgets.model_dump(exclude_defaults=True), parts["budgets"])}
        try:
            checked = Flow.model_validate(parts)
        except ValidationError as error:
            raise UserError(f"{'; '.join(faults_of(error))}.") from None
        self.flow = self.flow.changed(**{key: getattr(checked, key) for key in parts})

    def _group(self, paths: list[Any], group: Callable[[Flow, list[str]], Flow]) -> None:
        places = [as_text(path).rpartition("/") for path in paths]
        if len({outer for outer, _, _ in places}) != 1:
            raise UserError("Name one or more blocks that all lie in the same flow or composite.")
        self._edit_inside(places[0][0], lambda home: group(home, list(dict.fromkeys(name for _, _, name in places))))

    def _edit_inside(self, outer: str, change: Callable[[Flow], Flow]) -> None:
        """Change the flow, or the body at `outer`. A block that lacks its body gets an empty one, as when opened."""
        if not outer:
            self.flow = change(self.flow)
            return
        self.flow = edited_at(self.flow, outer, lambda home, name: with_a_body(home, self._registry, name))
        home, name = home_of(self.flow, outer)
        if (inner := inner_type(home, home.blocks[name])) is None:
            raise UserError(f"'{outer}' has no blocks inside it.")
        self.flow = with_body(self.flow, inner, change(body_of(self.flow, inner)))

    def _wire_in(self, text: str) -> tuple[str, WireKind, Wire]:
        outer, wire = _parsed(text)
        self._edit_inside(outer, lambda home: home)
        kinds: list[list[WireKind]] = []
        ends: tuple[tuple[str, str, Side], ...] = ((wire.source, wire.pin, "out"), (wire.target, wire.input, "in"))
        for block, pin, side in ends:
            pins = self._registry.build(*home_of(self.flow, f"{outer}/{block}" if outer else block)).pins
            kinds.append([kind for kind in ("events", "data") if pins.has(kind, side, pin)])
            if not kinds[-1]:
                events, data = (pins.names(kind, side) for kind in ("events", "data"))
                near = suggest(pin, [*events, *data]).partition(" Choose")[0]
                listed = f"Its event {side}puts are: {_listed(events)}. Its data {side}puts are: {_listed(data)}."
                raise UserError(f"'{block}' has no {side}put '{pin}'.{near} {listed}")
        if not (shared := [kind for kind in kinds[0] if kind in kinds[1]]):
            event, data = (wire.pin, wire.input) if "events" in kinds[0] else (wire.input, wire.pin)
            raise UserError(f"{event} is an event pin and {data} is a data pin. Wire like to like.")
        return outer, "events" if "events" in shared and not wire.path else "data", wire

    def _type_in(self, edit: Values) -> str:
        known = [*self._registry.types, *self.flow.types]
        if "type" not in edit:
            raise UserError('It needs a "type".')
        if edit["type"] not in known:
            raise UserError(f"There is no block type '{edit['type']}'.{suggest(edit['type'], known)}")
        return edit["type"]

    def _require_valid(self, home: Flow, before: BlockSpec, after: BlockSpec) -> None:
        """Refuse new invalid settings. Those that only disagree are left to the check, as a later edit may fix them."""
        built = self._registry.build_apart(home, after)
        excused = {*self._registry.build_apart(home, before).faults, *(built.block.faults() if built.block else ())}
        if faults := [fault for fault in built.faults if fault not in excused]:
            raise UserError(" ".join(faults[:5]))

    def _holds_tools(self, path: str) -> bool:
        if not path:
            return False
        block = self._registry.build(*home_of(self.flow, path)).block
        return isinstance(block, HoldsTools)

    def _tools(self, holder: str) -> list[Values]:
        home, name = home_of(self.flow, holder)
        tools = resolved(home, home.blocks[name]).settings.get(TOOLS, [])
        if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
            raise UserError(f"The setting '{TOOLS}' of '{holder}' is not a list of tools. Mend it first.")
        return tools

    def _set_tools(self, holder: str, tools: list[Values]) -> None:
        self._set(holder, {"settings": {TOOLS: tools or None}})

    def _change_tool(self, path: str, change: Callable[[Values], Values | None]) -> None:
        holder, _, name = path.rpartition("/")
        tools = self._tools(holder)
        names = [as_text(tool.get("name") or tool.get("type", "")) for tool in tools]
        if name not in names:
            raise UserError(f"'{holder}' has no tool '{name}'.{suggest(name, names)}")
        at = names.index(name)
        self._set_tools(holder, [*tools[:at], *filter(None, [change(tools[at])]), *tools[at + 1 :]])

    def _tool_with(self, tool: Values, edit: Values) -> Values:
        if "title" in edit:
            raise UserError('A tool has no title. The model goes by its name and its "description".')
        parts = {key: _merged(tool.get(key, {}), edit[key]) or None for key in ("settings", "inputs") if key in edit}
        changed = _merged(tool, parts | {key: edit[key] for key in _OF_TOOLS if key in edit})
        kind = as_text(tool.get("type", "Python"))
        self._require_valid(
            self.flow, *(BlockSpec(type=kind, settings=each.get("settings", {})) for each in (tool, changed))
        )
        return changed


def with_a_body(flow: Flow, registry: Registry, name: str) -> Flow:
    """Give an empty composite to a block that runs one, if it has none."""
    kind = registry.class_of(flow, flow.blocks[name].type)
    if kind is None or not takes_body(kind.Settings) or inner_type(flow, flow.blocks[name]):
        return flow
    flow, body = grouping.new_body(flow, registry, "Body")
    return edits.set_settings(flow, registry, name, resolved(flow, flow.blocks[name]).settings | {BODY: body})


def _merged(old: Values, new: Values) -> Values:
    """Merge the new values into the old. A null removes its key, so that the default holds."""
    return {key: value for key, value in (old | new).items() if value is not None or key not in new}


def _parsed(text: str) -> tuple[str, Wire]:
    """Return the path of the composite that the wire lies in, and the wire as it is written there."""
    if (wire := parse_wire(text)) is None:
        raise UserError("A wire reads 'block.Pin -> block.Pin'.")
    (outer, _, source), (other, _, target) = wire.source.rpartition("/"), wire.target.rpartition("/")
    if outer != other:
        raise UserError(
            "Both ends of a wire must lie in the same flow or composite, as in 'a/inputs.Invoke -> a/b.Invoke'. "
            "A value gets into a composite by a pin of its Inputs block."
        )
    return outer, wire._replace(source=source, target=target)


def _listed(names: list[str]) -> str:
    return one_line(", ".join(names), 300) or "none"
