"""Reads a settings model as a form, and decides which kind of box each field needs. It does not use Qt."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ..document.own_types import BODY

Box = Literal[
    "line",
    "text",
    "prompt",
    "code",
    "model",
    "settings",
    "choice",
    "offered",
    "flag",
    "number",
    "lines",
    "cards",
    "names",
    "group",
    "value",
    "json",
    "chart",
]


# A setting that is offered from this source names one of the block's own exits, and follows it when it is renamed.
EXITS = "exits"


def language_of(field: FieldInfo) -> str:
    extra = field.json_schema_extra
    return str(extra.get("language", "python")) if isinstance(extra, dict) else "python"


def box_for(field: FieldInfo) -> Box:
    extra = field.json_schema_extra
    if isinstance(extra, dict) and "editor" in extra:
        return extra["editor"]  # pyright: ignore[reportReturnType]
    kind = plain_type(field)
    if get_origin(kind) is Literal:
        return "choice"
    if get_origin(kind) in (tuple, list):
        return "cards" if item_model(field) else "lines"
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return "group"
    boxes: dict[Any, Box] = {str: "line", bool: "flag", int: "number", float: "number", Any: "value"}
    return boxes.get(kind, "json")


def source_of(field: FieldInfo) -> str:
    """Return the name of the source that an "offered" box lists."""
    extra = field.json_schema_extra
    return str(extra.get("source", "")) if isinstance(extra, dict) else ""


def takes_body(settings: type[BaseModel]) -> bool:
    return BODY in settings.model_fields and source_of(settings.model_fields[BODY]) == "composites"


def plain_type(field: FieldInfo) -> Any:
    """Return the field's type, without `| None` and without its constraints."""
    kind = field.annotation
    if get_origin(kind) in (Union, UnionType):
        options = [option for option in get_args(kind) if option is not NoneType]
        kind = options[0] if len(options) == 1 else kind
    return getattr(kind, "__origin__", kind) if hasattr(kind, "__metadata__") else kind


def item_model(field: FieldInfo) -> type[BaseModel] | None:
    kind = plain_type(field)
    item = get_args(kind)[0] if get_origin(kind) in (tuple, list) and get_args(kind) else None
    return item if isinstance(item, type) and issubclass(item, BaseModel) else None
