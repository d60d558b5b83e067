from building import chain
from driving import texts_in
from labwork import write_csv
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QListWidget
from routing import MANY, TOPICS, embed_at, router, rows_of


def classes_in(editor):
    return {entry["name"]: entry.get("examples", []) for entry in editor.flow.blocks["sort"].settings["classes"]}


def test_examples_are_imported_in_one_undo_step_and_the_card_stays_small(open_editor, tmp_path):
    editor = open_editor(router())
    before = editor.flow
    editor.setting("sort", "classes")
    editor.press("Import examples")
    editor.choose_file(write_csv(rows_of(MANY), tmp_path / "rows.csv"))
    editor.answer("Replace")
    editor.until(lambda: classes_in(editor) == MANY)
    assert editor.canvas.drawing.blocks["sort"].figure.height < 140
    assert any("Added 231 examples" in text for text in texts_in(editor.banner))
    assert editor.setting("sort", "fallback").findText("Output") == -1
    editor.keys("Ctrl+Z", editor.canvas)
    assert editor.flow == before


def test_a_column_that_cannot_be_told_is_asked_for(open_editor, tmp_path):
    editor = open_editor(router())
    editor.setting("sort", "classes")
    editor.press("Import examples")
    editor.choose_file(write_csv([("said", "team"), ("rude", "praise")], tmp_path / "rows.csv"))
    editor.press("OK", editor.dialog(QDialog))
    editor.answer("Add")
    editor.until(lambda: classes_in(editor) == TOPICS | {"praise": [*TOPICS["praise"], "rude"]})


def test_a_wrong_step_is_corrected_from_its_page(open_editor, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    editor, message = open_editor(router()), "parcel tariff surcharge"
    assert editor.say(message).end.output == "delivery"
    editor.until(lambda: [str(i.wire) for i in editor.canvas.drawing.wires.values() if i.lit][1:])
    editor.click("sort")
    editor.press("This was", editor.details())
    editor.pick("bill")
    assert classes_in(editor)["billing"][-1] == message
    assert editor.say(message).end.output == "billing"


def test_other_blocks_offer_neither(open_editor, endpoint):
    editor = open_editor(chain(ask="Basic"))
    editor.say("hi")
    editor.click("ask")
    assert "Import examples…" not in texts_in(editor.inspector)
    assert not editor.details().correct_button.isVisible()


def test_a_guessed_encoding_is_asked_about(open_editor, tmp_path):
    editor = open_editor(router())
    editor.setting("sort", "classes")
    editor.press("Import examples")
    (tmp_path / "rows.csv").write_bytes("message,label\nPrice: £5,billing\n".encode("cp1252"))
    editor.choose_file(tmp_path / "rows.csv")
    dialog = editor.dialog(QDialog)
    QTest.keyClicks(dialog.findChild(QListWidget), "cp1252")
    editor.press("OK", dialog)
    editor.answer("Add")
    editor.until(lambda: classes_in(editor)["billing"][-1] == "Price: £5")
