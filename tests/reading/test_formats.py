import random
import zipfile
from email.message import EmailMessage

import pytest
from papers import write_docx, write_eml, write_pdf, write_pptx, write_swelling, write_xlsx

from promptblocks.common.errors import UserError
from promptblocks.services.reading.formats import contents_of


def read(path, encoding=""):
    return contents_of(path.name, path.read_bytes(), encoding)


def text_of(name, content, encoding=""):
    contents = contents_of(name, content, encoding)
    return "".join(part.text for part in contents.parts).strip(), " ".join(contents.notices)


def test_word_keeps_headings_and_tables_whatever_its_name(tmp_path):
    (part,) = read(write_docx(tmp_path / "handbook.doc")).parts
    assert part.text.startswith("# Leave\n\nYou get 25 days of leave, and a café pass.\n\n# Pay\n\n| Grade | Salary |")


def test_slides_keep_their_numbers_notes_groups_and_charts(tmp_path):
    assert [(part.place, part.text) for part in read(write_pptx(tmp_path / "deck.pptx")).parts] == [
        ("slide 1", "# Launch\n\nWe ship in March."),
        ("slide 3", "The mascot is an otter.\n\nNotes: Mention the whiskers."),
        ("slide 4", "| Category | Sales |\n| --- | --- |\n| North | 12 |\n| South | 0 |"),
    ]


@pytest.mark.parametrize("staff", [True, False])
def test_sheets_keep_their_names_and_cells_read_as_shown(tmp_path, staff):
    parts = read(write_xlsx(tmp_path / "book.xlsx", staff=staff)).parts
    assert [part.place for part in parts] == ["sheet Stock_2024", "sheet Staff"][: 1 + staff]
    assert "| bolt | 2024-01-02 | 15% |" in parts[0].text


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.html", b"<style>p{color:red}</style><script>go()</script><p>Caf&eacute;</p>", "Café"),
        ("a.htm", '<meta charset="koi8-r"><form><h2>Привет</h2></form>'.encode("koi8-r"), "## Привет"),
        ("a.html", '<meta charset="iso-8859-1"><p>£5 “net”'.encode("cp1252"), "£5 “net”"),
        ("a.html", '<meta charset="iso-8859-1"><p>£5 “net”'.encode(), "£5 “net”"),
        ("export.xls", b"<html><table><tr><td>a<td>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("export.xls", b"<h1>Stock</h1><table><tr><td>a<td>b</table>", "# Stock\n\n| a | b |\n| --- | --- |"),
        ("export.xlsx", "<style>p{}</style><p>Café</p>".encode("utf-16"), "Café"),
        ("export.doc", '<meta charset="koi8-r"><p>Да</p>'.encode("koi8-r"), "Да"),
        (
            "feed",
            b"<?xml version='1.0'?><feed><p>as typed</p></feed>",
            "<?xml version='1.0'?><feed><p>as typed</p></feed>",
        ),
        ("source.txt", b"<html><p>as typed</p>", "<html><p>as typed</p>"),
        ("a.rtf", rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Caf\'e9 \u33590?}", "Café 茶"),
        ("a.log", b"\x1b[1;31mERROR\x1b(B\x1b[m disk full\x1b[K\r\n", "ERROR disk full"),
        ("a.log", "\x1b[31mERROR\x1b[0m disk full".encode("utf-16"), "ERROR disk full"),
    ],
)
def test_markup_gives_its_text(name, content, text):
    assert text_of(name, content) == (text, "")


