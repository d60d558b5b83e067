import sys

import pytest
from acting import WORKSHOP, approval, error_of, http, kill_while_acting, set_tools, single, stored
from building import chain
from driving import LEFT, texts_in
from guarded_server import browse, guarded
from labwork import write_csv
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from promptblocks.flows.document.file import FlowFile
from promptblocks.gui.dialogs.tools import ToolsDialog


def resume_last(editor):
    editor.window.raise_dock("Runs")
    editor.click_row(editor.window.history.table, 0)
    QTest.mouseClick(editor.window.history.buttons["resume"], LEFT)


def tools_dialog(editor):
    next(action for action in editor.window.commands.values() if action.text().startswith("Tools and")).trigger()
    return editor.dialog(ToolsDialog)


def add_server(editor, dialog, name, command):
    cards = dialog.form.boxes["servers"]
    editor.press("Add", cards)
    boxes = cards.forms[-1].boxes
    editor.type(boxes["name"], name, replace=True)
    for word in command:
        editor.type(boxes["command"], word)
        QTest.keyClick(boxes["command"], Qt.Key.Key_Return)


def test_a_host_is_asked_about_once_and_again_only_after_a_refusal(open_editor, site):
    editor = open_editor(http(site.url))
    record = editor.ended(lambda: (editor.send("go"), editor.answer("Do not allow")))
    assert ("You did not allow it" in error_of(record), site.seen) == (True, [])
    resume_last(editor)
    assert site.host in editor.dialog(QMessageBox).text()
    editor.answer("Always allow")
    editor.until(lambda: editor.runner.record.status == "done" and not editor.runner.busy)
    assert open_editor(FlowFile.open(editor.document.file.path)).say("again").end.output == "ok"
    assert len(site.seen) == 2


def test_any_public_host_leaves_out_loopback_and_a_stop_withdraws_the_question(open_editor, site):
    editor = open_editor(http(site.url))
    editor.send("go")
    box = editor.dialog(QMessageBox)
    withdrawn = []
    box.destroyed.connect(lambda: withdrawn.append(True))
    editor.runner.stop()
    editor.until(lambda: withdrawn and not editor.runner.busy)
    record = editor.ended(lambda: (editor.send("go"), editor.answer("Let this block")))
    assert ("loopback or private" in error_of(record), site.seen) == (True, [])


def test_a_question_is_answered_in_the_chat_also_after_a_restart(open_editor):
    editor = open_editor(approval())
    assert editor.say("one").status == "waiting" and "Send one?" in texts_in(editor.chat)
    assert editor.say("perhaps").status == "waiting"
    assert editor.ended(lambda: editor.press("no", editor.chat)).end.output == "kept"
    waiting = editor.say("two")

    later = open_editor()
    resume_last(later)
    later.until(lambda: later.chat.turns and later.chat.turns[-1].question and not later.runner.busy)
    later.window.raise_dock("Chat")
    record = later.say("yes")
    assert (record.id, record.end.output) == (waiting.id, "sent")


@pytest.mark.parametrize(("choice", "requests"), [("It happened", 1), ("It did not", 2)])
def test_resume_after_a_kill_asks_before_acting_again(open_editor, command, saved, site, choice, requests):
    kill_while_acting(command, site, saved(http(f"{site.url}/pay", method="POST")))
    editor = open_editor()
    set_tools(editor.window.backend.workspace, hosts=[site.host])
    resume_last(editor)
    assert f"POST {site.url}/pay" in editor.dialog(QMessageBox).text()
    editor.answer("Cancel")
    assert (editor.runner.record, len(site.seen)) == (None, 1)
    resume_last(editor)
    assert (editor.ended(lambda: editor.answer(choice)).status, len(site.seen)) == ("done", requests)


def test_a_saved_server_fills_the_palette_though_another_is_down(open_editor):
    editor = open_editor(chain())
    dialog = tools_dialog(editor)
    add_server(editor, dialog, "broken", [sys.executable, "-c", "exit('no luck')"])
    add_server(editor, dialog, "shop", WORKSHOP)
    editor.press("Save", dialog)
    editor.until(lambda: "no luck" in dialog.status.text())
    editor.press("Cancel", dialog)
    editor.drop_block("Add two numbers", 300, 300)
    editor.drop_block("switch_light", 600, 300)
    pins = {name: editor.document.registry.build(editor.flow, name).pins for name in list(editor.flow.blocks)[2:]}
    assert [each.names("data", "in") for each in pins.values()] == [
        ["a", "b", "Arguments"],
        ["room", "state", "Arguments"],
    ]


