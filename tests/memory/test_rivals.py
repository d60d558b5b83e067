from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.services.memory.facts import Fact
from promptblocks.services.memory.questions import Question
from promptblocks.services.memory.rivals import later_answers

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
        ("My nephew is Ivo.", "My other nephew is Per.", "Who is my nephew?", False),
        ("I speak Czech.", "I also speak Greek.", "Which language do I speak?", False),
        ("My kayak is at the club.", "My kayak is in the carport.", "Where was my kayak before?", False),
    ],
)
def test_of_two_answers_the_earlier_gives_way_only_where_one_is_asked_for(earlier, later, question, gives_way):
    facts = facts_of([earlier, later])
    assert bool(later_answers(facts, asked(question), [ANSWERS, ANSWERS])) == gives_way
    assert later_answers(facts, asked(question), [ANSWERS, DOES_NOT]) == {}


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
    assert bool(later_answers(facts_of([earlier, later]), asked(question), None)) == gives_way


@pytest.mark.parametrize("ratings", [[ANSWERS, ANSWERS], None])
@pytest.mark.parametrize(
    ("mine", "theirs", "question"),
    [
        ("My kayak is at the club.", "My wife’s kayak is at the lake.", "Where is my kayak?"),
        ("My hat size is 58.", "My parents' old hat size is 55.", "What is my hat size?"),
        ("My tailor is Ines.", "The twins have a new tailor, Bo.", "Who is my tailor?"),
        ("I study at Lund.", "The twins study at Aarhus.", "Where do I study?"),
        ("I teach in Cork.", "I hear Ada teaches in Derry.", "Where do I teach?"),
        ("I am 180 cm tall.", "Ada is 120 cm tall.", "How tall am I?"),
        ("我的自行车在车库。", "我妹妹的自行车在院子。", "我的自行车在哪里？"),
    ],
)
def test_my_fact_and_another_persons_never_displace_each_other(mine, theirs, question, ratings):
    assert later_answers(facts_of([mine, theirs]), asked(question), ratings) == {}
    assert later_answers(facts_of([theirs, mine]), asked(question), ratings) == {}


@pytest.mark.parametrize(
    ("earlier", "later", "question"),
    [
        ("My kayak is at the club.", "Ada's put my kayak in her shed.", "Where is my kayak?"),
        ("My tailor is Ines.", "We have a new tailor, Bo.", "Who is my tailor?"),
        ("My aunt's number is 12.", "Her new number is 34.", "What is my aunt's number?"),
        ("I teach in Cork.", "My wife and I now teach in Derry.", "Where do I teach?"),
    ],
)
def test_a_change_wins_although_somebody_else_is_named_in_it(earlier, later, question):
    assert later_answers(facts_of([earlier, later]), asked(question), [ANSWERS, ANSWERS]) == {0: 1}


def test_another_persons_later_fact_does_not_keep_my_change_from_winning():
    told = ["My kayak is at the club.", "My kayak is in the shed.", "Ada's kayak is at the lake."]
    assert later_answers(facts_of(told), asked("Where is my kayak?"), [ANSWERS] * 3) == {0: 1}


WORDS = st.sampled_from(["where", "what", "is", "my", "bike", "keys", "moved", "also", "sorry", "shed", "7", "车", "?"])
SENTENCES = st.lists(WORDS, max_size=6).map(" ".join)


@given(st.lists(st.tuples(SENTENCES, st.floats(-8, 8), st.booleans()), min_size=1), SENTENCES, st.booleans())
def test_a_fact_gives_way_only_to_a_later_one_and_never_if_marked_still_true(told, question, is_rated):
    texts, ratings, marks = zip(*told, strict=True)
    still_true = {number for number, mark in enumerate(marks) if mark}
    winners = later_answers(facts_of(texts), asked(question), ratings if is_rated else None, still_true)
    assert all(loser < winner and loser not in still_true for loser, winner in winners.items())
