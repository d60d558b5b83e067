"""Parses Structured Text, and reads the values that parameters and declarations are given."""

from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from ...common.errors import UserError
from ...common.text import one_line
from .data_types import MAX_ARRAY_LENGTH, literal

Node = Tree[Token]
MAX_TEXT_LENGTH = 100_000


def parse(text: str, start: str) -> Node:
    if len(text) > MAX_TEXT_LENGTH:
        raise UserError(f"it is longer than {MAX_TEXT_LENGTH:,} characters")
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise UserError("the Structured Text ends too early") from None
        found = error.char if isinstance(error, UnexpectedCharacters) else getattr(error, "token", "")
        line = one_line(text.split("\n")[error.line - 1], 60)
        raise UserError(f"line {error.line} ({line}): '{found}' is not valid here, or is not supported") from None


def read_value(text: str) -> Any:
    return value_of(parse(text, "value"))


def value_of(node: Any) -> Any:
    if node.data == "signed":
        value = literal(str(node.children[-1]))[0]
        if len(node.children) > 1 and isinstance(value, str | bool):
            raise UserError(f"{node.children[-1]} takes no sign")
        return -value if node.children[0] == "-" else value
    values = []
    for entry in node.children:
        count = literal(str(entry.children[0]))[0] if entry.data == "repeated" else 1
        if type(count) is not int or len(values) + count > MAX_ARRAY_LENGTH:
            raise UserError(f"an array has a whole number of values, and at most {MAX_ARRAY_LENGTH:,}")
        values += [value_of(entry.children[1] if entry.data == "repeated" else entry)] * count
    return values


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("structured_text.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["algorithm", "guard", "value"])
