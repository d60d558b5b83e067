import threading
from contextlib import closing
from pathlib import Path

import pytest
from building import asking_first, chain, composite, flow, with_types
from driving import LEFT, NO_KEYS, texts_in
from labwork import asking
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QToolButton
from scripted import Stream, last_message, sensible

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.engine.feedback import Feedback
from promptblocks.flows.journal.run_file import export_run, import_run
from promptblocks.flows.journal.store import Journal
from promptblocks.gui.cases.keep_dialog import KeepDialog
from promptblocks.runtime.flow_files import open_flow

CASES = Path("flow.cases.yaml")
TWO = """\
- name: tea
  message: tea
  expect: {exact: "echo: tea"}
- name: milk
  message: milk
  expect: {contains: milk}
"""


def standing(editor):
    return editor.window.commands.standing.text()


def standing_button(editor):
    buttons = editor.window.commands.toolbar.findChildren(QToolButton)
    return next(each for each in buttons if each.defaultAction() is editor.window.commands.standing)


def click_standing(editor):
    QTest.mouseClick(standing_button(editor), LEFT)
    editor.settle()


def ran(editor, start):
    with editor.qtbot.waitSignal(editor.cases.ran, timeout=20_000):
        start()
    editor.until(lambda: not editor.cases.work.busy)


def run_cases(editor):
    ran(editor, lambda: click_standing(editor))
    return standing(editor)


def says(widget, words):
    return any(words in text for text in texts_in(widget))


def cases_page(editor):
    editor.keys("Ctrl+Shift+B")
    editor.until(lambda: editor.lists_cases)
    return editor.lab.cases


def verdicts(page, column=2):
    return [page.results.index(row, column).data() for row in range(page.results.rowCount())]


def click_case(page, row):
    QTest.mouseClick(page.grid.viewport(), LEFT, NO_KEYS, page.grid.visualRect(page.results.index(row, 0)).center())


def run_with(page, title):
    next(action for action in page.more.menu().actions() if action.text().startswith(title)).trigger()


@pytest.fixture
def editor(open_editor, endpoint):
    CASES.write_text(TWO)
    return open_editor(chain(shape="Template", ask=("Basic", {"environment": False})))


def test_the_standing_goes_stale_only_with_what_could_change_it(editor, endpoint):
    assert standing(editor) == "Run cases"
    assert run_cases(editor) == "2 of 2 pass"
    editor.drag(editor.title("ask"), editor.title("ask") + QPoint(0, 150))
    assert editor.document.modified and standing(editor) == "2 of 2 pass"
    editor.type(editor.setting("shape", "text"), "x")
    assert standing(editor) == "Stale: 2 of 2 pass" and not says(editor.failure, "pass")
    editor.keys("Ctrl+Z")
    assert standing(editor) == "2 of 2 pass"
    for path in (CASES, Path("flow.recording.jsonl")):
        path.write_text(path.read_text() + "\n")
        editor.until(lambda: standing(editor) == "Stale: 2 of 2 pass")
        assert run_cases(editor) == "2 of 2 pass"
    assert len(endpoint.requests) == 2


def test_a_run_on_the_command_line_shows_at_once_and_after_a_restart(editor, open_editor, command):
    CASES.write_text(TWO.replace("contains: milk", "contains: sugar"))
    command("test", "flow.json", status=1)
    editor.until(lambda: standing(editor) == "1 of 2 pass")
    again = open_editor(FlowFile.open(Path("flow.json")))
    assert standing(again) == "1 of 2 pass"
    click_standing(again)
    again.until(lambda: says(again.failure, "expected: sugar"))
    assert again.view.record.start.request.message == "milk"


def test_a_failure_opens_at_the_step_that_differs_and_stays_in_sight_while_it_is_mended(editor):
    run_cases(editor)
    editor.type(editor.setting("shape", "text"), "coffee", replace=True)
    editor.click("out")
    assert run_cases(editor) == "0 of 2 pass" and editor.document.modified
    click_standing(editor)
    editor.until(lambda: editor.view.cursor)
    assert editor.view.step.block == editor.inspector.block == "shape"
    assert "expected: echo: tea" in editor.failure.misses.text and "echo: coffee" in editor.failure.misses.text
    assert says(editor.failure, "First difference since it last passed: step 2, shape")
    editor.press("Next failure")
    editor.until(lambda: editor.view.record.start.request.message == "milk")
    editor.click_step(3)
    editor.press("Back to the step")
    editor.until(lambda: editor.view.cursor == 2)
    editor.keys("Ctrl+Z")
    assert says(editor.failure, "milk (before your last change)")
    ran(editor, lambda: editor.press("Run cases again"))
    assert standing(editor) == "2 of 2 pass" and says(editor.failure, "Made no call")


