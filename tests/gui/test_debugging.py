import threading

from building import chain, counting_loop
from driving import LEFT, texts_in
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scripted import Plain, Stream

from promptblocks.flows.journal.run_file import import_run
from promptblocks.gui.debugger.comparison import Comparison
from promptblocks.gui.debugger.dialogs import BreakpointDialog, ForkDialog, InputsDialog, TrialDialog
from promptblocks.gui.inspector.form import Form
from promptblocks.gui.widgets.structured import JsonTree

THREE = chain(facts="Basic", draft=("Basic", {"prompt": "wrong {{InMessage}}"}), polish="Basic")


def test_go_back_fix_the_prompt_and_continue_without_paying_again(endpoint, open_editor):
    editor = open_editor(THREE)
    first = editor.say("tea")
    assert ("wrong" in first.end.output, len(endpoint.requests)) == (True, 3)
    editor.click_step(5)
    editor.details()
    editor.press("from step 4", editor.inspector)
    editor.press("Caused by step 3", editor.inspector)
    assert (editor.canvas.selected, editor.activity("draft"), editor.activity("polish")) == (["draft"], "here", "idle")
    assert "wrong echo: tea" in texts_in(editor.inspector.steps)

    editor.show_tab(0)
    prompt = editor.inspector.settings.form.boxes["prompt"]
    editor.type(prompt, "right {{InMessage}}", replace=True)
    second = editor.ended(lambda: editor.keys("F6", prompt))
    assert prompt.isVisible() and prompt.hasFocus()
    assert second.end.output == "echo: echo: right echo: tea" and second.end.output in texts_in(editor.chat)
    assert endpoint.prompts[3:] == ["right echo: tea", "echo: right echo: tea"]
    assert [turn["assistant"] for turn in editor.runner.conversation.turns.values()] == [second.end.output]

    editor.window.raise_dock("Runs")
    editor.until(lambda: editor.window.history.table.topLevelItemCount() == 2)
    editor.click_row(editor.window.history.table, 0)
    QTest.mouseClick(editor.window.history.buttons["compare"], LEFT)
    comparison = editor.dialog(Comparison)
    assert comparison.verdict.text() == "The runs part at step 3 (draft)."
    assert "user: wrong echo: tea" in comparison.words.toPlainText()


def test_a_reply_streams_while_its_block_glows_and_stop_ends_it(endpoint, open_editor):
    endpoint.reply_with(Stream([{"reasoning_content": "hm"}, "<img src='x'> one"], stall=True))
    editor = open_editor(chain(ask="Basic"))
    editor.send("hi")
    editor.until(lambda: "<img src='x'> one" in texts_in(editor.chat))
    editor.until(lambda: editor.activity("ask") == "running")
    editor.until(lambda: {"hm", "<img src='x'> one"} <= set(texts_in(editor.inspector.steps)))
    editor.press("Stop", editor.chat)
    editor.until(lambda: not editor.runner.busy and endpoint.hung_up.is_set())
    assert (editor.runner.record.status, editor.activity("ask")) == ("stopped", "idle")

    endpoint.reply_with("whole")
    later = open_editor()
    later.window.raise_dock("Runs")
    later.click_row(later.window.history.table, 0)
    QTest.mouseClick(later.window.history.buttons["resume"], LEFT)
    later.until(lambda: "whole" in texts_in(later.chat))
    assert later.runner.record.id == editor.runner.record.id


def test_pause_holds_the_next_step_and_its_inputs_can_be_edited(endpoint, open_editor):
    release = threading.Event()
    endpoint.reply_with(Stream([release.wait, "one"]))
    editor = open_editor(chain(ask="Basic"))
    editor.send("hi")
    editor.until(lambda: endpoint.requests)
    editor.press("Pause")
    release.set()
    editor.paused_before("out")
    editor.press("Edit next inputs")
    dialog = editor.dialog(InputsDialog)
    editor.type(dialog.boxes["InMessage"], "mine", replace=True)
    editor.press("Apply", dialog)
    editor.until(lambda: editor.runner.record.paused.pending[0].inputs == {"InMessage": "mine"})
    editor.keys("F5")
    editor.until(lambda: editor.runner.record.end)
    assert editor.runner.record.end.output == "mine"


def test_conditional_and_wire_breakpoints_and_run_to_here(open_editor):
    editor = open_editor(counting_loop(3))
    editor.click("done")
    editor.keys("Shift+F9")
    dialog = editor.dialog(BreakpointDialog)
    editor.type(dialog.pin, "count.Q")
    editor.type(dialog.value, "true")
    editor.press("Set", dialog)
    editor.click(editor.on_wire("in.Output -> count.CU"))
    editor.keys("F9")
    editor.send("go")
    editor.paused_before("count")
    editor.keys("F5")
    editor.paused_before("done")
    assert len(editor.runner.record.steps) == 6
    editor.click("out")
    editor.keys("Ctrl+F10")
    editor.paused_before("out")
    editor.keys("Shift+F10")
    editor.keys("Home", editor.strip)
    editor.press("Timeline")
    editor.keys("Right", editor.timeline.lanes)
    assert editor.canvas.drawing.blocks["count"].highlight.line == "Q false, CV 1"


