"""Relative dates in English and Chinese, as the days that they meant when they were said."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

Days = tuple[date, date]
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_COUNTS = {
    **{word: n for n, word in enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight"), 1)},
    **{"nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "a": 1, "an": 1, "两": 2},
    **{word: n for n, word in enumerate("一二三四五六七八九十", 1)},
}
_NAMED_DAYS = {
    **{"the day before yesterday": -2, "the day after tomorrow": 2, "yesterday": -1, "last night": -1, "tomorrow": 1},
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **{"大前天": -3, "前天": -2, "昨天": -1, "昨晚": -1, "今天": 0, "今晚": 0, "今早": 0},
    **{"明天": 1, "明晚": 1, "明早": 1, "大后天": 3, "后天": 2},
}
_SHIFTS = {"last": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_SHIFTS |= {"前": -2, "去": -1, "今": 0, "明": 1, "后": 2}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year", "周末": "weekend"}
_COUNT, _WEEKDAY = rf"(\d{{1,3}}|{'|'.join(filter(str.isascii, _COUNTS))})", f"({'|'.join(WEEKDAYS)})"
_MONTH = f"({'|'.join(MONTHS)})"
_UNIT = "(day|week|month|year)s?"
# A weekday with no "last" or "next" is placed by the tense. With neither sign it may be a habit, and is left.
_PAST = re.compile(r"\b(was|were|did|had|went|saw|met|got|bought|took|came|left|ate|ran|\w{2,}[a-df-z]ed)\b|了")
_FUTURE = re.compile(
    r"\b(will|shall|going to|due|appointment|meeting|flight|(?:am|is|are) \w+ing)\b|'(?:ll|m \w+ing)|要"
)
_HABIT = re.compile(r"\b(every|each|always|usually|weekly)\b|每")


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    first: date
    last: date

    @property
    def spelled(self) -> str:
        first, last = self.first, self.last
        if first == last:
            return f"on {WEEKDAYS[first.weekday()].capitalize()} {first}"
        if (last - first).days > 31:
            return f"in {first.year}"
        if (last - first).days > 6:
            return f"in {MONTHS[first.month - 1].capitalize()} {first.year}"
        return f"between {first} and {last}"


def mentions(text: str, today: date) -> list[Mention]:
    """In the order of the text. Where two readings overlap, the longer is taken."""
    plain, found = "".join(c.lower() if c.isascii() else "'" if c == "’" else c for c in text), []
    for pattern, read in _READINGS:
        for match in pattern.finditer(plain):
            try:
                days = read(match, today)
            except (ValueError, OverflowError):  # such as 31 June
                continue
            if days:
                found.append(Mention(match.start(), match.end(), *days))
    kept: list[Mention] = []
    for mention in sorted(found, key=lambda m: (m.start, -m.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept


def as_read_on(text: str, told: date, today: date) -> str:
    """A small model would repeat "yesterday" a year later, so the words give way to the date."""
    # A date that is written out stays as it is.
    relative = [m for m in mentions(text, told) if not re.search(rf"{_MONTH}|\d-|\d月", text[m.start : m.end].lower())]
    if told == today:
        return text + "".join(f" ({text[m.start : m.end]}: {m.spelled.removeprefix('on ')})" for m in relative)
    for mention in reversed(relative):
        before, said = text[: mention.start], text[mention.start : mention.end]
        part_of_day = re.search(r"night|morning|afternoon|evening|晚|早", said.lower())
        if not said.isascii():
            spelled = f"{mention.first}" + f"至{mention.last}" * (mention.first != mention.last)
            spelled += f"{part_of_day[0]}上" if part_of_day else ""
        elif re.search(r"\b(on|in|by|until|till|since|from|for|before|after|of) $", before.lower()):
            spelled = mention.spelled.removeprefix("on ").removeprefix("in ")
        else:
            spelled = mention.spelled
        text = (
            before + spelled + (f" ({part_of_day[0]})" if part_of_day and said.isascii() else "") + text[mention.end :]
        )
    return text


def _period(unit: str, shift: int, today: date) -> Days:
    unit = _UNITS.get(unit, unit)
    if unit == "day":
        return _day(today + timedelta(shift))
    if unit in ("week", "weekend"):
        monday = today + timedelta(7 * shift - today.weekday())
        return monday + timedelta(5 * (unit == "weekend")), monday + timedelta(6)
    if unit == "year":
        return date(today.year + shift, 1, 1), date(today.year + shift, 12, 31)
    year, month = divmod(12 * today.year + today.month - 1 + shift, 12)
    return date(year, month + 1, 1), date(year, month + 1, calendar.monthrange(year, month + 1)[1])


def _counted(count: str, unit: str, sign: int, today: date) -> Days:
    return _period(unit, sign * (_COUNTS.get(count) or int(count)), today)


def _day(day: date) -> Days:
    return day, day


def _weekday(number: int, word: str | None, sentence: str, today: date) -> Days | None:
    back, ahead = (today.weekday() - number) % 7, (number - today.weekday()) % 7
    if word in ("last", "next"):
        return _day(today + timedelta(-(back or 7) if word == "last" else ahead or 7))
    if _HABIT.search(sentence):
        return None
    if _PAST.search(sentence) and not _FUTURE.search(sentence):
        return _day(today - timedelta(back))
    return _day(today + timedelta(ahead)) if word or _FUTURE.search(sentence) else None


def _of_week(shift: str, number: int, today: date) -> Days:
    return _day(_period("week", _SHIFTS[shift], today)[0] + timedelta(number))


def _chinese_weekday(match: re.Match[str], today: date) -> Days | None:
    number = min("一二三四五六日天".index(match[2]), 6)
    return _of_week(match[1], number, today) if match[1] else _weekday(number, None, match.string, today)


def _written(year: str | None, month: int, day: str, today: date) -> Days:
    years = [int(year)] if year else [today.year - 1, today.year, today.year + 1]
    return _day(min((date(each, month, int(day)) for each in years), key=lambda each: abs(each - today)))


_RULES: list[tuple[str, Callable[[re.Match[str], date], Days | None]]] = [
    (
        f"(?<![a-z以之目然最])({'|'.join(_NAMED_DAYS)})(?![a-z])",
        lambda m, today: _period("day", _NAMED_DAYS[m[1]], today),
    ),
    ("(last|this|next) (weekend|week|month|year)(?! of)", lambda m, today: _period(m[2], _SHIFTS[m[1]], today)),
    (f"{_COUNT} {_UNIT} (ago|from now)", lambda m, today: _counted(m[1], m[2], -1 if m[3] == "ago" else 1, today)),
    (f"in {_COUNT} {_UNIT}", lambda m, today: None if _PAST.search(m.string) else _counted(m[1], m[2], 1, today)),
    (
        f"(?:(last|next|this) )?{_WEEKDAY}(?! of|,? \\d+(?:st|nd|rd|th|-| {_MONTH})|,? {_MONTH} \\d)",
        lambda m, today: _weekday(WEEKDAYS.index(m[2]), m[1], m.string, today),
    ),
    (f"{_WEEKDAY} (?:of )?(last|this|next) week", lambda m, today: _of_week(m[2], WEEKDAYS.index(m[1]), today)),
    (r"(?<![晚早马楼一])(上上|下下|上|下|这|本)?个?(?:周|星期|礼拜)([一二三四五六日天])", _chinese_weekday),
    (
        r"(?<![晚早马楼一])(上上|下下|上|下|这|本)个?(周末|周|星期|礼拜|月)",
        lambda m, today: _period(m[2], _SHIFTS[m[1]], today),
    ),
    (r"(?<![以之过说])(前|去|今|明|后)年", lambda m, today: _period("year", _SHIFTS[m[1]], today)),
    (
        r"(?<![\d十百二三四五六七八九])(\d{1,3}|[一二两三四五六七八九十])个?(天|周|星期|礼拜|月|年)[以之]?(前|后)",
        lambda m, today: _counted(m[1], m[2], -1 if m[3] == "前" else 1, today),
    ),
    (r"(\d{4})-(\d\d)-(\d\d)", lambda m, today: _written(m[1], int(m[2]), m[3], today)),
    (r"(?:(\d{4})年)?(\d\d?)月(\d\d?)[日号]", lambda m, today: _written(m[1], int(m[2]), m[3], today)),
    (
        rf"(\d\d?)(?:st|nd|rd|th)? (?:of )?{_MONTH}(?:,? (\d{{4}}))?",
        lambda m, today: _written(m[3], MONTHS.index(m[2]) + 1, m[1], today),
    ),
    (
        rf"{_MONTH} (\d\d?)(?:st|nd|rd|th)?(?:,? (\d{{4}}))?",
        lambda m, today: _written(m[3], MONTHS.index(m[1]) + 1, m[2], today),
    ),
]
# After "the" or "my", "last week" is no longer counted from today.
_READINGS = [
    (re.compile(rf"(?<![a-z0-9])(?<!\bthe )(?<!\bmy )(?:{rule})(?![a-z])" if rule.isascii() else rule), read)
    for rule, read in _RULES
]