def test_a_failure_whose_run_was_deleted_says_so(editor, command):
    CASES.write_text(TWO.replace("contains: milk", "contains: sugar"))
    run_cases(editor)
    command("delete", editor.cases.failures[0].run)
    click_standing(editor)
    editor.until(lambda: says(editor.banner, "has been deleted"))


def test_cases_are_stopped_and_the_window_works_meanwhile(editor, endpoint):
    endpoint.script = lambda body: Stream([], stall=True) if last_message(body) == "milk" else sensible(body)
    click_standing(editor)
    editor.until(lambda: standing(editor) == "Stop cases (1 of 2)")
    editor.click("ask")
    assert editor.inspector.block == "ask"
    assert run_cases(editor) == "Run cases" and says(editor.failure, "Stopped")
    endpoint.script = sensible
    assert run_cases(editor) == "2 of 2 pass" and endpoint.prompts.count("tea") == 1


def test_an_edit_while_the_cases_run_leaves_their_result_stale(editor, endpoint):
    go = threading.Event()
    endpoint.script = lambda body: Stream([lambda: go.wait(20), sensible(body)])
    click_standing(editor)
    editor.until(lambda: endpoint.requests)
    editor.type(editor.setting("shape", "text"), "x")
    ran(editor, go.set)
    assert standing(editor) == "Stale: 2 of 2 pass"


def test_the_standing_fits_a_small_screen_while_a_run_is_paused(editor):
    CASES.write_text("".join(f"- {{name: c{n}, message: tea, expect: {{contains: tea}}}}\n" for n in range(12)))
    run_cases(editor)
    editor.type(editor.setting("shape", "text"), "x")
    editor.type(editor.chat.message, "tea")
    editor.keys("F10")
    editor.until(lambda: editor.runner.paused)
    editor.window.resize(1346, 718)
    editor.qtbot.wait(50)
    assert standing(editor) == "Stale: 12 of 12 pass" and standing_button(editor).isVisible()


def test_an_example_has_its_cases_and_a_copy_takes_them_along(open_editor, endpoint, tmp_path):
    editor = open_editor(open_flow("triage"))
    shipped = {path: path.stat().st_mtime_ns for path in editor.origin.parent.glob("triage.*")}
    page = cases_page(editor)
    ran(editor, lambda: run_with(page, "Recorded replies only"))
    assert not editor.cases.failures and standing(editor).endswith(" pass")
    editor.keys("Ctrl+Shift+S", page.grid)
    editor.choose_file(tmp_path / "shop.json")
    editor.until(lambda: standing(editor) == "Run cases")
    assert (tmp_path / "shop.cases.yaml").exists()
    ran(editor, lambda: run_with(page, "Recorded replies only"))
    assert editor.cases.standing.report.passed and not endpoint.requests
    assert shipped == {path: path.stat().st_mtime_ns for path in shipped}


def test_a_flow_with_no_cases_says_how_to_make_one_and_a_new_one_that_it_must_be_saved(open_editor):
    editor = open_editor(asking())
    assert standing(editor) == "No cases"
    click_standing(editor)
    editor.until(lambda: says(editor.window, "click “Keep as a case” under the answer"))
    editor.keys("Ctrl+N", editor.lab)
    click_standing(editor)
    assert says(editor.banner, "Save the flow first")


def test_a_fault_in_the_file_is_shown_with_its_line_until_it_is_mended(editor, endpoint):
    CASES.write_text(TWO.replace("contains: milk", "fired: aks"))
    click_standing(editor)
    editor.until(lambda: says(editor.banner, "line 6"))
    editor.press("See the cases")
    editor.until(lambda: editor.lab and "line 6" in editor.lab.cases.fault.text())
    CASES.write_text(TWO)
    editor.until(lambda: verdicts(editor.lab.cases) == ["not run"] * 2)
    assert not says(editor.window, "line 6") and not endpoint.requests


