import pytest
from PySide6.QtCore import Qt

from promptblocks.gui.inspector.code_editor import CodeEdit


@pytest.mark.parametrize(
    ("language", "lines", "text"),
    [
        ("python", ["if a:", "b = {", "}"], "if a:\n    b = {\n    }"),
        ("javascript", ["if (a) {", "case 1:", "}"], "if (a) {\n    case 1:\n}"),
    ],
)
def test_typing_indents_as_the_language_does(qtbot, language, lines, text):
    qtbot.addWidget(box := CodeEdit(language))
    for line in lines:
        qtbot.keyClicks(box, line)
        qtbot.keyClick(box, Qt.Key.Key_Return)
    assert box.toPlainText().rstrip() == text
