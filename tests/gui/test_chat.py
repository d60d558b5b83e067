from building import chain
from driving import texts_in
from labwork import asking
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from promptblocks.nodes.logic import python
from promptblocks.services.settings import folders


def test_a_file_that_the_flow_cannot_read_is_named(open_editor, endpoint, tmp_path):
    (path := tmp_path / "terms.txt").write_text("Returns are free.")
    editor = open_editor(asking())
    editor.chat.attachments.add([path])
    editor.say("hi")
    assert any("terms.txt" in text and "not read" in text for text in texts_in(editor.chat))


def test_a_persons_own_words_come_back_as_typed_and_the_rest_is_markdown(open_editor, endpoint):
    endpoint.reply_with("It is sun*moon*77, **mind**.")
    editor = open_editor(asking())
    editor.say("My password is sun*moon*77")
    assert "It is sun*moon*77, mind." in map(str.strip, texts_in(editor.chat))


def test_a_prompt_has_a_name_only_while_one_is_typed(open_editor, endpoint):
    editor = open_editor(chain(ask="Basic"))
    editor.say("one")
    editor.type(editor.chat.user, " ", replace=True)
    QTest.keyClick(editor.chat.user, Qt.Key.Key_Return)
    record = editor.say("two")
    named, unnamed = (str(request["messages"]) for request in endpoint.requests)
    assert "ann" in named and "ann" not in unnamed
    assert record.start.request.user == folders.login_name() and folders.login_name() not in unnamed


def test_python_is_set_up_as_soon_as_a_block_needs_it(open_editor, monkeypatch):
    monkeypatch.setattr(python, "build_interpreter", lambda tell: tell("Setting up Python"))
    editor = open_editor(chain())
    assert "Setting up Python" not in texts_in(editor.window.status)
    editor.drop_block("Python", 300, 300)
    editor.until(lambda: "Setting up Python" in texts_in(editor.window.status))
    assert editor.runner.record is None
