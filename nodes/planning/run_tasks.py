from collections.abc import Container

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ANY_NAME, BuildsFlows, Opens, ReadsAttachments
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.document.flow import BlockSpec
from ...flows.values.attachments import FILE_KINDS
from ..prompting import required
from . import FAMILY
from .collect import RESULTS
from .plan import PLAN, checked_plan
from .plan_flow import plan_flow


class RunTasks(Block[BlockSettings], Opens, BuildsFlows, ReadsAttachments):
    """Builds a flow of Expert blocks from a plan, and runs it.

    Tasks that do not need each other run at once. Each is a step inside this block, such as `execute/transcribe`.
    A task that fails takes only its dependants with it. Results is that of CollectResults.
    """

    label = "Run the plan"
    keywords = ("execute",)
    family = FAMILY
    icon = "play-network-outline"
    can_fail = True
    inside = "plan"

    def interface(self) -> Pins:
        return Pins(
            events("Invoke"), events("Output"), (DataPin(PLAN, "list", needed=True),), (DataPin(RESULTS, "list"),)
        )

    def card(self) -> Card:
        return Card("Each task by its expert")

    def inner_blocks(self) -> dict[str, BlockSpec | None]:
        return {ANY_NAME: None}

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return FILE_KINDS

    async def handle(self, step: Step) -> None:
        request = step.request
        plan = checked_plan(required(step, PLAN), request.files, request.message)[0]
        ended = await step.run_flow(plan_flow(plan, request.files), message=request.message) if plan else None
        step.set(RESULTS, ended.results[RESULTS] if ended else [])
        step.fire("Output")
