from functools import partial

import miniaudio
from inference import CALL, planning, recording, task
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from promptblocks.gui.dialogs.experts import ExpertsDialog
from promptblocks.gui.widgets.player import Player
from promptblocks.runtime.flow_files import open_flow


def opened(open_editor):
    editor = open_editor(open_flow("hugginggpt").flow)
    editor.chat.attachments.add([recording()])
    return editor


def test_the_plan_opens_on_the_canvas_takes_breakpoints_and_saves_as_a_flow(inference, endpoint, open_editor, tmp_path):
    planning(endpoint, CALL)
    editor = opened(open_editor)
    editor.say("Do it.")
    assert (editor.document.place, editor.activity("entities")) == ("execute", "done")
    before = dict(editor.flow.layout)
    editor.drag(editor.title("sentiment"), editor.title("sentiment") + QPoint(40, 40))
    assert (editor.flow.layout, editor.document.modified) == (before, False)
    editor.keys("F9")
    editor.chat.attachments.add([recording()])
    editor.send("Again.")
    editor.paused_before("execute/sentiment")
    assert editor.activity("sentiment") == "next"
    editor.keys("F5")
    editor.until(lambda: not editor.runner.busy)
    editor.press("Save plan as a flow")
    editor.choose_file(tmp_path / "kept.json")
    editor.until(lambda: editor.document.title == "kept.json")
    assert {"transcribe", "respond"} < editor.flow.blocks.keys() and not editor.document.state.problems


def test_pictures_show_and_recordings_play(inference, endpoint, open_editor, monkeypatch):
    # The library's silent device takes samples in real time, as a sound card would.
    monkeypatch.setattr(
        miniaudio, "PlaybackDevice", partial(miniaudio.PlaybackDevice, backends=[miniaudio.Backend.NULL])
    )
    planning(endpoint, [CALL[0], task("text-to-image", 1, text="a barn")])
    editor = opened(open_editor)
    editor.say("Do it.")
    editor.click("draw")
    for panel in (editor.inspector, editor.chat):
        editor.until(lambda panel=panel: any(each.pixmap().width() == 64 for each in panel.findChildren(QLabel)))
    editor.click("transcribe")
    player = editor.dialog(Player)
    QTest.mouseClick(player.button, Qt.MouseButton.LeftButton)
    playback = player.playback
    editor.until(lambda: playback.position > 0)
    editor.click("draw")
    editor.until(lambda: playback.device is None)


def test_the_dialog_turns_remote_experts_on(open_editor):
    editor = open_editor(open_flow("hugginggpt").flow)
    editor.window.commands["Experts"].trigger()
    dialog = editor.dialog(ExpertsDialog)

    def place():
        return dialog.table.findItems("text-to-image", Qt.MatchFlag.MatchExactly)[0].text(2)

    assert place() == "no"
    QTest.keyClick(dialog.form.boxes["remote"], Qt.Key.Key_Space)
    editor.press("Save", dialog)
    editor.until(lambda: place() == "remote")
