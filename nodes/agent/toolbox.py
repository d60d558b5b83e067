"""Describes an agent's tools to the model, and runs them as blocks."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.protocols import ANY_NAME
from ...flows.blocks.settings import BlockSettings, LongText, editor, offering
from ...flows.blocks.step import Effect, Step
from ...flows.document.flow import BlockSpec, Flow, free_name
from ...flows.document.own_types import without_unused_types
from ...flows.engine.pending import Asked
from ...flows.values.json_values import Values, as_text
from ...services.schemas.fitting import fitted
from ...services.schemas.shapes import arguments_of
from ...services.schemas.validation import first_fault, schema_fault, told
from ...services.tools.servers import Servers
from ..prompting import OUT_MESSAGE
from ..tools.ask_user import AskUser
from ..tools.mcp import MCP, block_for
from .calls import Function, ToolCall, function_name

MAX_TOOLS, MAX_RESULT_LENGTH = 128, 200_000
_NOT_APPROVED = "This call was not approved, so it was not made."
_APPROVAL = "approve"
# This key in the agent's state lists the tools whose last action is in doubt.
IN_DOUBT = "in_doubt"


class ToolSettings(BlockSettings):
    name: str = Field(default="", max_length=200, description="What the model calls it. Empty means its type's name.")
    description: LongText = Field(default="", description="What it does, and when to use it. The model goes by this.")
    type: Annotated[str, offering("types")] = Field(default="Python", description="Any block, or a composite.")
    settings: Annotated[dict[str, Any], editor("settings")] = Field(default={}, description="That block's settings.")
    arguments: dict[str, str] = Field(default={}, description='What each input means, as {"city": "A city\'s name"}.')
    inputs: dict[str, Any] = Field(default={}, description="Inputs that are fixed, and hidden from the model.")
    approve: bool = Field(default=False, description="Show a person the arguments, and wait for a yes.")
    asks: Literal["auto", "user", "owner"] = Field(
        default="auto",
        description="Who approves. Auto asks the owner on a page that is open to all, and else the user.",
    )

    @property
    def title(self) -> str:
        is_whole_server = self.type == MCP.__name__ and not self.settings.get("tool")
        name = self.name or self.settings.get("tool") or self.type
        name = f"All of {self.settings.get('server', '')}" if is_whole_server else name
        return f"{name} (asks first)" if self.approve else str(name)


@dataclass(frozen=True)
class AgentTool(Function):
    spec: BlockSpec
    block: AnyBlock
    approve: bool
    asks: Asked
    # An earlier call of it may or may not have taken effect, so a person decides on the next.
    in_doubt: bool


async def tools_for(step: Step, entries: tuple[ToolSettings, ...]) -> dict[str, AgentTool]:
    tools: dict[str, AgentTool] = {}
    whole = [each for given in entries for each in await _spelled_out(step, given)]
    for entry in whole:
        block = step.block(entry.type, entry.settings)
        name = function_name(entry.name or entry.type, tools)
        own = step.types.get(entry.type)
        description = entry.description or (own and own.description) or block.summary()
        spec = BlockSpec(type=entry.type, settings=entry.settings, inputs=entry.inputs)
        schema, in_doubt = _offered(block.arguments_schema(), entry), name in step.state.get(IN_DOUBT, ())
        asks = entry.asks if entry.asks != "auto" else "owner" if step.request.public else "user"
        tools[name] = AgentTool(name, description, schema, spec, block, entry.approve or in_doubt, asks, in_doubt)
    if len(tools) > MAX_TOOLS:
        raise UserError(f"The agent has {len(tools)} tools, and the limit is {MAX_TOOLS}. Name those that it needs.")
    return tools


def blocks_of(entries: tuple[ToolSettings, ...]) -> dict[str, BlockSpec | None]:
    """Return the tools' blocks by the names of their steps.

    An MCP tool that is merely named has None, since only its server knows its pins.
    """
    blocks: dict[str, BlockSpec | None] = {}
    for entry in entries:
        if not _is_merely_named(entry):
            spec = BlockSpec(type=entry.type, settings=entry.settings)
            blocks[function_name(entry.name or entry.type, blocks)] = spec
        elif tool := entry.settings.get("tool"):
            blocks[function_name(entry.name or as_text(tool), blocks)] = None
        else:
            blocks[ANY_NAME] = None
    return {_APPROVAL: _asking("")} | blocks if any(entry.approve for entry in entries) else blocks


def _is_merely_named(entry: ToolSettings) -> bool:
    return entry.type == MCP.__name__ and not entry.settings.get("input_schema")


def _asking(question: str, asks: Asked = "user") -> BlockSpec:
    return BlockSpec(type=AskUser.__name__, settings={"approval": True, "asks": asks}, inputs={"InMessage": question})


async def _spelled_out(step: Step, entry: ToolSettings) -> list[ToolSettings]:
    """Return whole entries in place of one that only names an MCP server or one of its tools."""
    if not _is_merely_named(entry):
        return [entry]
    server, wanted = entry.settings.get("server", ""), entry.settings.get("tool")
    known = step.state.setdefault("servers", {})

    async def listed(_: Effect) -> list[Values]:
        return await step.service(Servers).tools(server)

    if server not in known:
        known[server] = await step.effect("tool list", {"server": server}, listed, repeatable=True)
    offered = {tool["name"]: tool for tool in known[server]}
    if wanted and wanted not in offered:
        raise UserError(f"The server '{server}' has no tool '{wanted}'.{suggest(wanted, offered)}")
    entries = []
    for tool in [offered[wanted]] if wanted else offered.values():
        if fault := schema_fault(tool["input_schema"]):
            step.warn(f"The tool {tool['name']} is not offered, as its schema is not a JSON Schema. {fault}.")
            continue
        words = {key: (wanted and getattr(entry, key)) or tool[key] for key in ("name", "description")}
        entries.append(entry.model_copy(update=words | {"settings": block_for(server, tool).settings}))
    return entries


def _offered(schema: Values, entry: ToolSettings) -> Values:
    properties = {name: part for name, part in schema["properties"].items() if name not in entry.inputs}
    for name in entry.arguments:
        if name not in properties:
            raise UserError(f"The tool {entry.name} has no argument '{name}'.{suggest(name, properties)}")
        properties[name] = properties[name] | {"description": entry.arguments[name]}
    required = [name for name in schema.get("required", ()) if name in properties]
    return schema | {"properties": properties, "required": required}


async def result_of(step: Step, tools: dict[str, AgentTool], call: ToolCall, number: int) -> str:
    """Run the call as the child flow `[number]`, and return its result. An error is a result too, for the model."""
    tool = tools.get(call["name"])
    if tool is None:
        return f"Error: there is no tool '{call['name']}'. The tools are: {', '.join(tools)}."
    try:
        arguments = typed_arguments(tool.name, tool.schema, call["arguments"])
        if fault := first_fault(tool.schema, arguments):
            return f"Error: the arguments do not fit. {told(fault)}"
        request = replace(step.request, environment=step.environment)
        outcome = await step.run_block(_flow_for(step, tool, arguments), number, {}, request)
    except UserError as error:
        return f"Error: {error}"
    if tool.approve and outcome.fired == ["Rejected"]:
        return _NOT_APPROVED
    text = _told(tool.block, outcome) if outcome.error is None else f"Error: {outcome.error}"
    if len(text) > MAX_RESULT_LENGTH:
        step.warn(f"The model is shown only the first {MAX_RESULT_LENGTH:,} characters of what {tool.name} gave.")
        return text[:MAX_RESULT_LENGTH] + " [The rest is left out.]"
    return text


def typed_arguments(name: str, schema: Values, given: Any) -> Values:
    """Return the model's arguments in the tool's types, where that is safe."""
    if not isinstance(given, dict):
        raise UserError(f"the arguments must be a JSON object, and were: {one_line(as_text(given), 200)}")
    known = arguments_of(schema)
    if (unknown := given.keys() - known.keys()) and not schema.get("additionalProperties"):
        raise UserError(f"{name} has no argument '{min(unknown)}'.{suggest(min(unknown), known)}")
    return fitted(given, schema)


def _flow_for(step: Step, tool: AgentTool, arguments: Values) -> Flow:
    spec = tool.spec.model_copy(update={"inputs": tool.block.inputs_for(arguments) | tool.spec.inputs})
    blocks, events = {tool.name: spec}, ()
    if tool.approve:
        name = free_name(_APPROVAL, blocks)
        question = f"Call {tool.name} with {as_text(arguments)}?"
        if tool.in_doubt:
            question = f"An earlier call of {tool.name} failed, and may have taken effect all the same. {question}"
        blocks = {name: _asking(question, tool.asks)} | blocks
        events = (f"{name}.Approved -> {tool.name}.{tool.block.pins.events_in[0].name}",)
    return without_unused_types(Flow(name=tool.name, blocks=blocks, events=events, types=step.types))


def _told(block: AnyBlock, outcome: Outcome) -> str:
    """Return the block's answer, or else all of its own outputs. If it has several exits, add the one taken."""
    passed_on = {pin.name for pin in block.pins.data_out if pin.passes}
    made = {name: value for name, value in outcome.outputs.items() if name not in passed_on}
    made = {OUT_MESSAGE: made[OUT_MESSAGE]} if OUT_MESSAGE in made else made
    if block.choices():
        made["outcome"] = ", ".join(outcome.fired)
    text = as_text(*made.values()) if len(made) == 1 else as_text(made) if made else ""
    return text or "Done, with nothing to show."
