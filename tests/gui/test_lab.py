from pathlib import Path

from building import asking_first, chain, flow
from driving import LEFT, NO_KEYS, texts_in
from labwork import Cast, asking, read_csv, write_csv
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit
from scripted import Stream, last_message

from promptblocks.flows.document.file import FlowFile
from promptblocks.gui.lab.generate_dialog import GenerateDialog


def click_cell(table, row, column):
    QTest.mouseClick(table.viewport(), LEFT, NO_KEYS, table.visualRect(table.model().index(row, column)).center())


def open_rows(editor, path):
    editor.keys("Ctrl+O")
    editor.choose_file(path.absolute())
    editor.until(lambda: editor.lab and editor.lab.dataset.model.dataset.rows)


def work(editor, page, title):
    editor.press(title, page)
    editor.until(lambda: not page.work.busy)


def test_a_generated_prompt_is_accepted_as_one_undo_step(open_editor, endpoint):
    endpoint.reply_with("<topic>{{topic}}</topic>", "Name a topic!")
    editor = open_editor(asking(system="Old."))
    before = editor.flow
    editor.click("ask")
    editor.press("Generate", editor.inspector)
    dialog = editor.dialog(GenerateDialog)
    editor.type(dialog.task, "Explain a topic")
    editor.press("Generate", dialog)
    editor.until(dialog.accept_button.isEnabled)
    assert dialog.difference.toPlainText() == "Old.\n<topic>{{topic}}</topic>"
    assert editor.flow is before
    editor.press("Accept", dialog)
    editor.until(lambda: "Name a topic!" in texts_in(editor.chat))
    assert editor.pin("ask.topic") and list(editor.chat.fields.boxes) == ["topic"]
    editor.keys("Ctrl+Z")
    assert editor.flow == before


def test_a_dataset_is_made_from_a_run_typed_pasted_saved_and_run(open_editor, endpoint, tmp_path):
    editor = open_editor(asking())
    editor.say("hi")
    editor.press("Add to dataset")
    editor.click("ask")
    editor.press("See it")
    page, before = editor.lab.dataset, editor.flow
    click_cell(page.table, 1, 0)
    editor.type(page.table, "0")
    QTest.keyClicks(QApplication.focusWidget(), "07\r")
    editor.until(lambda: len(page.model.dataset.rows) == 2)
    click_cell(page.table, 2, 0)
    QGuiApplication.clipboard().setText('"two\nlines"\t=1\n')
    for keys in ("Ctrl+V", "Del", "Ctrl+Z"):
        editor.keys(keys, page.table)
    assert editor.flow is before
    editor.keys("Ctrl+S", page.table)
    editor.choose_file(tmp_path / "cases.csv")
    editor.until(lambda: not page.model.modified)
    assert [list(row.values()) for row in read_csv("cases.csv")] == [
        ["hi", "echo: hi"],
        ["007", ""],
        ["two\nlines", "'=1"],
    ]
    work(editor, page, "Run all")
    editor.press("Export", page)
    editor.choose_file(tmp_path / "out.csv")
    editor.until(Path("out.csv").exists)
    assert [row["output"] for row in read_csv("out.csv")] == ["echo: hi", "echo: 007", "echo: two\nlines"]


def test_a_file_with_more_than_its_rows_is_not_saved_over_and_edits_are_not_dropped(open_editor):
    editor, path = open_editor(asking()), write_csv([["My cases"], ["message", "expected"], ["a", "b"]])
    content = path.read_bytes()
    open_rows(editor, path)
    click_cell(editor.lab.dataset.table, 0, 1)
    editor.keys("Del", editor.lab.dataset.table)
    editor.keys("Ctrl+W", editor.lab.dataset.table)
    editor.answer("Save")
    editor.choose_file(copy := path.absolute().with_name("copy.csv"))
    editor.until(copy.exists)
    assert (path.read_bytes(), read_csv(copy)) == (content, [{"message": "a", "expected": ""}])


