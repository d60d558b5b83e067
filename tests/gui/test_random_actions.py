from random import Random

import pytest
from building import chain
from driving import LEFT, NO_KEYS
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog
from scripted import Stream, sensible

from promptblocks.flows.diagram.diagram import Diagram
from promptblocks.flows.document.file import format_flow
from promptblocks.flows.document.flow import note_key
from promptblocks.gui.canvas.block_item import BlockItem
from promptblocks.gui.canvas.note_item import NoteItem
from promptblocks.gui.canvas.wire_item import WireItem
from promptblocks.runtime.flow_files import shipped

SHIFT = Qt.KeyboardModifier.ShiftModifier
GESTURES = ["select", "add to selection", "move", "wire", "add", "type", "rename", "align", "label", "next", "pins"]
KEYS = ["Del", "Ctrl+D", "Ctrl+X", "Ctrl+V", "Ctrl+A", "Ctrl+L", "Ctrl+G", "N", "F9", "Ctrl+Z", "Ctrl+Y", "Right"]


def perform(editor, action, n):
    canvas, names = editor.canvas, list(editor.flow.blocks)
    canvas.zoom_to_fit()
    if action in KEYS:
        editor.keys(action)
    elif action == "add" or not names:
        editor.drop_block(["basic", "check", "e_ctu"][n % 3], 100 + n, 100 + n // 3)
    elif action == "move":
        editor.drag(at := editor.title(names[n % len(names)]), at + QPoint(n % 70, 30))
    elif action == "wire":
        pins = [f"{name}.{key[2]}" for name in names for key in canvas.drawing.blocks[name].figure.ports]
        editor.wire(pins[n % len(pins)], pins[n * 7 % len(pins)]) if pins else None
    elif action == "next":
        exits = [f"{name}.{k[2]}" for name in names for k in canvas.drawing.blocks[name].figure.ports if k[1] == "out"]
        editor.click(editor.pin(exits[n % len(exits)]) if exits else QPoint(5, 5))
        if QApplication.activePopupWidget():
            editor.pick(["llm", "if", "reply", "loop"][n % 4])
    elif action == "pins":
        editor.window.commands["Show pins"].trigger()
    elif action == "align":
        editor.window.commands["Align top"].trigger()
    elif action == "label" and canvas.drawing.wires:
        list(canvas.drawing.wires.values())[n % len(canvas.drawing.wires)].setSelected(True)
        editor.keys("L")
    else:
        QTest.mouseClick(
            canvas.viewport(), LEFT, SHIFT if " " in action else NO_KEYS, editor.title(names[n % len(names)])
        )
        form = editor.inspector.settings.form
        if action == "rename" and editor.inspector.block:
            editor.type(editor.inspector.name, f"n{n % 5}\r", replace=True)
        elif action == "type" and form and "prompt" in form.boxes:
            QTest.keyClicks(form.boxes["prompt"], f"{{{{v{n % 3}}}}}")
    if popup := QApplication.activePopupWidget():
        popup.close()


def require_canvas_as_document(editor):
    drawing, flow = editor.canvas.drawing, editor.flow
    fresh = Diagram(editor.document.drawn_as)
    fresh.show(flow, editor.document.registry, editor.canvas.selected)
    assert {key: (box.x(), box.y()) for key, box in drawing.boxes.items()} == {k: b[:2] for k, b in fresh.boxes.items()}
    assert {key: item.points for key, item in drawing.wires.items() if item.points} == fresh.courses
    labelled = {str(wire) for (_, wire), item in drawing.wires.items() if item.is_labelled}
    assert labelled == (set(flow.labels) if fresh.view == "pins" else set())
    assert {key: item.note for key, item in drawing.notes.items()} == {
        note_key(k): note for k, note in flow.notes.items()
    }
    for name, item in drawing.blocks.items():
        assert (item.appearance.type, vars(item.figure)) == (flow.blocks[name].type, vars(fresh.figures[name]))
    on_scene = {item for item in editor.canvas.scene().items() if isinstance(item, BlockItem | NoteItem | WireItem)}
    assert on_scene == {*drawing.boxes.values(), *drawing.wires.values()}


def test_any_sequence_of_edits_undone_gives_the_same_file_bytes(open_editor):
    editor = open_editor(chain(ask="Basic", t="Template"))
    path = editor.document.file.path
    original = path.read_bytes()

    @settings(max_examples=25)
    @given(st.lists(st.tuples(st.sampled_from(GESTURES * 2 + KEYS), st.integers(0, 700)), min_size=6, max_size=14))
    def undone(actions):
        stack = editor.document.undo_stack
        for action, n in actions:
            perform(editor, action, n)
            require_canvas_as_document(editor)
        edited, steps = format_flow(editor.flow), stack.index()
        editor.keys("Ctrl+S")
        stack.setIndex(0)
        stack.setIndex(steps)
        assert format_flow(editor.flow) == edited
        while stack.canUndo():
            editor.keys("Ctrl+Z")
        editor.keys("Ctrl+S")
        assert path.read_bytes() == original

    undone()


DEBUGGING = ["F5", "F7", "F10", "F11", "Shift+F11", "Shift+F10", "Ctrl+F10", "Shift+F5", "F6", "Ctrl+T", "P", "F4"]
STRUCTURE = ["Alt+Down", "Alt+Up", "Ctrl+K", "Ctrl+Shift+K", "Ctrl+R"]


def act(editor, rng):
    action, n = (
        rng.choice([*GESTURES * 2, *KEYS, *DEBUGGING, *STRUCTURE, *["send", "undo", "step"] * 4]),
        rng.randrange(700),
    )
    if action == "send" and not editor.runner.busy:
        editor.send("Where is it?")
    elif action == "undo":
        editor.undo_stack.setIndex(rng.randrange(editor.undo_stack.count() + 1) // rng.choice([1, 9]))
    elif action == "step":
        editor.view.go_to(n % 30)
    elif action in (*DEBUGGING, *STRUCTURE) or editor.document.chart:
        editor.keys(action if action in (*KEYS, *DEBUGGING, *STRUCTURE) else "Alt+Up")
        if action == "Ctrl+R" and QApplication.activePopupWidget():
            editor.pick(rng.choice(["basic", "python", "join"]))
    elif action != "send":
        perform(editor, action, n)
    while dialog := open_dialog(editor):
        QTest.keyClick(dialog.focusWidget() or dialog, rng.choice([Qt.Key.Key_Return, Qt.Key.Key_Escape]))
        editor.settle()
    return action


def open_dialog(editor):
    return next((each for each in editor.window.findChildren(QDialog) if each.isVisible()), None)


def dismiss_late_dialogs(editor):
    """A dialog that waits for the engine's thread can open during a later action, and would keep the focus from it."""
    focus = editor.focus

    def has_the_window():
        if dialog := open_dialog(editor):
            dialog.reject()
        editor.window.activateWindow()
        return not dialog and editor.window.isActiveWindow()

    def focus_in_the_window(widget):
        if widget.window() is editor.window:
            editor.until(has_the_window)
        focus(widget)

    editor.focus = focus_in_the_window


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("example", ["recall", "outline", "revise", "debate"])
def test_random_actions_also_during_runs_leave_the_canvas_as_the_document(example, open_editor, endpoint, size, capfd):
    endpoint.script = lambda body: Stream([0.1, sensible(body), 0.1])
    editor, rng, during_runs = open_editor(shipped(example)), Random(example), 0
    dismiss_late_dialogs(editor)
    for number in range(count := size(100, 2500)):
        if number % 50 == 0 or len(editor.flow.blocks) > 40:  # most edits break the flow, and it should run at times
            editor.runner.stop()
            editor.undo_stack.setIndex(0)
            editor.document.go_to("")
            editor.until(lambda: not editor.runner.busy)
            editor.type(editor.chat.message, "Where is it?", replace=True)
            editor.keys(rng.choice(["F5", "F11"]))
        during_runs += editor.runner.busy
        act(editor, rng)
        require_canvas_as_document(editor)
    assert "Traceback" not in (errors := capfd.readouterr().err), errors
    print(f"{during_runs} of {count} actions were during a run")
    assert during_runs
