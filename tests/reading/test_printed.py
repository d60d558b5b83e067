"""PDFs, scans and photos."""

import csv
import io
import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from acting import error_of
from building import flow
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, RectangleObject, TextStringObject
from scripted import Plain
from specimens.packages import saved_pdf
from specimens.printed import LEFT, RIGHT, ROWS, newsletter, pdf_of, wrapped

from promptblocks.runtime import time_travel
from promptblocks.services.reading import reader
from promptblocks.services.reading.formats import contents_of
from promptblocks.services.reading.printed.pdf import page_picture

with_ocr = pytest.mark.skipif(not find_spec("rapidocr"), reason="needs the extra ocr")
READ = flow(
    {"in": "InputMessage", "read": "ReadFiles", "out": "OutMessage"},
    "in.Output -> read.Invoke, read.Output -> out.Invoke",
    "read.OutMessage -> out.InMessage",
)


def text_of(content, name="a.pdf"):
    return "\n".join(part.text for part in contents_of(name, content).parts).replace("’", "'")


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("turned", [0, 90])
@pytest.mark.parametrize("shuffled", [True, False])
def test_columns_come_in_order_and_a_row_stays_one_line(turned, shuffled):
    text = text_of(pdf_of(newsletter(), turned=turned, shuffled=shuffled))
    assert flat(text).startswith(f"Notes for all who keep a boat in the harbour {LEFT} {RIGHT} Item")
    assert text.splitlines()[-6:-2] == ["\t".join(row) for row in ROWS]


def test_columns_that_are_drawn_line_by_line_across_the_page_come_in_order():
    lines = sorted([*wrapped(LEFT, 50, 710, 50), *wrapped(RIGHT, 310, 710, 50)], key=lambda line: -line[1])
    assert flat(text_of(pdf_of(lines, shuffled=False))) == f"{LEFT} {RIGHT}"


@pytest.mark.parametrize("by_column", [True, False])
def test_labels_stay_beside_their_values(by_column):
    rows = [("Invoice number", "4711"), ("Date of supply", "4 March"), ("Amount that is due", "31.50")]
    cells = [(x, 700 - 13 * at, text) for at, row in enumerate(rows) for x, text in zip((50, 300), row, strict=True)]
    content = pdf_of(sorted(cells, key=lambda cell: cell[0]) if by_column else cells, shuffled=False)
    assert text_of(content).splitlines() == ["\t".join(row) for row in rows]


def test_a_mark_that_is_drawn_apart_stays_apart():
    assert text_of(pdf_of([(50, 700, "It is $50"), (84.6, 704, "1", 6), (91, 700, "a day")])) == "It is $50^1 a day"


def test_a_filled_form_has_each_value_beside_its_label():
    writer = PdfWriter(clone_from=io.BytesIO(pdf_of([(50, 700, "Name:"), (50, 670, "Plan:"), (70, 640, "Agreed")])))

    def entries(**given):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in given.items()})

    def field(kind, x, y, width, **more):
        named = {"Subtype": NameObject("/Widget"), "FT": NameObject(kind), "T": TextStringObject(f"f{y}")}
        box = RectangleObject((x, y - 4, x + width, y + 12))
        return writer.add_annotation(0, entries(Rect=box, **named, **more)).indirect_reference

    options = ArrayObject([ArrayObject(map(TextStringObject, pair)) for pair in (("1", "Monthly"), ("3", "Quarterly"))])
    states = entries(N=entries(Yes=entries(), Off=entries()))
    fields = [
        field("/Tx", 120, 700, 200, V=TextStringObject("Zoë Marlowe")),
        field("/Ch", 120, 670, 200, V=TextStringObject("3"), Opt=options, Ff=NumberObject(1 << 17)),
        field("/Btn", 50, 640, 12, V=NameObject("/Yes"), AS=NameObject("/Yes"), AP=states),
    ]
    writer.root_object[NameObject("/AcroForm")] = entries(Fields=ArrayObject(fields))
    assert flat(text_of(saved_pdf(writer))) == "Name: Zoë Marlowe Plan: Quarterly ☒ Agreed"


