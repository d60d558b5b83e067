"""Keeps the replies that a flow's cases have paid for, and plays them back."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...common.errors import EffectRefusedError, UserError
from ...flows.document.paths import without_indexes
from ...flows.engine.events import MODEL_CALL
from ...flows.engine.recorded import Result, Slot
from ...flows.values.differences import differences
from ...flows.values.json_values import Values, as_text
from .entries import RequestKeys, entry_of, is_about_a_model, is_sound, model_of, result_in
from .keyed_lines import KeyedLines
from .report import Spending
from .sidecar_files import SidecarFiles

# After so many failures in a row the model is taken to be down, and the other cases do not wait for it.
_FAILURES_BORNE = 8
_COMPARED = 200


class Recording:
    def __init__(
        self, files: SidecarFiles | None, home: Path, model: str = "", *, offline: bool = False, afresh: bool = False
    ) -> None:
        """With no files, it starts empty and keeps nothing."""
        path = files and files.recording(model)
        self.lines = KeyedLines(files and path and files.written(path, home), home, is_sound, path)
        # How long each reply took is this machine's to know, and would differ in every recording.
        timings = files and path and files.in_home(home) / f"seconds.{path.name}"
        self.timings = KeyedLines(timings, home, lambda entry: isinstance(entry.get("seconds"), float))
        self.offline, self._afresh = offline, afresh
        self.underway: dict[str, asyncio.Event] = {}
        self.failures: list[str] = []
        self.models: set[str] = set()
        self._known: dict[str, list[tuple[str, frozenset[str]]]] = {}

    def find(self, key: str) -> Values | None:
        if self._afresh and not self.lines.is_used(key):
            return None
        self.lines.note_used(key)
        return self.lines.get(key)

    def require_asking(self, unrecorded: Callable[[], str]) -> None:
        if self.offline:
            raise EffectRefusedError(f"{unrecorded()} To record it, run `promptblocks test` without --offline.")
        if len(self.failures) >= _FAILURES_BORNE:
            raise EffectRefusedError(
                f"It was not sent, as the last {_FAILURES_BORNE} requests failed. {self.failures[-1]}"
            )

    def nearest(self, block: str, request: Values, likely: Sequence[str]) -> Values | None:
        """Return the entry most like the request, from the `likely` keys or else from the block's entries."""
        if entries := [entry for key in likely if (entry := self.lines.get(key))]:
            known = [(entry["key"], _words(entry["request"])) for entry in entries]
        elif (known := self._known.get(block)) is None:
            entries = self.lines.of_block(block, _COMPARED)
            known = self._known[block] = [(entry["key"], _words(entry["request"])) for entry in entries]
        words = _words(request)
        return self.lines.get(min(known, key=lambda each: len(each[1] ^ words))[0]) if known else None

    def close(self) -> None:
        try:
            self.lines.tidy()
            self.timings.tidy()
        finally:
            self.lines.close()
            self.timings.close()


@dataclass
class Playback:
    """Serves recorded results to the engine during one play of a case."""

    recording: Recording
    # This gives the keys that a block asked for when the case last passed.
    asked_before: Callable[[str], Sequence[str]] = lambda _: ()
    # A judge's requests count towards `paid`, and not towards `used`.
    is_judging: bool = False
    # This gives the model that an alias stands for. If it is set, a reply by another model is asked for again.
    model_now: Callable[[str], Awaitable[str]] | None = None
    keys: RequestKeys = field(default_factory=RequestKeys)
    used: Spending = field(default_factory=Spending)
    paid: Spending = field(default_factory=Spending)
    has_added: bool = False
    # This says what kept the flow from being tried. It fails the case, even if an Error wire took it.
    outage: str = ""
    unsaved: UserError | None = None

    async def slot(self, block: str, kind: str, request: Values) -> Slot:
        recording, key = self.recording, self.keys.next(kind, request)
        model = await self.model_now(request.get("model", "")) if self.model_now and is_about_a_model(kind) else None
        while asking := recording.underway.get(key):
            await asking.wait()
        if (entry := recording.find(key)) and (model is None or model == model_of(entry)):
            timing = recording.timings.get(key)
            self._count(entry, timing["seconds"] if timing else None)
            return _Slot(result_in(entry), lambda _: None)
        try:
            recording.require_asking(lambda: self._unrecorded(without_indexes(block), kind, request))
        except EffectRefusedError as error:
            self.outage = self.outage or f"{block}: {error}"
            raise
        recording.underway[key], began = asyncio.Event(), time.monotonic()

        def close(result: Result | None) -> None:
            recording.underway.pop(key).set()
            if result and result.error is not None and not result.value:
                recording.failures.append(result.error)
                self.outage = self.outage or f"{block}: {result.error}"
            elif result:
                recording.failures.clear()
                self.add(entry_of(key, block, kind, request, result, model or ""), round(time.monotonic() - began, 3))

        return _Slot(None, close)

    def require_asking(self, what: str) -> None:
        """Raise an error unless `what`, which the recording lacks, may be asked for."""
        try:
            self.recording.require_asking(lambda: f"{what} was never recorded.")
        except EffectRefusedError as error:
            raise self.refusal(str(error)) from error

    def refusal(self, message: str) -> EffectRefusedError:
        self.outage = self.outage or message
        return EffectRefusedError(message)

    def add(self, entry: Values, seconds: float = 0.0) -> None:
        self.has_added = True
        try:
            self.recording.lines.put(entry)
            if entry["kind"] == MODEL_CALL:
                self.recording.timings.put({"key": entry["key"], "seconds": seconds})
        except UserError as error:
            self.unsaved = error
        self.paid += self._count(entry, seconds)

    def _count(self, entry: Values, seconds: float | None) -> Spending:
        if entry["kind"] != MODEL_CALL:
            return Spending()
        spent = Spending(1, sum(entry.get("tokens", ())), entry.get("cost", 0), seconds)
        if not self.is_judging:
            self.used += spent
            self.recording.models |= {model_of(entry)} - {""}
        return spent

    def _unrecorded(self, block: str, kind: str, request: Values) -> str:
        lead = f"Its {kind} request was never recorded"
        if (nearest := self.recording.nearest(block, request, self.asked_before(block))) is None:
            return f"{lead}, nor any other of this block."
        changes = differences(readable(nearest["request"]), readable(request))
        return f"{lead}. Against the nearest one, {changes}." if changes else f"{lead} as often as it is now made."


@dataclass(frozen=True)
class _Slot:
    result: Result | None
    close: Callable[[Result | None], None]


def readable(request: Values) -> Values:
    """Return the request with its messages under the names that a person knows them by."""
    messages = request.get("messages")
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        return request
    texts = [each.get("content") if len(each) == 2 else each for each in messages]
    first = 1 if len(messages) > 1 and messages[0].get("role") == "system" else 0
    parts = {"the system prompt": texts[:first], "the prompt": texts[-1:]}
    named = {name: found[0] for name, found in parts.items() if found} | {"earlier messages": texts[first:-1]}
    return named | {key: value for key, value in request.items() if key != "messages"}


def _words(request: Values) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", as_text(request)))
