import json

import pytest
from building import chain, flow
from dify import answer, written
from driving import texts_in
from PySide6.QtCore import QMimeData, QPoint, QUrl
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit
from scripted import Plain

from promptblocks.flows.document.file import FlowFile, format_flow
from promptblocks.gui.dialogs.gallery import Gallery
from promptblocks.gui.dialogs.models import ModelsDialog
from promptblocks.gui.dialogs.shortcuts import ShortcutSheet
from promptblocks.gui.theme import theme
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.models.chat import Progress


def prompt_on_disk(editor):
    return json.loads(editor.document.file.path.read_bytes())["blocks"]["ask"].get("settings", {}).get("prompt")


def test_saving_with_the_cursor_in_a_prompt_keeps_the_new_text_and_undo_takes_it_back(open_editor):
    editor = open_editor(chain(ask="Basic"))
    prompt = editor.setting("ask", "prompt")
    editor.type(prompt, "new text", replace=True)
    editor.keys("Ctrl+S", prompt)
    assert (prompt_on_disk(editor), editor.document.modified) == ("new text", False)
    editor.keys("Ctrl+Z", prompt)
    assert (editor.inspector.settings.form.boxes["prompt"].text, editor.document.modified) == ("{{in}}", True)
    QTest.keyClicks(QApplication.focusWidget(), "!")
    assert editor.flow.blocks["ask"].settings == {"prompt": "{{InMessage}}!"}


def test_a_format_1_file_keeps_its_bytes_until_it_is_edited(open_editor, tmp_path):
    old, copy = tmp_path / "old.json", tmp_path / "copy.json"
    old.write_bytes(content := format_flow(chain(ask=("Basic", {"prompt": "One\n{{InMessage}}"}))).encode())
    editor = open_editor(FlowFile.open(old))
    editor.keys("Ctrl+S")
    editor.keys("Ctrl+Shift+S")
    editor.choose_file(copy)
    editor.until(lambda: editor.document.file.path == copy)
    assert old.read_bytes() == copy.read_bytes() == content
    editor.type(editor.setting("ask", "system"), "Be kind.", replace=True)
    editor.keys("Ctrl+S")
    assert prompt_on_disk(editor) == {"lines": ["One", "{{InMessage}}"]}


def test_a_file_changed_by_another_window_is_noticed_and_not_overwritten(open_editor):
    first, second = open_editor(chain(ask="Basic")), open_editor(chain(ask="Basic"))
    for editor, text in ((first, "first"), (second, "second")):
        editor.type(editor.setting("ask", "prompt"), text, replace=True)
        editor.keys("Ctrl+S")
    second.answer("Cancel")
    assert prompt_on_disk(first) == "first"
    second.until(lambda: second.proposals.is_shown)
    second.keys("Space", second.proposals.view.list)
    second.press("Keep")
    assert second.flow.blocks["ask"].settings == {"prompt": "first"}


def test_unsaved_work_is_asked_about(open_editor):
    editor = open_editor(chain(ask="Basic"))
    editor.type(editor.setting("ask", "prompt"), "kept", replace=True)
    editor.window.close()
    editor.answer("Cancel")
    assert editor.window.isVisible()
    editor.keys("Ctrl+Q")
    editor.answer("Save")
    editor.until(lambda: not editor.window.isVisible())
    assert prompt_on_disk(editor) == "kept"


def test_unsaved_work_is_recovered_after_a_crash_but_not_from_a_live_window(open_editor, home):
    editor = open_editor(chain(ask="Basic"))
    editor.type(editor.setting("ask", "prompt"), "unsaved", replace=True)
    editor.until(lambda: list(home.glob("unsaved/*.json")))
    assert not open_editor().document.modified
    editor.window.files.timer.stop()
    editor.window.files.autosave.close()  # all that a killed process does: its locks go
    recovered = open_editor()
    assert (recovered.flow.blocks["ask"].settings, recovered.document.modified) == ({"prompt": "unsaved"}, True)
    assert prompt_on_disk(recovered) is None


def test_a_dropped_file_opens_and_a_broken_one_changes_nothing(open_editor, saved, tmp_path):
    editor = open_editor()
    (tmp_path / "cut.json").write_text('{"blocks": {\n"a": ')
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in (saved(chain()), tmp_path / "cut.json")])
    editor.drop(data, QPoint(50, 50))
    editor.until(lambda: editor.banner.isVisible())
    assert "cut.json is not valid JSON: line 2" in editor.banner.message.text()
    assert [tab.document.title for tab in editor.window.all_tabs] == ["Recall", "flow.json"]
    editor.keys("Ctrl+W")
    editor.until(lambda: editor.flow.name == "Recall")


def test_a_block_of_a_missing_plugin_is_kept_and_refuses_the_run(open_editor):
    original = chain(middle=("absent.Thing", {"depth": [1, {"a": 2}]}))
    editor = open_editor(original)
    editor.drag(editor.title("middle"), editor.title("middle") + QPoint(0, 60))
    editor.keys("Ctrl+S")
    assert FlowFile.open(editor.document.file.path).flow.changed(layout={}) == original
    editor.send("hi")
    editor.until(editor.banner.isVisible)
    assert "absent.Thing" in editor.banner.message.text() and editor.chat.message.text == "hi"


def test_the_chat_has_a_form_for_the_flows_fields(open_editor):
    fields = [{"name": "n", "type": "integer", "required": True}]
    editor = open_editor(
        flow(
            {"in": ("InputMessage", {"fields": fields}), "out": "OutMessage"},
            "in.Output -> out.Invoke",
            "in.n -> out.InMessage",
        )
    )
    editor.send("hi")
    editor.until(lambda: "'n' is required" in editor.banner.message.text())
    editor.type(editor.chat.fields.boxes["n"], "12")
    assert editor.say("").end.output == "12"


