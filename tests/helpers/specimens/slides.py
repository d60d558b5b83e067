"""A pptx."""

from lxml import etree
from pptx import Presentation
from pptx.util import Cm

from .packages import NAMESPACES, charts, label_values, saved


def run(text, looks="", inner=""):
    return f'<a:r><a:rPr sz="1400" {looks}>{inner}</a:rPr><a:t>{text}</a:t></a:r>'


def paragraph(*pieces, looks=""):
    runs = "".join(piece if piece.startswith("<") else run(piece) for piece in pieces)
    return f"<a:p {NAMESPACES}>{looks}{runs}</a:p>"


def numbered(kind, text, level=0, start=1):
    looks = (
        f'<a:pPr lvl="{level}" marL="500000" indent="-500000"><a:buAutoNum type="{kind}" startAt="{start}"/></a:pPr>'
    )
    return paragraph(text, looks=looks)


UP, DOWN = 'baseline="30000"', 'baseline="-25000"'
NUMBER = '<a:fld id="{B6F15528-21DE-4FAA-801E-634DDDAF4B2B}" type="slidenum"><a:rPr sz="1400"/><a:t>1</a:t></a:fld>'
TEXT = [
    paragraph("Was ", run("99", 'strike="sngStrike"'), run("79", 'strike="noStrike"'), " or ", run("98", 'strike="dblStrike"')),
    paragraph("Costs $50", run("1", UP), ", 10", run("-6", UP), " g, 101", run("2", DOWN), ", wo", run("rd", 'b="1"')),
    paragraph("Broken 11", "<a:br/>", "12\t13 on slide ", NUMBER),
    paragraph("Dose 25 ", run("\uf06d", inner='<a:sym typeface="Symbol"/>'), "g, 10\u201120 days, ", run("acme", 'cap="all"')),
    *(numbered("arabicPeriod", "Order", start=7), numbered("alphaLcParenR", "Pack", 1), numbered("arabicPeriod", "Ship", start=7)),
    paragraph("Between"),
    numbered("romanUcPeriod", "Bill", start=14),
]  # fmt: skip


def write_into(shape, paragraphs):
    body = shape.text_frame._txBody
    body.remove(body.find("{*}p"))
    body.extend(etree.fromstring(each) for each in paragraphs)


def slides():
    deck = Presentation()
    first = deck.slides.add_slide(deck.slide_layouts[5])
    first.shapes.title.text = "Offers 2027"
    write_into(first.shapes.add_textbox(Cm(2), Cm(5), Cm(20), Cm(10)), TEXT)
    first.notes_slide.notes_text_frame.text = "Mention the 14 days."
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    grid = shapes.add_table(3, 2, Cm(2), Cm(1), Cm(16), Cm(4)).table
    for row, cells in enumerate([("Region", "Stock"), ("North", "61\n62"), ("", "")]):
        for column, text in enumerate(cells):
            grid.cell(row, column).text = text
    grid.cell(1, 0).merge(grid.cell(2, 0))
    write_into(grid.cell(2, 1), [paragraph("63", run("4", UP))])
    shapes.add_group_shape().shapes.add_shape(1, Cm(2), Cm(9), Cm(9), Cm(3)).text = "Grouped 65"
    # Text that a layout puts on each of its slides.
    footer = shapes.add_textbox(Cm(2), Cm(16), Cm(12), Cm(1))
    footer.text = "Prices until 31 May"
    deck.slide_layouts[5].shapes._spTree.append(footer._element)
    for kind, data in charts():
        frame = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(kind, Cm(1), Cm(1), Cm(22), Cm(15), data)
        label_values(frame.chart, data[0].name)
    return saved(deck)
