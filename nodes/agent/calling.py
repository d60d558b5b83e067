"""Asks a model which tools to call: by its own function calling, or by plain chat if it has none."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Generic, Literal, TypeVar

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.step import Effect, Step
from ...flows.engine.events import MODEL_ABILITY
from ...services.models.chat import ChatRequest, Message, NoToolsError, TooLongError
from ...services.models.pool import ModelPool
from ..asking import call_model, text_of
from ..chat.basic import BasicSettings, Chatting
from . import functions, history, plain_chat
from .calls import Function, Round
from .context import ContextLimits, SentContext, shown, tightened


class CallingSettings(BasicSettings):
    calling: Literal["auto", "functions", "chat"] = Field(
        default="auto", description="Auto uses the model's function calling, and plain chat where it has none."
    )


ResultT = TypeVar("ResultT")
SettingsT = TypeVar("SettingsT", bound=CallingSettings)


class ToolCalling(Chatting[SettingsT], Generic[SettingsT]):
    """The block keeps its `way` in its state under that name."""

    async def way(self, step: Step) -> str:
        async def look(_: Effect) -> str:
            profile = await step.service(ModelPool).profile(self.settings.model, step.request.models)
            return "functions" if profile.tools else "chat"

        if self.settings.calling != "auto":
            return self.settings.calling
        return await step.effect(MODEL_ABILITY, {"model": self.settings.model}, look, repeatable=True)

    def earlier_turns(self, step: Step, count: int) -> list[history.EarlierTurn]:
        return history.recalled(step, min(count, self.settings.history))

    async def fitting(
        self, step: Step, rounds: list[Round], attempt: Callable[[SentContext], Awaitable[ResultT]]
    ) -> ResultT:
        """Call `attempt`, with less context each time the request is too long. Later rounds start from those limits."""
        first: ContextLimits = {"turns": self.turns_wanted(step), "old": None, "new": None}
        earlier: ContextLimits = step.state.get("limits", first)
        limits: ContextLimits = {**earlier, "new": None}
        while True:
            sent = shown(limits, self.earlier_turns(step, limits["turns"]), rounds)
            try:
                return await attempt(sent)
            except UserError as error:
                if error.code != TooLongError.code or (tighter := tightened(limits, sent)) is None:
                    raise
            limits = step.state["limits"] = tighter[0]
            step.warn(f"The request was too long for the model's context, so {tighter[1]}.")

    def in_plain_chat(self, step: Step, sent: SentContext) -> list[Message]:
        return self.messages(step, sent.turns, plain_chat.spoken(sent.earlier))

    async def next_round(self, step: Step, tools: Mapping[str, Function], sent: SentContext) -> Round | str | None:
        """Return the calls that the model wants, or its answer, or None if it wants no call and has yet to answer."""
        if step.state["way"] == "functions":
            try:
                return await self._by_functions(step, tools, sent)
            except UserError as error:
                if error.code != NoToolsError.code or self.settings.calling == "functions":
                    raise
                step.warn(f"{error} Its tools are offered by plain chat.")
                step.state["way"] = "chat"
        messages = self.in_plain_chat(step, sent)
        calls = await plain_chat.next_calls(step, self.settings.model, messages, sent.rounds, tools) if tools else []
        return {"calls": calls} if calls else None

    async def _by_functions(self, step: Step, tools: Mapping[str, Function], sent: SentContext) -> Round | str:
        offered = [tool.as_function() for tool in tools.values()]
        messages = self.messages(step, sent.turns, functions.spoken(sent.earlier)) + functions.as_messages(sent.rounds)
        request = ChatRequest(messages, self.parameters, None, offered, self.settings.room_to_think)
        reply = await call_model(step, self.settings.model, request, self.images(step))
        if not reply.tool_calls:
            if functions.is_written_call(reply.text, tools):
                raise NoToolsError("The model wrote a tool call as its answer, and not as a call.")
            return text_of(step, reply)
        if reply.cut_off:
            raise UserError(f"The reply was cut off ({reply.cut_off}), so the calls in it cannot be trusted.")
        return functions.round_in(reply, len(sent.rounds))
