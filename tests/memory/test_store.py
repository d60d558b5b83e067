from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.database import Store
from promptblocks.common.errors import UserError
from promptblocks.services.memory.facts import MIGRATIONS
from promptblocks.services.memory.questions import Question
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
        tell(store, f"There is a drill in the {place}.")
    assert [text.split()[-1] for text in recalled(store, "Where is a drill?")] == ["hall.", "loft.", "stairs."]


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("The drill is in the shed.", "I moved the drill from the shed to the loft.", "Where is the drill?"),
        ("The drill is in the shed.", "The drill is no longer in the shed, but in the loft.", "Where is the drill?"),
        ("Ida works at Acme.", "Ida doesn’t work at Acme anymore. She's at Birch.", "Where does Ida work?"),
        ("The gate code is 12.", "The gate code changed from 12 to 77.", "What is the gate code?"),
        ("我吃肉。", "我不再吃肉了。", "我吃肉吗？"),
    ],
)
def test_a_fact_that_is_taken_back_is_replaced_until_that_is_undone(store, old, new, question):
    first, second = tell(store, old), tell(store, new)
    assert (recalled(store, question), store.facts("ann")[1].replaced_by) == ([new], second)
    store.restore("ann", [first])
    tell(store, new)
    assert recalled(store, question) == [old, new]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("My passport is in the safe.", "My passport is in good condition."),
        ("My daughter is called Mia.", "My daughter is called Zoe."),
        ("I work at Acme.", "I no longer work at Acme on Fridays."),
        ("I work at Acme.", "He no longer works at Acme."),
        ("I work at Acme.", "My wife no longer works at Acme."),
        ("I work at Acme.", "If they sell it, I no longer work at Acme."),
        ("I work at Acme and love it.", "I no longer love Acme."),
        ("I don't eat meat.", "I no longer eat meat."),
        ("Lena was born in Graz.", "Lena is no longer in Graz."),
    ],
)
def test_nothing_less_replaces_a_fact(store, old, new):
    tell(store, old)
    tell(store, new)
    assert [fact.replaced_by for fact in store.facts("ann")] == [None, None]


def test_a_fact_comes_back_when_what_replaced_it_goes(store):
    tell(store, "I work at Acme.")
    store.forget("ann", [tell(store, "I no longer work at Acme.")])
    store.correct("ann", tell(store, "I no longer work at Acme."), text="I no longer work at Birch.")
    assert [fact.replaced_by for fact in store.facts("ann")] == [None, None]


def test_a_later_fact_that_bears_on_a_recalled_one_comes_with_it(store):
    facts = ["My witness is Rory.", "I keep bees.", "Rory has dropped out, so Idris steps in."]
    for fact in facts:
        tell(store, fact)
    assert recalled(store, "Who is my witness?") == [facts[0], facts[2]]


def test_a_correction_comes_with_what_was_said_just_before(store):
    told = [("The shelf is 90 cm long.", 0), ("Oops, 95.", 1), ("The mat is 40 cm.", 2), ("Sorry, I am late.", 50)]
    store.add_all("ann", [(text, "memo", datetime(2026, 1, 1, 9, minute, tzinfo=UTC)) for text, minute in told])
    assert "Oops, 95." in recalled(store, "How long is the shelf?")
    assert "Sorry, I am late." not in recalled(store, "How big is the mat?")


@pytest.mark.parametrize(
    ("facts", "question"),
    [
        (["I live in Oslo.", "We moved to Bergen. We live by the sea."], "Where did I live before?"),
        (["I work at Acme.", "I no longer work at Acme."], "Where did I work before?"),
        (["I am allergic to nuts.", "I am allergic to cats."], "What am I allergic to?"),
        (["My manager is Sam.", "My manager is kind."], "Who is my manager?"),
        (["The drill is in the shed.", "Maybe the drill is in the loft."], "Where is the drill?"),
    ],
)
def test_when_both_may_hold_both_are_recalled(store, facts, question):
    for fact in facts:
        tell(store, fact)
    assert recalled(store, question) == facts


def test_a_question_about_a_day_finds_what_was_told_of_that_day(store):
    told = [("I swam yesterday.", 31), ("I painted yesterday.", 20), ("We will ski tomorrow.", 29)]
    store.add_all("ann", [(text, "event", datetime(2026, 12, day, tzinfo=UTC)) for text, day in told])
    assert recalled(store, "What did I do two days ago?") == ["We will ski tomorrow.", "I swam yesterday."]


def test_a_memory_with_only_the_first_tables_opens_whole(home):
    first = Store(home / "memory.db", "the memory", MIGRATIONS[:1])
    with first.writing() as database:
        for day, place in enumerate(("shed", "loft"), 1):
            row = [f"The drill is in the {place}.", f"2026-01-0{day}T10:00:00+01:00"]
            database.execute("INSERT INTO facts VALUES (NULL, 'ann', 'memo', ?, ?)", row)
    first.close()
    with closing(MemoryStore(home / "memory.db")) as store:
        assert recalled(store, "Where is the drill?") == ["The drill is in the shed.", "The drill is in the loft."]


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
