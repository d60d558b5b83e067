"""Building and reading a flow as cards, with the mouse and the keys."""

import json

import pytest
from building import chain, flow, python
from driving import LEFT, texts_in
from pictures import faults_in
from providers import calling, results_in
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextTable
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from scripted import last_message, options_of

from promptblocks.gui.inspector.prompt_dialog import PromptDialog
from promptblocks.gui.widgets.picker import Picker, matching
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import open_flow

ORDER = python("{'customer': {'name': 'Ada'}, 'items': [{'sku': 'K1'}]}")


def small_window(editor):
    editor.window.resize(1366, 768)
    editor.until(lambda: editor.window.size().toTuple() == (1366, 768))
    editor.settle()
    return editor


def listed(editor):
    rows = editor.dialog(Picker).list
    return {rows.item(n).text(): rows.item(n).data(Qt.ItemDataRole.UserRole + 1) for n in range(rows.count())}


class Counting:
    """Each click, drag, key and typed field is one gesture."""

    def __init__(self, editor):
        self.editor, self.gestures, self.wires = editor, 0, 0

    def add(self, exit_, search):
        self.gestures += 2  # the click, and the search
        self.wires += 1
        return self.editor.add_after(exit_, search)

    def fill(self, setting, text):
        editor = self.editor
        box = editor.inspector.settings.form.boxes[setting]
        box = box.focusProxy() or box
        assert not box.visibleRegion().isEmpty(), f"{setting} would have to be scrolled to"
        self.gestures += 2  # the click into it, and the typing
        QTest.mouseClick(box.viewport(), LEFT)
        editor.type(box, text, replace=True)
        if popup := QApplication.activePopupWidget():
            popup.close()

    def wire(self, exit_, block):
        self.gestures += 1
        self.wires += 1
        self.editor.drag(self.editor.pin(exit_), self.editor.title(block))


def test_the_triage_is_built_from_an_empty_flow_in_few_gestures(endpoint, open_editor):
    editor = small_window(open_editor(flow({})))
    user = Counting(editor)
    editor.double_click(QPoint(120, 200))
    editor.pick("message")
    user.gestures += 2
    sort = user.add("inputmessage.Output", "classify")
    user.fill("classes", "Order, Question, Other")
    number = user.add(f"{sort}.Order", "extract")
    user.fill("fields", "order")
    lookup = user.add(f"{number}.Output", "code")
    user.fill("code", "def main(order): return {'status': f'{order} has shipped'}")
    draft = user.add(f"{lookup}.Output", "llm")
    user.fill("prompt", "Answer {{Message}} with {{Python.status}}")
    approve = user.add(f"{draft}.Output", "approve")
    user.add(f"{approve}.Approved", "reply")
    user.add(f"{approve}.Rejected", "reply")
    user.fill("text", "Not sent.")
    faq = user.add(f"{sort}.Question", "llm")
    user.fill("prompt", "From our terms, answer {{Message}}")
    user.wire(f"{faq}.Output", approve)
    user.add(f"{sort}.Other", "reply")
    user.fill("text", "A colleague will write.")

    print(f"{user.gestures} gestures and {user.wires} wires")
    assert (len(editor.flow.blocks), editor.document.state.problems) == (10, [])
    assert len(editor.flow.events) == user.wires <= 14 and user.gestures <= 45
    assert faults_in(editor.canvas.drawing.diagram.to_json()) == []

    def model(body):
        if "response_format" not in body:
            return last_message(body)
        wanted = body["response_format"]["json_schema"]["schema"]["properties"]
        return json.dumps(
            {"order": "17"} if "order" in wanted else {"type": options_of(body)["17" not in last_message(body)]}
        )

    endpoint.script = model
    editor.say("Where is 17?")
    assert editor.chat.turns[-1].draft.text == "Answer Where is 17? with 17 has shipped"
    editor.type(editor.chat.turns[-1].draft, "It has shipped.", replace=True)
    assert editor.ended(lambda: editor.press("Approve", editor.chat)).end.output == "It has shipped."
    editor.say("Returns?")
    assert editor.ended(lambda: editor.press("Approve", editor.chat)).end.output == "From our terms, answer Returns?"
    editor.say("Returns?")
    assert editor.ended(lambda: editor.press("Reject", editor.chat)).end.output == "Not sent."


