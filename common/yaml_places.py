"""Reads a hand-written YAML list an item at a time. Each part knows its line, so that a fault is reported there."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from .errors import UserError, suggest
from .text import well_formed
from .yaml_files import measured_yaml

# Numbers are read as in JSON. YAML's own rules would make `no` false, `007` seven and `10:30` 630.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,200})(\.\d+)?([eE](-\d{1,3}|\+?\d{1,2}))?")
_NOTHING = ("", "~", "null")


class PlacedError(UserError):
    def __init__(self, path: Path, line: int, fault: str) -> None:
        super().__init__(f"{path}, line {line}: {fault}")
        self.fault = fault


@dataclass(frozen=True, slots=True)
class Placed:
    node: yaml.Node
    path: Path
    # These are the key that the part stands under, and that key's line.
    name: str
    line: int

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_empty(self) -> bool:
        return self._is_bare and self.node.value in _NOTHING

    @property
    def _is_bare(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and not self.node.style

    def fault(self, message: str) -> PlacedError:
        return PlacedError(self.path, self.line, message)

    @contextmanager
    def blamed(self, lead: str = "") -> Iterator[None]:
        """Report a UserError that is raised inside as a fault at this part's line."""
        try:
            yield
        except PlacedError:
            raise
        except UserError as error:
            raise self.fault(f"{lead}{error}") from None

    def items(self) -> list["Placed"]:
        """Return the items of a list. A single value counts as a list of one."""
        if not self.is_list:
            return [] if self.is_empty else [self]
        return [Placed(node, self.path, self.name, node.start_mark.line + 1) for node in self.node.value]

    def fields(self, known: Collection[str] | None = None) -> dict[str, "Placed"]:
        """Return the parts of a mapping by key. A `known` key may be typed in any letter case."""
        if self.is_empty:
            return {}
        if not self.is_mapping:
            like = f", such as `{next(iter(known))}: …`" if known else ""
            raise self.fault(f"{self.name} needs keys with values{like}.")
        merged, own = {}, {}
        for key, node in self.node.value:
            part = Placed(node, self.path, well_formed(str(key.value)), key.start_mark.line + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise part.fault("A key must be plain text. Put a text that starts with { or [ in quotes.")
            name = part.name if known is None else re.sub("[ -]", "_", part.name.lower())
            if name == "<<":
                for other in reversed(part.items()):
                    merged |= other.fields(known)
            elif known is not None and name not in known:
                raise part.fault(f"There is no key '{part.name}' in {self.name}.{suggest(name, known)}")
            elif name in own:
                raise part.fault(f"The key '{name}' appears twice in {self.name}.")
            else:
                own[name] = part
        return merged | own

    def text(self) -> str:
        """Return the scalar as it was typed."""
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.fault(f"{self.name} must be a text. Put it in quotes if it has a colon, or starts with {{ or [.")
        return well_formed(self.node.value)

    def typed(self) -> Any:
        """Return a value that will be converted later. A float stays text unless JSON would write it the same way."""
        value = self.json()
        return self.node.value if isinstance(value, float) and json.dumps(value) != self.node.value else value

    def json(self) -> Any:
        if self.is_mapping:
            return {name: part.json() for name, part in self.fields().items()}
        if self.is_list:
            return [item.json() for item in self.items()]
        text = self.text()
        if self._is_bare and (text in ("true", "false") or _NUMBER.fullmatch(text)):
            return json.loads(text)
        return None if self.is_empty else text


class _Items(yaml.CBaseLoader, Composer):
    """Combines the C parser with the Python composer, which can stop after one item."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)


def placed_items(path: Path, noun: str, first_key: str) -> Iterator[Placed]:
    with measured_yaml(path, is_typed=True) as text:
        loader: Any = _Items(text)
        while event := loader.get_event():
            if isinstance(event, yaml.SequenceStartEvent):
                while not loader.check_event(yaml.SequenceEndEvent):
                    node = loader.compose_node(None, None)
                    yield Placed(node, path, noun, node.start_mark.line + 1)
            elif isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                place = f"{path}, line {event.start_mark.line + 1}"  # pyright: ignore[reportOptionalMemberAccess]
                raise UserError(f"{place}: The file must be a list, in which {noun} starts with `- {first_key}:`.")


class _Writer(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else '"' if _NUMBER.fullmatch(text) else None
        # Python's writer takes these for line breaks, and they would be read back as plain ones.
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, '"' if re.search("[\x85\u2028\u2029]", text) else style
        )


_Writer.add_representer(str, _Writer.represent_text)


def yaml_text(value: Any) -> str:
    """Return a JSON value as the YAML that a person would write, which `Placed.json` reads back."""
    return yaml.dump(value, Dumper=_Writer, allow_unicode=True, sort_keys=False, width=1_000_000)
