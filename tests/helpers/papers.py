"""Small documents and images, made on the spot."""

import datetime
import zipfile
from email.message import EmailMessage

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def write_pdf(path, *pages, password=None):
    def entries(**given):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in given.items()})

    writer = PdfWriter()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        lines = " T* ".join(f"({line}) Tj" for line in text.split("\n"))
        content.set_data(f"BT /F 12 Tf 24 TL 50 700 Td {lines} ET".encode())
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="AES-256")
    writer.write(path)
    return path


def write_photo(path, size=(30, 20)):
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "taken at home"  # lying on its side, with a description
    Image.new("RGB", size, "red").save(path, exif=exif)
    return path


def write_docx(path):
    import docx

    document = docx.Document()
    document.add_heading("Leave", 1)
    document.add_paragraph("You get 25 days of leave, and a café pass.")
    document.add_heading("Pay", 1)
    table = document.add_table(0, 2)
    for values in [("Grade", "Salary"), *((f"G{number}", str(1000 + number)) for number in range(80))]:
        for cell, value in zip(table.add_row().cells, values, strict=True):
            cell.text = value
    document.save(path)
    return path


def write_pptx(path):
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck = Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(4)]
    slides[0].shapes.title.text, slides[0].placeholders[1].text = "Launch", "We ship in March."
    slides[2].shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "The mascot is an otter."
    slides[2].notes_slide.notes_text_frame.text = "Mention the whiskers."
    data = CategoryChartData()
    data.categories = ["North", "South"]
    data.add_series("Sales", (12, 0))
    slides[3].shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    deck.save(path)
    return path


def write_xlsx(path, *, staff=True):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = "Stock_2024"
    for row in (["Item", "Bought", "Off"], ["bolt", datetime.date(2024, 1, 2), 0.15]):
        book.active.append(row)
    book.active["C2"].number_format = "0%"
    if staff:
        sheet = book.create_sheet("Staff")
        for row in (["Our people"], [], ["Name", "Desk"], *([f"Person {n}", n] for n in range(99)), ["Zoë", 412]):
            sheet.append(row)
    book.save(path)
    return path


def write_eml(path, *attached):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <zoe@example.org>", "Café plans"
    mail.set_content("It costs £5.", charset="cp1252", cte="quoted-printable")
    mail.add_alternative("<p>It costs <i>£5</i>.</p>", subtype="html", charset="iso-8859-1", cte="base64")
    for file in attached:
        mail.add_attachment(file.read_bytes(), "application", "octet-stream", filename=file.name)
    path.write_bytes(mail.as_bytes())
    return path


def write_swelling(path, megabytes=260):
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("content.xml", "w") as entry:
        for _ in range(megabytes):
            entry.write(bytes(1_000_000))
    return path