def test_the_grid_compares_prompts_and_each_cell_opens_its_run(open_editor, endpoint):
    document = flow(
        {"in": "InputMessage", "sort": "Check"}, "in.Output -> sort.Invoke", "in.OutMessage -> sort.InMessage"
    )
    editor = open_editor(document)
    editor.click("sort")
    open_rows(editor, write_csv([["text", "label"], ["a?", "Ask"], ["b", "Ask"], ["c", ""]]))
    editor.press("Evaluate", editor.inspector)
    page = editor.lab.evaluate
    page.compare.menu().actions()[0].trigger()
    dialog = editor.dialog(QDialog)
    editor.type(dialog.findChild(QPlainTextEdit), "Sort it.", replace=True)
    editor.press("Add", dialog)
    editor.until(lambda: any("Sort it." in text for text in texts_in(page)))
    work(editor, page, "Evaluate")
    assert [page.totals.topLevelItem(1).text(n) for n in range(4)] == [
        "sort: Sort it.",
        "50% (9% to 91%)",
        "1 of 2",
        "1",
    ]
    assert [page.results.index(n, 3).data() for n in range(2)] == ["✓ Ask", "✗ Statement"]
    assert [page.confusion.item(0, n).text() for n in range(2)] == ["1", "1"]
    click_cell(page.grid, 1, 3)
    editor.until(lambda: editor.view.record)
    assert editor.view.record.steps[-1].calls[0].call_json()["messages"][0]["content"].startswith("Sort it.")
    assert editor.view.record.start.request.message == "b" and editor.in_lab
    QTest.keyClick(page.grid, Qt.Key.Key_Return)
    editor.until(editor.canvas.isVisible)


def test_a_search_is_stopped_goes_on_and_a_round_is_applied_as_one_undo_step(open_editor, endpoint):
    editor = open_editor(asking(system="Answer."))
    editor.say("tea")
    before, cast = editor.flow, Cast(["good", "bad"])
    endpoint.script = lambda body: Stream([], stall=True) if "prompt:\ngood" in last_message(body) else cast(body)
    editor.setting("ask", "system")
    editor.press("Optimise", editor.inspector)
    page = editor.lab.optimise
    editor.type(page.numbers["rounds"], "3\t", replace=True)
    editor.press("Optimise", page)
    editor.until(lambda: len(page.view.rounds) == 2)
    work(editor, page, "Stop")
    endpoint.script = cast
    work(editor, page, "Optimise")
    assert [record["prompt"] for record in page.view.rounds] == ["Answer.", "good", "bad"]
    QTest.mouseClick(page.view.plot, LEFT, NO_KEYS, page.view.plot.point(2, 0).toPoint())
    assert page.view.difference.toPlainText() == "good\nbad"
    editor.click_row(page.view.table, 1)
    editor.press("Apply round 2", page)
    editor.until(lambda: editor.flow.blocks["ask"].settings["system"] == "good")
    editor.keys("Ctrl+Z", page.view.table)
    assert editor.flow == before
    editor.press("Step through", page)
    editor.until(lambda: editor.flow.name == "Optimise a prompt" and editor.view.record)


def test_a_task_file_opens_ready_to_optimise(open_editor, endpoint, tmp_path):
    (tmp_path / "a.yaml").write_text(
        "prompt: Answer.\nrequirements: Be good.\ncount: 5\nqa: [{question: q, answer: None}]"
    )
    endpoint.script = Cast(["good"])
    editor = open_editor(asking())
    open_rows(editor, tmp_path / "a.yaml")
    page = editor.lab.optimise
    editor.type(page.numbers["rounds"], "2\t", replace=True)
    work(editor, page, "Optimise")
    assert page.view.chosen["prompt"] == "good"
    assert "Be good.\nThe prompt has at most 5 words." in endpoint.prompts[1]


def evaluate_page(editor):
    editor.window.commands["Evaluate"].trigger()
    editor.until(lambda: editor.lab and editor.lab.evaluate.isVisible())
    return editor.lab.evaluate


def total(page, heading):
    headings = [page.totals.headerItem().text(n) for n in range(page.totals.columnCount())]
    return page.totals.topLevelItem(0).text(headings.index(heading))


def earlier(page):
    items = (page.scores.topLevelItem(n) for n in range(page.scores.topLevelItemCount()))
    return [(item.text(3), item.text(4)) for item in items]


def test_the_dataset_the_metric_and_the_scores_outlast_a_restart_and_go_stale(open_editor, endpoint, command, home):
    editor, rows = open_editor(asking()), write_csv([["message", "expected"], ["tea", "tea"], ["milk", "sugar"]])
    system = editor.setting("ask", "system")
    open_rows(editor, rows)
    page = evaluate_page(editor)
    editor.type(page.kind, "contains")
    work(editor, page, "Evaluate")
    assert total(page, "Right") == "1 of 2" and not page.stale.isVisible()
    editor.type(system, "Be brief.")
    assert "the flow changed" in page.stale.text() and page.results.index(0, 2).data().startswith("(stale)")
    editor.keys("Ctrl+Z", page.grid)
    assert not page.stale.isVisible()

    with open(next(home.glob("cases/*/scores.jsonl")), "a") as file:
        file.write('\n{"at": 17')  # as a kill would leave it
    command("eval", "flow.json", rows)
    editor = open_editor(FlowFile.open(Path("flow.json")))
    page = evaluate_page(editor)
    editor.until(lambda: earlier(page) == [("0 of 2", "Stale: metric changed"), ("1 of 2", "Current")])
    assert page.kind.currentText() == "contains" and page.scores.isVisible()
    editor.lab.dataset.model.set_cells([(1, 1, "milk")])
    editor.until(lambda: earlier(page)[1] == ("1 of 2", "Stale: dataset changed"))


