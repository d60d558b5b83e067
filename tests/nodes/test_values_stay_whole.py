import json
from datetime import time
from pathlib import Path

import openpyxl
import pytest
from building import chain, flow
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import format_flow, parse_flow
from promptblocks.flows.engine.network import typed_inputs
from promptblocks.flows.values.json_values import convert
from promptblocks.lab.dataset.files import read_dataset, write_dataset

LONG = 9123456789012345671


def given_to(kind, settings, fields=(), **inputs):
    """One block, fed the flow's fields, and these typed inputs."""
    wires = ", ".join(f"in.{field['name']} -> it.{field.get('pin', field['name'])}" for field in fields)
    fields = [{key: value for key, value in field.items() if key != "pin"} for field in fields]
    return flow(
        {"in": ("InputMessage", {"fields": fields}), "it": (kind, settings, inputs)}, "in.Output -> it.Invoke", wires
    )


@given(st.integers(-(10**40), 10**40), st.sampled_from(["{}", " {} ", "{}.0"]), st.sampled_from(["number", "integer"]))
def test_a_whole_number_keeps_every_digit(number, spelling, kind):
    assert repr(convert(spelling.format(number), kind, "It")) == repr(number)


@pytest.mark.parametrize(("value", "kind"), [(f"{LONG}.5", "number"), (9.123456789012346e18, "integer")])
def test_digits_that_cannot_be_kept_are_refused(value, kind):
    with pytest.raises(UserError, match="digits"):
        convert(value, kind, "It")


async def test_a_long_number_matches_its_own_case_and_not_its_neighbours(bench):
    cases = [{"name": "Near", "equals": [LONG + 1]}, {"name": "Same", "equals": [LONG]}]
    document = given_to("Switch", {"cases": cases}, [{"name": "id", "type": "number", "pin": "InMessage"}])
    document = parse_flow(format_flow(document))
    record = await bench.run(document, inputs=typed_inputs(document, bench.registry, {"id": str(LONG)}))
    outcome = bench.journal.load(record.id).steps[-1].outcome
    assert (list(outcome.fired), outcome.outputs["OutMessage"]) == (["Same"], LONG)


@pytest.mark.parametrize(
    ("condition", "value", "holds"),
    [
        ("n == 42", " 42\n", True),
        ("n != 42", "42.0", False),
        ("1 < n <= 8", "7.5", True),
        ("n > '9'", "10", True),
        ("n == '42'", 42, True),
        ("n == '007'", "7", False),
        ("n in (1, 42)", "42", True),
        ("n in ['1', '42']", 42, True),
        ("n in '1420'", "42", True),
        ("n['a'] >= 8 and n['a'].isdigit()", {"a": "9"}, True),
        ("any(item == 2 for item in n)", ["1", "2"], True),
        ("n == True", "True", True),
        (f"n == {LONG}", str(LONG + 1), False),
        ("n is None or n == 1", None, True),
    ],
)
async def test_a_text_is_compared_as_the_number_that_it_spells(bench, condition, value, holds):
    outcome = (await bench.run(given_to("If", {"condition": condition}, n=value))).steps[-1].outcome
    assert (outcome.error, list(outcome.fired), outcome.warnings) == (None, ["Then" if holds else "Else"], None)


async def test_a_text_that_spells_no_number_is_warned_of(bench):
    outcome = (await bench.run(given_to("If", {"condition": "n == 42"}, n="It is 42."))).steps[-1].outcome
    assert (list(outcome.fired), "'It is 42.' was compared with 42" in outcome.warnings[0]) == (["Else"], True)


@pytest.mark.parametrize("reply", ['{"dish": "soup"}', '{"dish": "soup", "guests": null}'])
async def test_an_optional_field_may_be_left_out(bench, endpoint, reply):
    endpoint.reply_with(reply)
    fields = [{"name": "dish", "required": True}, {"name": "guests", "type": "integer", "default": 2}]
    fields += [{"name": "extras", "type": "list"}, {"name": "more", "type": "json"}]
    record = await bench.run(chain(read=("Extract", {"fields": fields})))
    assert record.step(2).outcome.outputs["Fields"] == {"dish": "soup", "guests": 2, "extras": None, "more": None}
    assert len(endpoint.requests) == 1


async def test_a_number_that_the_model_cut_short_is_taken_from_the_text(bench, endpoint):
    endpoint.reply_with(json.dumps({"id": int(str(LONG)[:16])}))
    record = await bench.run(chain(read=("Extract", {"fields": [{"name": "id", "type": "integer"}]})), f"Order {LONG}?")
    assert record.step(2).outcome.outputs["id"] == LONG


