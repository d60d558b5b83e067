"""Makes a block on the canvas into a tool of another."""

from ...common.errors import UserError, suggest
from ..blocks.protocols import HoldsTools
from ..blocks.registry import Registry
from ..blocks.titles import title_of
from ..document.flow import Flow, free_name
from ..document.own_types import TOOLS, resolved
from . import edits


def takes_as_tool(flow: Flow, registry: Registry, holder: str, name: str) -> bool:
    block, tool = registry.build(flow, holder).block, registry.build(flow, name)
    can_be_tool = tool.block is not None and tool.block.role is None and bool(tool.pins.events_in)
    return holder != name and isinstance(block, HoldsTools) and can_be_tool


def equip(flow: Flow, registry: Registry, holder: str, name: str, *, approve: bool = False) -> Flow:
    """Make a block one of the holder's tools, without its wires. Typed inputs stay fixed; the model gives the rest."""
    for block in (holder, name):
        if block not in flow.blocks:
            raise UserError(f"There is no block '{block}'.{suggest(block, flow.blocks)}")
    if not takes_as_tool(flow, registry, holder, name):
        raise UserError(f"'{holder}' cannot take '{name}' as a tool.")
    spec, settings = flow.blocks[name], resolved(flow, flow.blocks[holder]).settings
    tools = settings.get(TOOLS) or []
    if not isinstance(tools, list):
        raise UserError(f"The setting '{TOOLS}' of '{holder}' is not a list. Mend it first.")
    taken = [tool.get("name") for tool in tools if isinstance(tool, dict)]
    called = free_name("_".join(title_of(flow, registry, name).lower().split()), taken)
    parts = {"name": called, "type": spec.type, "settings": spec.settings, "inputs": spec.inputs, "approve": approve}
    tool = {key: value for key, value in parts.items() if value}
    return edits.set_settings(edits.remove(flow, [name]), registry, holder, settings | {TOOLS: [*tools, tool]})
