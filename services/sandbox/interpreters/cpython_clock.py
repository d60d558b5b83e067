"""Local time inside CPython for WebAssembly, whose C library knows only UTC. It is the zone of the step's clock."""

import calendar
import time
from typing import Any

_strftime, _asctime = time.strftime, time.asctime


def set_zone(offset: int, name: str) -> None:
    time.__dict__.update(timezone=-offset, altzone=-offset, tzname=(name, name))


def _offset() -> int:
    time.time()  # the zone comes with the clock, and this asks for it
    return -time.timezone


def _localtime(seconds: float | None = None) -> time.struct_time:
    shifted = time.gmtime((time.time() if seconds is None else seconds) + _offset())
    return time.struct_time((*shifted, time.tzname[0], _offset()))


def _formatted(pattern: str, moment: Any = None) -> str:
    return _strftime(pattern, moment or _localtime())


def install() -> None:
    time.__dict__.update(
        localtime=_localtime,
        strftime=_formatted,
        mktime=lambda moment: float(calendar.timegm(moment) - _offset()),
        asctime=lambda moment=None: _asctime(moment or _localtime()),
        ctime=lambda seconds=None: _asctime(_localtime(seconds)),
        sleep=lambda seconds: None,
    )