def test_the_dialog_explains_a_fault_and_never_writes_a_secrets_value(open_editor, home):
    editor = open_editor(chain())
    dialog = tools_dialog(editor)
    editor.type(dialog.form.boxes["hosts"], "two words")
    editor.press("Save", dialog)
    editor.until(lambda: "give a host" in dialog.status.text())
    editor.type(dialog.form.boxes["hosts"], "Shop.Test", replace=True)
    editor.press("Add", dialog.form.boxes["secrets"])
    editor.type(dialog.secret_name, "secret")
    editor.type(dialog.secret_value, "hunter2")
    editor.press("Save", dialog)
    editor.until(lambda: "no system keyring" in dialog.status.text())
    (home / "keys.json").unlink()
    dialog.secret_value.clear()

    backend, saved, failures = editor.window.backend, [], []
    backend.failed.connect(failures.append)
    backend.library_changed.connect(lambda: saved.append(True))
    editor.press("Save", dialog)
    editor.press("Cancel", dialog)  # while the servers are being asked
    editor.until(lambda: saved)
    editor.settle()
    assert (backend.workspace.settings_file.load().tools.hosts, failures) == (("shop.test",), [])
    assert b"hunter2" not in stored(home)


def test_the_devices_dock_follows_the_simulated_home(open_editor):
    arguments = {"Arguments": {"room": "kitchen", "state": "on"}}
    editor = open_editor(single("MCP", {"server": "home", "tool": "switch_light"}, arguments))
    assert editor.say("go").status == "done"
    editor.window.raise_dock("Devices")
    table = editor.window.devices.table
    editor.until(table.topLevelItemCount)
    rows = {(item := table.topLevelItem(n)).text(0): item.text(1) for n in range(table.topLevelItemCount())}
    assert (rows["kitchen light"], rows["bedroom light"]) == ("power on", "power off")


def test_an_answer_after_an_edit_waits_for_a_yes_to_the_old_flow(open_editor):
    editor = open_editor(approval())
    waiting = editor.say("one")
    editor.type(editor.setting("ask", "question"), "Now: ")
    editor.press("yes", editor.chat)
    assert "has changed" in editor.dialog(QMessageBox).text()
    editor.answer("Cancel")
    assert (editor.runner.record, editor.runner.busy) == (waiting, False)
    editor.press("yes", editor.chat)
    assert editor.ended(lambda: editor.answer("Answer with the old flow")).end.output == "sent"


def test_the_owner_answers_from_the_runs_what_a_chat_could_not(open_editor, command, saved):
    command("run", saved(approval(asks="owner")), "-m", "2*3*4", "--user", "visitor-1", status=3)
    editor = open_editor()
    resume_last(editor)
    editor.until(lambda: editor.chat.turns and editor.chat.turns[-1].question and not editor.runner.busy)
    editor.window.raise_dock("Chat")
    assert {"This asks you, as the flow's owner.", "Send 2*3*4?"} <= set(texts_in(editor.chat))
    record = editor.ended(lambda: editor.press("yes", editor.chat))
    assert (record.end.output, record.start.request.user) == ("sent", "visitor-1")


def test_a_batch_after_an_edit_asks_before_it_acts_and_starts_afresh_only_if_told(open_editor, site):
    def batch(answer=None):
        editor.press("Run all", page)
        if answer:
            assert f"POST {site.url}" in editor.dialog(QMessageBox).text()
            editor.answer(answer)
        editor.until(lambda: not page.work.busy)
        return len(site.seen)

    editor = open_editor(chain(send=("HTTP", {"url": site.url, "method": "POST", "body": "{{InMessage}}"})))
    set_tools(editor.window.backend.workspace, hosts=[site.host])
    body = editor.setting("send", "body")
    editor.keys("Ctrl+O")
    editor.choose_file(write_csv([["message"], ["ann"], ["bob"]]).absolute())
    editor.until(lambda: editor.lab and editor.lab.dataset.model.dataset.rows)
    page = editor.lab.dataset
    assert [batch(), batch()] == [2, 2]
    editor.type(body, '"Dear all"', replace=True)
    assert [batch("Cancel"), batch("Take it as done")] == [2, 2]
    editor.keys("Ctrl+A", page.table)
    page.more.menu().actions()[-1].trigger()
    editor.until(lambda: not page.work.busy)
    assert [len(site.seen), batch()] == [4, 4]


def test_a_server_that_wants_a_sign_in_gets_one_from_the_dialog(open_editor, monkeypatch):
    monkeypatch.setattr("webbrowser.open", browse)
    editor = open_editor(single("MCP", {"server": "shop", "tool": "whoami"}))
    with guarded(oauth=True) as server:
        dialog = tools_dialog(editor)
        cards = dialog.form.boxes["servers"]
        editor.press("Add", cards)
        editor.type(cards.forms[-1].boxes["name"], "shop", replace=True)
        editor.type(cards.forms[-1].boxes["url"], server.url)
        editor.press("Save", dialog)
        editor.until(lambda: "wants a sign-in" in dialog.status.text())
        editor.press("Sign in…", dialog)
        editor.until(lambda: "offers 1 tool" in dialog.status.text())
        editor.press("Save", dialog)
        editor.until(lambda: not editor.window.findChildren(ToolsDialog))
        assert editor.say("go").end.output == "I got Bearer [secret]"
        editor.press("Sign out", tools_dialog(editor))
        editor.until(lambda: not server.accounts.refresh)
