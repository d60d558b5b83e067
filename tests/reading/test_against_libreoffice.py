"""Every word, number, sign and date that LibreOffice prints of a file is in the text that is read from it."""

import re
import shutil

import pytest
from oracle import converted, missing, printed_lines
from specimens import printed
from specimens.sheet import BUILT_IN, CUSTOM, label, sheet
from specimens.slides import slides
from specimens.word import cell, paragraph, table, word

from promptblocks.common.errors import UserError
from promptblocks.lab.dataset.files import read_dataset
from promptblocks.services.reading.formats import contents_of
from promptblocks.services.reading.grid.markdown import cells_of

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice and Poppler"
    ),
    pytest.mark.timeout(400),
]
# Poppler sees no strike. How a letter of the font Symbol is printed depends on the fonts of the machine.
MISREAD = {"9979": "99 79", "26 W": "26", "26 Ω": "26", "\uf06dg": "", "μg": ""}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Write a specimen, and have LibreOffice save it as another kind."""
    folder = tmp_path_factory.mktemp("specimens")

    def make(name, content, kind=""):
        (path := folder / name).write_bytes(content)
        return converted(folder, kind, path)[0] if kind else path

    make.printed = lambda path: converted(folder, "pdf", path)[0]
    return make


def text_of(path):
    return "\n".join(part.text for part in contents_of(path.name, path.read_bytes()).parts)


def lines_of(pdf):
    lines = [re.sub("|".join(MISREAD), lambda found: MISREAD[found[0]], line) for line in printed_lines(pdf)]
    # A header is on every page, and is read once.
    return list(dict.fromkeys(lines))


@pytest.mark.parametrize(
    ("name", "write", "kind"),
    [
        *(("a.docx", word, kind) for kind in ("", "odt", "rtf")),
        *(("b.pptx", slides, kind) for kind in ("", "odp")),
    ],
)
def test_a_document_has_all_that_is_printed_of_it(made, name, write, kind):
    path = made(name, write(), kind)
    lines = lines_of(made.printed(path))
    assert len(lines) > 25 and missing(lines, text_of(path)) == []


@pytest.mark.parametrize(("name", "write"), [("a.docx", word), ("b.pptx", slides), ("c.xlsx", sheet)])
def test_a_pdf_has_all_that_is_printed_on_it(made, name, write):
    path = made(name, write(), "pdf")
    assert missing(lines_of(path), text_of(path)) == []


def test_the_comparison_finds_a_number_that_is_joined_split_or_without_its_sign():
    lines = ["10-20 days", "$50 1", "1234", "40%", "-5"]
    assert len(missing(lines, "1020 days $501 12 34 40 5")) == len(lines)


@pytest.mark.parametrize("kind", ["", "ods", "xls"])
def test_each_cell_is_read_as_it_is_printed_in_a_document_and_in_a_dataset(made, kind):
    path = made("c.xlsx", sheet(), kind)
    pdf, text = made.printed(path), text_of(path)
    ours = dict(cells_of(line) for line in text.splitlines() if line.startswith("| row"))
    rows = {row["Format"]: row["Shown"] for row in read_dataset(path).rows}
    shown = dict(line.split(None, 1) for line in printed_lines(pdf, whole=True) if line.startswith("row"))
    assert len(shown) == len(BUILT_IN) + len(CUSTOM)
    wrong = []
    for number, (code, _) in enumerate([*BUILT_IN, *CUSTOM], 1):
        key = label(number)
        # Such a format leaves the order of a date to the reader's country, and LibreOffice prints America's.
        wanted = shown[key].replace("3/4/2027", "2027-03-04") if isinstance(code, int) else shown[key]
        if missing([wanted], ours[key]) or rows[key] not in ours[key]:
            wrong.append((code, shown[key], ours[key], rows[key]))
    assert wrong == []
    last = lines_of(pdf)[lines_of(pdf).index("Kind") :]
    assert missing(last, text) == (["Boxed 57: Boxed 57"] if kind == "xls" else [])
    assert ("1 shape" in "".join(contents_of(path.name, path.read_bytes()).notices)) == (kind == "xls")


@pytest.mark.parametrize(("name", "write", "kind"), [("a.docx", word, "doc"), ("b.pptx", slides, "ppt")])
def test_an_old_format_is_refused_with_advice(made, name, write, kind):
    with pytest.raises(UserError, match=f"old format.*Save it as {kind}x"):
        text_of(made(name, write(), kind))


@pytest.mark.parametrize("columns", [2, 3])
def test_columns_of_a_real_pdf_are_read_in_order(made, columns):
    texts = [f"Part {number}. {text}" for number in range(9) for text in (printed.LEFT, printed.RIGHT)]
    section = f'<w:sectPr><w:cols w:num="{columns}" w:space="280"/></w:sectPr>'
    body = [paragraph(text, looks='<w:jc w:val="both"/><w:spacing w:after="160"/>') for text in texts]
    assert text_of(made("d.docx", word([*body, section]), "pdf")).split() == " ".join(texts).split()


def test_a_row_of_a_real_pdf_is_one_line_though_its_cells_wrap(made):
    rows = [*printed.ROWS, ("Lamp", "3", "priced on the day that it is handed over")]
    text = text_of(made("e.docx", word([table(*([cell(each) for each in row] for row in rows))]), "pdf"))
    assert [line.split() for line in text.splitlines()] == [" ".join(row).split() for row in rows]
