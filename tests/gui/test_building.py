import json

from building import chain, flow
from driving import texts_in
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QInputMethodEvent, QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from promptblocks.runtime.run_json import run_json

SHIFT = Qt.KeyboardModifier.ShiftModifier


def test_build_run_step_inspect_and_export(endpoint, open_editor, command, tmp_path):
    editor = open_editor()
    assert (editor.flow.name, "Where is my bike?" in texts_in(editor.chat)) == ("Recall", True)
    editor.keys("Ctrl+N")
    for search, x in (("inputm", 150), ("basic", 480), ("outm", 820)):
        editor.drop_block(search, x, 200)
    editor.wire("inputmessage.Output", "basic.Invoke")
    editor.wire("basic.Output", "outmessage.Invoke")
    editor.type(editor.setting("basic", "prompt"), "On {{topic}}: {{InMessage}}", replace=True)
    editor.settle()
    editor.type(editor.inspector.settings.inputs.boxes["topic"], "tea")
    assert editor.card_text("basic") == "On <tea>: <Message>"
    assert editor.document.state.problems == []

    assert editor.say("hello").end.output == "echo: On tea: hello"
    assert "echo: On tea: hello" in texts_in(editor.chat)
    editor.type(editor.chat.message, "again")
    for block in ("inputmessage", "basic"):
        editor.keys("F10")
        editor.paused_before(block)
    assert (editor.activity("basic"), len(endpoint.requests)) == ("next", 1)
    editor.keys("F10")
    editor.paused_before("outmessage")
    editor.click("basic")
    assert "echo: On tea: again" in texts_in(editor.inspector.reply)
    assert {"On tea: again", "echo: On tea: again", "Fired Output"} <= set(texts_in(editor.details()))
    assert [str(wire.wire) for wire in editor.canvas.drawing.wires.values() if wire.lit] == list(editor.flow.events)
    editor.press("Continue")
    editor.until(lambda: not editor.runner.busy)

    editor.keys("Ctrl+E")
    editor.choose_file(tmp_path / "built.json")
    editor.until((tmp_path / "built.json").exists)
    run = json.loads(command("run", tmp_path / "built.json", "-m", "again", "--json").stdout)
    in_editor = run_json(editor.runner.record)
    assert run["output"] == in_editor["output"] == "echo: On tea: again"
    assert [(s["block"], s["inputs"], s["fired"]) for s in run["steps"]] == [
        (s["block"], s["inputs"], s["fired"]) for s in in_editor["steps"]
    ]


def test_a_wrong_wire_is_refused_with_the_reason(open_editor):
    editor = open_editor(chain(ask="Basic"))
    before = editor.flow
    editor.show_pins()
    for start, end, reason in (
        ("in.Output", "ask.InMessage", "event pin and InMessage is a data pin"),
        ("in.Output", "ask.Output", "Both pins are outputs"),
        ("in.Output", "ask.Invoke", "already wired"),
    ):
        editor.wire(start, end)
        assert editor.banner.isVisible() and reason in editor.banner.message.text()
    assert editor.flow is before


def test_a_wire_dropped_on_empty_canvas_adds_a_block_that_fits_in_one_undo_step(open_editor):
    editor = open_editor(flow({"in": "InputMessage"}))
    before = editor.flow
    editor.drag(editor.pin("in.Output"), editor.pin("in.Output") + QPoint(150, 20))
    editor.pick("basic")
    assert (editor.flow.events, editor.flow.data) == (
        ("in.Output -> basic.Invoke",),
        ("in.OutMessage -> basic.InMessage",),
    )
    editor.keys("Ctrl+Z")
    assert editor.flow is before


def test_typing_two_braces_offers_upstream_outputs_and_makes_the_wire(endpoint, open_editor):
    editor = open_editor(chain(draft="Basic", ask="Basic"))
    editor.say("tea")
    prompt = editor.setting("ask", "prompt")
    editor.type(prompt, "Was {{in.o", replace=True)
    QTest.keyClick(prompt.completer.popup(), Qt.Key.Key_Return)
    assert (prompt.text, editor.flow.data[-1]) == ("Was {{in}}", "in.OutMessage -> ask.in")
    assert editor.say("tea").end.output == "echo: Was tea"


def test_an_invalid_setting_is_explained_and_not_applied(open_editor):
    editor = open_editor(chain(ask="Basic"))
    editor.type(editor.setting("ask", "temperature"), "hot")
    assert "temperature" in editor.inspector.fault.text()
    assert not editor.document.modified