def test_an_email_gives_its_headers_body_and_attachments(tmp_path):
    (tmp_path / "cut.docx").write_bytes(b"PK\x03\x04")
    contents = read(
        write_eml(tmp_path / "a.eml", tmp_path / "cut.docx", write_pdf(tmp_path / "menu.pdf", "Tea", "Soup"))
    )
    assert [(part.place, part.text) for part in contents.parts] == [
        ("", "From: Zoë <zoe@example.org>\nSubject: Café plans\n\nIt costs *£5*."),
        ("attachment menu.pdf, page 1", "Tea"),
        ("attachment menu.pdf, page 2", "Soup"),
    ]
    assert contents.notices[0].startswith("In a.eml: cut.docx is damaged")


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_an_email_reads_alike_with_any_line_ending(ending):
    lines = [b"Subject: Plans", b"", b"One", b"Two"]
    assert text_of("a.eml", ending.join(lines)) == ("Subject: Plans\n\nOne\nTwo", "")


def test_forwarded_emails_are_read_to_a_depth():
    mail = None
    for number in range(8):
        mail, inner = EmailMessage(), mail
        mail["Subject"] = f"Level {number}"
        mail.set_content("See below.")
        if inner:
            mail.add_attachment(inner)
    text, notices = text_of("a.eml", mail.as_bytes())
    assert ("Level 3" in text, "Level 2" in text, "limit" in notices) == (True, False, True)


@pytest.mark.parametrize(
    ("text", "encoding"), [("Price: £5", "cp1252"), ("An English line.\n" * 300 + "押金是两个月。", "gb18030")]
)
def test_a_guess_is_told_and_a_named_encoding_is_taken(text, encoding):
    assert "a.txt is not plain Unicode, and was read as " in text_of("a.txt", text.encode(encoding))[1]
    assert text_of("a.txt", text.encode(encoding), encoding) == (text, "")


def test_a_stray_byte_is_told_and_costs_one_letter_once_the_encoding_is_named():
    content = "Café\nZoë ".encode() + b"\xff"
    assert text_of("a.txt", content)[1]
    text, notices = text_of("a.txt", content, "utf-8")
    assert (text, "line 2" in notices) == ("Café\nZoë \ufffd", True)


def test_a_log_with_a_hole_is_read_once_its_encoding_is_named():
    content = b"took 12" + bytes(200) + b"34 after the reboot"
    with pytest.raises(UserError, match="name its encoding"):
        contents_of("a.log", content)
    assert text_of("a.log", content, "utf-8") == ("took 12\n34 after the reboot", "")


def locked_zip(path):
    content = bytearray(write_docx(path).read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(content)


def plain_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "hello")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("blank.pdf", lambda path: write_pdf(path, ""), "no text"),
        ("locked.pdf", lambda path: write_pdf(path, "x", password="p"), "password"),
        ("cut.pdf", lambda path: path.write_bytes(write_pdf(path, "x").read_bytes()[:200]), "cannot be read"),
        ("cut.docx", lambda path: path.write_bytes(write_docx(path).read_bytes()[:9000]), "damaged"),
        ("typed.xlsx", lambda path: path.write_text("a,b"), "damaged"),
        ("locked.docx", locked_zip, "password"),
        ("swelling.docx", write_swelling, "unpacks to more than"),
        ("files.zip", plain_zip, "not a text"),
        ("secret.eml", lambda path: path.write_text("Content-Type: multipart/encrypted\n\nx"), "encrypted"),
        ("long.txt", lambda path: path.write_text("word " * 2_000_001), "limit"),
        ("empty.txt", lambda path: path.touch(), "no text"),
        ("blank.html", lambda path: path.write_text("<script>draw()</script>"), "no text"),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(UserError, match=f"^{name} .*{cause}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "write"), [("a.docx", write_docx), ("a.pptx", write_pptx), ("a.xlsx", write_xlsx), ("a.eml", write_eml)]
)
def test_a_file_with_changed_bytes_is_read_or_refused_by_name(tmp_path, name, write):
    whole, chance = write(tmp_path / name).read_bytes(), random.Random(1)
    for _ in range(40):
        content = bytearray(whole)
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.randrange(256)
        try:
            assert contents_of(name, bytes(content)).parts
        except UserError as error:
            assert str(error).startswith(name)
