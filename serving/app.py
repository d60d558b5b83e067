"""Puts the routes, the chat page and the guard together."""

from functools import partial

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..common.errors import UserError
from .chat_page.routes import ChatRoutes
from .errors import RUN_HEADER, RefusedError
from .exchange import Json
from .guard import Guard, Policy
from .mcp_tools import BusyStatus, FlowTools
from .native import Answer, Mark, NativeRoutes, SendMessage, Start
from .openai_api.chat_request import ChatCompletion
from .openai_api.chat_routes import OpenAIRoutes
from .openai_api.chats import Chats
from .openai_api.responses_request import ResponseRequest
from .openai_api.responses_routes import ResponseObject, ResponsesRoutes
from .openapi import Operation, Run, openapi
from .retries import Retries
from .service import Service
from .static_files import PAGE_FILES, page_file


def build_app(service: Service, policy: Policy) -> Starlette:
    retries = Retries(service)
    chats = Chats(service, retries, policy.trusts_open_webui)
    own, chat, responses = NativeRoutes(service, retries), OpenAIRoutes(chats), ResponsesRoutes(chats)
    operations = [
        Operation("POST", "/Request", own.send_message, SendMessage, SendMessage),
        Operation("POST", "/runs", own.start, Start, Run),
        Operation("POST", "/runs/{run}/answer", own.answer, Answer, Run),
        Operation("POST", "/runs/{run}/feedback", own.mark, Mark, Run),
        Operation("GET", "/runs/{run}", own.show, gives=Run),
        Operation("GET", "/runs/{run}/export", own.export),
        Operation("GET", "/flow", own.describe),
        Operation("GET", "/health", own.health),
        Operation("POST", "/v1/chat/completions", chat.complete, ChatCompletion),
        Operation("POST", "/v1/responses", responses.respond, ResponseRequest, ResponseObject),
        Operation("GET", "/v1/responses/{response}", responses.retrieve, gives=ResponseObject),
        Operation("GET", "/v1/models", chat.models),
        Operation("GET", "/v1/models/{model}", chat.model),
    ]
    tools = StreamableHTTPSessionManager(
        FlowTools([service]).server,
        json_response=True,
        stateless=True,
        json_cancel_on_disconnect=True,
        max_request_body_size=policy.max_body_bytes,
    )
    routes = [
        *(Route(operation.path, operation.handler, methods=[operation.method]) for operation in operations),
        *(Route(path, partial(page_file, file)) for path, file in PAGE_FILES.items()),
        *ChatRoutes(service, policy).routes(),
        Route("/openapi.json", Json(openapi(service, operations, bool(policy.key))), methods=["GET"]),
        Route("/mcp", BusyStatus(StreamableHTTPASGIApp(tools)), methods=["POST"]),
    ]
    sharing = Middleware(CORSMiddleware, policy.origins, ("GET", "POST"), ["*"], expose_headers=[RUN_HEADER])
    return Starlette(
        routes=routes,
        middleware=[*([sharing] if policy.origins else []), Middleware(Guard, policy)],
        exception_handlers=dict.fromkeys((UserError, HTTPException, Exception), _refusal),
        lifespan=lambda _: tools.run(),
    )


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, UserError):
        return RefusedError.of(error).response()
    if not isinstance(error, HTTPException):
        return RefusedError(500, "The server met a fault of its own, which is in its log.").response()
    route = f"{request.method} {request.scope['path'][:100]}"
    response = RefusedError(error.status_code, f"There is no route {route}. /openapi.json lists them.").response()
    response.headers.update(error.headers or {})
    return response