def test_a_score_goes_stale_with_the_default_model(open_editor, endpoint, monkeypatch):
    editor = open_editor(asking())
    open_rows(editor, write_csv([["message", "expected"], ["tea", "tea"]]))
    work(editor, page := evaluate_page(editor), "Evaluate")
    editor.until(lambda: earlier(page) == [("0 of 1", "Current")])
    monkeypatch.setenv("PROMPTBLOCKS_MODEL", "another")
    page = evaluate_page(editor := open_editor(FlowFile.open(Path("flow.json"))))
    editor.until(lambda: earlier(page) == [("0 of 1", "Stale: model changed")])


def test_rows_that_have_no_file_come_back_and_a_file_that_is_gone_is_named(open_editor, endpoint):
    editor = open_editor(asking())
    editor.say("hi")
    editor.press("Add to dataset")
    editor.press("See it")
    editor.keys("Ctrl+W", editor.lab.dataset.table)
    editor.until(lambda: editor.origin is None)
    editor = open_editor(FlowFile.open(Path("flow.json")))
    evaluate_page(editor)
    assert editor.lab.dataset.model.dataset.rows == [{"message": "hi", "expected": "echo: hi"}]
    editor.keys("Ctrl+O", editor.lab)
    editor.choose_file(rows := write_csv([["message"], ["a"]]).absolute())
    editor.answer("Discard")
    editor.until(lambda: editor.lab.dataset.model.path)
    rows.unlink()
    editor = open_editor(FlowFile.open(Path("flow.json")))
    editor.keys("Ctrl+B")
    editor.until(lambda: any("not loaded" in text and rows.name in text for text in texts_in(editor.window)))


def test_rows_that_wait_are_wrong_until_they_are_told_what_to_answer(open_editor, endpoint):
    editor = open_editor(asking_first())
    open_rows(editor, write_csv([["message", "expected"], ["tea", "moment"]]))
    page = evaluate_page(editor)
    editor.type(page.kind, "contains")
    work(editor, page, "Evaluate")
    assert (total(page, "Right"), total(page, "Failed")) == ("0 of 1", "1") and "waited for an answer" in page.work.text
    editor.type(page.answer, "yes")
    work(editor, page, "Evaluate")
    assert (total(page, "Right"), total(page, "Failed")) == ("1 of 1", "0")


def test_an_evaluation_and_a_search_ask_before_they_act_and_take_the_stubs_of_the_cases(open_editor, endpoint):
    sending = ("HTTP", {"method": "POST", "url": f"{endpoint.url}/sent", "body": '{"model": "{{InMessage}}"}'})
    endpoint.script = lambda body: "sent" if "messages" not in body else "done"
    editor = open_editor(chain(send=sending, ask="Basic"))
    open_rows(editor, write_csv([["message", "expected"], ["a", "done"], ["b", "done"]]))
    page = evaluate_page(editor)

    def sent():
        return sorted(body["model"] for body in endpoint.requests if "messages" not in body)

    editor.press("Evaluate", page)
    editor.answer("Do not act")
    editor.until(lambda: not page.work.busy)
    assert total(page, "Right") == "0 of 2" and not sent()

    editor.window.commands["Optimise"].trigger()
    editor.press("Optimise", editor.lab.optimise)
    editor.answer("Do not act")
    editor.until(lambda: not editor.lab.optimise.work.busy)
    assert not sent()

    Path("flow.cases.yaml").write_text("- defaults: {stubs: {send: {OutMessage: fine}}}")
    work(editor, evaluate_page(editor), "Evaluate")
    assert total(page, "Right") == "2 of 2" and not sent()

    Path("flow.cases.yaml").unlink()
    editor.press("Evaluate", page)
    editor.answer("Act for every row")
    editor.answer("Always allow")
    editor.until(lambda: not page.work.busy)
    assert sent() == ["a", "b"]
