"""Asks a model which tools to call: by its own function calling, or by plain chat if it has none."""

from collections.abc import Mapping
from typing import Generic, Literal, TypeVar

from pydantic import Field

from ...common.errors import UserError
from ...flows.document.step import Effect, Step
from ...flows.engine.events import MODEL_ABILITY
from ...services.models.chat import ChatRequest, Message, NoToolsError
from ...services.models.pool import ModelPool
from ..asking import call_model, text_of
from ..chat.basic import BasicSettings, Chatting
from . import functions, history, plain_chat
from .calls import Function, Round


class CallingSettings(BasicSettings):
    calling: Literal["auto", "functions", "chat"] = Field(
        default="auto", description="Auto uses the model's function calling, and plain chat where it has none."
    )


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

    def earlier_turns(self, step: Step, count: int) -> list[history.Turn]:
        return history.recalled(step, min(count, self.settings.history))

    def in_plain_chat(self, step: Step, turns: int) -> list[Message]:
        return self.messages(step, turns, plain_chat.spoken(self.earlier_turns(step, turns)))

    async def next_round(
        self, step: Step, tools: Mapping[str, Function], turns: int, rounds: list[Round]
    ) -> Round | str | None:
        """Return the calls that the model wants, or its answer. None if it wants no call and has yet to answer."""
        if step.state["way"] == "functions":
            try:
                return await self._by_functions(step, tools, turns, rounds)
            except UserError as error:
                if error.code != NoToolsError.code or self.settings.calling == "functions":
                    raise
                step.warn(f"{error} Its tools are offered by plain chat.")
                step.state["way"] = "chat"
        messages = self.in_plain_chat(step, turns)
        calls = await plain_chat.next_calls(step, self.settings.model, messages, rounds, tools) if tools else []
        return {"calls": calls} if calls else None

    async def _by_functions(
        self, step: Step, tools: Mapping[str, Function], turns: int, rounds: list[Round]
    ) -> Round | str:
        offered = [tool.as_function() for tool in tools.values()]
        earlier = functions.spoken(self.earlier_turns(step, turns))
        messages = [*self.messages(step, turns, earlier), *functions.as_messages(rounds)]
        request = ChatRequest(messages, self.parameters, None, offered, self.settings.room_to_think)
        reply = await call_model(step, self.settings.model, request, self.images(step))
        if not reply.tool_calls:
            return text_of(step, reply)
        if reply.cut_off:
            raise UserError(f"The reply was cut off ({reply.cut_off}), so the calls in it cannot be trusted.")
        return functions.round_in(reply, len(rounds))
