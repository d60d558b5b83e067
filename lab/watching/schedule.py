"""Works out the times of a cron expression in a named time zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError

from ...common.errors import UserError, suggest

_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def zone_named(name: str | None) -> ZoneInfo:
    """Return the named time zone, or this machine's if no name is given."""
    import tzlocal

    try:
        return ZoneInfo(name or tzlocal.get_localzone_name() or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = suggest(name or "", available_timezones()) or " Name one, such as Europe/Berlin."
        raise UserError(f"There is no time zone '{name or 'of this machine'}'.{hint}") from None


@dataclass(frozen=True)
class Schedule:
    """Gives the times of a cron expression.

    As in Debian's cron, a time that the clock skips comes right after the change, and one that it repeats comes once.
    """

    cron: str
    zone: ZoneInfo

    def __post_init__(self) -> None:
        try:
            first = next(self._simulated(datetime.now().timestamp()), None)
        except CronSimError as error:
            raise UserError(
                f"The schedule '{self.cron}' cannot be read: {str(error).lower()}. Give minute, hour, day, month and "
                "weekday, as in '0 7 * * 1-5' for 07:00 from Monday to Friday."
            ) from None
        if first is None:
            raise UserError(f"The schedule '{self.cron}' never comes.")

    def __str__(self) -> str:
        return f"{self._simulated(0).explain()}, {self.zone.key}"

    def after(self, moment: float, count: int = 1) -> list[datetime]:
        # In the hour that the clock repeats, CronSim's first answer may lie before `moment`.
        return list(islice((each for each in self._simulated(moment) if each.timestamp() > moment), count))

    def due(self, last: float, now: float) -> datetime | None:
        """Return the newest time that has come since `last`, so that any number of missed times count as one."""
        # Only the end of a long gap is walked through.
        for start in (now - 100, now - 10_000, now - 1_000_000, last):
            if come := list(self._between(max(start, last), now)):
                return come[-1]
        return None

    def _between(self, start: float, end: float) -> Iterator[datetime]:
        for each in self._simulated(start):
            if each.timestamp() > end:
                return
            if each.timestamp() > start:
                yield each

    def _simulated(self, moment: float) -> CronSim:
        return CronSim(_SHORTHANDS.get(self.cron.strip().lower(), self.cron), datetime.fromtimestamp(moment, self.zone))


def time_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}{f':{moment.second:02}' if moment.second else ''} {moment.tzname()}"
