"""Defines the sheets and workbooks that every kind of spreadsheet is read into."""

from bisect import bisect_left
from dataclasses import dataclass, field

from ....common.errors import UserError
from ..contents import Contents, DocumentPart, Omissions, require_short
from ..formatting.shown import CellText
from ..grid.markdown import markdown_table
from ..grid.separated import Line
from ..grid.table import MergedCells
from ..text_runs import joined

MAX_CELLS = 50_000_000


@dataclass
class Sheet:
    title: str
    is_active: bool = False
    # These are the cells that are not blank, by row and column. Both count from 0.
    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    merged: list[MergedCells] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    # These are the addresses of the formulas that were saved without a result.
    uncalculated: list[str] = field(default_factory=list)
    # These are the text boxes, charts and notes, as Markdown.
    asides: list[str] = field(default_factory=list)

    def put(self, row: int, column: int, text: str) -> None:
        if text.strip():
            self.cells.setdefault(row, {})[column] = text

    def grid(self, name: str) -> tuple[list[Line], list[MergedCells]]:
        """Return the rows and the merged cells, without empty columns. Empty rows in a run become one."""
        columns = sorted({column for cells in self.cells.values() for column in cells})
        require_few_cells(name, len(self.cells) * len(columns))
        lines: list[Line] = []
        for row in sorted(self.cells):
            if lines and lines[-1].number < row:
                lines.append(Line(row, [""] * len(columns)))
            lines.append(Line(row + 1, [self.cells[row].get(column, "") for column in columns]))
        rows, spans = [line.number - 1 for line in lines], []
        for row, column, height, width in self.merged:
            if column in self.cells.get(row, ()):
                top, left = bisect_left(rows, row), bisect_left(columns, column)
                size = bisect_left(rows, row + height) - top, bisect_left(columns, column + width) - left
                spans.append(MergedCells(top, left, *size))
        return lines, spans

    def notices(self, name: str) -> list[str]:
        notices = []
        if self.uncalculated:
            notices.append(
                f"{name}: the formula in {self.uncalculated[0]} of '{self.title}' has no saved result, so the formula "
                "itself is read. Save the file once in a spreadsheet program."
            )
        if hidden := sorted(self.hidden_rows.intersection(self.cells)):
            others = f" and {len(hidden) - 1:,} more" if hidden[1:] else ""
            notices.append(
                f"{name}: row {hidden[0] + 1}{others} of '{self.title}' is hidden or filtered out, and is read all "
                "the same. To leave it out, delete it."
            )
        return notices


@dataclass
class Workbook:
    # Hidden sheets are left out.
    sheets: list[Sheet]
    omissions: Omissions
    # This is the program or the person that saved the workbook last.
    author: str = ""


def require_few_cells(name: str, count: int) -> None:
    if count > MAX_CELLS:
        raise UserError(f"{name} has a sheet of more than the limit of {MAX_CELLS:,} cells.")


def address(row: int, column: int) -> str:
    letters, column = "", column + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def as_document(name: str, book: Workbook) -> Contents:
    parts, length = [], 0
    for sheet in book.sheets:
        lines, spans = sheet.grid(name)
        require_short(name, length := length + sum(len(cell) + 3 for line in lines for cell in line.cells))
        if text := joined([markdown_table([list(map(_told, line.cells)) for line in lines], spans), *sheet.asides]):
            parts.append(DocumentPart(f"## {sheet.title}\n\n{text}", None, f"sheet {sheet.title}", "markdown"))
    return Contents(
        parts, [notice for sheet in book.sheets for notice in sheet.notices(name)] + book.omissions.notices(name)
    )


def _told(cell: str) -> str:
    is_doubtful = isinstance(cell, CellText) and cell.iso and not cell.startswith(cell.iso[:10])
    return f"{cell} ({cell.iso})" if is_doubtful and isinstance(cell, CellText) else cell
