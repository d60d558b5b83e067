import threading

from building import chain, flow, over_list, piped, with_types
from driving import texts_in
from fordiac import network, simple_type, system
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget
from scripted import Stream

from promptblocks.flows.document.file import FlowFile, format_flow
from promptblocks.gui.inspector.form import Cards
from promptblocks.runtime.flow_files import open_flow

CTRL = Qt.KeyboardModifier.ControlModifier
SHOUT = piped(up=("Template", {"text": "{{InMessage}}!"}))


def name_it(editor, name):
    box = editor.dialog(QDialog).findChild(QLineEdit)
    editor.type(box, name, replace=True)
    editor.press("OK", editor.dialog(QDialog))


def test_blocks_are_packed_edited_in_place_and_unpacked(open_editor):
    editor = open_editor(chain(a=("Template", {"text": "<{{InMessage}}>"}), b="Template"))
    before = format_flow(editor.flow)
    editor.click("a")
    editor.click("b", CTRL)
    editor.keys("Ctrl+K")
    name_it(editor, "Basic")
    assert any("already a type" in text for text in texts_in(editor.dialog(QDialog)))
    name_it(editor, "Wrap")
    assert list(editor.flow.blocks) == ["in", "out", "wrap"]
    editor.double_click("wrap")
    assert list(editor.canvas.drawing.blocks) == ["inputs", "a", "b", "outputs"]
    editor.type(editor.setting("b", "text"), "!")
    assert editor.say("x").end.output == "!<x>"
    assert editor.canvas.drawing.blocks["b"].highlight.line == "!<x>"
    editor.keys("Ctrl+S")
    assert FlowFile.open(editor.document.file.path).flow.types["Wrap"].blocks["b"].settings == {
        "text": "!{{InMessage}}"
    }
    editor.press("Untitled", editor.breadcrumbs)
    editor.click("wrap")
    editor.keys("Ctrl+Shift+K")
    assert (sorted(editor.flow.blocks), editor.say("y").end.output) == (["a", "b", "in", "out"], "!<y>")
    editor.keys("Ctrl+Z")
    editor.keys("Ctrl+Z")
    assert editor.document.place == "wrap"  # undo shows where the change was
    editor.keys("Ctrl+Z")
    assert format_flow(editor.flow) == before


def test_a_type_cannot_be_put_into_itself_and_can_be_renamed(open_editor):
    editor = open_editor(with_types(chain(sub="Shout"), Shout=SHOUT))
    editor.double_click("sub")
    editor.drop_block("Shout", 300, 40)
    assert any("contains itself" in text for text in texts_in(editor.banner))
    editor.type(editor.inspector.name, "Yell\r", replace=True)
    assert (list(editor.flow.blocks), editor.document.state.flow.blocks["sub"].type) == (["i", "o", "up"], "Yell")


def test_a_block_kept_in_the_library_is_in_the_palette_of_another_flow(open_editor):
    editor = open_editor(with_types(chain(sub="Outer"), Outer=piped(x="Shout"), Shout=SHOUT))
    editor.click("sub")
    editor.window.commands["Keep in my library"].trigger()
    editor.settle()
    editor.keys("Ctrl+N")
    editor.drop_block("Outer", 300, 100)
    editor.drop_block("Outer", 600, 100)
    assert (list(editor.flow.blocks), list(editor.flow.types)) == (["outer", "outer2"], ["Outer", "Shout"])


def test_the_debugger_steps_into_over_and_out_and_forks_inside(open_editor):
    editor = open_editor(with_types(chain(one="Pair", two="Pair"), Pair=piped(a="Template", b="Template")))
    editor.type(editor.chat.message, "hi")
    for keys, block, place in (("F10", "in", ""), ("F10", "one", ""), ("F10", "two", ""), ("F11", "two/a", "two")):
        editor.keys(keys)
        editor.paused_before(block)
        assert (editor.document.place, editor.activity(block.rpartition("/")[2])) == (place, "next")
    editor.keys("Shift+F11")
    editor.paused_before("out")
    editor.keys("F5")
    editor.until(lambda: not editor.runner.busy)
    editor.click_step(8)
    assert (editor.document.place, editor.inspector.block) == ("two", "b")
    editor.type(editor.setting("b", "text"), "~")
    editor.keys("F2")
    editor.type(editor.inspector.name, "last\r", replace=True)
    assert editor.ended(lambda: editor.keys("F6")).end.output == "~hi"


