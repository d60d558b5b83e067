"""Extract on real documents: dates, amounts, records within lists, and where each value stands."""

import json
from datetime import date
from decimal import Decimal

import pytest
from building import flow
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.nodes.extraction.amounts import read_amount
from promptblocks.nodes.extraction.dates import read_date


@pytest.mark.parametrize(
    ("written", "readings"),
    [
        *[("1.234,50", [1234.5]), ("1,234.50", [1234.5]), ("RM 68.10", [68.1]), ("RM68.10", [68.1])],
        *[("1 234,50 €", [1234.5]), ("CHF 1'234.50", [1234.5]), ("12,- €", [12]), ("₹1,23,456.00", [123456])],
        *[("($12.50)", [-12.5]), ("-$3", [-3]), ("€ −3,20", [-3.2]), ("12.50-", [-12.5]), ("R$ 0,125", [0.125])],
        *[("$.50", [0.5]), ("Rs. 500", [500]), ("1.234.567", [1234567]), ("1,234", [1234, 1.234]), ("US$ 7", [7])],
        *[("1.2m", []), ("$5k", []), ("3 million", []), ("10 to 20", []), ("1,2,3", []), ("none", []), ("5万", [])],
    ],
)
def test_an_amount_is_read_as_it_is_written(written, readings):
    assert read_amount(written, "unknown") == readings


@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "RM {}", "{} €"]))
def test_any_amount_with_cents_has_one_reading(cents, marks, shape):
    exact = Decimal(cents) / 100
    written = f"{exact:,.2f}".translate(str.maketrans(",.", marks))
    assert [Decimal(str(each)) for each in read_amount(shape.format(written), "unknown")] == [exact]


@pytest.mark.parametrize(
    ("written", "order", "readings"),
    [
        ("03/04/2026", "unknown", ["2026-04-03", "2026-03-04"]),
        ("03/04/26", "day first", ["2026-04-03"]),
        ("03/04/26", "month first", ["2026-03-04"]),
        ("26/03/04", "year first", ["2026-03-04"]),
        ("12/28/2017 10:15", "day first", ["2017-12-28"]),
        ("04.04.2026", "unknown", ["2026-04-04"]),
        ("2026-03-04T10:00:00", "day first", ["2026-03-04"]),
        ("Wednesday, March 4th, 2026", "unknown", ["2026-03-04"]),
        ("4. März 2026", "unknown", ["2026-03-04"]),
        ("4 de marzo de 2026", "unknown", ["2026-03-04"]),
        ("04-MAR-26", "unknown", ["2026-03-04"]),
        ("2026年3月4日", "unknown", ["2026-03-04"]),
        ("20260304", "unknown", ["2026-03-04"]),
        ("31/02/2026", "unknown", []),
        ("March 2026", "unknown", []),
        ("1/2/2026 to 5/2/2026", "day first", []),
    ],
)
def test_a_date_has_every_reading_that_its_setting_leaves(written, order, readings):
    assert read_date(written, order) == readings


@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m-%d-%y", "%d %b %Y", "%B %d, %Y"]))
def test_the_right_day_is_always_among_the_readings(day, shape):
    assert day.isoformat() in read_date(day.strftime(shape), "unknown")


@pytest.fixture
def extract(bench, endpoint):
    async def run(text, fields, reply, **settings):
        endpoint.reply_with(json.dumps(reply))
        blocks = {"in": "InputMessage", "take": ("Extract", {"fields": fields, **settings})}
        record = await bench.run(flow(blocks, "in.Output -> take.Invoke", "in.OutMessage -> take.InMessage"), text)
        return record.steps[1].outcome

    return run


async def test_records_within_lists_are_typed_and_each_value_has_its_own_place(extract):
    text = "ACME  GmbH, 04.03.2026\nBolt 1.234,50\nNut 1.234,50"
    lines = {"name": "lines", "type": "list", "fields": [{"name": "item"}, {"name": "price", "type": "amount"}]}
    head = {"name": "head", "type": "record", "fields": [{"name": "firm"}, {"name": "day", "type": "date"}]}
    reply = {
        "head": {"firm": "Acme GmbH", "day": "04.03.2026"},
        "lines": [{"item": "Bolt", "price": "1.234,50"}, {"item": "Nut", "price": "1.234,50"}],
    }
    outcome = await extract(text, [head, lines], reply, review=True, date_order="day first")
    assert (outcome.fired, outcome.outputs["head"]) == (["Output"], {"firm": "Acme GmbH", "day": "2026-03-04"})
    assert outcome.outputs["lines"][1] == {"item": "Nut", "price": 1234.5}
    places = {each["field"]: (each["start"], text[each["start"] : each["end"]]) for each in outcome.outputs["Sources"]}
    assert (places["head.firm"], places["lines.1.price"]) == ((0, "ACME  GmbH"), (text.rindex("1.234"), "1.234,50"))


@pytest.mark.parametrize(
    ("text", "kind", "given", "value", "doubt"),
    [
        ("Total 112.50", "amount", "12.50", 12.5, "does not stand"),
        ("Total 1.234,50", "number", 1.234, 1.234, "does not stand"),
        ("Total 12.50", "amount", "-12.50", -12.5, "does not stand"),
        ("Total 1,234", "amount", "1,234", 1234, "could be 1234 or 1.234"),
        ("Total soon", "amount", "soon", None, "is not an amount"),
        ("On 03/04/2026", "date", "03/04/2026", "03/04/2026", "could be 2026-04-03 or 2026-03-04"),
        ("On 03/04/2026", "date", "2026-03-04", "2026-03-04", "could be"),
        ("On 14/04/2026", "date", "2026-04-15", "2026-04-15", "does not stand"),
        ("Annabel Ltd", "text", "Anna", "Anna", "does not stand"),
        ("Annabel Ltd", "text", None, None, "nothing was found"),
        ("Total 1,234 and tax 5.20", "amount", "1,234", 1234, ""),
        ("Total RM 68.10", "number", "RM 68.10", 68.1, ""),
        ("On 14 April 2026", "date", "2026-04-14", "2026-04-14", ""),
    ],
)
async def test_a_doubtful_value_goes_to_review_unchanged(extract, text, kind, given, value, doubt):
    outcome = await extract(text, [{"name": "it", "type": kind}], {"it": given}, review=True)
    assert (outcome.outputs["it"], outcome.fired) == (value, ["Doubtful" if doubt else "Output"])
    assert doubt in outcome.outputs["Doubts"]


async def test_without_review_an_ambiguous_date_is_warned_of_and_own_words_are_not_looked_for(extract):
    fields = [{"name": "day", "type": "date"}, {"name": "gist", "own_words": True}]
    outcome = await extract("On 03/04/2026", fields, {"day": "03/04/2026", "gist": "A day"})
    assert (outcome.fired, len(outcome.citations)) == (["Output"], 1) and "could be" in outcome.warnings[0]
