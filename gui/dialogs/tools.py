"""Edits the user's MCP servers, allowed hosts, secrets and search address."""

import asyncio

from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QWidget

from ...common.errors import UserError, describe
from ...common.text import counted
from ...flows.values.json_values import Values
from ...services.settings.keys import KeyStore
from ...services.settings.tools import ToolAccessSettings, checked
from ...services.tools.servers import WORKBENCH
from ...services.tools.sign_in import SIGN_IN_NEEDED
from ..backend import Backend
from ..inspector.form import Form, FormContext
from ..widgets.basics import button, column, label, page, row, scrolling, show_text


class ToolsDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tools and access")
        self._backend, self._before = backend, backend.settings.tools
        # `_refused` names a server that asked for a sign-in at the last save.
        self._notice = self._refused = ""
        values = self._before.model_dump(mode="json", exclude_defaults=True)
        self.form = Form(ToolAccessSettings, values, FormContext(), lambda *_: show_text(self.status, ""))
        self.status = label(role="error")
        self.secret_name = QLineEdit(placeholderText="A secret's name")
        self.secret_value = QLineEdit(
            placeholderText="Its value, which is kept as a key is", echoMode=QLineEdit.EchoMode.Password
        )
        self.account, self._signing_in = QComboBox(), None
        self.sign_in = button("Sign in…", self._begin_sign_in)
        self.sign_out = button("Sign out", lambda: backend.spawn(self._sign_out()))
        self._accounts = page(row(label("Account at", wrap=False), self.account, self.sign_in, self.sign_out, None))
        self.account.currentTextChanged.connect(self._show_account)
        self._save = button("Save", lambda: backend.spawn(self._saved()), "primary")
        self.setLayout(
            column(
                scrolling(page(column(self.form, None, margin=6))),
                row(self.secret_name, self.secret_value),
                self._accounts,
                self.status,
                row(None, button("Cancel", self.reject), self._save),
                margin=12,
            )
        )
        self.resize(560, 680)
        # Saving goes on if the dialog is closed meanwhile, but then there are no widgets to tell.
        self._closed = False
        self.finished.connect(self._on_closed)
        self._list_accounts()

    def _on_closed(self) -> None:
        self._closed = True
        if self._signing_in:
            self._signing_in.cancel()

    def _list_accounts(self) -> None:
        self.account.clear()
        self.account.addItems([server.name for server in self._before.servers if server.url and not server.secret])
        self._accounts.setVisible(self.account.count() > 0)

    def _show_account(self, name: str) -> None:
        servers = self._backend.workspace.servers
        self.sign_out.setEnabled(name in servers.known and servers.is_signed_in(name))

    def _begin_sign_in(self) -> None:
        if self._signing_in:  # Its browser tab may have been closed.
            self._signing_in.cancel()
        self._signing_in = self._backend.spawn(self._sign_in(self.account.currentText()))

    async def _sign_in(self, name: str) -> None:
        workspace = self._backend.workspace
        show_text(self.status, f"Sign in to '{name}' in your browser…", "hint")
        try:
            notice = await self._backend.run(workspace.servers.sign_in(name))
            tools = await self._backend.run(workspace.tool_listing.refresh(name))
        except UserError as error:
            show_text(self.status, str(error), "error")
        else:
            self._backend.library_changed.emit()
            show_text(
                self.status, f"Signed in. '{name}' offers {counted(len(tools), 'tool')}. {notice}".strip(), "good"
            )
        self._show_account(self.account.currentText())

    async def _sign_out(self) -> None:
        await self._backend.run(self._backend.workspace.servers.sign_out(name := self.account.currentText()))
        if not self._closed:
            show_text(self.status, f"Signed out of '{name}'.", "good")
            self._show_account(self.account.currentText())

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
            self._list_accounts()
            self.account.setCurrentText(self._refused)
        else:
            self.accept()

    async def _store(self) -> None:
        name, value = self.secret_name.text().strip(), self.secret_value.text()
        tools = checked(ToolAccessSettings, "Not saved", **self.form.values)
        if value and name not in [secret.name for secret in tools.secrets if not secret.variable]:
            raise UserError(f"Not saved: add a secret named '{name}' above, with no variable.")
        show_text(self.status, "Saving, and asking the servers for their tools…", "hint")
        await self._backend.change_settings(lambda: self._write(tools, name, value))
        before, self._before = self._before, tools
        await self._backend.run(self._backend.workspace.servers.forget_sign_ins(before.servers))

    async def _ask_servers(self) -> list[str]:
        """Refresh every server's tools and return the faults. All are asked at once, so one delays no other."""
        workspace = self._backend.workspace
        names = [name for name in workspace.servers.known if name != WORKBENCH]
        asked = (self._backend.run(workspace.tool_listing.refresh(name)) for name in names)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        codes = [answer.code if isinstance(answer, UserError) else "" for answer in answers]
        self._refused = names[codes.index(SIGN_IN_NEEDED)] if SIGN_IN_NEEDED in codes else ""
        faults = [describe(answer) for answer in answers if isinstance(answer, Exception)]
        return [f"Saved. {text}" for text in (self._notice, *faults) if text]

    def _write(self, tools: ToolAccessSettings, name: str, value: str) -> None:
        keys = KeyStore(self._backend.workspace.home)
        self._notice = keys.store_secret(name, value) if value else ""
        # Only what was edited here is written, since a run may have added a host meanwhile.
        edited: Values = {key: entry for key, entry in tools if entry != getattr(self._before, key)}
        self._backend.workspace.settings_file.change_tools(lambda _: edited)
        for gone in {secret.name for secret in self._before.secrets} - {
            s.name for s in tools.secrets if not s.variable
        }:
            keys.forget_secret(gone)
