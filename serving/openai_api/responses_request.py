"""Reads a request in OpenAI's Responses protocol as chat messages."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ...common.errors import UserError
from .chat_request import ChatMessage, ChatOptions, Part


class InputPart(BaseModel):
    type: Literal["input_text", "output_text", "refusal", "input_image", "input_file"]
    text: str = ""
    image_url: str | None = Field(default=None, description="A base64 data: URL.")
    file_data: str | None = Field(default=None, description="A data: URL, or bare base64.")
    filename: str | None = None

    def for_chat(self) -> Part:
        match self.type:
            case "input_text" | "output_text":
                return Part(type="text", text=self.text)
            case "refusal":
                return Part(type="refusal")
            case "input_image":
                return Part(type="image_url", image_url={"url": self.image_url})
            case "input_file":
                data = self.file_data
                if data and ":" not in data:
                    data = f"data:application/octet-stream;base64,{data}"
                return Part(type="file", file={"file_data": data, "filename": self.filename})


class InputItem(BaseModel):
    type: str | None = Field(default=None, description="Tool calls, their results and reasoning are passed over.")
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[InputPart] | list[dict[str, Any]] | None = Field(default=None, union_mode="left_to_right")


class ResponseRequest(ChatOptions):
    """Instructions, tools and sampling parameters are taken and not used: the flow has its own."""

    input: str | list[InputItem]
    instructions: str | None = None
    previous_response_id: str | None = Field(
        default=None, description="Brings user, history and variables. If it asked a question, this is the answer."
    )
    metadata: dict[str, str] | None = None
    background: bool | None = Field(default=None, description="Refused if true.")
    conversation: Any = Field(default=None, description="Refused if given.")

    def messages(self) -> list[ChatMessage]:
        if self.background:
            raise UserError("'background' is not offered: a run lasts only while its caller waits. Use 'stream'.")
        if self.conversation:
            raise UserError("'conversation' is not offered. Use 'previous_response_id'.")
        if isinstance(self.input, str):
            return [ChatMessage(role="user", content=self.input)]
        numbered = enumerate(self.input, 1)
        return [_message(number, item) for number, item in numbered if item.type in (None, "message", "item_reference")]


def _message(number: int, item: InputItem) -> ChatMessage:
    if item.role is None or item.content is None:
        raise UserError(f"Item {number} of the input needs a role and content. The server looks up no item by its id.")
    if isinstance(item.content, str):
        return ChatMessage(role=item.role, content=item.content)
    parts = [part.for_chat() for part in item.content if isinstance(part, InputPart)]
    if len(parts) < len(item.content):
        raise UserError(f"Each part of item {number} must be an input_text, output_text, input_image or input_file.")
    return ChatMessage(role=item.role, content=parts)
