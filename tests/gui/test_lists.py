"""Lists and records in the editor, on a small screen."""

import json
import os
from pathlib import Path

import pytest
from building import chain, flow, python
from driving import LEFT, NO_KEYS, texts_in
from labwork import write_csv
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QListWidget
from scripted import last_message
from website import Reply

from promptblocks.gui.cases.keep_dialog import KeepDialog
from promptblocks.gui.debugger.dialogs import BreakpointDialog
from promptblocks.gui.inspector.prompt_dialog import PromptDialog
from promptblocks.gui.inspector.prompt_editor import PromptEdit
from promptblocks.gui.widgets.structured import RecordsTable, StructureView
from promptblocks.runtime.flow_files import open_flow

TOPICS = ["solar", "wind", "tidal", "hydro", "coal"]
INVOICE = {"vendor": "Acme", "total": 40.5, "paid": False, "lines": [{"what": "Widget", "amount": 10}]}


@pytest.fixture
def small(open_editor):
    def opened(document=None):
        editor = open_editor(document)
        editor.window.resize(1346, 718)
        editor.settle()
        editor.window.docks.lay_out()
        editor.settle()
        editor.canvas.zoom_to_fit()
        return editor

    return opened


def picture(editor, name):
    """For a person to look at."""
    if folder := os.environ.get("PROMPTBLOCKS_PICTURES"):
        editor.qtbot.wait(300)
        editor.window.grab().save(f"{folder}/{name}.png")


def cells(editor, heading):
    model = editor.items.model
    return [model.index(line, heading).data() for line in range(model.rowCount())]


def click_item(editor, line):
    table = editor.items.table
    QTest.mouseClick(table.viewport(), LEFT, NO_KEYS, table.visualRect(table.model().index(line, 0)).center())
    editor.settle()


def stepped(editor, keys):
    before = editor.runner.record.step_count
    editor.keys(keys)
    editor.until(lambda: editor.runner.paused and editor.runner.record.step_count > before)
    editor.settle()


def summarising(body):
    prompt = last_message(body)
    topic = next(topic for topic in TOPICS if topic in prompt)
    return "Gezeitenkraft nimmt zu." if topic == "tidal" and "English" not in prompt else f"Use of {topic} grows."


def test_five_pages_are_summed_up_and_the_third_is_mended_and_kept_as_a_case(small, endpoint, site, command):
    endpoint.script = summarising
    for topic in TOPICS:
        site.routes[f"/{topic}"] = Reply(f"All about {topic} power.", 200, {"Content-Type": "text/plain"})
    editor = small(flow({"in": "InputMessage"}))
    editor.backend.workspace.access.allow([site.host])
    split = editor.add_after("in.Output", "split text")
    editor.type(editor.setting(split, "separator"), ",", replace=True)
    page = editor.add_after(f"{split}.Output", "read a web page")
    ask = editor.add_after(f"{page}.Output", "ask a model")
    editor.type(editor.setting(ask, "prompt"), "Sum up: {{Read a web page}}", replace=True)
    editor.add_after(f"{ask}.Output", "reply")
    editor.click(page)
    editor.click(ask, Qt.KeyboardModifier.ShiftModifier)
    editor.keys("Ctrl+Shift+L")
    loop = editor.inspector.block
    assert "• Read a web page • Ask a model" in editor.card_text(loop) and not editor.document.state.problems
    picture(editor, "built")

    editor.say(",".join(f"{site.url}/{topic}" for topic in TOPICS))
    editor.until(lambda: cells(editor, 2) == ["done"] * 5)
    assert cells(editor, 1)[1:3] == ["Use of wind grows.", "Gezeitenkraft nimmt zu."]
    picture(editor, "ran")
    click_item(editor, 2)
    assert (editor.document.place, editor.inspector.block) == (loop, ask)
    assert editor.inspector.reply.reply.text == "Gezeitenkraft nimmt zu."

    editor.click(page)
    editor.keys("Shift+F9")
    dialog = editor.dialog(BreakpointDialog)
    for box, key in ((dialog.pin, Qt.Key.Key_Down), (dialog.test, Qt.Key.Key_Down)):
        QTest.keyClick(box, key)
    editor.type(dialog.value, "tidal")
    editor.press("Set", dialog)
    editor.keys("F5")
    editor.paused_before(f"{loop}[2]/{page}")
    assert editor.pending.reason.text() == "Paused before For each item #3 › Read a web page"
    picture(editor, "stopped")
    for shown in ("All about tidal power.", "Gezeitenkraft nimmt zu."):
        stepped(editor, "F10")
        assert (editor.view.instance, editor.inspector.reply.reply.text) == (f"{loop}[2]", shown)
    picture(editor, "stepped")
    for keys, shown in (("Shift+F10", "All about tidal power."), ("F10", "Gezeitenkraft nimmt zu.")):
        editor.keys(keys)
        assert editor.inspector.reply.reply.text == shown
    for line in (3, 2):
        click_item(editor, line)
        editor.until(lambda line=line: editor.runner.record.paused.pending[0].block.startswith(f"{loop}[{line}]"))
        assert editor.view.instance == f"{loop}[{line}]"

    editor.click(page)
    editor.keys("F9")
    prompt = editor.setting(ask, "prompt")
    assert prompt.visibleRegion().boundingRect().height() == prompt.height()
    editor.type(prompt, "Sum up in English: {{Read a web page}}", replace=True)
    asked = len(endpoint.requests)
    record = editor.ended(lambda: editor.press("Run again for all items"))
    assert json.loads(record.end.output) == [f"Use of {topic} grows." for topic in TOPICS]
    assert len(endpoint.requests) == asked + 5
    picture(editor, "mended")

    editor.keys("Ctrl+S")
    editor.press("Chat")
    QTest.mouseClick(editor.chat.turns[-1].keep.layout().itemAt(0).widget(), LEFT)
    editor.press("Keep", editor.dialog(KeepDialog))
    editor.until(lambda: "Kept as" in editor.banner.message.text())
    assert "will not pass" not in editor.banner.message.text()
    picture(editor, "kept")
    asked, fetched = len(endpoint.requests), len(site.seen)
    assert "1 of 1 pass" in command("test", editor.document.file.path, "--offline").stdout
    assert (len(endpoint.requests), len(site.seen)) == (asked, fetched)