def picture_of(page, kind, turned=0):
    image = page_picture("a.pdf", pdf_of(page), 1).rotate(turned, Image.Resampling.BICUBIC, True, fillcolor="white")
    image.save(written := io.BytesIO(), kind)
    return written.getvalue()


def partly_scanned(path):
    writer = PdfWriter(clone_from=io.BytesIO(pdf_of([(50, 700, "The rent is 900.")])))
    writer.append(PdfReader(io.BytesIO(picture_of([(50, 700, "The deposit is 1,800.", 16)], "pdf"))))
    path.write_bytes(saved_pdf(writer))
    return path


async def read(bench, *paths):
    request = bench.conversation("ann").request("", files=bench.journal.files.attach(paths))
    return await bench.prepare(READ, request).run_recorded()


@with_ocr
@pytest.mark.parametrize("turned", [3, 90, 180])
def test_a_photo_is_read_in_order_however_it_was_held(turned):
    text = text_of(picture_of(newsletter(), "jpeg", turned), "a.jpg")
    assert text.startswith("(Read by OCR.)") and text.index("of charge") < text.index("Fuel is sold")
    assert "Fender\t12\t8.00" in text.splitlines()


@with_ocr
async def test_a_pdf_with_a_scanned_page_loses_none(bench, tmp_path):
    record = await read(bench, partly_scanned(tmp_path / "lease.pdf"))
    assert flat(record.end.output) == "The rent is 900. (Read by OCR.) The deposit is 1,800."


@with_ocr
@pytest.mark.timeout(900)
@pytest.mark.skipif("PROMPTBLOCKS_TEST_DATA" not in os.environ, reason="needs the scanned receipts")
async def test_the_totals_and_dates_of_scanned_receipts_reach_the_flow(bench):
    folder = Path(os.environ["PROMPTBLOCKS_TEST_DATA"]) / "receipts"
    rows = list(csv.DictReader((folder / "expected.csv").read_text("utf-8").splitlines()))
    documents = (await read(bench, folder / "scans")).step(2).outcome.outputs["Documents"]
    texts = {document["source"]: "".join(document["text"].split()).lower() for document in documents}
    wanted = [(row["file"], "".join(row[key].split()).lower()) for row in rows for key in ("date", "total")]
    assert len(wanted) == 48 and [(name, value) for name, value in wanted if value not in texts[name]] == []


@pytest.fixture
def no_ocr(monkeypatch, tmp_path):
    """The process that reads is started anew, and finds no such package."""
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['rapidocr'] = None\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    reader.workers.close_idle()
    yield
    reader.workers.close_idle()


async def test_without_ocr_a_scanned_page_goes_to_the_model_as_a_picture(bench, endpoint, tmp_path, no_ocr):
    endpoint.reply_with("The deposit is 1,800.")
    record = await read(bench, partly_scanned(tmp_path / "lease.pdf"))
    assert flat(record.end.output) == "The rent is 900. (Read from a picture by a model.) The deposit is 1,800."
    ((_, picture),) = endpoint.prompts
    assert picture["image_url"]["url"].startswith("data:image/jpeg")
    assert (await time_travel.replay(bench, record).run()).output == record.end.output


async def test_with_neither_the_message_gives_the_command(bench, endpoint, tmp_path, no_ocr):
    endpoint.script = lambda body: Plain(400, {"error": {"message": "image input is not supported"}})
    record = await read(bench, partly_scanned(tmp_path / "lease.pdf"))
    (warning,) = record.step(2).outcome.warnings
    assert (record.end.output, "page 2" in warning, "pip install '.[ocr]'" in warning) == (
        "The rent is 900.",
        True,
        True,
    )
    (tmp_path / "photo.png").write_bytes(picture_of([], "png"))
    assert "pip install '.[ocr]'" in error_of(await read(bench, tmp_path / "photo.png"))
    assert len(endpoint.requests) == 1
