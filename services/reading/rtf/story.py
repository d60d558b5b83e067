"""Gathers the runs of an RTF text into paragraphs and tables."""

from dataclasses import dataclass, field

from ..grid.markdown import document_table
from ..grid.table import MergedCells
from ..text_runs import TextRun, joined, paragraph, written


@dataclass
class Story:
    """Gathers the body of a document, or a header, a note or a text box."""

    blocks: list[str] = field(default_factory=list)
    runs: list[TextRun] = field(default_factory=list)
    label: str = ""
    # These notes and text boxes follow the paragraph or the table.
    asides: list[str] = field(default_factory=list)
    # Each cell of the row has its right edge, and whether it goes on from the cell above or to its left.
    edges: list[tuple[int, str]] = field(default_factory=list)
    _lines: list[str] = field(default_factory=list)
    _cells: list[str] = field(default_factory=list)
    _rows: list[tuple[list[str], list[tuple[int, str]]]] = field(default_factory=list)

    def end_paragraph(self, depth: int = 0, heading: int = 0, *, in_table: bool = False) -> None:
        text = paragraph(written(self.runs), self.label, depth, 0 if in_table else heading)
        self.runs, self.label = [], ""
        if in_table:
            self._lines.append(text)
            return
        if self._cells:
            self.end_row()
        self.blocks += [self._table(), *self._lines, text, *self.asides]
        self._lines, self._rows, self.asides = [], [], []

    def end_cell(self) -> None:
        self.end_paragraph(in_table=True)
        self._cells.append(joined(self._lines))
        self._lines = []

    def end_row(self) -> None:
        self._rows.append((self._cells, self.edges))
        self._cells = []

    def text(self) -> str:
        self.end_paragraph()
        return joined(self.blocks)

    def _table(self) -> str:
        """Return the table. A cell that spans columns is only wider than the others, so its edges tell its columns."""
        rows = [(cells, edges[: len(cells)]) for cells, edges in self._rows]
        most = max((edges for _, edges in rows), key=len, default=[])
        columns = {edge: at for at, (edge, _) in enumerate(most)}
        grid, spans, above = list[list[str]](), list[MergedCells](), dict[int, int]()
        for cells, edges in rows:
            line: list[str] = []
            for text, (edge, merge) in zip(cells, edges + [(0, "")] * len(cells), strict=False):
                width = max(columns.get(edge, 0) + 1 - len(line), 1)
                if merge == "clvmrg" and (at := above.get(len(line))) is not None:
                    spans[at] = spans[at]._replace(height=len(grid) + 1 - spans[at].row)
                elif merge == "clmrg" and spans:
                    spans[-1] = spans[-1]._replace(width=spans[-1].width + width)
                elif merge or width > 1:
                    above[len(line)] = len(spans)
                    spans.append(MergedCells(len(grid), len(line), 1, width))
                line += [text, *[""] * (width - 1)]
            grid.append(line)
        return document_table(grid, spans)