async def test_null_is_absent_wherever_there_is_a_default(bench):
    field = {"name": "Value2", "type": "integer", "default": 2}
    document = given_to("FirstOf", {}, [field], Value1=None)
    for inputs in ({"Value2": None}, typed_inputs(document, bench.registry, {"Value2": " "})):
        assert (await bench.run(document, inputs=inputs)).steps[-1].outcome.outputs == {"OutMessage": 2}
    picking = given_to("Pick", {"outputs": [{"name": "a", "default": 2}]}, InMessage={"a": None})
    assert (await bench.run(picking)).steps[-1].outcome.outputs == {"a": 2}
    code = given_to("Python", {"code": "def main(a=2):\n    return a"}, a=None)
    assert (await bench.run(code)).steps[-1].outcome.outputs == {"OutMessage": 2}
    worded = await bench.run(given_to("Template", {"text": "For {{guests}}"}, guests=None))
    assert "reads 'null'" in worded.steps[-1].outcome.warnings[0]


@pytest.mark.parametrize(
    "document",
    [
        chain(fill=("Template", {"text": "{{InMessage}}" * 100_000})),
        given_to("JoinText", {"separator": "x" * 100_000}, Items=[1] * 100_000),
    ],
)
async def test_the_limit_is_named_before_a_huge_text_is_built(bench, document):
    assert "would be longer than the limit" in (await bench.run(document, "x" * 1_000_000)).end.error.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"blocks": {},\n}', "a comma stands after the last item"),
        ('{"blocks": {}, "events": ["a",]}', "a comma stands after the last item"),
        ('{\n  // mine\n  "blocks": {}}', "line 2, column 3: JSON has no comments"),
        ('```json\n{"blocks": {}}\n```', "Markdown fence"),
        ('Here it is:\n```json\n{"blocks": {}}\n```', "Markdown fence"),
        ("{“blocks”: {}}", "straight double quotes"),
        ('{"blocks": None}', "true, false and null"),
    ],
)
def test_a_slip_in_typed_json_is_named(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_flow(text)


def read(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return read_dataset(Path(name))


def test_a_stray_quote_swallows_no_rows_in_silence():
    text = 'text\tlabel\n"I love it\tpos\nawful\tneg\nscreen is 5"\tpos\nfine\tpos\n'
    assert [row["text"] for row in read("a.tsv", text).rows] == ['"I love it', "awful", 'screen is 5"', "fine"]
    assert "line 2: the quote" in read("a.csv", text.replace("\t", ",")).notices[0]
    quoted = read("a.tsv", 'text\tlabel\n"two\nlines"\tpos\n')
    assert (quoted.rows, quoted.notices) == ([{"text": "two\nlines", "label": "pos"}], [])


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("tea,2\nrice,3\nTotal,5", "line 4 looks like a total"),
        ("tea,2.5\nrice,3\n,5.5", "line 4 looks like a total"),
        (",kg\ntea,2\nrice,3", "line 2 looks like a row of units"),
        ("(text),(label)\ntea,good", "line 2 looks like a row of units"),
        ("tea,9.12346E+18", "lost digits"),
        ("tea,2\nrice,3\noats,5", ""),
        ("tea,good\ntotal,bad", ""),
    ],
)
def test_a_row_that_may_be_no_data_is_told_of(rows, doubt):
    notices = read("a.csv", f"message,weight\n{rows}\n").notices
    assert [doubt in notice for notice in notices] == [True] * bool(doubt)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "whole",
    [{"data": [{"message": "hi"}]}, {"n": 1, "rows": [{"message": "hi"}]}, {"message": "hi"}, {"items": ["hi"]}],
)
def test_rows_inside_an_object_are_found(whole, indent):
    assert read("a.json", json.dumps(whole, indent=indent)).rows == [{"message": "hi"}]


def test_a_cell_is_read_as_its_program_showed_it():
    book = openpyxl.Workbook()
    book.active.append(["message", "zip", "at", "sum"])
    book.active.append(["a", 12345678, time(9, 30), "=1+1"])
    book.active["B2"].number_format, book.active["C2"].number_format = "00000\\-0000", "h:mm"
    book.save("a.xlsx")
    dataset = read_dataset(Path("a.xlsx"))
    assert (dataset.rows[0]["zip"], dataset.rows[0]["at"], "formula in D2" in dataset.notices[0]) == (
        "01234-5678",
        "9:30",
        True,
    )
    dataset = read("a.csv", f'message,id\n"=""007""",{LONG}\n')
    write_dataset(dataset, Path("b.xlsx"))
    assert read_dataset(Path("b.xlsx")).rows == [{"message": "007", "id": str(LONG)}]
