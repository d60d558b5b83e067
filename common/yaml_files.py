"""Reads YAML as JSON values. Its size and depth are measured, with aliases expanded, before anything is built."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from .errors import UserError
from .files import MAX_NESTING, parse_json, read_bytes
from .text import decoded, one_line

MAX_YAML_BYTES = 10_000_000
_MAX_VALUES = 1_000_000
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
# This matches a comment that is probably part of the text, as in `order #1002`, `order # 1002` and `go #team`.
_LIKELY_TEXT = re.compile(r"(?:[ \t]+#\S| # \d).*")


class _Loader(yaml.CSafeLoader):
    """A date or a lone `=` stays the text that was typed."""


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_scalar)  # pyright: ignore[reportArgumentType]


def read_yaml(path: Path, *, all_text: bool = False) -> Any:
    """Read a YAML file. `all_text` is for a file that a person typed, and keeps `No` and `007` as text too."""
    with measured_yaml(path, is_typed=all_text) as text:
        return parse_json(json.dumps(yaml.load(text, yaml.CBaseLoader if all_text else _Loader)), str(path))


@contextmanager
def measured_yaml(path: Path, *, is_typed: bool = False) -> Iterator[str]:
    """Yield the file's text if it is within the limits, and report a parsing error with the file and the line."""
    if (text := decoded(read_bytes(path, MAX_YAML_BYTES))) is None:
        raise UserError(f"{path} is not a text file.")
    try:
        _measure(text, path, _LINE_BREAK.split(text.removeprefix("\ufeff")) if is_typed else [])
        yield text
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # The parser met its own limit as it read ahead.
            raise UserError(f"{path} nests more than {MAX_NESTING} levels deep.") from None
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise UserError(
            f"{path} is not valid YAML: {line}{error.context or ''} {error.problem}.".replace(":  ", ": ")
        ) from None
    except (yaml.YAMLError, TypeError, ValueError, LookupError):
        raise UserError(
            f"{path} is not valid YAML: it holds a control character, or a value that is not plain."
        ) from None


def _require_whole(event: Any, lines: list[str], path: Path) -> None:
    """Refuse a text of which YAML would silently drop a part, since a check of the rest might then pass."""
    line, column = event.end_mark.line, event.end_mark.column
    if event.tag and not event.tag.startswith("tag:"):
        raise UserError(f"{path}, line {line + 1}: YAML reads {event.tag} as a tag, and not as text. Put it in quotes.")
    if not event.style and line < len(lines) and (rest := _LIKELY_TEXT.match(lines[line], column)):
        raise UserError(
            f"{path}, line {line + 1}: YAML reads '{one_line(rest[0], 40)}' as a comment. If it belongs to the text, "
            "put the whole text in quotes. If it is a comment, put two spaces before the # and one after it."
        )


def _measure(text: str, path: Path, typed_lines: list[str]) -> None:
    values = length = 0
    # Each open list or mapping has its anchor, the counts at its start, and the deepest level reached in it.
    stack: list[list[Any]] = []
    anchors: dict[str | None, tuple[int, int, int]] = {}
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth = len(stack)
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            stack.append([event.anchor, values, length, depth := depth + 1])
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, length_before, depth = stack.pop()
            anchors[anchor] = (values - values_before, length - length_before, depth - len(stack))
        elif isinstance(event, yaml.ScalarEvent):
            if typed_lines:
                _require_whole(event, typed_lines, path)
            anchors[event.anchor] = (1, len(event.value), 0)
            values, length = values + 1, length + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UserError(f"{path} is not valid YAML: the alias *{event.anchor} has no value before it.")
            more, longer, deeper = anchors[event.anchor]
            values, length, depth = values + more, length + longer, depth + deeper
        if depth > MAX_NESTING:
            raise UserError(f"{path} nests more than {MAX_NESTING} levels deep.")
        if values > _MAX_VALUES or length > MAX_YAML_BYTES:
            limits = f"{_MAX_VALUES:,} values and {MAX_YAML_BYTES // 1_000_000} MB"
            raise UserError(f"{path} is too large with its aliases written out: the limits are {limits}.")
        if stack:
            stack[-1][3] = max(stack[-1][3], depth)