def test_a_breakpoint_in_a_lists_body_holds_for_each_item(open_editor):
    editor = open_editor(with_types(over_list("Shout", ["a", "b"], concurrency=1), Shout=SHOUT))
    editor.double_click("each")
    editor.click("up")
    editor.keys("F9")
    editor.keys("Alt+Up")
    editor.send("go")
    for index in range(2):
        editor.paused_before(f"each[{index}]/up")
        editor.until(lambda index=index: f"each #{index + 1}: {'ab'[index]}" in texts_in(editor.breadcrumbs))
        editor.keys("F5")
    editor.until(lambda: editor.canvas.drawing.blocks["up"].highlight.line == "b!")


def test_opening_a_new_for_each_gives_it_a_body(open_editor):
    editor = open_editor(flow({"each": "ForEach"}))
    editor.double_click("each")
    editor.wire("inputs.Invoke", "outputs.Output")
    editor.keys("Alt+Up")
    editor.show_pins()
    assert ("data", "out", "Result") in editor.canvas.drawing.blocks["each"].figure.ports


def test_a_chart_is_drawn_with_the_mouse_and_runs(open_editor):
    editor = open_editor(flow({"in": "InputMessage", "m": "StateMachine"}, "in.Output -> m.Invoke"))
    editor.double_click("m")
    chart = editor.chart

    def on(state, rim=False):
        rect = chart.states[state].scene_rect
        return chart.mapFromScene(QPointF(rect.right() + 2, rect.center().y()) if rim else rect.center())

    editor.drag(on("Start", rim=True), on("Start") + QPoint(300, 0))
    form = editor.inspector.settings.form
    editor.type(form.boxes["name"], "Reply", replace=True)
    editor.press("Add", form)
    form.findChild(Cards).forms[0].boxes["fire"].setCurrentText("Output")
    editor.drag(on("Reply", rim=True), on("Start"))
    editor.type(editor.inspector.settings.form.boxes["guard"], "1 > 2")
    assert [arrow.text for arrow in chart.transitions] == ["Invoke", "[1 > 2]"]
    assert editor.say("go").step(2).outcome.fired == ["Output"]
    assert [name for name, state in chart.states.items() if state.current] == ["Reply"]
    editor.click(on("Reply"))
    editor.keys("Del")
    assert (list(chart.states), chart.transitions, list(editor.flow.blocks)) == (["Start"], [], ["in", "m"])
    editor.keys("Ctrl+Z")
    assert len(chart.transitions) == 2


def test_the_current_state_is_lit_while_its_prompt_runs(open_editor, endpoint):
    release = threading.Event()
    endpoint.reply_with("draft", Stream(["no", lambda: release.wait(20), "tes"]), '{"verdict": "ready"}')
    editor = open_editor(open_flow("revise"))
    editor.double_click("writer")

    def lit():
        return [name for name, state in editor.chart.states.items() if state.current]

    editor.send("tea")
    editor.until(lambda: lit() == ["Critique"])
    release.set()
    editor.until(lambda: not editor.runner.busy)
    assert lit() == ["Idle"]
    editor.click_step(3)
    assert lit() == ["Draft"]


def test_a_system_is_imported_from_the_file_menu_and_fired(open_editor, tmp_path):
    (tmp_path / "Double.fbt").write_text(simple_type("Double", "O := I * 2;", "I:INT=4", "O:INT"))
    application = system(network('<FB Name="twice" Type="Double"/>'))
    (tmp_path / "plant.sys").write_text(application.replace("</System>", '<Application Name="Other"/></System>'))
    editor = open_editor()
    editor.keys("Ctrl+I")
    editor.choose_file(tmp_path / "plant.sys")
    editor.press("OK", editor.dialog(QListWidget).window())
    editor.until(lambda: list(editor.flow.blocks) == ["twice"])
    editor.settle()
    editor.click("twice")
    record = editor.ended(editor.window.commands["Start a run here"].trigger)
    assert (record.step(1).outcome.outputs, editor.document.modified) == ({"O": 8}, True)