def test_a_record_is_approved_as_a_form_and_shown_as_a_table(small, tmp_path):
    asking = ("AskUser", {"question": "Book it?", "draft": "{{InMessage}}", "approval": True}, {"InMessage": INVOICE})
    editor = small(
        flow(
            {"in": "InputMessage", "ok": asking, "twice": python("[InMessage, InMessage]"), "out": "OutMessage"},
            "in.Output -> ok.Invoke, ok.Approved -> twice.Invoke, twice.Output -> out.Invoke",
            "ok.OutMessage -> twice.InMessage, twice.OutMessage -> out.InMessage",
        )
    )
    editor.say("go")
    form = editor.chat.turns[-1].form
    picture(editor, "form")
    editor.type(form.boxes["total",], "much", replace=True)
    editor.press("Approve")
    assert "total must be a number" in form.fault.text()
    editor.type(form.boxes["total",], "41", replace=True)
    editor.type(form.boxes["vendor",], "007", replace=True)
    record = editor.ended(lambda: editor.press("Approve"))
    mended = INVOICE | {"total": 41, "vendor": "007"}
    assert json.loads(record.end.output) == [mended, mended] and editor.chat.findChild(RecordsTable)
    editor.click("twice")
    view = editor.inspector.reply.findChild(StructureView)
    assert [view.view.model().index(1, column).data() for column in range(4)] == ["007", "41", "false", "1 item"]
    picture(editor, "table")
    for each in (view.raw_button, view.copy_button, view.save_button):
        QTest.mouseClick(each, LEFT)
    editor.choose_file(tmp_path / "rows.csv")
    assert json.loads(QGuiApplication.clipboard().text()) == json.loads(view.raw.text) == [mended, mended]
    assert (tmp_path / "rows.csv").read_text("utf-8-sig").startswith("vendor,total,paid,lines")


def test_the_side_gives_its_room_to_what_is_in_use(small, endpoint):
    endpoint.reply_with("A long reply. " * 200)
    editor = small(chain(ask=("Basic", {"prompt": "{{InMessage}} {{nothing}}"})))
    inspector, chat = (editor.window.docks[name] for name in ("Inspector", "Chat"))
    editor.say("go")
    assert chat.height() > 2 * inspector.height()
    editor.click("ask")
    assert inspector.height() > 3 * chat.height()
    editor.press("Chat")
    panel = editor.inspector.reply
    assert chat.height() > 2 * inspector.height()
    assert panel.reply.geometry().bottom() < panel.facts.y() and panel.facts.geometry().bottom() < panel.warning.y()


