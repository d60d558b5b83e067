"""Converts what a model extracted, and finds each value in the text. One that is not there is doubted, not changed."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from ...common.text import one_line
from ...flows.blocks.outcome import Citation
from ...flows.values.json_values import Values, as_text, convert
from ..prompting import IN_MESSAGE
from . import amounts, dates
from .fields import ExtractedField

_SURE_DIGITS = 14
_NOT_THERE = "does not stand in the text"
_Place = tuple[int, int] | None


class Grounding:
    def __init__(self, text: str, order: dates.DateOrder, mark: amounts.DecimalMark) -> None:
        self._text = text
        self._order: dates.DateOrder = order
        self._given_mark: amounts.DecimalMark = mark
        self.citations: list[Citation] = []
        # These are the doubts which say that a value is not what its type promises, or may be another.
        self.warnings: list[str] = []
        # Within a list, a value is looked for after the last one first, so that equal ones get their own places.
        self._after = self._depth = 0

    def record(self, fields: Sequence[ExtractedField], reply: Values, path: str = "") -> Values:
        return {field.name: self._value(field, reply.get(field.name), path + field.name) for field in fields}

    def with_numbers_read(self, fields: Sequence[ExtractedField], reply: Any) -> Any:
        """Return the reply with numbers parsed, since a model held to no schema may give one as the text has it."""
        if isinstance(reply, list):
            return [self.with_numbers_read(fields, item) for item in reply]
        if not isinstance(reply, dict):
            return reply
        read = dict(reply)
        for field in (field for field in fields if field.name in reply):
            if field.fields:
                read[field.name] = self.with_numbers_read(field.fields, reply[field.name])
            elif field.type in ("number", "integer") and isinstance(reply[field.name], str):
                readings = amounts.read_amount(reply[field.name], self._mark)
                read[field.name] = readings[0] if len(readings) == 1 else reply[field.name]
        return read

    def doubt_missing(self, found: Values) -> None:
        for name in (name for name, value in found.items() if value in (None, "")):
            if not any(citation.field == name for citation in self.citations):
                self.citations.append(Citation(name, None, IN_MESSAGE, doubt=f"{name}: nothing was found."))

    def _value(self, field: ExtractedField, given: Any, path: str) -> Any:
        if given is None:
            return None if field.default is None else convert(field.default, field.pin_type, field.name)
        if field.fields and field.type != "list":
            return self.record(field.fields, given, f"{path}.")
        if field.fields:
            start, items, self._depth = self._after, [], self._depth + 1
            for at, item in enumerate(given):
                count = len(self.citations)
                items.append(self.record(field.fields, item, f"{path}.{at}."))
                self._after = next((each.end for each in self.citations[count:] if each.end), self._after)
            self._after, self._depth = start, self._depth - 1
            return items
        if field.type == "date":
            return self._date(given, path, field.own_words)
        if field.type == "amount":
            return self._amount(given, path, field.own_words)
        value = convert(self._with_all_digits(given), field.pin_type, field.name)
        if not field.own_words and not field.choices and field.type != "time":
            items = enumerate(value) if isinstance(value, list) else [(None, value)]
            for at, item in items:
                self._cite_plain(path if at is None else f"{path}.{at}", item)
        return value

    def _cite_plain(self, path: str, value: Any) -> None:
        if type(value) in (int, float):
            self._cite_number(path, value)
        elif isinstance(value, str) and value.strip():
            self._cite(path, value, self._place_of_text(value))

    def _date(self, written: str, path: str, own_words: bool) -> str:
        readings = dates.read_date(written, self._order)
        if len(readings) != 1:
            doubt = f"could be {' or '.join(readings)}" if readings else "is not a whole date"
            self._cite(path, written, self._place_of_text(written), doubt, warns=True)
            return written
        places = [each for each in self._dates if readings[0] in each.readings]
        sure = [each for each in places if len(each.readings) == 1]
        if places and not sure:  # The model has chosen one of two readings.
            start, end, both = places[0]
            doubt = f"stands as {self._text[start:end]}, which could be {' or '.join(both)}"
            self._cite(path, readings[0], (start, end), doubt, warns=True)
        elif not own_words:
            self._cite(path, readings[0], self._next([each[:2] for each in sure]))
        return readings[0]

    def _amount(self, written: str, path: str, own_words: bool) -> int | float | None:
        readings = amounts.read_amount(written, self._mark)
        if len(readings) != 1:
            value = readings[0] if readings else None
            doubt = f"could be {' or '.join(map(str, readings))}" if readings else "is not an amount"
            self._cite(path, value, self._place_of_text(written), doubt, warns=True, written=written)
            return value
        if not own_words:
            self._cite_number(path, readings[0])
        return readings[0]

    def _cite_number(self, path: str, value: float) -> None:
        places = self._amounts.get(abs(Decimal(str(value))), [])
        # A dash before a number may as well be a bullet, so only a minus that the text lacks is doubted.
        if value < 0:
            places = [
                (start, end)
                for start, end in places
                if re.search(r"[-−–(]|CR", self._text[max(0, start - 6) : end + 3])
            ]
        self._cite(path, value, self._next(places))

    def _cite(
        self, path: str, value: Any, place: _Place, doubt: str = "", *, warns: bool = False, written: str = ""
    ) -> None:
        doubt = doubt or ("" if place else _NOT_THERE)
        told = doubt and f"{path}: '{one_line(written or as_text(value), 60)}' {doubt}."
        self.citations.append(Citation(path, value, IN_MESSAGE, *(place or (None, None)), told))
        self.warnings += [told] if warns else []
        if place and self._depth:  # The rest of this item most likely stands on the same line.
            self._after = max(self._after, self._text.rfind("\n", 0, place[0]))

    def _next(self, places: Sequence[tuple[int, int]]) -> _Place:
        return next((place for place in places if place[0] >= self._after), places[0] if places else None)

    def _place_of_text(self, value: str) -> _Place:
        """Return where the value stands, ignoring letter case and spacing, which OCR and line breaks change."""
        wanted, (packed, offsets) = "".join(value.split()).casefold(), self._packed
        places, at = [], packed.find(wanted) if wanted else -1
        while at >= 0 and not (places and places[-1][0] >= self._after):
            start, end = offsets[at], offsets[at + len(wanted) - 1] + 1
            if not self._splits_word(start) and not self._splits_word(end):
                places.append((start, end))
            at = packed.find(wanted, at + 1)
        return self._next(places)

    def _splits_word(self, at: int) -> bool:
        pair = self._text[at - 1 : at + 1] if at else ""
        is_spaced_script = pair.lower() != pair.upper()
        return len(pair) == 2 and (pair.isdigit() or (pair.isalpha() and is_spaced_script))

    @cached_property
    def _packed(self) -> tuple[str, list[int]]:
        letters = [(at, letter.casefold()) for at, letter in enumerate(self._text) if not letter.isspace()]
        return "".join(folded for _, folded in letters), [at for at, folded in letters for _ in folded]

    @cached_property
    def _mark(self) -> amounts.DecimalMark:
        return amounts.mark_of(self._text) if self._given_mark == "unknown" else self._given_mark

    @cached_property
    def _dates(self) -> list[dates.WrittenDate]:
        return sorted(dates.dates_in(self._text, self._order))

    @cached_property
    def _amounts(self) -> dict[Decimal, list[tuple[int, int]]]:
        found: dict[Decimal, list[tuple[int, int]]] = {}
        for start, end, readings in amounts.amounts_in(self._text, self._mark):
            for reading in readings[:1]:
                found.setdefault(reading, []).append((start, end))
        return found

    def _with_all_digits(self, value: Any) -> Any:
        """Restore a long number's digits from the text, as llama.cpp ends one after 16 and some endpoints round it."""
        if type(value) not in (int, float) or abs(value) < 10**_SURE_DIGITS:
            return value
        written = set(re.findall(rf"(?<!\d){str(abs(int(value)))[:_SURE_DIGITS]}\d{{1,200}}", self._text))
        return int(written.pop()) * (1 if value > 0 else -1) if len(written) == 1 else value