def test_deleting_a_wire_takes_its_data_away_in_one_undo_step(open_editor):
    editor = open_editor(chain(ask="Basic"))
    before = editor.flow
    editor.click(editor.on_wire("ask.Output -> out.Invoke"))
    editor.keys("Del")
    assert (editor.flow.events, editor.flow.data) == (before.events[:1], before.data[:1])
    editor.keys("Ctrl+Z")
    assert editor.flow is before


@pytest.mark.parametrize("how", ["palette", "card", "search"])
def test_a_block_goes_into_a_wire(open_editor, how):
    editor = open_editor(chain(ask="Basic"))
    wanted = chain(template="Template", ask="Basic")
    if how == "card":
        editor.drop_block("template", 300, 700)
    before = editor.flow
    if how == "palette":
        editor.press("Add block")
        editor.drop_block("template", *editor.on_wire("in.Output -> ask.Invoke").toTuple())
    elif how == "card":
        editor.drag(editor.title("template"), editor.on_wire("in.Output -> ask.Invoke"))
    else:
        editor.double_click(editor.on_wire("in.Output -> ask.Invoke"))
        editor.pick("template")
    assert (set(editor.flow.events), set(editor.flow.data)) == (set(wanted.events), set(wanted.data))
    assert sorted(editor.flow.layout, key=editor.flow.layout.get) == ["in", "template", "ask", "out"]
    assert faults_in(editor.canvas.drawing.diagram.to_json()) == []
    editor.keys("Ctrl+Z")
    assert editor.flow is before


def test_data_wires_show_as_chips_and_as_lines_only_with_a_selection_or_with_pins(open_editor):
    editor = open_editor(chain(first="Basic", second=("Basic", {"prompt": "Shorten this: {{InMessage}}"})))

    def drawn():
        return {str(wire) for kind, wire in editor.canvas.drawing.wires if kind == "data"}

    assert (drawn(), editor.card_text("second")) == (set(), "Shorten this: <first>")
    editor.click("second")
    assert drawn() == set(editor.flow.data[1:])
    editor.show_pins()
    assert (drawn(), editor.canvas.selected, editor.document.modified) == (set(editor.flow.data), ["second"], False)
    assert faults_in(editor.canvas.drawing.diagram.to_json()) == []


def test_error_shows_under_the_mouse_and_once_it_is_wired(open_editor):
    editor = open_editor(chain(ask="Basic"))
    card, error = editor.canvas.drawing.blocks["ask"], ("events", "out", "Error")
    assert not card.shows_port(error)
    QTest.mouseMove(editor.canvas.viewport(), editor.title("ask"))
    editor.until(lambda: card.shows_port(error))
    added = editor.add_after("ask.Error", "reply")
    QTest.mouseMove(editor.canvas.viewport(), QPoint(3, 3))
    assert card.shows_port(error) and f"ask.ErrorMessage -> {added}.InMessage" in editor.flow.data


def test_an_input_is_chosen_among_what_ran_before_with_samples(open_editor):
    document = chain(make=ORDER, say=("Template", {"text": "{{InMessage}} {{who}}"}), later="Template")
    editor = open_editor(document)
    editor.say("hi")
    editor.click("say")
    QTest.mouseClick(editor.inspector.settings.inputs.choosers["who"], LEFT)
    offered = listed(editor)
    assert (offered["make.customer.name"], offered["make.items.0.sku"], offered["in"]) == ("Ada", "K1", "hi")
    assert not any(name.startswith(("later", "say")) or "Error" in name for name in offered)
    editor.pick("customer.name")
    assert editor.flow.data[-1] == "make.OutMessage.customer.name -> say.who"
    assert editor.inspector.settings.form.boxes["text"].text == "{{make}} {{make.customer.name}}"
    editor.type(editor.inspector.settings.inputs.boxes["who"], "nobody")
    assert editor.flow.blocks["say"].inputs == {"who": "nobody"}
    assert editor.say("hi").end.output.endswith(" Ada")


