"""From a folder to a checked table, with the mouse and the keys alone."""

import io
from base64 import b64decode
from datetime import datetime
from pathlib import Path

import docx
import openpyxl
import pytest
from building import chain
from driving import LEFT, NO_KEYS, texts_in
from invoicing import clerk, invoice_text, invoicing, write_invoice
from papers import write_pdf
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageStat
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.document.flow import Flow


def drop_folder(editor, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(Path(path).absolute()))])
    editor.drop(data, QPoint(300, 300))
    editor.until(lambda: editor.lab and editor.lab.dataset.model.results)
    return editor.lab.dataset


def column(page, heading):
    model = page.model
    at = [model.headerData(at, Qt.Orientation.Horizontal) for at in range(model.columnCount())].index(heading)
    return at, [model.index(row, at).data() for row in range(len(model.dataset.rows))]


def cells(page, heading):
    return column(page, heading)[1]


def click_cell(page, row, heading):
    place = page.table.visualRect(page.model.index(row, column(page, heading)[0])).center()
    QTest.mouseClick(page.table.viewport(), LEFT, NO_KEYS, place)


def work(editor, title):
    editor.press(title, page := editor.lab.dataset)
    editor.qtbot.waitUntil(lambda: not page.work.busy, timeout=120_000)  # with OCR, each scan takes seconds


def key(keys):
    QTest.keySequence(QApplication.focusWidget(), QKeySequence(keys))


def write_scan(path, text):
    picture = Image.new("RGB", (640, 260), "#f4f1e8")
    ImageDraw.Draw(picture).multiline_text((40, 40), text, "black", ImageFont.load_default(34), spacing=22)
    picture.save(path)


@pytest.fixture
def mixed_folder(endpoint):
    """Thirty files. Without OCR a scan is sent to the model, which knows each by its look."""
    Path("bills").mkdir()
    scans = []
    for number in range(30):
        text = invoice_text(number, **{4: {"Date": "03/04/2026"}, 9: {"Total": ""}}.get(number, {}))
        path = Path(f"bills/{number:02}.{('pdf', 'docx', 'png')[number % 3]}")
        if path.suffix == ".pdf":
            write_pdf(path, text)
        elif path.suffix == ".png":
            write_scan(path, text)
            scans.append((Image.open(path).convert("L"), text))
        else:
            document = docx.Document()
            for line in text.splitlines():
                document.add_paragraph(line)
            document.save(path)

    def script(body):
        if isinstance(parts := body["messages"][-1]["content"], str):
            return clerk(body)
        sent = Image.open(io.BytesIO(b64decode(parts[1]["image_url"]["url"].partition(",")[2]))).convert("L")
        return min(scans, key=lambda scan: ImageStat.Stat(ImageChops.difference(scan[0], sent)).sum)[1]

    endpoint.script = script


class Gestures:
    """Counts each click, drag, drop, shortcut and entry of a text."""

    def __init__(self):
        self.count = 0

    def __call__(self, count, result=None):
        self.count += count
        return result


@pytest.mark.timeout(300)
def test_from_an_empty_flow_to_a_checked_sheet_and_on_by_itself(open_editor, endpoint, mixed_folder, tmp_path, shot):
    editor, made = open_editor(Flow()), Gestures()
    editor.window.resize(1366, 768)
    editor.keys("A")
    made(2, editor.pick("message"))
    start = editor.inspector.block
    read = made(2, editor.add_after(f"{start}.Output", "read files"))
    take = made(2, editor.add_after(f"{read}.Output", "invoice"))
    fields = editor.inspector.settings.form.boxes["fields"]
    made(1, editor.type(fields.names, "company\ntotal\ndate", replace=True))
    made(1, editor.press("▸ More about date", fields))
    made(2, QTest.keyClicks(fields.details.boxes["type"], "date"))
    made(1, editor.keys("Up", fields.names))
    made(2, QTest.keyClicks(fields.details.boxes["type"], "amount"))
    shot(editor, "1 fields")
    reply = made(2, editor.add_after(f"{take}.Output", "reply"))
    ask = made(2, editor.add_after(f"{take}.Doubtful", "review a record"))
    made(1, editor.keys("Ctrl+0"))
    made(1, editor.wire(f"{ask}.Approved", f"{reply}.Invoke"))
    shot(editor, "2 flow")
    page = made(1, drop_folder(editor, "bills"))
    made(1, work(editor, "Try 3 rows"))
    assert cells(page, "company")[:4] == ["Firm 0", "Firm 1", "Firm 2", ""] and "the 27 to run" in page.work.text
    shot(editor, "3 tried")
    made(1, work(editor, "Run all"))
    made(1, click_cell(page, 2, "total"))
    editor.until(
        lambda: [mark.cursor.selectedText() for mark in page.pane.source.text.extraSelections()][1:2] == ["3,50"]
    )
    editor.until(lambda: not page.pane.source.picture.pixmap().isNull())
    shot(editor, "4 source")
    made(1, editor.press("Review 2", page))
    for name, typed in (("04.docx", "2026-04-03"), ("09.pdf", "10,50")):
        editor.until(lambda name=name: page.review.review and page.review.title.text().startswith(name))
        editor.until(lambda: page.review.source.text.toPlainText())
        shot(editor, f"5 review {name}")
        made(1, QTest.keyClicks(QApplication.focusWidget(), typed))
        made(1, key("Return"))
    editor.until(lambda: set(cells(page, "status")) == {"done"} and page.table.isVisible())
    made(1, editor.press("Export", page))
    made(1, editor.choose_file(tmp_path / "bills.xlsx"))
    editor.until(Path("bills.xlsx").exists)
    assert made.count <= 40

    def exported():
        heads, *rows = openpyxl.load_workbook("bills.xlsx")["Rows"].values
        return [tuple(row[heads.index(name)] for name in ("company", "date", "total")) for row in rows]

    right = [(f"Firm {n}", datetime(2026, *((4, 3) if n == 4 else (3, n % 28 + 1))), n + 1.5) for n in range(31)]
    assert exported() == right[:30]

    editor.press("Back to the canvas")
    summary = editor.add_after(f"{take}.Output", "ask a model")
    editor.keys("Ctrl+B")
    editor.press("Show an output", page)
    editor.pick("ask a model: OutMessage")
    work(editor, "Run all")
    editor.press("Back to the canvas")
    editor.type(editor.setting(summary, "system"), "Be brief.", replace=True)
    editor.keys("Ctrl+B")
    editor.until(lambda: set(cells(page, "status")) == {"stale"})
    assert cells(page, "company")[0] == "Firm 0" and cells(page, "Ask a model: OutMessage")[0].startswith("(stale)")
    shot(editor, "6 stale")
    endpoint.requests.clear()
    work(editor, "Run all")
    assert [body["messages"][0]["content"][:9] for body in endpoint.requests] == ["Be brief."] * 28

    editor.press("Keep running", page)
    write_pdf(Path("bills/30.pdf"), invoice_text(30))
    editor.until(lambda: cells(page, "company")[30:] == ["Firm 30"] and exported() == right)
    editor.until(lambda: "Last good check" in editor.window.watchers.text.text())
    shot(editor, "7 watching")


