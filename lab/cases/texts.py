"""Splits a file of cases into a text for each entry, so that one can be compared, added or changed alone."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent, indent
from typing import Any, NamedTuple

import yaml

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.text import decoded
from ...common.yaml_files import MAX_YAML_BYTES
from ...flows.blocks.request import new_id
from ...flows.document.flow import free_name
from ...flows.values.json_values import as_text
from .sidecar_files import SidecarFiles


class _Entry(NamedTuple):
    text: str
    value: Any


@dataclass(frozen=True)
class CaseTexts:
    """Holds a file's entries by name. The defaults go by "defaults", and rows that have no name go by their file."""

    head: str
    entries: dict[str, _Entry]

    @classmethod
    def of(cls, text: str) -> "CaseTexts":
        """Split a text into entries. One that cannot be split is a single entry, so that any change to it shows."""
        lines = io.StringIO(text, newline="").readlines()
        try:
            root, values = yaml.compose(text, yaml.CBaseLoader), yaml.load(text, yaml.CBaseLoader)
        except (yaml.YAMLError, RecursionError):
            root = values = text
        if not values:
            return cls(text if root is None else "", {})
        if not isinstance(root, yaml.SequenceNode) or root.flow_style:
            return cls("", {"the whole file": _Entry(text, values)})
        starts = [_start_of(lines, node.start_mark.line) for node in root.value]
        entries: dict[str, _Entry] = {}
        for (start, end), value in zip(pairwise([*starts, len(lines)]), values, strict=True):
            entries[free_name(_name_of(value), entries)] = _Entry("".join(lines[start:end]), value)
        return cls("".join(lines[: starts[0]]), entries)

    @classmethod
    def beside(cls, files: SidecarFiles | None) -> "CaseTexts":
        if files is None or not files.cases.is_file():
            return cls("", {})
        if (text := decoded(content) if (content := read_bytes(files.cases, MAX_YAML_BYTES)) else "") is None:
            raise UserError(f"{files.cases} is not a text file.")
        return cls.of(text)

    def __str__(self) -> str:
        return self.head + "".join(
            entry.text if entry.text.endswith("\n") else f"{entry.text}\n" for entry in self.entries.values()
        )

    def added_in(self, other: "CaseTexts") -> list[str]:
        """Return the entries that the other adds. New defaults affect the existing cases, and so count as a change."""
        return [name for name in other.entries if name not in self.entries and (name != "defaults" or not self.entries)]

    def altered_in(self, other: "CaseTexts") -> list[str]:
        """Return the entries that the other has changed or deleted."""
        added, names = self.added_in(other), self.entries | other.entries
        values = [{name: entry.value for name, entry in each.entries.items()} for each in (self, other)]
        return [name for name in names if name not in added and values[0].get(name) != values[1].get(name)]

    def text_of(self, name: str) -> str:
        return self.entries[name].text.strip() if name in self.entries else ""

    def taking(self, names: list[str], other: "CaseTexts") -> "CaseTexts":
        """Return these cases, with the named ones as the other has them or lacks them."""
        margin = next((re.search(r"^ *(?=-)", entry.text, re.M) for entry in self.entries.values()), None)
        entries = dict(self.entries)
        for name in names:
            if (entry := other.entries.get(name)) is None:
                entries.pop(name, None)
                continue
            text = indent(dedent(entry.text), margin[0] if margin else "").strip("\n") + "\n"
            is_spaced = name not in entries and entries and not list(entries.values())[-1].text.endswith("\n\n")
            gap = "\n" if name in entries and entries[name].text.endswith("\n\n") else ""
            entries[name] = _Entry(("\n" if is_spaced else "") + text + gap, entry.value)
        return CaseTexts(self.head, dict(sorted(entries.items(), key=lambda item: item[0] != "defaults")))

    @contextmanager
    def on_trial(self, files: SidecarFiles) -> Iterator[Path]:
        """Yield a hidden file with this text. It lies beside the cases, since they name other files from there."""
        write_atomically(path := files.cases.with_name(f".{new_id()}.yaml"), str(self).encode())
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(str(path), files.cases.name)) from error
        finally:
            os.unlink(path)

    def save(self, files: SidecarFiles) -> None:
        write_atomically(files.cases, str(self).encode())


def _name_of(value: Any) -> str:
    fields = {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    return (
        "defaults" if "defaults" in fields else " ".join(as_text(fields.get("name") or fields.get("rows", "?")).split())
    )


def _start_of(lines: list[str], line: int) -> int:
    """Return the line where an entry begins, which is at its dash or at the comments right above that."""
    while line and not lines[line].lstrip().startswith("-"):
        line -= 1
    while line and lines[line - 1].lstrip().startswith("#"):
        line -= 1
    return line