def test_code_opens_large_with_its_failing_line_marked_and_shows_what_it_printed(small):
    code = "def main(InMessage):\n    print('got', InMessage)\n    return open('out.txt', 'w')\n"
    editor = small(chain(python=("Python", {"code": code})))
    editor.say("tea")
    assert any(text.startswith("Python: The code, line 3") and "has no files" in text for text in texts_in(editor.chat))
    editor.click("python")
    editor.keys("Ctrl+P")
    dialog = editor.dialog(PromptDialog)
    assert (dialog.code.marked_line, "got tea" in dialog.reply.printed.text) == (3, True)
    if folder := os.environ.get("PROMPTBLOCKS_PICTURES"):
        dialog.grab().save(f"{folder}/code.png")
    editor.type(dialog.code, "def main(InMessage):\nreturn InMessage.upper()", replace=True)
    editor.press("Try again", dialog)
    editor.until(lambda: dialog.reply.reply.text == "TEA" and dialog.code.marked_line is None)


def test_typing_after_a_click_on_a_suggestion_reaches_the_chat(small, endpoint):
    editor = small(open_flow("recall"))
    editor.focus(editor.canvas)
    editor.ended(lambda: editor.press("My bike"))
    assert editor.chat.message.hasFocus()


def test_what_a_flow_needs_is_listed_and_a_stand_in_is_asked_for_once(small, endpoint, site):
    editor = small(chain(ask=("Basic", {"model": "strong"}), send=("HTTP", {"url": site.url + "/{{InMessage}}"})))
    editor.until(lambda: "This flow needs more" in editor.banner.message.text())
    editor.press("Supply it")
    picture(editor, "needs")
    editor.press("Allow")
    editor.until(lambda: len(editor.needs.unmet) == 1)
    editor.send("one")
    dialog = editor.dialog(QListWidget).window()
    assert not editor.runner.record
    record = editor.ended(lambda: editor.press("OK", dialog))
    assert (record.status, record.step(2).outcome.warnings, editor.say("two").status) == ("done", None, "done")
    editor.until(lambda: editor.window.docks.switches["Problems"].text() == "Problems")


def test_a_comparison_is_edited_filtered_exported_and_applied(small, endpoint, tmp_path):
    endpoint.script = lambda body: "b" if last_message(body) == "Best b" else "a"
    editor = small(chain(basic2=("Basic", {"prompt": "First {{InMessage}}"})))
    editor.say("mine")
    rows = write_csv([["message", "expected"], "aa", "bb"])
    editor.backend.spawn(editor.window.files.open_paths([Path(rows)]))
    editor.until(lambda: editor.lab and editor.lab.dataset.model.dataset.rows)
    editor.window.commands["Evaluate"].trigger()
    page = editor.lab.evaluate
    editor.until(page.isVisible)
    page.compare.menu().actions()[0].trigger()
    for opening, text, action in ((None, "Worse", "Add"), ("Ask a model 2: Worse", "Best", "Change")):
        if opening:
            editor.press(opening)
        editor.until(lambda: any(box.isVisible() for box in page.findChildren(PromptEdit)))
        dialog = editor.dialog(QDialog)
        editor.type(dialog.findChild(PromptEdit), text + " {{in}}", replace=True)
        editor.press(action, dialog)
        editor.press("Evaluate", page)
        editor.until(lambda text=text: f"{text} b" in endpoint.prompts and not page.work.busy)
    assert len(endpoint.requests) == 1 + 6
    editor.press("Only rows that differ")
    assert page.results.rowCount() == 1
    picture(editor, "compared")
    editor.press("Export the table")
    editor.choose_file(tmp_path / "table.csv")
    editor.until((tmp_path / "table.csv").exists)
    editor.press("Apply this variant")
    assert editor.flow.blocks["basic2"].settings["prompt"] == "Best {{InMessage}}"
    editor.undo_stack.undo()
    assert not editor.document.modified
    editor.window.raise_dock("Runs")
    editor.until(lambda: editor.window.history.table.topLevelItemCount() == 1)


def test_runs_that_wait_have_a_badge(small):
    editor = small(chain(ask="AskUser"))
    editor.say("Who?")
    editor.until(lambda: editor.window.docks.switches["Runs"].text() == "Runs (1 waiting)")


def test_the_page_scrolls_to_what_is_being_typed(small):
    editor = small(chain(ask="Basic"))
    box = editor.setting("ask", "system")
    editor.type(box, "One more rule.\n" * 14)
    editor.until(lambda: box.viewport().visibleRegion().contains(box.cursorRect().center()))
