"""Shows the switch that keeps the table running, with its settings and its last good check."""

import asyncio
import time
from contextlib import suppress

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from ....common.errors import UserError
from ....flows.values.json_values import Values
from ....lab.saved_state import Unattended
from ....lab.watching.schedule import time_text
from ....lab.watching.watcher import Watcher
from ....services.settings.tools import checked
from ...inspector.form import Form, FormContext
from ...widgets.asking import accepted
from ...widgets.basics import button, column, label, row, set_role, show_text
from ..host import Host
from .model import TableModel
from .rows import TableRows

_SHOW_MILLISECONDS = 250


class Watching(QWidget):
    def __init__(self, host: Host, model: TableModel, rows: TableRows) -> None:
        super().__init__()
        self._host, self._model, self._rows = host, model, rows
        self.choices = Unattended()
        self.watcher: Watcher | None = None
        self._task: asyncio.Task[None] | None = None
        self._flow = host.document.flow_to_run
        self._shown: object = None
        self.switch, self.status = QCheckBox("Keep running"), label(role="hint")
        self.switch.setToolTip("While the editor is open, run each new or changed row by itself.")
        self.switch.clicked.connect(self._switched)
        layout = row(self.switch, button("When…", lambda: host.backend.spawn(self._choose()), "link"), self.status)
        layout.setStretchFactor(self.status, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=_SHOW_MILLISECONDS)
        self._timer.timeout.connect(self._show)
        self._resting = QTimer(self, singleShot=True, interval=1000)
        self._resting.timeout.connect(self._follow)
        for signal in (host.document.changed, rows.chosen, rows.answered):
            signal.connect(lambda: self._resting.start())

    def note_export(self, path: str) -> None:
        self.choices = self.choices.model_copy(update={"output": path})
        self._rows.chosen.emit()

    async def stopped(self) -> None:
        if self._task:
            if self.watcher:
                self._host.backend.post(self.watcher.stop)
            else:
                self._task.cancel()
            await asyncio.wait([self._task])

    def _switched(self, is_on: bool) -> None:
        if is_on and not self._task:
            self._task = self._host.backend.spawn(self._watch())
        elif not is_on:
            self._host.backend.spawn(self.stopped())

    async def _watch(self) -> None:
        backend, model = self._host.backend, self._model
        try:
            if model.path is None or model.modified:
                raise UserError("Open a folder, or save the rows as a sheet. Then there is something to watch.")
            if self._rows.work.busy:
                raise UserError("Let the rows that are running end first.")
            watch, options = self.choices.watch(model.path.absolute(), self._rows.known_pins()), self._rows.options
            self._flow = self._host.document.flow_for(backend.workspace)
            self.watcher = await backend.call(lambda: Watcher(backend.workspace, lambda: self._flow, watch, options))
            model.is_watched = True
            self._timer.start()
            await backend.run(self.watcher.run())
            self._show()
            show_text(self.status, f"{self.watcher.state.check_text}. {self.watcher.state.trouble}")
        except UserError as error:
            show_text(self.status, str(error), "error")
        finally:
            self._timer.stop()
            self.watcher, self._task, model.is_watched = None, None, False
            self.switch.setChecked(False)
            self._rows.changed.emit()
            self._rows.look_again()

    def _follow(self) -> None:
        if watcher := self.watcher:
            self._flow = self._host.document.flow_for(self._host.backend.workspace)
            with suppress(UserError):
                watch = self.choices.watch(self._model.path and self._model.path.absolute(), self._rows.known_pins())
                self._host.backend.post(lambda: watcher.look_again(watch.pins, watch.output))

    def _show(self) -> None:
        if (watcher := self.watcher) is None:
            return
        state, results = watcher.state, watcher.results
        show_text(self.status, f"{state.summary} {state.trouble}"[:500], "error" if state.trouble else "hint")
        if results and (shown := (results, list(map(id, results.rows)))) != self._shown:
            self._shown = shown
            self._rows.show(results, with_its_rows=True)
            self._host.backend.spawn(self._rows.tell_standing())

    async def _choose(self) -> None:
        dialog, outlook, values = QDialog(self.window()), label(), self.choices.model_dump(exclude_defaults=True)

        def chosen(edited: Values) -> Unattended | None:
            try:
                choices = checked(Unattended, "Not yet right", **edited)
                schedule = choices.watch(None).schedule
            except UserError as error:
                show_text(outlook, str(error), "error")
                return None
            times = ", ".join(map(time_text, schedule.after(time.time(), 3))) if schedule else ""
            outlook.setText(f"{schedule}. Next at {times}." if schedule else "Each new row is run as it comes.")
            set_role(outlook, "good")
            return choices

        def edited(given: Values, _: str) -> None:
            chosen(given)

        form = Form(Unattended, values, FormContext(), edited)
        keep = button("OK", lambda: chosen(form.values) and dialog.accept(), "primary")
        dialog.setLayout(column(form, outlook, None, row(None, button("Cancel", dialog.reject), keep), margin=14))
        dialog.setWindowTitle("Keep running")
        dialog.setMinimumWidth(520)
        chosen(values)
        if await accepted(dialog) and (choices := chosen(form.values)):
            self.choices, was_on = choices, self._task is not None
            self._rows.chosen.emit()
            await self.stopped()
            self.switch.setChecked(was_on)
            self._switched(was_on)
