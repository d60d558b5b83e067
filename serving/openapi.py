"""Builds the OpenAPI document from the same table as the routes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from inspect import getdoc
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema
from starlette.requests import Request
from starlette.responses import Response

from ..flows.engine.events import Failure, RunStatus
from ..flows.engine.pending import Question
from ..flows.values.json_values import Values
from .errors import CODES
from .guard import OPEN_PATHS
from .native import Mark
from .retries import KEY_HEADER
from .service import Service

_KEY = {
    "name": KEY_HEADER,
    "in": "header",
    "description": "A request that is sent again with the same key joins the first one's run, or gets its result.",
    "schema": {"type": "string"},
}


class Run(BaseModel, extra="allow"):
    run: str = Field(description="Its id.")
    status: RunStatus
    output: str
    results: dict[str, Any]
    error: Failure | None
    questions: list[Question] = []


class Fault(BaseModel):
    message: str
    type: str
    code: str | None
    run: str | None


class Refusal(BaseModel):
    error: Fault


class Operation(NamedTuple):
    method: Literal["GET", "POST"]
    path: str
    handler: Callable[[Request], Awaitable[Response]]
    takes: type[BaseModel] | None = None
    gives: type[BaseModel] | None = None


def openapi(service: Service, operations: Sequence[Operation], with_key: bool) -> Values:
    models = dict.fromkeys([Refusal, *(m for operation in operations for m in (operation.takes, operation.gives) if m)])
    _, found = models_json_schema([(m, "validation") for m in models], ref_template="#/components/schemas/{model}")
    schemas = found["$defs"] | {"Inputs": service.inputs_schema()}
    for schema in found["$defs"].values():
        if "inputs" in schema.get("properties", ()):
            schema["properties"]["inputs"] = {"$ref": "#/components/schemas/Inputs"}
    paths: dict[str, Values] = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _described(operation, with_key)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": service.flow.name,
            "description": service.flow.description,
            "version": version("promptblocks"),
        },
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _described(operation: Operation, with_key: bool) -> Values:
    takes = operation.takes
    events = {"text/event-stream": {"schema": {"type": "string"}}} if takes and "stream" in takes.model_fields else {}
    refusals = ", ".join(f"{status} {code}" for status, code in CODES.items())
    return {
        "operationId": operation.handler.__name__,
        "summary": getdoc(operation.handler),
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in re.findall(r"\{(\w+)\}", operation.path)
        ]
        + ([_KEY] if takes and takes is not Mark else []),
        "security": [{"key": []}] if with_key and operation.path not in OPEN_PATHS else [],
        "responses": {
            "200": {"description": "The answer.", "content": _json(operation.gives) | events},
            "default": {"description": f"One of: {refusals}.", "content": _json(Refusal)},
        },
    } | ({"requestBody": {"required": True, "content": _json(takes)}} if takes else {})


def _json(model: type[BaseModel] | None) -> Values:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"} if model else {"type": "object"}
    return {"application/json": {"schema": schema}}
