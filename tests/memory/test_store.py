from datetime import UTC, date, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.memory.questions import Question
from promptblocks.memory.store import MemoryStore

DAYS = count()


@pytest.fixture
def store(home):
    opened = MemoryStore(home / "memory.db")
    yield opened
    opened.close()


def tell(store, text, kind="memo", user="ann"):
    day = next(DAYS)
    return store.remember(user, text, kind, datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day), str(day))


def recalled(store, question, kind="memo", limit=3):
    return [fact.text for fact in store.recall("ann", Question.read(question, date(2027, 1, 1)), kind, limit).facts]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("I studied botany.", "What did I study?"),
        ("我的雨伞在阳台上。", "雨伞在哪里？"),
        ("我养了一只猫", "猫叫什么"),
        ("The CAFÉ opens at 8.", "cafe?"),
    ],
)
def test_a_wrongly_sorted_fact_is_still_found(store, fact, question):
    tell(store, fact, "event")
    for number in range(30):
        tell(store, f"My note {number} is in the box. 我的东西在这里")
    assert fact in recalled(store, question)


def test_facts_come_oldest_first_and_the_newest_of_equals_is_kept(store):
    for place in ("shed", "hall", "loft", "big red cupboard under the stairs"):
        tell(store, f"The drill is in the {place}.")
    assert [text.split()[-1] for text in recalled(store, "Where is the drill?")] == ["hall.", "loft.", "stairs."]


def test_with_no_shared_word_the_kind_decides(store):
    tell(store, "I adore mangoes.", "preference")
    tell(store, "The bus leaves at six.")
    assert recalled(store, "Which fruit should you buy?", "preference", 1) == ["I adore mangoes."]
    assert len(recalled(store, "Which fruit should you buy?", "event")) == 2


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
    assert recalled(store, "Bergen", "profile") == ["Nothing to do with it."]


@given(st.text() | st.sampled_from(['"', "a OR", "NEAR(", "*", "terms:", "\ud800"]))
def test_any_question_is_only_text(store, question):
    assert recalled(store, question) == []