def test_a_cell_is_corrected_traced_and_kept_and_the_queue_outlives_a_restart(open_editor, endpoint, shot):
    endpoint.script = clerk
    write_invoice("in/a.txt", 1)
    write_invoice("in/b.txt", 2, Date="03/04/2026")
    editor = open_editor(invoicing())
    page = drop_folder(editor, "in")
    work(editor, "Run all")
    click_cell(page, 0, "company")
    editor.type(page.table, "F")
    QTest.keyClicks(QApplication.focusWidget(), "irm One\r")
    editor.until(lambda: cells(page, "company")[0] == "Firm One")
    editor.keys("Ctrl+Z", page.table)
    editor.until(lambda: cells(page, "company")[0] == "Firm 1")
    editor.keys("Ctrl+Y", page.table)
    editor.press("Keep as a case", page.pane)
    editor.until(lambda: "Kept as the case 'a.txt'" in page.work.text)
    assert "company: Firm One" in Path("flow.cases.yaml").read_text()
    editor.press("Open the step", page.pane)
    editor.until(lambda: not editor.in_lab and editor.inspector.block == "take")
    editor.keys("Ctrl+B")
    editor.press("Use as an example", page.pane)
    editor.until(lambda: editor.flow.blocks["take"].settings.get("examples"))
    editor.keys("Ctrl+B")
    editor.keys("Ctrl+Z")
    editor.window.leave_unasked()

    editor = open_editor(FlowFile.open(Path("flow.json")))
    editor.keys("Ctrl+B")
    editor.press("Review 1")
    page = editor.lab.dataset
    editor.until(lambda: page.review.review)
    assert any("could be 2026-04-03 or 2026-03-04" in text for text in texts_in(page.review))
    key("Ctrl+J")
    editor.until(lambda: page.work.text == "2 done.")
    assert (cells(page, "company"), cells(page, "output")[1]) == (["Firm One", ""], "Rejected.")
    editor.press("When", page)
    dialog = editor.dialog(QDialog)
    for box, text in zip(dialog.findChildren(QLineEdit), ("0 7 * * 1-5", "Europe/Berlin"), strict=False):
        editor.type(box, text)
    assert any("Monday through Friday, Europe/Berlin. Next at" in text for text in texts_in(dialog))
    shot(editor, "8 when", dialog)
    editor.press("Cancel", dialog)


def test_the_editor_asks_once_for_the_flows_folder(open_editor, tmp_path):
    (tmp_path / "kept").mkdir()
    editor = open_editor(chain(write=("WriteFile", {"path": "{{InMessage}}.txt"})))
    editor.ended(lambda: (editor.send("one"), editor.choose_file(tmp_path / "kept")))
    editor.window.leave_unasked()
    assert open_editor(FlowFile.open(Path("flow.json"))).say("two").status == "done"
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == ["one.txt", "two.txt"]


def test_a_search_for_the_job_finds_its_blocks(open_editor):
    editor = open_editor(chain())
    editor.window.raise_dock("Blocks")
    for search, found in (("csv", "Write a row"), ("write file", "Write a file"), ("lookup", "Find rows")):
        editor.type(editor.window.blocks.search, search, replace=True)
        assert editor.window.blocks.list.currentItem().text(0) == found
