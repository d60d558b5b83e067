from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.services.memory.facts import Fact
from promptblocks.services.memory.questions import Question
from promptblocks.services.memory.rivals import rivalry_among

ANSWERS, DOES_NOT = 5.0, -7.0


def facts_of(texts):
    return [Fact(number, "memo", text, "2026-01-01T10:00:00+00:00") for number, text in enumerate(texts)]


def asked(question):
    return Question.read(question, date(2026, 6, 1))


@pytest.mark.parametrize(
    ("earlier", "later", "question", "gives_way"),
    [
        ("My kayak is at the club.", "It hangs in the carport.", "Where is my kayak?", True),
        ("My gloves are in the van.", "I left them on the porch.", "Where are my gloves?", True),
        ("I drink espresso.", "I switched to rooibos.", "What do I drink?", True),
        ("The fee was 40.", "Sorry, I meant 45.", "What was the fee?", True),
        ("I drink espresso.", "I drink rooibos.", "What do I drink?", False),
        ("My nephew is Ivo.", "My nephew is Per.", "Who are my nephews?", False),
        ("I speak Czech.", "I also speak Greek.", "Which language do I speak?", False),
        ("My kayak is at the club.", "My kayak is in the carport.", "Where was my kayak before?", False),
    ],
)
def test_of_two_answers_the_earlier_gives_way_only_where_one_is_asked_for(earlier, later, question, gives_way):
    facts = facts_of([earlier, later])
    assert bool(rivalry_among(facts, asked(question), [ANSWERS, ANSWERS])) == gives_way
    assert rivalry_among(facts, asked(question), [ANSWERS, DOES_NOT]) is None


@pytest.mark.parametrize(
    ("earlier", "later", "question", "gives_way"),
    [
        ("My bike is in the shed.", "My bike is in the yard.", "Where is my bike?", True),
        ("My bike is in the shed.", "I moved my bike to the yard.", "Where is my bike?", True),
        ("我的自行车在车库。", "我把自行车搬到院子了。", "我的自行车在哪里？", True),
        ("My bike is in the shed.", "My bike is in good repair.", "Where is my bike?", False),
        ("My bike is in the shed.", "I oiled the chain of my bike.", "Where is my bike?", False),
        ("My bike is in the shed.", "My sofa is in the yard.", "Where is my bike?", False),
    ],
)
def test_with_no_ratings_the_wording_must_show_a_change(earlier, later, question, gives_way):
    assert bool(rivalry_among(facts_of([earlier, later]), asked(question), None)) == gives_way


WORDS = st.sampled_from(["where", "what", "is", "my", "bike", "keys", "moved", "also", "sorry", "shed", "7", "车", "?"])
SENTENCES = st.lists(WORDS, max_size=6).map(" ".join)


@given(st.lists(st.tuples(SENTENCES, st.floats(-8, 8), st.booleans()), min_size=1), SENTENCES, st.booleans())
def test_a_fact_gives_way_only_to_a_later_one_and_never_if_marked_still_true(told, question, is_rated):
    texts, ratings, marks = zip(*told, strict=True)
    still_true = {number for number, mark in enumerate(marks) if mark}
    if rivalry := rivalry_among(facts_of(texts), asked(question), ratings if is_rated else None, still_true):
        assert all(fact.id < rivalry.winner.id and fact.id not in still_true for fact in rivalry.losers)
