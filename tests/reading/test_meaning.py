"""What a word count cannot tell: signs, strikes, the state of a form, and what is not to be read."""

from pathlib import Path

import openpyxl
import pytest
from building import flow
from hypothesis import given
from hypothesis import strategies as st
from specimens.packages import saved
from specimens.sheet import sheet
from specimens.slides import slides
from specimens.word import CHANGE, field, paragraph, raw, run, word

from promptblocks.lab.dataset.files import read_dataset
from promptblocks.lab.running.input_columns import InputColumns
from promptblocks.nodes.documents.chunking import Cutter
from promptblocks.services.reading.formats import contents_of
from promptblocks.services.reading.formatting.shown import shown_number


def read(name, content):
    contents = contents_of(name, content)
    return "\n".join(part.text for part in contents.parts), " ".join(contents.notices)


@pytest.mark.parametrize(
    ("name", "write", "lines"),
    [
        (
            "a.docx",
            word,
            [
                *("Allow 10-20 days for delivery.", "Was ~~99~~79 or ~~98~~ 78", "Capital ACME shown 21 only"),
                *("Dose 25 μg ± 2, ≤ 30", "☑ Insured ☐ Fragile", "☒ Agreed ☐ Declined", "Billing Quarterly chosen"),
                *("Fee 80[^1] and 90[^i] due", "[^1]: 19% tax is added.", "Formula  (3/8)+17^5", "8. Price"),
                "See [our prices](https://example.org/a) or [the list](https://example.org/b)",
            ],
        ),
        ("a.pptx", slides, ["Was ~~99~~79 or ~~98~~", "Dose 25 μg, 10-20 days, ACME", "| Harbour | 41.5% |"]),
        (
            "a.xlsx",
            sheet,
            [
                *("| Raised | $50^1 |", "| Struck | ~~99~~ 79 |", "| Whole | ~~98~~ |", "| North | York |"),
                *("| Link | [our prices](https://example.org/a) |", "Note on B10: Closed in May"),
            ],
        ),
    ],
)
def test_formatting_that_means_something_is_kept(name, write, lines):
    text, notices = read(name, write())
    assert ([line for line in lines if line not in text.splitlines()], notices) == ([], "")
    assert text.count("58 in a box") <= 1


def test_what_is_left_out_of_a_word_file_is_named():
    deleted = f"<w:del {CHANGE}>{raw('<w:delText>30</w:delText>')}</w:del>"
    picture, comment = raw("<w:pict><v:shape><v:imagedata/></v:shape></w:pict>"), raw('<w:commentReference w:id="1"/>')
    body = [paragraph("In ", deleted, f"<w:ins {CHANGE}>{run('45')}</w:ins>", " days", comment, picture, field("EQ x"))]
    notice = "a.docx was read without its 1 tracked deletion, 1 comment, 1 picture, 1 empty field."
    assert read("a.docx", word(body)) == ("In 45 days", notice)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"$50{\super 1} and 10\_20, H\sub 2\nosupersub O, 6\up6 7\up0", "$50^1 and 10-20, H2O, 6^7"),
        (r"{\strike 99} 79{\v secret}{\*\unknown x}", "~~99~~ 79"),
        (r"{\f1 \'c4\'e0} {\f2 m}g \u-10179?\u-8704?", "Да μg 😀"),
        (r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt }} Yes", "☒ Yes"),
        (r"{\mmath{\*\moMath{\mf{\mnum{\mr 3}}{\mden{\mr 8}}}}{\mmathPict{\pict 00}}}", "(3/8)"),
    ],
)
def test_rtf_as_word_writes_it(source, text):
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial Cyr;}{\f2\fcharset2 Symbol;}}"
    assert read("a.rtf", rf"{{\rtf1\ansi\deff0{fonts}{source}}}".encode()) == (text, "")


def test_a_page_keeps_raised_text_in_code_and_the_values_of_its_form():
    page = b"<code>10<sup>6</sup></code> <input type=checkbox checked>Yes <input value=Ann><input type=hidden value=x>"
    assert read("a.html", page)[0].split() == ["`10^6`", "☒", "Yes", "Ann"]


def both(book):
    Path("a.xlsx").write_bytes(saved(book))
    return read("a.xlsx", saved(book)), read_dataset(Path("a.xlsx"))


def test_a_formula_without_a_result_a_filtered_row_and_a_merged_cell_are_alike_in_both():
    book = openpyxl.Workbook()
    for row in (["message", "region"], ["=1+2", "North"], ["b"], [True, "South"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.active.row_dimensions[4].hidden = True
    (text, notices), dataset = both(book)
    assert [list(row.values()) for row in dataset.rows] == [["=1+2", "North"], ["b", "North"], ["TRUE", "South"]]
    assert text.endswith("| =1+2 | North |\n| b | North |\n| TRUE | South |")
    assert notices == " ".join(dataset.notices) and "A2" in notices and "row 4 of 'Sheet' is hidden" in notices


def test_a_number_input_gets_the_cell_s_value_and_a_date_in_digits_cannot_be_misread(bench):
    book = openpyxl.Workbook()
    book.active.append(["amount", "message"])
    book.active.append([1234.567, 46450])
    book.active["A2"].number_format, book.active["B2"].number_format = '"$"#,##0.00', "d/m/yy"
    (text, _), dataset = both(book)
    assert "| $1,234.57 | 4/3/27 (2027-03-04) |" in text
    taker = flow({"in": ("InputMessage", {"fields": [{"name": "amount", "type": "number"}]})}, "")
    turn = InputColumns.of(dataset, taker, bench.registry, None).turn_of(dataset.rows[0])
    assert (turn.message, turn.inputs) == ("2027-03-04", {"amount": 1234.567})


@pytest.mark.parametrize(
    "text",
    [
        "item,2023,2024\nfood,1,2\nfuel,3,4\n\nrent,n/a,n/a\ntax,5,6",
        "item,2023,2024\nfood,1,2\nfuel,3,4\n\nrent,none,n/a",
        "Costs;by;year\n\nitem;2023;2024;note\nfood;1,5;2;a\n".replace("2023;2024", "then;now"),
        "sep=|\nitem|price\nfood, fresh|1,5\n",
    ],
)
def test_a_csv_file_has_one_header_as_a_document_and_as_a_dataset(text):
    Path("a.csv").write_text(text)
    columns = read_dataset(Path("a.csv")).columns
    assert columns[0] == "item"
    assert list(Cutter(600, 0).cut(text, "rows"))[-1][0].startswith(f"| {' | '.join(columns)} |\n")


@given(st.integers(-(10**12), 10**12), st.sampled_from(["#,##0.00", "0.00", '0.00" kg"', "000000.00", "0.00;-0.00"]))
def test_a_format_that_has_room_for_a_number_keeps_its_digits_and_its_sign(cents, code):
    assert round(100 * float(shown_number(cents / 100, code).replace(",", "").removesuffix(" kg"))) == cents


@given(st.floats(allow_nan=False), st.text('0#?.,%/;E+-"\\[]$<=>hmsdy@_* 15', max_size=14))
def test_any_format_shows_any_number(number, code):
    assert len(shown_number(number, code)) < 1500
