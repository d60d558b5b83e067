"""The user's MCP servers, allowed hosts, secrets and search address."""

import asyncio

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from ...common.errors import UserError, describe
from ...flows.document.values import Values
from ...services.settings.keys import Keys
from ...services.settings.tools import ToolSettings, checked
from ..backend import Backend
from ..inspector.form import Form, FormContext
from ..widgets.basics import button, column, label, page, row, scrolling, show_text


class ToolsDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tools and access")
        self._backend, self._before = backend, backend.settings.tools
        self._notice = ""
        values = self._before.model_dump(mode="json", exclude_defaults=True)
        self.form = Form(ToolSettings, values, FormContext(), lambda *_: show_text(self.status, ""))
        self.status = label(role="error")
        self.secret_name = QLineEdit(placeholderText="A secret's name")
        self.secret_value = QLineEdit(
            placeholderText="Its value, for the system keyring", echoMode=QLineEdit.EchoMode.Password
        )
        self._save = button("Save", lambda: backend.spawn(self._saved()), "primary")
        self.setLayout(
            column(
                scrolling(page(column(self.form, None, margin=6))),
                row(self.secret_name, self.secret_value),
                self.status,
                row(None, button("Cancel", self.reject), self._save),
                margin=12,
            )
        )
        self.resize(560, 680)
        # Saving goes on if the dialog is closed meanwhile, but then there are no widgets to tell.
        self._closed = False
        self.finished.connect(lambda _: setattr(self, "_closed", True))

    async def _saved(self) -> None:
        self._save.setEnabled(False)
        try:
            await self._store()
            faults = await self._ask_servers()
        except UserError as error:
            faults = [str(error)]
        self._backend.library_changed.emit()
        if self._closed:
            return
        if faults:
            show_text(self.status, "\n".join(faults), "error")
            self._save.setEnabled(True)
        else:
            self.accept()

    async def _store(self) -> None:
        name, value = self.secret_name.text().strip(), self.secret_value.text()
        tools = checked(ToolSettings, "Not saved", **self.form.values)
        if value and name not in [secret.name for secret in tools.secrets if not secret.variable]:
            raise UserError(f"Not saved: add a secret named '{name}' above, with no variable.")
        show_text(self.status, "Saving, and asking the servers for their tools…", "hint")
        await self._backend.change_settings(lambda: self._write(tools, name, value))
        self._before = tools

    async def _ask_servers(self) -> list[str]:
        """All at once, so that one which is down holds back no other."""
        workspace = self._backend.workspace
        asked = (self._backend.run(workspace.tool_listing.refresh(name)) for name in workspace.servers.known)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        faults = [describe(answer) for answer in answers if isinstance(answer, Exception)]
        return [f"Saved. {text}" for text in (self._notice, *faults) if text]

    def _write(self, tools: ToolSettings, name: str, value: str) -> None:
        keys = Keys(self._backend.workspace.home)
        self._notice = keys.store_secret(name, value) if value else ""
        # Only what was edited here, since a run may have added a host meanwhile.
        edited: Values = {key: entry for key, entry in tools if entry != getattr(self._before, key)}
        self._backend.workspace.settings_file.change_tools(lambda _: edited)
        for gone in {secret.name for secret in self._before.secrets} - {
            s.name for s in tools.secrets if not s.variable
        }:
            keys.forget_secret(gone)
