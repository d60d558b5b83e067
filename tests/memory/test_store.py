from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.database import Store
from promptblocks.common.errors import UserError
from promptblocks.services.memory.facts import MIGRATIONS
from promptblocks.services.memory.store import MemoryStore

DAYS = count()


@pytest.fixture
def store(home):
    opened = MemoryStore(home / "memory.db")
    yield opened
    opened.close()


def tell(store, text, kind="memo", user="ann"):
    day = next(DAYS)
    return store.remember(user, text, kind, datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day), str(day))


def recalled(store, question, limit=3):
    return [fact.text for fact in store.best("ann", question, limit).facts]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("I studied botany.", "What did I study?"),
        ("我的雨伞在阳台上。", "雨伞在哪里？"),
        ("我养了一只猫", "猫叫什么"),
        ("The CAFÉ opens at 8.", "cafe?"),
    ],
)
def test_a_fact_is_found_by_its_words(store, fact, question):
    tell(store, fact, "event")
    for number in range(30):
        tell(store, f"My note {number} is in the box. 我的东西在这里")
    assert fact in recalled(store, question)


def test_facts_come_oldest_first_and_the_newest_of_equals_is_kept(store):
    for place in ("shed", "hall", "loft", "big red cupboard under the stairs"):
        tell(store, f"There is a drill in the {place}.")
    assert [text.split()[-1] for text in recalled(store, "Where is a drill?")] == ["hall.", "loft.", "stairs."]


def test_a_later_fact_that_bears_on_a_recalled_one_comes_with_it(store):
    facts = ["My witness is Rory.", "I keep bees.", "Rory has dropped out, so Idris steps in."]
    for fact in facts:
        tell(store, fact)
    assert recalled(store, "Who is my witness?", 2) == [facts[0], facts[2]]


def test_the_newest_facts_come_too_where_there_is_room(store):
    for fact in ("The drill is in the shed.", "I keep bees.", "I swam.", "I painted.", "We skied."):
        tell(store, fact)
    assert recalled(store, "The drill?", 10) == ["The drill is in the shed.", "I swam.", "I painted.", "We skied."]
    assert recalled(store, "The drill?", 1) == ["The drill is in the shed."]


def test_a_fact_that_was_told_again_takes_one_place(store):
    for fact in ("The drill is red.", *["The drill is in the shed."] * 5):
        tell(store, fact)
    assert recalled(store, "drill", 2) == ["The drill is red.", "The drill is in the shed."]


def test_a_memory_with_only_the_first_tables_opens_whole(home):
    first = Store(home / "memory.db", "the memory", MIGRATIONS[:1])
    with first.writing() as database:
        for day, place in enumerate(("shed", "loft"), 1):
            row = [f"The drill is in the {place}.", f"2026-01-0{day}T10:00:00+01:00"]
            database.execute("INSERT INTO facts VALUES (NULL, 'ann', 'memo', ?, ?)", row)
    first.close()
    with closing(MemoryStore(home / "memory.db")) as store:
        assert recalled(store, "Where is the drill?") == ["The drill is in the shed.", "The drill is in the loft."]


def test_users_are_kept_apart(store):
    fact = tell(store, "The code is 12.", user="bob")
    assert recalled(store, "code") == []
    with pytest.raises(UserError, match="has no fact"):
        store.forget("ann", [fact])


def test_a_corrected_or_deleted_fact_is_found_as_it_now_is(store):
    fact = tell(store, "I live in Oslo.", "profile")
    store.correct("ann", fact, text="I live in Bergen.")
    tell(store, "Nothing to do with it.", "event")
    assert [recalled(store, word, limit=1) for word in ("Oslo", "Bergen")] == [
        ["Nothing to do with it."],
        ["I live in Bergen."],
    ]
    store.forget("ann", [fact])
    assert recalled(store, "Bergen") == ["Nothing to do with it."]


@given(st.text() | st.sampled_from(['"', "a OR", "NEAR(", "*", "terms:", "\ud800"]))
def test_any_question_is_only_text(store, question):
    assert recalled(store, question) == []
