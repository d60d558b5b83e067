"""Lets the user add a model from an endpoint or a GGUF file, test it, and make it the default."""

import os
from collections.abc import Coroutine
from typing import Any, get_args

from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QListWidget, QSpinBox, QWidget

from ...common.errors import UserError
from ...common.text import counted, in_gigabytes, one_line
from ...flows.document.flow import free_name
from ...services.models.chat import Progress
from ...services.models.choice import Choice, describe_model
from ...services.models.embedded.process import stop_all
from ...services.models.embedded.shipped import SHIPPED
from ...services.settings.keys import Credentials, checked_headers
from ...services.settings.named_models import PRESETS, remove_model, save_model, use_for_embeddings, use_model
from ...services.settings.store import EMBEDDED, EMBEDDED_SMALL, ModelSettings, Protocol
from ..backend import Backend
from ..inspector.prompt_editor import GrowingEdit
from ..theme import icon
from ..widgets.asking import choose, pick_file
from ..widgets.basics import button, column, label, page, row, show_text, tooltip
from .model_abilities import Abilities

_NEW, _OTHER, _FILE, _AUTO = "Add a model…", "another endpoint", "a GGUF file", "auto"
_BUILT_IN = {
    EMBEDDED: "It sorts, extracts, judges and calls tools.",
    EMBEDDED_SMALL: "It is for tests and small machines, and often answers wrongly.",
}
_ABOUT_ENDPOINTS = (
    "Any OpenAI-compatible service works. A key that you type is kept in the system keyring or, if there is none, in "
    "a file that only you can read."
)


class ModelsDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend, service: str = "") -> None:
        """With a `service`, the dialog opens on the form that adds a model of that service."""
        super().__init__(parent)
        self.setWindowTitle("Models")
        self._backend, self._pool, self._file = backend, backend.workspace.models, backend.workspace.settings_file
        self.list = QListWidget()
        self.list.setFixedWidth(170)
        self.embeddings = QComboBox()
        self.embeddings.setToolTip(tooltip("Finds facts and passages by meaning. With none, only words count."))
        self.embeddings.textActivated.connect(lambda name: self._attempt(self._use_for_embeddings(name)))
        self.service, self.model = QComboBox(), QComboBox(editable=True)
        self.service.addItems([*PRESETS, _OTHER, _FILE])
        self.service.setCurrentText(service)
        self.name, self.address, self.gguf = QLineEdit(), QLineEdit(placeholderText="https://host/v1"), QLineEdit()
        self.key = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.variable = QLineEdit(placeholderText="an environment variable that holds it")
        self.timeout, self.retries, self.at_once = (
            QSpinBox(minimum=1, maximum=86_400, suffix=" s"),
            QSpinBox(maximum=20),
            QSpinBox(minimum=1, maximum=1000),
        )
        self.warm = QSpinBox(maximum=1440, suffix=" min", value=round(backend.settings.warm_minutes))
        self.max_wait = QSpinBox(maximum=86_400, suffix=" s")
        self.max_wait.setToolTip(tooltip("The longest that calls wait for a rate limit."))
        self.headers = GrowingEdit(1)
        self.price = QLineEdit(placeholderText="in/out, in US dollars for a million tokens")
        self.protocol = QComboBox()
        self.protocol.addItems([_AUTO, *get_args(Protocol)])
        self.abilities = Abilities()
        for box in (self.timeout, self.retries, self.at_once, self.warm, self.max_wait):
            box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.list_button = button("List", lambda: self._attempt(self._list_models()))
        model_row, file_row = (
            row(self.model, self.list_button),
            row(self.gguf, button("Browse…", lambda: self._attempt(self._browse()))),
        )
        model_row.setStretch(0, 1)
        limits = row(
            self.timeout,
            label("Retries", wrap=False),
            self.retries,
            label("Calls at once", wrap=False),
            self.at_once,
            label("Wait", wrap=False),
            self.max_wait,
        )
        self._form = QFormLayout()
        self._endpoint_rows = {
            "Address": self.address,
            "Model": model_row,
            "Key": self.key,
            "or key variable": self.variable,
            "Headers": self.headers,
            "Timeout": limits,
            "Protocol": row(self.protocol, label("Price", wrap=False), self.price),
        }
        self._file_row = file_row
        for title, field in {
            "Service": self.service,
            "Name": self.name,
            "File": file_row,
            **self._endpoint_rows,
            "Context": self.abilities,
        }.items():
            self._form.addRow(title, field)
        self._fields, self._about, self.outcome = page(self._form), label(role="hint"), label()
        self._variables, self.lessons = label(role="warning"), label(role="hint")
        self.forget_button = button("Forget", lambda: self._attempt(self._forget_learned()))
        lessons_row = row(self.lessons, self.forget_button)
        lessons_row.setStretch(0, 1)
        self._learned = page(lessons_row)
        self.warm.editingFinished.connect(lambda: backend.spawn(self._keep_warm(self.warm.value())))
        unload = button("Unload now", lambda: self._attempt(self._unload()))
        self._warmth = page(row(label("Stays loaded after its last use for", wrap=False), self.warm, unload, None))
        self.test_button = button("Test connection", lambda: self._attempt(self._test()), icon_name="connection")
        self.remove_button = button("Remove", lambda: self._attempt(self._remove()))
        self.save_button = button("Save", lambda: self._attempt(self._save(use=False)))
        self.use_button = button("Save and use", lambda: self._attempt(self._save(use=True)), "primary")
        buttons = row(
            self.test_button, self.remove_button, None, button("Close", self.reject), self.save_button, self.use_button
        )
        self.setLayout(
            row(
                column(self.list, label("Embeddings from", "hint", wrap=False), self.embeddings),
                column(
                    self._variables, self._about, self._fields, self._learned, self._warmth, self.outcome, None, buttons
                ),
                margin=12,
                spacing=12,
            )
        )
        self.resize(880, 480)
        self._task = None
        self.list.currentTextChanged.connect(self._show_entry)
        self.service.textActivated.connect(self._start_from)
        self.finished.connect(self._abandon)
        backend.progress.connect(self._show_progress)
        default = self._backend.settings.default_model
        self._fill(_NEW if service or default == EMBEDDED else default)

    @property
    def _entry(self) -> str:
        return self.list.currentItem().text()

    def _fill(self, current: str) -> None:
        try:
            default = self._backend.model_choice()
        except UserError:
            default = None
        by_variable = describe_model(default.settings) if default and default.from_environment else ""
        notice = f"Variables choose the default now: {by_variable}. Use overrides them in this window."
        show_text(self._variables, notice if by_variable else "")
        names = [*self._backend.settings.model_names, _NEW]
        self.embeddings.clear()
        self.embeddings.addItems(self._backend.settings.embedding_choices)
        self.embeddings.setCurrentText(self._backend.settings.embedding_model)
        self.list.clear()
        self.list.addItems(names)
        for index, name in enumerate(names):
            is_default = default is not None and name == default.name
            self.list.item(index).setIcon(icon("plus" if name == _NEW else "star" if is_default else "chip"))
        self.list.setCurrentRow(names.index(current) if current in names else 0)

    def _show_entry(self, entry: str) -> None:
        saved = self._backend.settings.models.get(entry)
        self._abandon()
        show_text(self.outcome, "")
        is_built_in = entry in _BUILT_IN and saved is None
        self._fields.setVisible(not is_built_in)
        self._warmth.setVisible(is_built_in)
        self.remove_button.setVisible(saved is not None)
        self.save_button.setVisible(not is_built_in)
        self.use_button.setText("Use" if is_built_in else "Save and use")
        self.name.setReadOnly(saved is not None)
        self._form.setRowVisible(self.service, saved is None)
        self._about.setText(_about_embedded(entry) if is_built_in else _ABOUT_ENDPOINTS)
        if saved:
            self._show_settings(entry, saved, is_file=bool(saved.gguf))
        else:
            self._start_from(self.service.currentText())

    def _start_from(self, service: str) -> None:
        address, variable = PRESETS.get(service, ("", ""))
        name = free_name(
            service if service in PRESETS else "local" if service == _FILE else "remote", self._backend.settings.models
        )
        settings = ModelSettings.model_construct(
            base_url=address, key_variable=variable if os.environ.get(variable) else ""
        )
        self._show_settings(name, settings, is_file=service == _FILE)

    def _show_settings(self, name: str, settings: ModelSettings, *, is_file: bool) -> None:
        for box, text in (
            (self.name, name),
            (self.address, settings.base_url),
            (self.gguf, settings.gguf),
            (self.variable, settings.key_variable),
            (self.key, ""),
        ):
            box.setText(text)
        self.key.setPlaceholderText(
            "one is kept; type to replace it" if settings.keyring else "if the service needs one"
        )
        self.headers.setPlainText("")
        kept = ", ".join(settings.headers or ())
        self.headers.setPlaceholderText(f"{kept}: kept; type to replace" if kept else "Name: value, one a line")
        self.protocol.setCurrentText(settings.protocol or _AUTO)
        self.price.setText("/".join(f"{part:g}" for part in settings.price or ()))
        self.max_wait.setValue(round(settings.max_wait))
        self._show_learned(settings)
        self.model.clear()
        self.model.setCurrentText(settings.model)
        self.timeout.setValue(max(1, round(settings.timeout)))
        self.abilities.show_settings(settings)
        self.retries.setValue(settings.retries)
        self.at_once.setValue(settings.max_in_flight)
        self._form.setRowVisible(self._file_row, is_file)
        for field in self._endpoint_rows.values():
            self._form.setRowVisible(field, not is_file)

    def _show_learned(self, settings: ModelSettings) -> None:
        lessons = self._pool.learned(settings)
        self.lessons.setText(" ".join(["Learned from its endpoint:", *lessons]))
        self._learned.setVisible(bool(lessons))

    async def _forget_learned(self) -> None:
        settings = self._typed().settings
        await self._backend.call(lambda: self._pool.forget_learned(settings))
        self._show_learned(settings)

    def _credentials(self) -> Credentials:
        return Credentials(self.key.text().strip(), checked_headers(self.headers.toPlainText().splitlines()))

    def _typed(self) -> Choice:
        if self._fields.isHidden():
            return self._backend.model_choice(self._entry)
        saved, name = self._backend.settings.models.get(self._entry), self.name.text().strip()
        values: dict[str, Any] = {"gguf": os.path.expanduser(self.gguf.text())}
        if not self._form.isRowVisible(self._file_row):
            values = {
                "base_url": self.address.text(),
                "model": self.model.currentText(),
                "key_variable": self.variable.text(),
            }
            values |= {
                "timeout": self.timeout.value(),
                "retries": self.retries.value(),
                "max_in_flight": self.at_once.value(),
                "max_wait": self.max_wait.value(),
                "price": self.price.text(),
                "protocol": self.protocol.currentText() if self.protocol.currentIndex() else None,
                "headers": saved and saved.headers,
            }
        values |= self.abilities.values()
        return Choice(name, ModelSettings.checked("Check the form", keyring=bool(saved and saved.keyring), **values))

    def _attempt(self, work: Coroutine[Any, Any, None]) -> None:
        async def reporting() -> None:
            try:
                await work
            except UserError as error:
                show_text(self.outcome, str(error), "error")

        self._abandon()
        self._task = self._backend.spawn(reporting())

    def _abandon(self) -> None:
        if self._task:
            self._task.cancel()

    async def _test(self) -> None:
        show_text(self.outcome, "Asking the model…", "hint")
        reply, profile = await self._backend.run(self._pool.test(self._typed(), self._credentials()))
        self._show_learned(self._typed().settings)
        answer = one_line(reply.text or reply.reasoning)
        show_text(self.outcome, f"It works. {reply.model} answered: {answer}\nIts profile: {profile}.", "good")

    async def _list_models(self) -> None:
        choice = self._typed()
        show_text(self.outcome, "Asking for its models…", "hint")
        offered = await self._backend.run(self._pool.offered(choice.name, choice.settings, self._credentials()))
        self.model.clear()
        self.model.addItems(offered)
        self.model.setCurrentText(choice.settings.model or next(iter(offered), ""))
        show_text(self.outcome, f"It offers {counted(len(offered), 'model')}.", "good")

    async def _browse(self) -> None:
        if path := await pick_file(self, "Choose a model file", "GGUF models (*.gguf)"):
            self.gguf.setText(str(path))

    async def _save(self, *, use: bool) -> None:
        choice, typed = self._typed(), self._credentials()
        name, settings = choice.name, choice.settings
        if self._entry == _NEW and name in self._backend.settings.models:
            raise UserError(f"There is already a model named '{name}'. Choose another name.")
        if self._fields.isHidden():
            notice = await self._backend.change_settings(lambda: use_model(self._file, name))
        else:
            notice = await self._backend.change_settings(
                lambda: save_model(self._file, name, settings, typed.key, typed.headers, make_default=use)
            )
        if use:
            self._backend.model_override = name  # In this window, this choice outranks the environment variables.
            self._backend.reload_settings()
            self._backend.settings_changed.emit()
        if use and not notice:
            self.accept()
        else:
            self._fill(name)
            show_text(self.outcome, f"Saved. {notice or 'Blocks can now pick it by name.'}", "good")

    async def _keep_warm(self, minutes: int) -> None:
        await self._backend.change_settings(lambda: self._file.change(lambda s: setattr(s, "warm_minutes", minutes)))

    async def _unload(self) -> None:
        show_text(self.outcome, f"Unloaded {counted(await self._backend.run(stop_all()), 'model')}.", "good")

    async def _use_for_embeddings(self, name: str) -> None:
        await self._backend.change_settings(lambda: use_for_embeddings(self._file, name))

    async def _remove(self) -> None:
        name = self._entry
        if await choose(self, f"Remove the model '{name}' and its key?", "Remove"):
            if self._backend.model_override == name:
                self._backend.model_override = None
            await self._backend.change_settings(lambda: remove_model(self._file, name))
            self._fill(EMBEDDED)

    def _show_progress(self, progress: Progress) -> None:
        if progress.stage:
            show_text(self.outcome, f"{progress.stage}… {progress.amount}", "hint")


def _about_embedded(name: str) -> str:
    model = SHIPPED[name]
    return (
        f"{model.name}. {_BUILT_IN[name]} It needs no key, downloads once ({in_gigabytes(model.download_size)}), "
        f"and needs {in_gigabytes(model.memory_needed)} of memory."
    )
