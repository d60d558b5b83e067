from collections.abc import Iterator
from functools import cached_property

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ChecksAsTool
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.document.flow import BlockSpec, name_fault
from ...flows.values.json_values import Values, convert
from ...services.schemas.fitting import fitted
from ...services.schemas.shapes import arguments_of
from ...services.schemas.validation import first_fault, told
from ...services.tools.servers import Servers
from ..prompting import OUT_MESSAGE
from . import FAMILY
from .schemas import InputSchema, type_of

ARGUMENTS = "Arguments"


class McpSettings(BlockSettings):
    server: str = Field(default="", pattern=r"^[\w-]*$", description="The name of a server in your settings.")
    tool: str = Field(default="", description="The tool's name on that server.")
    input_schema: InputSchema = Field(default={})
    read_only: bool = Field(default=False, description="The tool changes nothing, so a resume may repeat it unasked.")


class MCP(Block[McpSettings], ChecksAsTool):
    """Calls a tool of an MCP server. Your servers' tools are in the palette, with these settings filled in.

    Each argument is a pin. Arguments takes them all as one object, and a pin that has a value overrides it.
    They are checked against the schema before the call. Result is the tool's structured result, if it has one.
    """

    Settings = McpSettings
    label = "Call a tool"
    keywords = ("server", "function", "plugin")
    family = FAMILY
    reaches = "world"
    icon = "tools"
    can_fail = True
    revision = 1

    @cached_property
    def _arguments(self) -> tuple[DataPin, ...]:
        arguments = arguments_of(self.settings.input_schema).items()
        return tuple(
            DataPin(name, type_of(part)) for name, part in arguments if not name_fault(name) and name != ARGUMENTS
        )

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Result", "json"))
        return Pins(events("Invoke"), events("Output"), (*self._arguments, DataPin(ARGUMENTS, "json")), outputs)

    def card(self) -> Card:
        return Card(self.settings.tool, f"On {self.settings.server}")

    def faults(self) -> Iterator[str]:
        yield from self.faults_as_tool()
        if not self.settings.tool:
            yield "Name a server and a tool, or take the tool from the palette."

    def faults_as_tool(self) -> Iterator[str]:
        """Yield the block's faults as an Agent's tool. If it names no tool, the Agent gets all of the server's."""
        if not self.settings.server:
            yield "Name a server."

    def arguments_schema(self) -> Values:
        return {"type": "object", "properties": {}} | self.settings.input_schema

    def inputs_for(self, arguments: Values) -> Values:
        return {ARGUMENTS: arguments}

    def needs(self) -> list[Need]:
        return [Need("server", self.settings.server)] if self.settings.server else []

    async def handle(self, step: Step) -> None:
        settings, arguments = self.settings, step.inputs.get(ARGUMENTS) or {}
        if not isinstance(arguments, dict):
            raise UserError(f"{ARGUMENTS} must be a JSON object.")
        given = (pin for pin in self._arguments if step.inputs.get(pin.name) is not None)
        arguments = arguments | {pin.name: convert(step.inputs[pin.name], pin.type, pin.name) for pin in given}
        if fault := first_fault(settings.input_schema, arguments := fitted(arguments, settings.input_schema)):
            raise UserError(f"The arguments do not fit {settings.tool}. {told(fault)}")

        async def perform(_: Effect) -> Values:
            return await step.service(Servers).call(
                settings.server, settings.tool, arguments, read_only=settings.read_only
            )

        request = {"server": settings.server, "tool": settings.tool, "arguments": arguments}
        kind = "tool" if settings.read_only else "tool action"
        result = await step.effect(kind, request, perform, repeatable=settings.read_only)
        if result is None:
            step.warn("The call is taken as done, and its result is not known.")
        elif result["left_out"]:
            step.warn(f"The result's parts that are not text are left out: {', '.join(result['left_out'])}.")
        step.set(OUT_MESSAGE, result["text"] if result else "")
        step.set("Result", result and result["structured"])
        step.fire("Output")


def block_for(server: str, tool: Values) -> BlockSpec:
    """Return the block for one of a server's tools. The schema is copied, so the flow opens without the server."""
    settings = {"server": server, "tool": tool["name"], "input_schema": tool["input_schema"]}
    return BlockSpec(type=MCP.__name__, settings=settings | ({"read_only": True} if tool["read_only"] else {}))