def test_typing_a_path_makes_its_wire_and_retyping_it_moves_the_wire(open_editor):
    editor = open_editor(chain(make=ORDER, say="Template"))
    box = editor.setting("say", "text")
    editor.type(box, "Hi {{make.OutMessage.customer.nome}}", replace=True)
    assert "The keys are: name." in str(editor.say("x").end.error)
    editor.type(box, "\b" * 5 + "ame}}")
    assert [wire for wire in editor.flow.data if "say." in wire.partition("->")[2]] == [
        "make.OutMessage.customer.name -> say.name"
    ]
    assert (editor.say("x").end.output, editor.document.state.problems) == ("Hi Ada", [])


def test_a_class_list_is_retyped_and_pasted_with_no_error_on_the_way(open_editor):
    sort = ("Check", {"classes": [{"name": "Bill", "examples": ["pay"]}, {"name": "Other"}], "fallback": "Other"})
    editor = open_editor(
        flow(
            {"in": "InputMessage", "sort": sort, "out": "OutMessage"},
            "in.Output -> sort.Invoke, sort.Bill -> out.Invoke, sort.Other -> out.Invoke",
            "in.OutMessage -> sort.InMessage, in.OutMessage -> out.InMessage",
        )
    )
    names, faults = editor.setting("sort", "classes").names, []
    editor.document.changed.connect(
        lambda: faults.extend(p for p in editor.document.state.problems if p.severity == "error")
    )
    editor.keys("Ctrl+End", names)
    for key in "\b" * 5 + "Billing/Tax\nError":
        editor.type(names, key)
        assert not editor.inspector.fault.isVisible()
    QApplication.clipboard().setText("s\n- Returns\n- returns\n\n3. Lost [or late]")
    editor.keys("Ctrl+V", names)
    settings = editor.flow.blocks["sort"].settings
    assert [entry["name"] for entry in settings["classes"]] == [
        "Bill",
        "Billing Tax",
        "Errors",
        "Returns",
        "Lost or late",
    ]
    assert (settings["fallback"], settings["classes"][0]["examples"], faults) == ("Billing Tax", ["pay"], [])
    assert "sort.Billing Tax -> out.Invoke" in editor.flow.events


@pytest.mark.parametrize(
    ("word", "key"),
    [
        *{"llm": "Basic", "classify": "Check", "human": "AskUser", "approve": "starter/AskUser/0"}.items(),
        *{"loop": "Repeat", "api": "HTTP", "code": "Python", "if": "If", "Basic": "Basic"}.items(),
    ],
)
def test_search_finds_a_block_by_the_word_that_people_bring(open_editor, word, key):
    assert matching(open_editor().canvas.adding.catalogue.options(), word)[0].key == key


def test_at_1366_by_768_the_canvas_has_most_of_the_window_and_the_reply_is_in_sight(endpoint, open_editor):
    endpoint.reply_with("one\n" * 60)
    editor = small_window(open_editor(chain(ask=("Basic", {"system": "long\n" * 40}))))
    editor.say("hi")
    editor.click_step(2)
    reply = editor.inspector.reply.reply
    assert editor.canvas.width() * editor.canvas.height() >= 0.55 * 1366 * 768
    assert reply.visibleRegion().boundingRect() == reply.rect() and reply.text.startswith("one")


def test_every_example_opens_whole_with_titles_that_can_be_read(open_editor):
    editor = small_window(open_editor())
    for name in examples():
        editor.window.files.show(open_flow(name))
        editor.settle()
        assert editor.canvas.visible_rect.contains(editor.canvas.drawing.bounds()), name
        assert editor.canvas.zoom >= 0.5, name


def test_a_prompt_is_seen_as_sent_and_tried_again_in_a_large_editor(endpoint, open_editor):
    editor = open_editor(chain(ask=("Basic", {"prompt": "old {{InMessage}}", "environment": False})))
    editor.say("tea")
    editor.click("ask")
    editor.press("As sent", editor.inspector)
    assert "old tea" in texts_in(editor.inspector.settings)
    editor.keys("Ctrl+P")
    dialog = editor.dialog(PromptDialog)
    editor.type(dialog.form.boxes["prompt"], "new {{in}}!", replace=True)
    editor.press("Try again", dialog)
    editor.until(lambda: dialog.reply.reply.text == "echo: new tea!")
    assert dialog.sent.toPlainText() == "new tea!"
    assert editor.ended(lambda: editor.press("Run again from here", dialog)).end.output == "echo: new tea!"
    assert editor.inspector.settings.form.boxes["prompt"].text == "new {{in}}!"


