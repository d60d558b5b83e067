import io
import zipfile

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx import Presentation

from promptblocks.services.reading.formats import contents_of

UP, DOWN = "superscript", "subscript"
RUNS = [
    *(("Of 10", None), ("-", UP), ("6", UP), (" g & £50", None), ("1", UP), (" on the 1", None), ("st", UP)),
    *((", CO", None), ("2", DOWN), (" is 101", None), ("2", DOWN), (".", None)),
]


def saved(document):
    document.save(written := io.BytesIO())
    return written.getvalue()


def zipped(kind, parts):
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for name, text in {"mimetype": f"application/{kind}", **parts}.items():
            archive.writestr(name, text)
    return written.getvalue()


def tagged(tags):
    return "".join(tags.get(place, "{}").format(text.replace("&", "&amp;")) for text, place in RUNS)


def word():
    document = docx.Document()
    paragraph = document.add_paragraph()
    for text, place in RUNS:
        run = paragraph.add_run(text)
        if place:
            setattr(run.font, place, True)
    return saved(document)


def word_with_styles():
    document = docx.Document()
    for place in (UP, DOWN):
        setattr(document.styles.add_style(place, WD_STYLE_TYPE.CHARACTER).font, place, True)
    paragraph = document.add_paragraph()
    for text, place in RUNS:
        paragraph.add_run(text, place)
    return saved(document)


def sheet():
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText([TextBlock(InlineFont(vertAlign=place), text) for text, place in RUNS])
    return saved(book)


def slides():
    deck = Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9)
    for text, place in RUNS:
        run = box.text_frame.paragraphs[0].add_run()
        run.text = text
        run.font._element.set("baseline", {UP: "30000", DOWN: "-25000", None: "0"}[place])
    return saved(deck)


def open_document():
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "style", "text")
    )
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text">'
        f'<style:text-properties style:text-position="{height} 58%"/></style:style>'
        for name, height in ((UP, "super"), (DOWN, "-33%"))
    )
    text = tagged({place: f'<text:span text:style-name="{place}">{{}}</text:span>' for place in (UP, DOWN)})
    content = (
        f"<office:document-content {' '.join(spaces)}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:text><text:p>{text}</text:p></office:text></office:body></office:document-content>"
    )
    return zipped("vnd.oasis.opendocument.text", {"content.xml": content})


def page():
    text = tagged({UP: "<sup>{}</sup>", DOWN: "<sub>{}</sub>"}).replace("£", "&pound;")
    doctype = '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.1//EN" "xhtml11.dtd">'
    return f'{doctype}<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>'.encode()


def ebook():
    container = '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>'
    package = (
        '<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="a"/></spine></package>'
    )
    return zipped("epub+zip", {"META-INF/container.xml": container, "a.opf": package, "a.xhtml": page()})


@pytest.mark.parametrize(
    ("name", "make"),
    [
        *(("a.docx", word), ("a.docx", word_with_styles), ("a.xlsx", sheet), ("a.pptx", slides), ("a.ppsx", slides)),
        *(("a.odt", open_document), ("a.html", page), ("a.epub", ebook)),
    ],
)
def test_raised_and_lowered_text_stays_apart_from_a_number(name, make):
    assert "Of 10^-6 g & £50^1 on the 1st, CO2 is 101_2." in contents_of(name, make()).parts[0].text


def test_a_number_after_a_superscript_stays_apart_from_it():
    assert contents_of("a.html", b"<sup>1</sup>50 people").parts[0].text.strip() == "^1 50 people"
