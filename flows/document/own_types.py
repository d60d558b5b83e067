"""Works with a flow's own block types: finds what uses them, and moves them between flows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from pydantic import ValidationError

from ...common.errors import UserError, suggest
from ..values.json_values import Values
from .flow import DIAGRAM_KEYS, BlockSpec, Flow, OwnType, free_name, name_fault
from .paths import without_indexes

# A block that runs a composite as a child flow names it in this setting.
BODY = "body"
# A block that runs others as its tools lists them in this one, each with its name, type, settings and inputs.
TOOLS = "tools"
MAX_DEPTH = 32


def resolved(flow: Flow, spec: BlockSpec) -> BlockSpec:
    """Return the block with its preset, if it has one, expanded to the installed type and its settings."""
    own = flow.types.get(spec.type)
    if own is None or own.base is None:
        return spec
    return BlockSpec(type=own.base, title=spec.title, settings=own.settings | spec.settings, inputs=spec.inputs)


def composites(flow: Flow) -> list[str]:
    return [name for name, own in flow.types.items() if own.base is None]


def inner_type(flow: Flow, spec: BlockSpec) -> str | None:
    """Return the name of the composite inside a block, which is its own type or the one that it runs."""
    if not flow.types:
        return None
    own = flow.types.get(spec.type)
    name = spec.type if own and own.base is None else resolved(flow, spec).settings.get(BODY)
    return name if isinstance(name, str) and name in flow.types and flow.types[name].base is None else None


def tools_of(flow: Flow, spec: BlockSpec) -> list[tuple[str, BlockSpec]]:
    """Return the block's tools with their names. A malformed entry is left out, and its block reports that fault."""
    tools = []
    for entry in _tool_entries(resolved(flow, spec).settings):
        with suppress(ValidationError):
            parts = {key: entry[key] for key in ("type", "settings", "inputs") if key in entry}
            tools.append((str(entry.get("name") or entry["type"]), BlockSpec(**parts)))
    return tools


def _tool_entries(settings: Values) -> list[Values]:
    entries = settings.get(TOOLS)
    if not isinstance(entries, list):
        return []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("type"), str)]


def body_of(flow: Flow, name: str) -> Flow:
    """Return a composite's body as a flow, so that all which works on a flow works on it."""
    own = flow.types[name]
    parts = {key: getattr(own, key) for key in DIAGRAM_KEYS}
    return Flow.model_construct(name=name, description=own.description, types=flow.types, **parts)


def with_body(flow: Flow, name: str, body: Flow) -> Flow:
    """Return the flow with an edited body put back, along with any types that the edit changed."""
    parts = {key: getattr(body, key) for key in DIAGRAM_KEYS}
    return flow.changed(types=body.types | {name: OwnType.model_construct(description=body.description, **parts)})


def type_at(flow: Flow, path: str) -> str | None:
    """Return the name of the composite inside the block at a path, if there is such a block and it has one."""
    name = None
    for block in without_indexes(path).split("/"):
        spec = (flow.types[name] if name else flow).blocks.get(block)
        if spec is None or (name := inner_type(flow, spec)) is None:
            return None
    return name


def home_of(flow: Flow, path: str) -> tuple[Flow, str]:
    """Return the flow or body that holds the block at a path, and the block's name there."""
    outer, _, name = without_indexes(path).rpartition("/")
    inside = type_at(flow, outer) if outer else None
    home = body_of(flow, inside) if inside else flow
    if name not in home.blocks or (outer and not inside):
        raise UserError(f"There is no block '{path}'.{suggest(name, home.blocks)}")
    return home, name


def edited_at(flow: Flow, path: str, edit: Callable[[Flow, str], Flow]) -> Flow:
    """Edit the block at a path. Inside a composite, that changes the type, and so each block of it."""
    home, name = home_of(flow, path)
    return edit(flow, name) if home is flow else with_body(flow, home.name, edit(home, name))


def everywhere(flow: Flow, edit: Callable[[Flow], Flow]) -> Flow:
    """Apply an edit to each composite's body, and then to the flow."""
    for name in composites(flow):
        body = body_of(flow, name)
        if (edited := edit(body)) is not body:
            flow = with_body(flow, name, edited)
    return edit(flow)


def _uses(flow: Flow, blocks: Mapping[str, BlockSpec]) -> Iterator[tuple[str, str]]:
    for name, block in blocks.items():
        for spec in (block, *(tool for _, tool in tools_of(flow, block))):
            if spec.type in flow.types:
                yield name, spec.type
            if (inner := inner_type(flow, spec)) and inner != spec.type:
                yield name, inner


def used_types(flow: Flow) -> dict[str, str]:
    """Return each own type that the flow's blocks reach, with the path of one block that uses it."""
    found: dict[str, str] = {}
    pending = [("", flow.blocks)] if flow.types else []
    for prefix, blocks in pending:
        for block, name in _uses(flow, blocks):
            if name not in found:
                found[name] = prefix + block
                pending.append((f"{prefix}{block}/", flow.types[name].blocks))
    return found


def without_unused_types(flow: Flow) -> Flow:
    used = used_types(flow)
    return flow.changed(types={name: own for name, own in flow.types.items() if name in used})


