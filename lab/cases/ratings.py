"""Ratings from a recording, so that a case chooses among facts alike on every machine."""

from collections.abc import Mapping, Sequence

from ...common.text import one_line
from ...flows.document.values import Values
from ...services.models.chat import ModelError
from ...services.models.ratings import Ratings
from .entries import key_of
from .recording import Tape


class RecordedRatings(Ratings):
    def __init__(self, tape: Tape, live: Ratings) -> None:
        self._tape, self._live = tape, live

    def runs_here(self, alias: str, instead: Mapping[str, str] | None = None) -> bool:
        kind, request = "model runs here", {"model": alias}
        if entry := self._tape.recording.find(key_of(kind, request)):
            return entry["result"]
        self._tape.require_asking("Whether its model runs on this machine")
        self._keep(kind, request, result := self._live.runs_here(alias, instead))
        return result

    async def ratings(self, question: str, texts: Sequence[str]) -> list[float] | None:
        kind, request = "ratings", {"question": question, "texts": list(texts)}
        if entry := self._tape.recording.find(key_of(kind, request)):
            return entry["result"]
        self._tape.require_asking(f"Which facts answer '{one_line(question, 60)}'")
        try:
            self._keep(kind, request, result := await self._live.ratings(question, texts))
        except ModelError as error:
            raise self._tape.refusal(str(error)) from error
        return result

    def _keep(self, kind: str, request: Values, result: object) -> None:
        self._tape.add({"key": key_of(kind, request), "kind": kind, "request": request, "result": result})