def test_renaming_a_class_keeps_its_wire_and_a_new_class_is_a_pin(open_editor):
    editor = open_editor()
    names = editor.setting("check", "classes").names
    editor.focus(names)
    names.moveCursor(QTextCursor.MoveOperation.End)
    editor.type(names, "\b" * len("Forget") + "Do\nNew")
    assert "check.Do -> forget.Invoke" in editor.flow.events
    assert ("events", "out", "New") in editor.canvas.drawing.blocks["check"].figure.ports
    assert editor.flow.blocks["check"].settings["classes"][3]["examples"]


def test_chinese_is_typed_through_an_input_method(open_editor):
    editor = open_editor(chain(t="Template"))
    box = editor.setting("t", "text")
    box.selectAll()
    QApplication.sendEvent(box, QInputMethodEvent("zhuti", []))
    commit = QInputMethodEvent()
    commit.setCommitString("关于{{主题}}")
    QApplication.sendEvent(box, commit)
    assert editor.flow.blocks["t"].settings == {"text": "关于{{主题}}"}


def test_copy_paste_and_undo_between_windows(open_editor):
    source, target = open_editor(chain(ask="Basic")), open_editor(flow({"ask": "Template"}))
    before = target.flow
    source.drag(QPoint(5, 60), source.canvas.rect().bottomRight() - QPoint(5, 5))
    source.keys("Ctrl+C")
    target.keys("Ctrl+V")
    assert (sorted(target.canvas.selected), len(target.canvas.drawing.wires)) == (["ask2", "in", "out"], 4)
    assert target.canvas.visible_rect.intersects(target.canvas.drawing.blocks["ask2"].scene_rect)
    target.keys("Ctrl+Z")
    QApplication.clipboard().setText("just some words")
    target.keys("Ctrl+V")
    assert target.flow is before and "Nothing was pasted" in target.banner.message.text()


def test_a_rename_carries_wires_breakpoints_and_pins(endpoint, open_editor):
    editor = open_editor(chain(Ask="Basic", Ask1="Basic"))
    editor.say("hi")
    for block in ("Ask1", "Ask"):
        editor.click(block)
        editor.keys("F9")
        editor.keys("P")
    before = editor.document.state
    editor.keys("F2")
    editor.type(editor.inspector.name, "Draft\r")
    state = editor.document.state
    assert state.flow.events == chain(Draft="Basic", Ask1="Basic").events
    assert {point.place for point in state.breakpoints} == set(state.pinned) == {"Draft", "Ask1"}
    assert (editor.inspector.block, editor.inspector.steps.step.number) == ("Draft", 2)
    editor.keys("Ctrl+Z")
    assert editor.document.state is before


def test_a_frame_carries_its_blocks_and_find_goes_to_one(open_editor):
    editor = open_editor(chain(ask=("Basic", {"prompt": "a needle {{InMessage}}"})))
    editor.click("in")
    editor.click("ask", SHIFT)
    editor.keys("Ctrl+G")
    before = editor.flow.layout
    editor.drag(editor.title("note.1"), editor.title("note.1") + QPoint(0, 90))
    assert {key for key in before if editor.flow.layout[key] != before[key]} == {"in", "ask", "note.1"}
    editor.keys("Ctrl+F")
    editor.pick("needle")
    assert editor.canvas.selected == ["ask"]


def test_problems_show_as_you_edit_and_lead_to_the_block(open_editor):
    editor = open_editor(chain(t="Template"))
    editor.type(editor.setting("t", "text"), "{{InMessage}} {{more}}", replace=True)
    editor.click("in")
    editor.press("Problems (1)")
    editor.click_row(editor.problems, 0)
    assert (editor.canvas.selected, editor.canvas.drawing.blocks["t"].appearance.problem) == (["t"], "warning")


def test_dragging_a_block_reroutes_only_its_own_wires(open_editor):
    editor = open_editor(chain(**{f"b{i}": "Template" for i in range(500)}))
    editor.canvas.look_at(editor.canvas.drawing.blocks["b7"].pos(), 1)
    before = {key: item.points for key, item in editor.canvas.drawing.wires.items()}
    editor.drag(editor.title("b7"), editor.title("b7") + QPoint(0, 90))
    routed = [key[1] for key, points in before.items() if editor.canvas.drawing.wires[key].points is not points]
    assert len(routed) == 2 and all("b7" in wire for wire in routed)
