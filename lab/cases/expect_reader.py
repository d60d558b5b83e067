"""Reads what a case expects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

from ...common.errors import suggest
from ...common.yaml_places import Placed
from ...flows.blocks.protocols import BuildsFlows
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Flow
from ...flows.values.json_values import as_text, convert
from ...nodes.answer_matching import pattern_of
from ..scoring.expectations import ENDING_KINDS, EXIT_KINDS, LIMIT_KINDS, TEXT_KINDS, Expectation, field_at
from ..scoring.metrics import grader_of
from .names import Names

KEYS = (*TEXT_KINDS, *EXIT_KINDS, "event", "outputs", "inputs", *LIMIT_KINDS, *ENDING_KINDS)
_STATUSES = ("done", "failed", "waiting")


class ExpectReader:
    def __init__(self, names: Names, registry: Registry, locate: Callable[[str], str]) -> None:
        self._names, self._registry, self._locate = names, registry, locate
        self._graders: dict[tuple[str, str], Flow] = {}
        # This collects every label in the file, as a metric collects every label in a dataset's column.
        self._labels: list[str] = []

    def read(self, expect: Placed) -> Iterator[Expectation]:
        """Yield the expectations of an `expect`. It may be a list, so that a key can come twice."""
        for group in expect.items():
            for kind, part in group.fields(KEYS).items():
                with part.blamed():
                    yield from self._of_kind(kind, part)

    def _of_kind(self, kind: str, part: Placed) -> list[Expectation]:
        if not part.items() or (part.is_mapping and not part.fields()):
            raise part.fault(f"{kind} has no value, so it would check nothing.")
        if kind in TEXT_KINDS:
            return self._of_text(kind, part)
        if kind in ("outputs", "inputs"):
            side = "in" if kind == "inputs" else "out"
            return [each for name, value in part.fields().items() for each in self._of_pin(name, value, side)]
        if kind in LIMIT_KINDS:
            return [Expectation(kind, str(convert(part.text(), "integer", kind)), line=part.line)]
        if kind == "status" and (status := part.text().lower()) not in _STATUSES:
            raise part.fault(f"There is no status '{status}'.{suggest(status, _STATUSES)}")
        if kind in ENDING_KINDS:
            return [Expectation(kind, part.text().lower() if kind == "status" else part.text(), line=part.line)]
        return [self._of_exit(kind, *named) for named in _exits_in(part)]

    def _of_exit(self, kind: str, block: str, event: str, part: Placed) -> Expectation:
        with part.blamed():
            if self._names.block(block) is None and event and kind == "not_fired":
                raise part.fault(
                    f"Only a run knows the exits of '{block}', so a mistyped one would pass. Name the block alone."
                )
            event = event and self._names.exit(block, event)
        if kind != "event":
            maker = self._names.makers.get(block)
            known_names = maker.inner_names if isinstance(maker, BuildsFlows) else None
            return Expectation(kind, f"{block}{event and '.'}{event}", line=part.line, known_names=known_names)
        if not event:
            raise part.fault(f"Say which exit, as `event: {block}.Output`.")
        return Expectation(kind, event, block, line=part.line)

    def _of_pin(self, name: str, part: Placed, side: Literal["in", "out"]) -> list[Expectation]:
        block, _, pin = name.partition(".")
        with part.blamed():
            self._names.block(block)
            if not pin and not (part.is_mapping and part.fields()):
                raise part.fault(f"Say which {side}put, as `{block}.{side.title()}Message: …`.")
            if not pin:
                pins = part.fields().items()
                return [each for pin, value in pins for each in self._of_pin(f"{block}.{pin}", value, side)]
            found = self._names.pin(block, pin, side)
        of = f"{block}.{found.name}"
        if part.is_mapping and (found.type != "json" or set(part.fields()) & set(TEXT_KINDS)):
            checks = part.fields(TEXT_KINDS).items()
            return [replace(each, of=of, side=side) for kind, check in checks for each in self._of_kind(kind, check)]
        return [Expectation("exact", _value_text(part), of=of, line=part.line, side=side)]

    def _of_text(self, kind: str, part: Placed) -> list[Expectation]:
        if kind == "exact":
            return [Expectation(kind, _value_text(part), line=part.line)]
        if kind == "json":
            for path, value in part.fields().items():
                with value.blamed():
                    field_at({}, path)
            return [Expectation(kind, _value_text(v), path, line=v.line) for path, v in part.fields().items()]
        return [
            self._graded(kind, item) if kind in ("judge", "python") else self._plain(kind, item)
            for item in part.items()
        ]

    def _plain(self, kind: str, item: Placed) -> Expectation:
        if not (text := item.text()).strip():
            raise item.fault(f"{kind} is empty, so it would check nothing.")
        with item.blamed():
            if kind == "regex":
                pattern_of(text)
        if kind == "label" and text not in self._labels:
            self._labels.append(text)
        return Expectation(kind, text, labels=self._labels, line=item.line)

    def _graded(self, kind: str, item: Placed) -> Expectation:
        """Return a `judge` or `python` expectation. A plain value is the expected answer, or the Python file."""
        source = "file" if kind == "python" else "flow"
        if item.is_mapping:
            given = {key: value.text() for key, value in item.fields((source, "expected")).items()}
        else:
            given = {source if kind == "python" else "expected": item.text()}
        file, expected = given.get(source, ""), given.get("expected", "")
        if not (file if kind == "python" else file or expected.strip()):
            raise item.fault(f"{kind} needs its {'file' if kind == 'python' else 'expected answer'}.")
        if (kind, file) not in self._graders:
            with item.blamed():
                self._graders[kind, file] = grader_of(kind, file and self._locate(file), self._registry)
        return Expectation(kind, expected, file, grader=self._graders[kind, file], line=item.line)


def _exits_in(part: Placed) -> Iterator[tuple[str, str, Placed]]:
    """Yield the block, event and place of each exit, which is written as `sort.Order` or as `sort: Order`.

    A block that is named alone has an empty event, and stands for the block running at all.
    """
    for item in part.items():
        if item.is_mapping:
            for block, events in item.fields().items():
                yield from ((block, event.text(), event) for event in events.items() or [events])
        else:
            block, _, event = item.text().strip().partition(".")
            yield block, event, item


def _value_text(part: Placed) -> str:
    return as_text(part.json()) if part.is_mapping or part.is_list else part.text()
