"""An example opens on a recorded run, and the first live message offers the ways to a model."""

import json

import pytest
from driving import texts_in

from promptblocks.gui.dialogs.models import ModelsDialog
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.models.embedded import shipped


@pytest.fixture(autouse=True)
def nothing_downloaded(monkeypatch, tmp_path, hub):
    for variable in ("XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"):  # the model's process reads these
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    assert not shipped.SHIPPED["embedded"].path.exists()


def test_the_editor_opens_on_a_recorded_run_that_can_be_stepped(open_editor, hub, command):
    editor = open_editor()
    assert "Recorded run" in editor.strip.header.text()
    assert any("Where are my keys?" in text for text in texts_in(editor.chat))
    editor.until(lambda: editor.view.record.end.output in texts_in(editor.chat))
    editor.click_step(3)
    assert editor.view.step.block == "recall"
    assert (json.loads(command("runs", "--json").stdout), hub.asked) == ([], [])


def test_every_example_has_one(open_editor):
    editor = open_editor()
    for name in examples():
        editor.window.files.show(open_flow(name))
        assert editor.view.record.status == "done" and editor.view.record.start.flow.name == editor.flow.name


def test_the_message_waits_while_a_server_is_set_up_and_then_goes_to_it(open_editor, endpoint, monkeypatch, hub):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("PROMPTBLOCKS_MODEL")
    editor = open_editor(open_flow("starter"))
    editor.send("Hello")
    offer = editor.window.model_offer
    editor.until(offer.isVisible)
    assert "1.9 GB" in offer.download.text() and editor.runner.busy
    editor.press("Use a local server…")
    editor.press("Close", editor.dialog(ModelsDialog))
    editor.settle()
    assert offer.isVisible()
    editor.press("Use a local server…")
    dialog = editor.dialog(ModelsDialog)
    editor.type(dialog.address, endpoint.url, replace=True)
    editor.press("Save and use", dialog)
    editor.until(lambda: not editor.runner.busy)
    assert (editor.runner.record.end.output, offer.isVisible(), hub.asked) == ("echo: Hello", False, [])
    assert "Recorded run" not in editor.strip.header.text()


def test_nothing_is_downloaded_before_a_yes_and_it_is_asked_once(open_editor, hub):
    editor = open_editor(open_flow("starter"))
    offer = editor.window.model_offer
    editor.send("Hello")
    editor.until(offer.isVisible)
    editor.press("Stop")
    editor.until(lambda: not offer.isVisible() and not editor.runner.busy)
    assert hub.asked == []
    editor.send("Hello")
    editor.until(offer.isVisible)
    editor.press(offer.download.text())
    editor.until(lambda: not editor.runner.busy)
    assert (hub.asked[0][0], "403" in editor.runner.record.end.error.message) == ("SmolLM3-Q4_K_M.gguf", True)
    assert "403" in editor.say("Again").end.error.message