def test_facts_are_seen_corrected_and_deleted(endpoint, open_editor):
    editor = open_editor()
    editor.window.raise_dock("Memory")
    editor.ended(lambda: editor.press("My bike is parked"))
    table = editor.window.memory.table
    editor.click_row(table, 0)
    editor.press("Correct")
    editor.type(table.findChild(QLineEdit), "My bike is in the shed.\r", replace=True)
    editor.settle()
    editor.say("Where is my bike?")
    assert "in the shed" in endpoint.prompts[-1]
    editor.click_row(table, 0)
    editor.press("Delete", editor.window.memory)
    editor.answer("Delete")
    editor.until(lambda: table.topLevelItemCount() == 0)


def test_a_stronger_model_is_tested_and_used_in_one_dialog(endpoint, open_editor, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("PROMPTBLOCKS_MODEL")
    editor = open_editor(open_flow("starter"))
    assert "SmolLM3-3B" in editor.window.status.model.text()
    editor.press("Models…")
    dialog = editor.dialog(ModelsDialog)
    editor.type(dialog.address, endpoint.url, replace=True)
    editor.press("List", dialog)
    editor.until(lambda: dialog.model.currentText() == "scripted")
    endpoint.reply_with(Plain(401, {"error": "no"}), "Hello")
    for expected in ("needs a key", "It works"):
        editor.press("Test connection", dialog)
        editor.until(lambda expected=expected: expected in dialog.outcome.text())
    editor.press("Save and use", dialog)
    editor.until(lambda: endpoint.url in editor.window.status.model.text())
    assert editor.say("hi").end.output == "Hello"


def test_a_header_is_typed_and_what_was_learned_is_shown_and_forgotten(endpoint, open_editor):
    refused = Plain(400, {"error": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."})
    endpoint.script = lambda body: refused if "max_tokens" in body else "Hello"
    editor = open_editor(open_flow("starter"))
    editor.press("Models…")
    dialog = editor.dialog(ModelsDialog)
    editor.type(dialog.address, endpoint.url, replace=True)
    editor.type(dialog.model.lineEdit(), "m")
    editor.type(dialog.headers, "X-Team: tea")
    editor.press("Test connection", dialog)
    editor.until(lambda: "max_completion_tokens" in dialog.lessons.text())
    editor.press("Forget", dialog)
    editor.until(lambda: not dialog.lessons.isVisible())
    editor.press("Save and use", dialog)
    editor.until(lambda: "kept" in dialog.headers.placeholderText())
    editor.press("Close", dialog)
    assert editor.say("hi").end.output == "Hello"
    assert {headers["X-Team"] for headers in endpoint.headers} == {"tea"}


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_the_canvas_is_exported_as_a_picture(open_editor, tmp_path, suffix):
    editor, path = open_editor(), tmp_path / f"flow.{suffix}"
    editor.window.commands[f"Export as {suffix.upper()}"].trigger()
    editor.choose_file(path)
    editor.until(path.exists)
    assert QImage(str(path)).width() > 1000
    assert suffix == "png" or ">Statement</text>" in path.read_text()


def test_examples_shortcuts_and_what_is_remembered(open_editor):
    editor = open_editor(chain())
    editor.keys("F1")
    sheet = editor.dialog(ShortcutSheet)
    assert "Close" in texts_in(sheet) and sheet.table.topLevelItemCount() > 30
    editor.press("Close", sheet)
    editor.keys("Ctrl+Shift+O")
    editor.press("Open", editor.dialog(Gallery))
    editor.window.commands["Light theme"].trigger()
    editor.window.docks["Chat"].close()
    editor.press("Add block")
    editor.keys("Ctrl+Q")
    editor.until(lambda: not editor.window.isVisible())
    theme.apply("dark")
    again = open_editor().window
    assert [tab.document.title for tab in again.all_tabs] == ["flow.json", "Starter"]
    assert (theme.name, len(again.preferences.recent)) == ("light", 1)
    assert (again.docks["Blocks"].isVisible(), again.docks["Chat"].isVisible()) == (True, False)


def test_a_download_shows_its_progress_and_does_not_widen_a_small_window(open_editor):
    editor = open_editor()
    window = editor.window
    window.resize(1260, 750)
    editor.settle()
    width = window.width()
    window.backend.progress.emit(Progress("Downloading the embedded model", 181_000_000, 724_000_000))
    editor.settle()
    assert "Downloading the embedded model 181 of 724 MB" in texts_in(window.status)
    assert (window.status.bar.value(), window.width()) == (250, width)


def test_a_dropped_dify_file_opens_and_its_placeholder_is_replaced_in_one_undo_step(open_editor):
    tool = {"type": "tool", "tool_parameters": {"q": {"type": "mixed", "value": "{{#sys.query#}}"}}}
    editor, data = open_editor(), QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(written({"find": tool, "say": answer("Found {{#find.text#}}")})))])
    editor.drop(data, QPoint(200, 200))
    editor.until(lambda: "find" in editor.flow.blocks)
    assert "replace 1 placeholder" in editor.banner.message.text()
    before = editor.flow
    editor.click("find")
    editor.keys("Ctrl+R")
    editor.pick("template")
    assert (editor.flow.layout, editor.document.state.problems) == (before.layout, [])
    assert editor.say("tea").end.output == "Found tea"
    editor.keys("Ctrl+Z")
    assert editor.flow is before
