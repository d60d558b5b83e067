"""The user's MCP servers, allowed hosts, secrets and search address."""

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from ...common.errors import UserError
from ...flows.values import Values
from ...settings.keys import forget_secret, store_secret
from ...settings.tools import ToolSettings, checked
from ..backend import Backend
from ..inspector.form import Form, FormContext
from ..widgets.basics import button, column, label, page, row, scrolling, show_text


class ToolsDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tools and access")
        self._backend, self._before = backend, backend.workspace.access.settings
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

    async def _saved(self) -> None:
        backend, workspace = self._backend, self._backend.workspace
        name, value = self.secret_name.text().strip(), self.secret_value.text()
        self._save.setEnabled(False)
        try:
            tools = checked(ToolSettings, "Not saved", **self.form.values)
            if value and name not in [secret.name for secret in tools.secrets if not secret.variable]:
                raise UserError(f"Not saved: add a secret named '{name}' above, with no variable.")
            await backend.change_settings(lambda: self._write(tools, name, value))
            self._before = tools
            for server in tools.servers:
                show_text(self.status, f"Saved. Asking '{server.name}' for its tools…", "hint")
                await backend.run(workspace.tool_listing.refresh(server.name))
            self.accept()
        except UserError as error:
            show_text(self.status, str(error), "error")
            self._save.setEnabled(True)
        finally:
            backend.library_changed.emit()

    def _write(self, tools: ToolSettings, name: str, value: str) -> None:
        if value:
            store_secret(name, value)
        # Only what was edited here, since a run may have added a host meanwhile.
        edited: Values = {key: entry for key, entry in tools if entry != getattr(self._before, key)}
        self._backend.workspace.settings_file.change_tools(lambda _: edited)
        for gone in {secret.name for secret in self._before.secrets} - {secret.name for secret in tools.secrets}:
            forget_secret(gone)
