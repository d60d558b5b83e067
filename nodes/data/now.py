import re
from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ..prompting import OUT_MESSAGE


class NowSettings(BlockSettings):
    format: str = Field(default="%Y-%m-%d %H:%M:%S", description="As for strftime: %A is the weekday, and %Z the zone.")
    time_zone: str = Field(default="", description="Such as UTC or Asia/Tokyo. Empty means this computer's.")


class Now(Block[NowSettings]):
    """Tells the current date and time.

    Timestamp is the seconds since 1970. A replay gives the time that was recorded.
    """

    Settings = NowSettings
    label = "Current time"
    keywords = ("date", "clock", "today", "timezone", "timestamp")
    family = "Data"
    icon = "clock-outline"

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), (), (DataPin(OUT_MESSAGE), DataPin("Timestamp", "integer")))

    def card(self) -> Card:
        return Card(self.settings.format, self.settings.time_zone)

    def faults(self) -> Iterator[str]:
        try:
            self._zone()
        except (LookupError, ValueError, OSError):
            yield f"There is no time zone '{self.settings.time_zone}'. Write it as in Europe/Berlin."

    def handle(self, step: Step) -> None:
        now = step.now()
        if zone := self._zone():
            now = now.astimezone(zone)
        # Each code is formatted alone, since Windows refuses a format with letters that its locale lacks.
        step.set(OUT_MESSAGE, re.sub(r"%[-#_:]?[A-Za-z%]", lambda code: _written(now, code[0]), self.settings.format))
        step.set("Timestamp", int(now.timestamp()))
        step.fire("Output")

    def _zone(self) -> ZoneInfo | None:
        return ZoneInfo(name) if (name := self.settings.time_zone.strip()) else None


def _written(moment: datetime, code: str) -> str:
    """Format one strftime code, even one that only some systems have or that would use this computer's zone."""
    if code == "%s":
        return str(int(moment.timestamp()))
    if code[1] in "-#":
        return moment.strftime(f"%{code[2]}").lstrip("0") or "0"
    return moment.strftime(code)
