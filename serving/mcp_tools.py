"""Serves flows as MCP tools. A flow's question goes to the client's user, and never to its model."""

import shlex
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..common.errors import UserError, suggest
from ..common.text import well_formed
from ..flows.document.flow import free_name
from ..flows.engine.pending import Question, open_questions, question_for_user
from ..flows.engine.record import RunRecord
from ..flows.values.json_values import as_text, copied
from ..runtime.live_run import LiveRun
from .callers import Caller, caller_of
from .errors import RefusedError, fault_of
from .exchange import tied_to
from .replies import WAITS_FOR_OWNER
from .service import Service

Context = ServerRequestContext[Any, Any]
_ANSWER = "answer"
_BUSY = "promptblocks.busy"


class BusyStatus:
    """Sets the HTTP status of a call past the limit on runs, since the MCP library lets no tool set it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def amended(message: Message) -> None:
            if message["type"] == "http.response.start" and (refusal := scope.get(_BUSY)):
                message["status"] = refusal.status
                MutableHeaders(scope=message).update(refusal.headers)
            await send(message)

        await self._app(scope, receive, amended)


class FlowTools:
    def __init__(self, services: Sequence[Service]) -> None:
        self._services = {service.name: service for service in services}
        if len(self._services) < len(services):
            raise UserError("Two of the flows would be tools of one name. Rename one of the files.")
        self.server: Server[Any] = Server(
            "promptblocks", version=version("promptblocks"), on_list_tools=self._list, on_call_tool=self._call
        )

    async def serve_standard_streams(self) -> None:
        try:
            async with stdio_server() as streams:
                await self.server.run(*streams, self.server.create_initialization_options())
        finally:
            await self.close()

    async def close(self) -> None:
        for service in self._services.values():
            await service.close()

    async def _list(self, _: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(service) for service in self._services.values()])

    async def _call(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            if (service := self._services.get(call.name)) is None:
                raise UserError(f"There is no tool '{call.name}'.{suggest(call.name, self._services)}")
            if call.request_state:
                record = await _answered(
                    context, service, call.request_state, (call.input_responses or {}).get(_ANSWER)
                )
            else:
                record = await _started(context, service, copied(call.arguments or {}))
            while (question := question_for_user(record)) and _can_ask(context):
                form = _form(question)
                if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    asking = {_ANSWER: types.ElicitRequest(params=form)}
                    return types.InputRequiredResult(input_requests=dict(asking), request_state=_state_of(record))
                reply = await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
                record = await _answered(context, service, _state_of(record), reply)
            return _result(record)
        except UserError as error:
            if context.request and isinstance(error, RefusedError) and error.status == 429:
                context.request.scope[_BUSY] = error
                raise MCPError(types.INTERNAL_ERROR, str(error)) from None
            return types.CallToolResult(content=[_text(str(error))], is_error=True)


def _message_key(service: Service) -> str:
    return free_name("message", [field.name for field in service.fields])


def _needs_message(service: Service) -> bool:
    return service.reads_message or not service.fields


def _tool(service: Service) -> types.Tool:
    flow, schema, key = service.flow, service.inputs_schema(), _message_key(service)
    schema["properties"] = {key: {"type": "string", "description": "The message to the flow."}} | schema["properties"]
    if _needs_message(service):
        schema["required"].append(key)
    description = flow.description or f"Runs the flow '{flow.name}' on a message."
    return types.Tool(name=service.name, title=flow.name, description=description, input_schema=schema)


async def _started(context: Context, service: Service, arguments: dict[str, Any]) -> RunRecord:
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if (key := _message_key(service)) not in arguments and _needs_message(service):
        raise UserError(f"The argument '{key}' is required.")
    message = as_text(arguments.pop(key, ""))
    return await _finished(context, service.start(service.conversation(_caller(context)), message, arguments))


def _caller(context: Context) -> Caller:
    return caller_of(context.request.headers) if context.request else Caller(None)


def _state_of(record: RunRecord) -> str:
    """Return a token for the run's current question, so that an answer sent twice does not reach the next one."""
    return f"{record.id} {record.step_count}"


async def _answered(context: Context, service: Service, state: str, reply: object) -> RunRecord:
    run = state.partition(" ")[0]
    if _state_of(service.recorded(run, _caller(context).user)) != state:
        raise UserError(f"That question of run {run[:8]} has been answered already.")
    if not isinstance(reply, types.ElicitResult) or reply.action != "accept" or _ANSWER not in (reply.content or {}):
        raise UserError(f"The user gave no answer, so run {run[:8]} is left waiting.")
    return await _finished(context, await service.answer(run, as_text((reply.content or {})[_ANSWER])))


async def _finished(context: Context, live: LiveRun) -> RunRecord:
    """Wait for the run, and stop it if its HTTP caller leaves. Under the older protocol, the library would not."""
    return await (tied_to(context.request, live) if context.request else live).finished()


def _can_ask(context: Context) -> bool:
    capabilities, session = context.session.client_capabilities, context.session
    has_way = context.protocol_version in MODERN_PROTOCOL_VERSIONS or session.can_send_request
    return has_way and capabilities is not None and capabilities.elicitation is not None


def _form(question: Question) -> types.ElicitRequestFormParams:
    answer = {"type": "string"} | ({"enum": question.choices} if question.choices and question.draft is None else {})
    schema = {"type": "object", "properties": {_ANSWER: answer}, "required": [_ANSWER]}
    return types.ElicitRequestFormParams(
        message=question.text if question.draft is None else str(question), requested_schema=schema
    )


def _result(record: RunRecord) -> types.CallToolResult:
    if fault := fault_of(record):
        raise UserError(f"{fault} (run {record.id[:8]})")
    assert record.end is not None
    texts = [record.end.output, as_text(record.end.results) if record.end.unsaid_results else ""]
    for question in open_questions(record)[:1]:
        command = f"promptblocks resume {record.id[:8]} --answer {shlex.quote(f'{question.block}=…')}"
        asked = (
            f"The flow waits for the user to answer this: {question}" if question.asks == "user" else WAITS_FOR_OWNER
        )
        texts.append(f"{asked}\nThey can do so with: {command}")
    whole = {
        "run": record.id,
        "status": record.status,
        "output": well_formed(record.end.output),
        "results": record.end.results,
    }
    return types.CallToolResult(content=[_text(text) for text in texts if text], structured_content=whole)


def _text(text: str) -> types.TextContent:
    return types.TextContent(text=well_formed(text))
