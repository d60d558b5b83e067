"""The clock and the dice of one call. They come from the step, so that a replay sees the same."""

from datetime import datetime, timedelta
from functools import cached_property

from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from .limits import show_printed
from .waiting import result_of
from .workers import SandboxWorkers


class World:
    """Each is read once at most, and not before it is wanted."""

    def __init__(self, step: Step) -> None:
        self.step = step

    @cached_property
    def now(self) -> datetime:
        return self.step.now()

    @cached_property
    def seed(self) -> float:
        return self.step.random()

    async def run(self, workers: SandboxWorkers, request: Values, seconds: float) -> Values:
        """Code that reaches for the clock or the dice ends there, and starts again with what it `wants`."""
        printed: list[str] = []
        while True:
            printed.clear()
            reply = await result_of(lambda job: workers.ask(job, request, seconds, printed.append))
            wanted = reply.get("wants")
            if wanted not in ("clock", "dice") or wanted in request:
                show_printed(self.step, "".join(printed))
                return reply
            request[wanted] = self._clock() if wanted == "clock" else self.seed

    def _clock(self) -> Values:
        offset = self.now.utcoffset() or timedelta()
        return {"seconds": self.now.timestamp(), "offset": int(offset.total_seconds()), "zone": self.now.tzname() or ""}
