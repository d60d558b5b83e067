from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.services.memory.dates import WEEKDAYS, as_read_on, mentions

THURSDAY = date(2026, 1, 1)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("I swam YESTERDAY.", "2025-12-31", None),
        ("the day before yesterday", "2025-12-30", None),
        ("I saw Ada last Tuesday.", "2025-12-30", None),
        ("I saw Ada last Thursday.", "2025-12-25", None),
        ("I saw Ada on Monday.", "2025-12-29", None),
        ("I will see Ada on Monday.", "2026-01-05", None),
        ("It broke three days ago.", "2025-12-29", None),
        ("We move next month.", "2026-02-01", "2026-02-28"),
        ("It snowed last week.", "2025-12-22", "2025-12-28"),
        ("我昨天去了医院", "2025-12-31", None),
        ("上周二开了会", "2025-12-23", None),
    ],
)
def test_a_relative_date_counts_from_the_day_of_telling(text, first, last):
    assert [(str(m.first), str(m.last)) for m in mentions(text, THURSDAY)] == [(first, last or first)]


@pytest.mark.parametrize("text", ["I swim every Monday.", "It was the last week of term.", "31 June", "以前天天跑步"])
def test_a_habit_or_an_impossible_day_is_no_date(text):
    assert mentions(text, THURSDAY) == []


def test_years_later_the_words_give_way_to_the_date():
    assert as_read_on("I swam yesterday.", THURSDAY, date(2029, 5, 5)) == "I swam on Wednesday 2025-12-31."


@given(st.dates(date(1990, 1, 1), date(2200, 1, 1)), st.sampled_from(WEEKDAYS))
def test_last_weekday_is_that_weekday_within_the_week_before(told, name):
    (found,) = mentions(f"last {name}", told)
    assert WEEKDAYS[found.first.weekday()] == name
    assert timedelta(1) <= told - found.first <= timedelta(7)