def count_uses(flow: Flow, name: str) -> int:
    diagrams = (flow.blocks, *(own.blocks for own in flow.types.values()))
    return sum(used == name for blocks in diagrams for _, used in _uses(flow, blocks))


def nesting_fault(flow: Flow, name: str) -> str | None:
    """Return why a type cannot be used, if it contains itself or nests too deep."""
    heights: dict[str, int] = {}

    def height(chain: tuple[str, ...]) -> int:
        last = chain[-1]
        if last in chain[:-1]:
            raise UserError(f"The type '{last}' contains itself: {' > '.join(chain[chain.index(last) :])}.")
        if len(chain) + heights.get(last, 0) > MAX_DEPTH:
            raise UserError(f"The type '{name}' nests composites more than {MAX_DEPTH} levels deep.")
        if last not in heights:
            inner = {found: None for spec in flow.types[last].blocks.values() if (found := inner_type(flow, spec))}
            heights[last] = max((1 + height((*chain, found)) for found in inner), default=0)
        return heights[last]

    try:
        height((name,))
    except UserError as error:
        return str(error)
    return None


def require_free_type_name(flow: Flow, name: str, installed: Mapping[str, object]) -> None:
    if fault := name_fault(name):
        raise UserError(f"Cannot name a type '{name}': {fault}.")
    if name in flow.types or name in installed:
        raise UserError(f"There is already a type named '{name}'.")


def renamed_types(flow: Flow, names: Mapping[str, str]) -> Flow:
    def renamed_in(settings: Values) -> Values:
        body = settings.get(BODY)
        if isinstance(body, str) and body in names:
            settings = settings | {BODY: names[body]}
        if tools := _tool_entries(settings):
            settings = settings | {TOOLS: [retyped_tool(each) if each in tools else each for each in settings[TOOLS]]}
        return settings

    def retyped_tool(tool: Values) -> Values:
        inner = {"settings": renamed_in(tool["settings"])} if isinstance(tool.get("settings"), dict) else {}
        return tool | {"type": names.get(tool["type"], tool["type"])} | inner

    def settings_of(owner: BlockSpec | OwnType) -> Values:
        return renamed_in(owner.settings)

    def retyped(blocks: Mapping[str, BlockSpec]) -> dict[str, BlockSpec]:
        return {
            name: spec.model_copy(update={"type": names.get(spec.type, spec.type), "settings": settings_of(spec)})
            for name, spec in blocks.items()
        }

    if not names:
        return flow
    types = {
        names.get(name, name): own.model_copy(update={"blocks": retyped(own.blocks), "settings": settings_of(own)})
        for name, own in flow.types.items()
    }
    return flow.changed(blocks=retyped(flow.blocks), types=types)


def sharing_types(flow: Flow, part: Flow, installed: Mapping[str, object]) -> tuple[Flow, Flow]:
    """Return both flows with one set of types. A type of the part is renamed if its name means something else."""
    part = without_unused_types(part)
    taken = {*flow.types, *part.types, *installed}

    def fresh(name: str) -> str:
        taken.add(new := free_name(name, taken))
        return new

    # The part's blocks of an installed type that the flow shadows keep their meaning, as a preset of it.
    shadowed = {name: fresh(name) for name in sorted(_installed_in_use(part) & flow.types.keys())}
    part = renamed_types(part, shadowed)
    part = part.changed(types=part.types | {new: OwnType(base=name) for name, new in shadowed.items()})
    reserved = (_installed_in_use(flow) | installed.keys()) - flow.types.keys()
    # Renaming a type changes those that hold it, which may then differ too.
    while clashes := [name for name, own in part.types.items() if flow.types.get(name, own) != own or name in reserved]:
        name = clashes[0]
        twin = next((known for known, own in flow.types.items() if own == part.types[name]), None)
        part = renamed_types(part, {name: twin if twin and twin not in part.types else fresh(name)})
    types = part.types | flow.types
    return flow.changed(types=types), part.changed(types=types)


def _installed_in_use(flow: Flow) -> set[str]:
    diagrams = (flow.blocks, *(own.blocks for own in flow.types.values()))
    return {spec.type for blocks in diagrams for spec in blocks.values()} - flow.types.keys()


def block_keys(flow: Flow) -> list[str]:
    """Return a key for each block of the document: its name, after that of the type that it lies in, if any."""
    return [*flow.blocks, *(f"{kind}/{name}" for kind, own in flow.types.items() for name in own.blocks)]


def renamed_path(flow: Flow, keys: Mapping[str, str], path: str) -> str:
    """Return what a path in `flow` becomes once the blocks with these keys have been renamed."""
    parts, inside = [], None
    for depth, part in enumerate(path.split("/")):
        name = without_indexes(part)
        if depth and inside is None:  # This part lies in a flow that was built at run time.
            parts.append(part)
            continue
        parts.append(
            keys.get(f"{inside}/{name}" if inside else name, name).rpartition("/")[2] + part.removeprefix(name)
        )
        spec = (flow.types[inside] if inside else flow).blocks.get(name)
        inside = inner_type(flow, spec) if spec else None
    return "/".join(parts)
