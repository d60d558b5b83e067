"""Shows a message below the canvas that does not interrupt, with buttons that act on it."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from .basics import button, clear, icon_button, label, row, set_role

_MAX_LINES = 8


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = label()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._actions = row()
        layout = row(self.message, self._actions, icon_button("close", "Dismiss", self.hide), margin=7)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def tell(
        self, text: str, actions: Mapping[str, Callable[[], object]] | None = None, *, failure: bool = False
    ) -> None:
        lines = text[:2000].splitlines()
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES:] = [f"  and {len(lines) - _MAX_LINES} more"]
        self.message.setText("\n".join(lines))
        set_role(self, "failure" if failure else "notice")
        clear(self._actions)
        for name, action in (actions or {}).items():
            self._actions.addWidget(button(name, lambda action=action: (self.hide(), action())))
        self.show()

    def fail(self, text: str) -> None:
        self.tell(text, failure=True)

    def dismiss_failure(self) -> None:
        if self.property("role") == "failure":
            self.hide()
