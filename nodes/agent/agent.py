import asyncio
from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from ...common.text import counted
from ...flows.blocks.card import Card
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.protocols import (
    BuildsFlows,
    CountsRounds,
    HoldsTools,
    Loops,
    ReportsStage,
    RoundStep,
)
from ...flows.blocks.step import Step
from ...flows.document.flow import BlockSpec
from ...flows.values.json_values import Values, as_text
from ..prompting import OUT_MESSAGE
from . import history, plain_chat
from .calling import CallingSettings, ToolCalling
from .calls import Round, ToolCall
from .context import SentContext
from .toolbox import IN_DOUBT, AgentTool, ToolSettings, blocks_of, result_of, tools_for

# These events start the block's own further steps. They cannot clash with a pin, as no pin's name has a dot.
_CALLING, _ASKING = "agent.tools", "agent.round"
_MAX_CALLS_A_ROUND = 50


class AgentSettings(CallingSettings):
    shown_first = ("prompt", "system", "tools", "max_rounds")
    tools: tuple[ToolSettings, ...] = Field(
        default=(), description="Drag a block onto the card to add it. An MCP block with no tool stands for them all."
    )
    max_rounds: int = Field(default=8, ge=1, le=1000, description="How often the model may choose tools or answer.")
    answer_at_limit: bool = Field(
        default=False, description="Offer no tools in the last round, so that the model answers from what it has."
    )


class Agent(ToolCalling[AgentSettings], HoldsTools, Loops, BuildsFlows, ReportsStage, CountsRounds):
    """Asks a model that may call tools, round after round, until it answers.

    A tool is any block or composite, and its data inputs are its arguments. Each round is a step, and so is each
    call, such as `agent[0]/weather`. The calls of one round run at once. Bad arguments, an unknown tool and a tool's
    error go back to the model. If it has not answered within its rounds, the block says so in place of an answer.
    With `history`, the model also sees the calls of earlier turns, and their results. If a request outgrows the
    context, old results are shortened first.
    Once an action may or may not have happened, each further call of that tool waits for a person's yes.
    """

    Settings = AgentSettings
    label = "Agent"
    keywords = ("tools", "function calling", "react", "assistant", "llm")
    icon = "robot-outline"
    works_in = "round"
    revision = 2

    def card(self) -> Card:
        names = [tool.title for tool in self.settings.tools]
        items = tuple(names) or ("Drop a tool here",)
        return Card(super().card().text, self.settings.model, items=items)

    def faults(self) -> Iterator[str]:
        for name, count in Counter(tool.name for tool in self.settings.tools if tool.name).items():
            if count > 1:
                yield f"{count} tools are named '{name}', so the model cannot tell them apart."

    def inner_blocks(self) -> dict[str, BlockSpec | None]:
        return blocks_of(self.settings.tools)

    def inner_names(self, outcome: Outcome) -> list[str]:
        return (outcome.state or {}).get("offered", [])

    def stage_of(self, event: str, outcome: Outcome, *, running: bool) -> str | None:
        if event == _CALLING:
            return "calling tools" if running else "called tools"
        return "chose tools" if outcome.then else None

    def round_step(self, event: str, inputs: Values, outcome: Outcome) -> RoundStep:
        rounds = (outcome.state or {}).get("rounds") if event == _CALLING else None
        calls = rounds[-1]["calls"] if rounds else ()
        lines = [f"{call['name']}({as_text(call['arguments'])}): {call.get('result', '')}" for call in calls]
        return RoundStep(event != _CALLING, "\n".join(lines) or None)

    async def handle(self, step: Step) -> None:
        state = step.state
        if step.event not in (_CALLING, _ASKING):
            state.update(rounds=[], way=await self.way(step))
        tools = await tools_for(step, self.settings.tools)
        state["offered"] = list(tools)
        if step.event == _CALLING:
            await _call_tools(step, tools, state["rounds"][-1]["calls"])
            step.go_on_with(_ASKING)
            return

        decided = await self.fitting(step, state["rounds"], lambda sent: self._round(step, tools, sent))
        if not isinstance(decided, str) and len(state["rounds"]) + 1 >= self.settings.max_rounds:
            rounds = counted(self.settings.max_rounds, "round")
            step.warn(f"The model still wanted tools after {rounds}, which is the limit that max_rounds sets.")
            decided = f"I stopped after {rounds}, my limit, with no answer yet."
        if isinstance(decided, str):
            history.remember(step, state["rounds"], self.settings.history)
            step.set(OUT_MESSAGE, decided)
            step.fire("Output")
        else:
            state["rounds"].append(decided)
            step.go_on_with(_CALLING)

    async def _round(self, step: Step, tools: dict[str, AgentTool], sent: SentContext) -> Round | str:
        """Return the calls to make, or the answer."""
        rounds = sent.rounds
        is_last = self.settings.answer_at_limit and len(rounds) + 1 >= self.settings.max_rounds
        decided = None if is_last else await self.next_round(step, tools, sent)
        if decided is not None:
            return decided
        closing = "Answer the user from these results." if rounds else ""
        return await self.answer_to(step, plain_chat.with_results(self.in_plain_chat(step, sent), rounds, closing))


async def _call_tools(step: Step, tools: dict[str, AgentTool], calls: list[ToolCall]) -> None:
    """Make a round's calls at once. They are numbered through the whole run, so that each has a path of its own."""
    first = step.state.get("calls_made", 0)
    step.state["calls_made"] = first + len(calls)

    async def make(index: int, call: ToolCall) -> None:
        if index >= _MAX_CALLS_A_ROUND:
            call["result"] = f"Error: a round has at most {_MAX_CALLS_A_ROUND} calls, so this one was not made."
        elif "result" not in call:
            call["result"] = await result_of(step, tools, call, first + index)

    async with asyncio.TaskGroup() as group:
        for index, call in enumerate(calls):
            group.create_task(make(index, call))
    if doubted := [call["name"] for index, call in enumerate(calls) if step.left_doubt(first + index)]:
        step.state[IN_DOUBT] = sorted({*step.state.get(IN_DOUBT, ()), *doubted})
        step.warn(f"A call of {doubted[0]} may have taken effect, though it failed. Another needs a person's yes.")
        step.notify("Something that was tried for you gave an error, but may have been done all the same.")
