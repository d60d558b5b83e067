"""Small PDF files and images, made on the spot."""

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
        content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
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
