"""Shows the state that the MCP servers in use report, such as that of their devices."""

from PySide6.QtWidgets import QTreeWidgetItem

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.values.json_values import as_text
from ..backend import Backend
from ..inspector.form import loosely
from ..theme import font, icon, theme
from ..widgets.basics import TableWidget, column
from .panel import Panel

_MAX_ROWS = 200


class Devices(Panel):
    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.table = TableWidget(["", ""], "Once a run has used an MCP server, the state that it reports shows here.")
        self.table.setColumnWidth(0, 240)
        self.setLayout(column(self.table))

    async def _load(self) -> None:
        servers, shown = self._backend.workspace.servers, {}
        for name in await self._backend.call(lambda: servers.connected):
            try:
                shown |= {
                    f"{name}: {title}": text for title, text in (await self._backend.run(servers.state(name))).items()
                }
            except UserError as error:
                shown[name] = str(error)
        self.table.clear()
        for title, text in shown.items():
            value = loosely(text)
            QTreeWidgetItem(
                self.table, [one_line(title), "" if isinstance(value, dict) else one_line(text, 200)]
            ).setFont(0, font(12, bold=True))
            for device, state in list(value.items())[:_MAX_ROWS] if isinstance(value, dict) else ():
                parts = state if isinstance(state, dict) else {"": state}
                item = QTreeWidgetItem(
                    self.table,
                    [one_line(device), one_line(", ".join(f"{k} {as_text(v)}".strip() for k, v in parts.items()), 200)],
                )
                item.setIcon(
                    0, icon("circle", theme.colours.active) if "on" in parts.values() else icon("circle-outline")
                )
