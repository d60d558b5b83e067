"""PDF pages, drawn word by word in an order that says nothing of how to read them."""

import random
import textwrap

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from .packages import saved_pdf

LEFT = (
    "The harbour office opens at seven on weekdays and takes bookings for every berth on the north quay. Owners who "
    "arrive after dark should tie up at the visitors' pontoon and report in the morning, when the fee of 12 pounds "
    "is due. Fresh water is free of charge."
)
RIGHT = (
    "Fuel is sold from the barge beside the lock, which is staffed for two hours on either side of high water. Boats "
    "longer than 15 metres must call ahead, since they cannot turn in the basin while the ferry lies at its ramp."
)
ROWS = [
    ("Item", "Count", "Price"),
    ("Mooring line, braided, with a spliced eye", "2", "31.50"),
    ("Fender", "12", "8.00"),
    ("Chart of the estuary and its approaches", "1", "1,204.99"),
]


def wrapped(text, x, top, letters):
    """Return each line with its place."""
    return [(x, top - 13 * number, line) for number, line in enumerate(textwrap.wrap(text, letters))]


def pdf_of(*pages, turned=0, shuffled=True):
    """A page is a list of texts, each after its x and y, and maybe before its size."""

    def entries(**given):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in given.items()})

    writer = PdfWriter()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for texts in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        texts = random.Random(1).sample(texts, len(texts)) if shuffled else texts
        drawn = (f"BT /F {size[0] if size else 10} Tf {x} {y} Td ({text}) Tj ET" for x, y, text, *size in texts)
        content.set_data("\n".join(drawn).encode())
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        page.replace_contents(content)
        page.rotate(turned)
    return saved_pdf(writer)


def newsletter():
    """A title, two columns whose lines are level with each other, and a table with no rules under them."""
    table = [
        (x, 560 - 14 * at, cell) for at, row in enumerate(ROWS) for x, cell in zip((50, 330, 450), row, strict=True)
    ]
    title = (50, 750, "Notes for all who keep a boat in the harbour", 20)
    return [title, *wrapped(LEFT, 50, 710, 50), *wrapped(RIGHT, 310, 710, 50), *table, (290, 40, "Page 1")]