def test_the_list_gives_reasons_runs_one_case_and_opens_one_that_passed(editor, endpoint, monkeypatch):
    CASES.write_text(TWO.replace("contains: milk", "contains: sugar") + "- {name: idle, message: hm}\n")
    page = cases_page(editor)
    editor.until(lambda: verdicts(page))
    click_case(page, 1)
    ran(editor, lambda: editor.press("Run this case"))
    assert [text[:8] for text in verdicts(page)] == ["not run", "✗ failed", "not run"]
    assert "expected: sugar" in page.reasons.toPlainText() and endpoint.prompts == ["milk"]
    ran(editor, lambda: editor.press("Run all"))
    assert verdicts(page)[0] == "✓ passed: echo: tea" and verdicts(page)[2].startswith("✗ unchecked")
    assert standing(editor) == "1 of 3 pass"
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not opened.append(Path(url.toLocalFile())))
    editor.press("Edit the file")
    assert opened == [CASES.absolute()]
    click_case(page, 0)
    QTest.keyClick(page.grid, Qt.Key.Key_Return)
    editor.until(lambda: editor.canvas.isVisible() and editor.view.record.start.request.message == "tea")
    assert standing(editor) == "1 of 3 pass"
    editor.type(editor.setting("shape", "text"), "x")
    assert all(text.startswith("(stale)") for text in verdicts(cases_page(editor))) and says(page, "Stale:")


def test_the_options_of_the_command_line_are_in_a_menu(editor, endpoint):
    page = cases_page(editor)
    ran(editor, lambda: run_with(page, "Recorded replies only"))
    assert standing(editor) == "0 of 2 pass" and not endpoint.requests
    ran(editor, lambda: editor.press("Run all"))
    run_with(page, "Every reply")
    ran(editor, lambda: editor.answer("Record"))
    assert len(endpoint.requests) == 4

    endpoint.script = lambda body: "no" if body["model"] == "small" else sensible(body)
    run_with(page, "Another model")
    editor.dialog(QDialog).findChild(QListWidget).setCurrentRow(len(editor.backend.settings.model_names))
    editor.press("OK")
    editor.until(lambda: editor.dialog(QDialog).findChild(QLineEdit))
    ran(editor, lambda: editor.type(editor.dialog(QDialog).findChild(QLineEdit), "small\n"))
    totals = [[page.totals.topLevelItem(row).text(column) for column in range(2)] for row in range(2)]
    assert totals == [["default (scripted)", "2 of 2"], ["small", "0 of 2"]]
    assert verdicts(page, 3)[0].startswith("✗") and standing(editor) == "2 of 2 pass"

    replies = iter(["echo: tea", "no"])
    endpoint.script = lambda body: next(replies) if last_message(body) == "tea" else sensible(body)
    run_with(page, "Repeats")
    ran(editor, lambda: editor.type(editor.dialog(QDialog).findChild(QLineEdit), "2\n", replace=True))
    assert verdicts(page)[0].startswith("✗ unsteady: It passed 1 of 2")

    CASES.write_text(TWO[: TWO.index("- name: milk")])
    ran(editor, lambda: run_with(page, "Unused replies"))
    editor.until(lambda: says(page, "Pruned 1 recorded result") and len(verdicts(page)) == 1)


def test_the_canvas_marks_what_no_case_reaches_in_both_views_and_inside_a_composite(open_editor):
    inner = composite(
        {"gate": "E_SWITCH", "never": "Template"},
        "i.Invoke -> gate.EI, gate.EO0 -> o.Output, gate.EO1 -> never.Invoke",
        "i.InMessage -> o.OutMessage",
    )
    outer = flow(
        {"in": "InputMessage", "part": "Part", "out": "OutMessage", "lone": "Template"},
        "in.Output -> part.Invoke, part.Output -> out.Invoke",
        "in.OutMessage -> part.InMessage, part.OutMessage -> out.InMessage",
    )
    CASES.write_text("- {name: a, message: tea, expect: {exact: tea}}")
    editor = open_editor(with_types(outer, Part=inner))

    def marks():
        return {name: item.unreached for name, item in editor.canvas.drawing.blocks.items() if any(item.unreached)}

    editor.window.commands["Show what no case reaches"].trigger()
    ran(editor, lambda: editor.press("Run cases", editor.coverage))
    for _ in ("cards", "pins"):
        assert marks() == {"lone": (True, (), False), "part": (False, (), True)}
        editor.show_pins()
    assert says(editor.coverage, "what no case reaches: 2 blocks and 1 exit")
    editor.double_click("part")
    assert marks() == {"never": (True, (), False), "gate": (False, ("EO1",), False)}
    editor.type(editor.setting("never", "text"), "x")
    assert not marks() and says(editor.coverage, "have changed")
    editor.keys("Ctrl+Z")
    assert marks()
    editor.window.commands["Show what no case reaches"].trigger()
    assert not marks() and not editor.coverage.isVisible()