def test_a_failure_names_the_block_and_can_be_broken_on(endpoint, open_editor):
    endpoint.reply_with(Plain(401, {"error": "no"}))
    editor = open_editor(chain(ask="Basic"))
    editor.say("hi")
    assert any(text.startswith("ask: The model") and "needs a key" in text for text in texts_in(editor.chat))
    editor.window.commands["Break on error"].trigger()
    editor.send("hi")
    editor.until(lambda: editor.runner.paused)
    assert editor.activity("ask") == "failed" and "needs a key" in editor.pending.reason.text()


def test_a_fork_with_a_changed_reply_or_prompt_leaves_the_flow_alone(endpoint, open_editor):
    editor = open_editor(THREE)
    editor.say("tea")
    editor.click_step(3)
    editor.press("Change")
    dialog = editor.dialog(ForkDialog)
    editor.type(dialog.reply, '{"a": [1, 2, 3], "b": "long enough to be worth showing as a tree"}', replace=True)
    editor.ended(lambda: editor.press("Fork", dialog))
    editor.click_step(3)
    assert editor.details().page.findChild(JsonTree).topLevelItemCount() == 2
    assert (len(endpoint.requests), editor.document.modified) == (4, False)


def test_try_a_block_alone_then_pin_it(endpoint, open_editor, command):
    editor = open_editor(THREE)
    editor.say("tea")
    editor.click("facts")
    endpoint.reply_with("tried", "later")
    editor.keys("Ctrl+T")
    editor.press("Pin this output", editor.dialog(TrialDialog))
    editor.say("coffee")
    assert endpoint.prompts[3:] == ["tea", "wrong tried", "later"]
    assert "Pinned, and so not run: facts" in editor.banner.message.text()
    assert not editor.document.modified
    command("run", editor.document.file.path, "-m", "milk")
    assert endpoint.prompts[6] == "milk"
    editor.window.preferences.sync()
    assert open_editor(THREE).canvas.drawing.blocks["facts"].appearance.pinned


def test_a_fork_that_no_longer_fits_says_so_and_keeps_the_run_on_show(endpoint, open_editor):
    editor = open_editor(THREE)
    first = editor.say("tea")
    editor.click("facts")
    editor.keys("Del")
    editor.click_step(4)
    editor.keys("F6")
    editor.until(editor.banner.isVisible)
    assert "does not fit recorded step 2 (facts)" in editor.banner.message.text()
    assert editor.view.record is first and not editor.runner.busy
    editor.keys("Shift+F6")
    dialog = editor.dialog(ForkDialog)
    editor.type(dialog.findChild(Form).boxes["prompt"], "typed once", replace=True)
    editor.press("Fork", dialog)
    editor.until(lambda: "does not fit" in dialog.fault.text())
    dialog.as_recorded.click()
    assert editor.ended(lambda: editor.press("Fork", dialog)).end.output == "echo: typed once"
    editor.press("Keep them in the flow")
    assert editor.flow.blocks["polish"].settings == {"prompt": "typed once"}


def test_the_history_searches_exports_and_deletes(endpoint, open_editor, tmp_path):
    editor = open_editor(THREE)
    editor.say("tea")
    editor.say("coffee")
    history = editor.window.history
    editor.window.raise_dock("Runs")
    editor.type(history.search, "TEA")
    editor.until(lambda: history.table.topLevelItemCount() == 1)
    editor.click_row(history.table, 0)
    assert [history.table.currentItem().text(column) for column in (2, 4, 5)] == ["done", "45", "free"]
    QTest.mouseClick(history.buttons["export"], Qt.MouseButton.LeftButton)
    editor.choose_file(tmp_path / "run.json")
    editor.until((tmp_path / "run.json").exists)
    QTest.mouseClick(history.buttons["delete"], LEFT)
    editor.answer("Delete")
    editor.until(lambda: history.table.topLevelItemCount() == 0)
    editor.keys("Ctrl+O")
    editor.choose_file(tmp_path / "run.json")
    editor.until(lambda: editor.view.record.start.request.message == "tea")
    assert "echo: echo: wrong echo: tea" in texts_in(open_editor(import_run(tmp_path / "run.json")).inspector.steps)


def test_runs_of_another_process_appear_in_the_open_history(open_editor, command, saved):
    editor = open_editor(chain(say="Template"))
    table = editor.window.history.table
    editor.window.raise_dock("Runs")
    editor.until(table.isVisible)
    editor.until(lambda: table.hint)
    command("run", saved(chain(say="Template"), "other.json"), "-m", "from outside")
    editor.until(lambda: table.topLevelItemCount() and table.topLevelItem(0).text(2) == "done")
    assert table.topLevelItem(0).text(3) == "from outside"