def test_markdown_is_rendered_loads_nothing_and_is_raw_a_click_away(endpoint, open_editor, tmp_path):
    editor = open_editor(chain(ask="Basic"))
    editor.window.grab().save(str(picture := tmp_path / "secret.png"))
    text = (
        f"**Tea**\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- one\n\n![x]({picture}) <img src='{picture}'>\n\n```\n<b>\n```"
    )
    endpoint.reply_with(text)
    editor.say("hi")
    editor.click("ask")
    for shown in (editor.chat.turns[-1].answers[0], editor.inspector.reply.reply):
        editor.until(lambda shown=shown: shown.raw_button)
        assert any(isinstance(frame, QTextTable) for frame in shown.document().rootFrame().childFrames())
        assert "**" not in shown.toPlainText() and "<img src=" in shown.toPlainText() and "<b>" in shown.toPlainText()
        assert "<img" not in shown.toHtml()
        QTest.mouseClick(shown.raw_button, LEFT)
        assert shown.toPlainText() == text


def test_a_run_goes_by_its_file_or_its_blocks_and_never_by_untitled(open_editor, command):
    editor = open_editor(chain(shout="Template"))
    editor.say("saved")
    editor.window.add_tab(chain(shout="Template"), None)
    editor.say("unsaved")
    runs = json.loads(command("runs", "--json").stdout)
    assert [(run["flow"], run["message"]) for run in runs] == [("shout → out", "unsaved"), ("flow", "saved")]


def test_a_card_dropped_on_another_leaves_both_in_view_and_draw_gives_the_same_picture(open_editor, command):
    editor = open_editor(chain(one="Basic", two="Template"))
    editor.drag(editor.title("two"), editor.title("in") + QPoint(20, 20))
    editor.click(QPoint(3, 3))
    editor.keys("Ctrl+S")
    picture = editor.canvas.drawing.diagram.to_json()
    assert faults_in(picture) == []
    assert json.loads(command("draw", editor.document.file.path, "--json").stdout) == picture
    moved = editor.flow
    editor.keys("Ctrl+L")
    editor.until(lambda: editor.flow is not moved)
    assert sorted(editor.flow.layout, key=editor.flow.layout.get) == ["in", "one", "two", "out"]


def test_a_block_dropped_on_an_agent_becomes_its_tool_with_a_form_of_its_own(open_editor, endpoint):
    editor = small_window(open_editor(chain(agent="Agent")))
    editor.drop_block("Python", 300, 500)
    editor.drag(editor.title("python"), editor.title("agent"))
    editor.drop_block("HTTP", *editor.title("agent").toTuple())
    assert list(editor.flow.blocks) == ["in", "agent", "out"]
    assert "• python" in editor.card_text("agent") and "• web_request" in editor.card_text("agent")
    code = editor.setting("agent", "tools").forms[0].boxes["settings"].boxes["code"]
    editor.type(code, "def main(n: int): return n + 1", replace=True)
    endpoint.reply_with(calling(("python", {"n": 1})), "Two.")
    assert editor.say("One more than one?").end.output == "Two."
    assert results_in(endpoint.requests[1]) == ["2"]
    editor.click_step(2)
    assert editor.inspector.reply.reply.text == 'python({"n": 1})'


def test_the_canvas_gets_its_room_back_when_a_panel_below_it_closes(open_editor):
    editor = small_window(open_editor(chain()))
    before = editor.canvas.height()
    for name in ("Problems", "Timeline", "Runs"):
        editor.press(name)
        editor.settle()
    assert before / 2 < editor.canvas.height() < before
    editor.press("Runs")
    editor.until(lambda: editor.canvas.height() == before)


def test_more_about_follows_the_cursor_after_an_emoji(open_editor):
    editor = open_editor(chain(sort=("Check", {"classes": [{"name": "😀😀😀"}, {"name": "b"}, {"name": "c"}]})))
    editor.canvas.select(["sort"])
    editor.settle()
    classes = editor.inspector.settings.form.boxes["classes"]
    for key in ("Ctrl+Home", "End"):
        editor.keys(key, classes.names)
    editor.press("▸ More about 😀😀😀", classes)
    assert classes.details is not None