def test_a_turn_is_kept_with_its_answer_and_a_refusal_loses_no_text(open_editor, endpoint):
    editor = open_editor(asking_first())
    editor.say("tea")
    editor.ended(lambda: editor.press("yes", editor.chat))
    editor.press("Keep as a case", editor.chat)
    dialog = editor.dialog(KeepDialog)
    editor.keys("Ctrl+End", dialog.text)
    editor.type(dialog.text, "    not_fired: modle")
    typed = dialog.text.toPlainText()
    editor.press("Keep", dialog)
    editor.until(lambda: says(dialog, "'model'"))
    assert dialog.text.toPlainText() == typed and not CASES.exists()
    editor.type(dialog.text, "\b" * len("modle") + "ask.Rejected")
    editor.press("Keep", dialog)
    editor.until(lambda: standing(editor) == "Run cases")
    assert run_cases(editor) == "1 of 1 pass"


def test_a_run_in_the_history_is_kept_beside_its_own_flow(open_editor, endpoint, command, saved):
    editor = open_editor(asking())
    command("run", other := saved(asking(system="Other."), "other.json"), "-m", "tea")
    editor.press("Runs")
    editor.click_row(editor.window.history.table, 0)
    editor.press("Keep as a case", editor.window.history)
    editor.answer("Choose the flow")
    editor.choose_file(other)
    editor.press("Keep", editor.dialog(KeepDialog))
    editor.until(Path("other.cases.yaml").exists)
    assert not CASES.exists() and editor.origin == other


def test_an_imported_run_is_kept_once_its_flow_is_saved(open_editor, endpoint, command, tmp_path):
    first = open_editor(asking())
    export_run(record := first.say("tea"), first.backend.registry, tmp_path / "run.json")
    command("delete", record.id)
    editor = open_editor(import_run(tmp_path / "run.json"))
    editor.window.commands["Keep as a case"].trigger()
    editor.answer("Save the flow")
    editor.choose_file(tmp_path / "theirs.json")
    editor.press("Keep", editor.dialog(KeepDialog))
    editor.until(lambda: standing(editor) == "Run cases")
    assert run_cases(editor) == "1 of 1 pass" and len(endpoint.requests) == 1


def test_a_run_that_was_marked_down_is_listed_with_its_comment_opened_and_kept(open_editor, endpoint, home):
    editor = open_editor(asking())
    bad, good, _ = editor.say("tea"), editor.say("coffee"), editor.say("milk")
    with closing(Journal(home / "journal.db")) as journal:
        journal.mark(bad.id, Feedback("down", "<b>Only</b> an echo"))
        journal.mark(good.id, Feedback("up"))
    editor.press("Runs")
    history = editor.window.history
    history.status.setCurrentText("marked down")
    editor.until(lambda: history.table.topLevelItemCount() == 1)
    editor.click_row(history.table, 0)
    assert history.table.currentItem().text(7) == "Marked down: <b>Only</b> an echo"
    assert not history.table.isColumnHidden(7)
    editor.press("Open", history)
    editor.until(lambda: editor.window.tab.banner.message.text() == "Marked down: <b>Only</b> an echo")
    editor.window.raise_dock("Runs")
    editor.press("Keep as a case", history)
    editor.press("Keep", editor.dialog(KeepDialog))
    editor.until(lambda: standing(editor) == "Run cases")
    assert CASES.read_text().startswith("# Marked down: <b>Only</b> an echo")
    assert run_cases(editor) == "0 of 1 pass"
