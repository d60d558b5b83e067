"""Shows beside the table the chosen cell, what can be done with it, and its row's source."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ....common.text import one_line
from ....flows.values.json_values import as_text
from ...backend import Backend
from ...widgets.basics import button, column, icon_button, label, row, show_text
from .rows import TableRows
from .source_view import SourceView


class CellPane(QWidget):
    def __init__(self, backend: Backend, rows: TableRows) -> None:
        super().__init__()
        self._rows, self._index, self._column = rows, 0, ""
        self.title, self.note = label(role="name"), label(role="hint")
        self.source = SourceView(backend, Qt.Orientation.Vertical)
        spawn = backend.spawn
        self.opener = button("Open the step", lambda: spawn(rows.open_step(self._index, self._column)), "link")
        self.keeper = button("Keep as a case", lambda: spawn(rows.keep_as_case(self._index)), "link")
        self.teacher = button(
            "Use as an example", lambda: spawn(rows.use_as_example(self._index, self._column)), "link"
        )
        self.undoer = button("Take the correction back", lambda: rows.take_back(self._index, self._column), "link")
        heading = row(self.title, icon_button("close", "Close the source", self.hide))
        heading.setStretch(0, 1)
        links = (row(self.opener, self.keeper, None, spacing=10), row(self.teacher, self.undoer, None, spacing=10))
        layout = column(heading, self.note, *links, self.source, spacing=3)
        layout.setStretchFactor(self.source, 1)
        self.setLayout(layout)
        self.hide()

    def show_cell(self, index: int, column: str | None) -> None:
        results = self._rows.results
        self._index, self._column = index, column or ""
        found, is_corrected = results.rows[index], column in results.corrections.get(index, ())
        self.title.setText(one_line(results.source.title(index), 80))
        if is_corrected:
            made = found.cells.get(self._column, found.output)
            show_text(self.note, f"Corrected. The flow gave: {one_line(as_text(made), 200) or 'nothing'}", "hint")
        elif found.error:
            show_text(self.note, one_line(found.error, 400), "error")
        else:
            doubts = found.doubts or {}
            show_text(self.note, (doubts.get(self._column) or "\n".join(doubts.values()))[:400], "warning")
        for link in (self.opener, self.keeper):
            link.setVisible(bool(found.run))
        self.teacher.setVisible(is_corrected and bool(found.run))
        self.undoer.setVisible(is_corrected)
        self.source.show_row(results, index)
        self.source.mark(self._column.rpartition(".")[2])
