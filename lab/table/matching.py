"""Matches each row of a batch with the same row of an earlier batch, whatever its place in the file."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from ...flows.journal.row_tries import RowTry
from ...flows.values.json_values import Values, as_text, digest
from ...services.reading.grid.header import column_key
from ..dataset.table import is_blank

# This maps the digest of each column's name to the digest of its cell.
Cells = dict[str, str]


@dataclass(slots=True)
class Match:
    cells: Cells
    # This is the digest of what the flow is given.
    given: str
    # The row's tries are kept under this key.
    row: str = ""
    # "same" means that the earlier row is this one. "alike" means that it gives the flow the same input, but differs in
    # other cells. "mended" means that it was left midway, and that this row may be its corrected form.
    how: Literal["new", "same", "alike", "mended"] = "new"
    earlier: str = ""


def cells_of(row: Values, columns: Sequence[str]) -> Cells:
    def text(value: Any) -> str:
        return "" if is_blank(value) else as_text(value).strip()

    return {digest(column_key(column))[:8]: digest(text(row.get(column)))[:16] for column in columns}


def match_rows(
    rows: Sequence[Match],
    earlier: Iterable[RowTry],
    left_midway: Sequence[RowTry],
    flow: str,
    *,
    alike_is_same: bool = False,
) -> None:
    """Fill in each row's keys. An earlier row stands for one row at most, so equal rows are each run."""
    taken: set[str] = set()
    for how, key, queue in _candidates(rows, earlier):
        while queue and queue[0].earlier:
            queue.popleft()
        if queue and key not in taken:
            taken.add(key)
            queue[0].how, queue[0].earlier = "same" if alike_is_same else how, key
    _match_mended([row for row in rows if not row.earlier], [each for each in left_midway if each.row not in taken])
    # A new row's key comes from its cells, so that another batch which has it too finds this one's run.
    taken |= {row.earlier for row in rows}
    numbers = defaultdict[str, Iterator[int]](count)
    for row in rows:
        content = digest([flow, row.cells, row.given])
        free = (key for number in numbers[content] if (key := f"{content}-{number}") not in taken)
        row.row = row.earlier if row.how in ("same", "mended") else next(free)


def _candidates(
    rows: Sequence[Match], earlier: Iterable[RowTry]
) -> list[tuple[Literal["same", "alike"], str, deque[Match]]]:
    """Return earlier rows, each with the rows that it may be, the surest first."""
    by_given = defaultdict[str, deque[Match]](deque)
    for row in rows:
        by_given[row.given].append(row)
    # Columns may have been added or removed, so rows are compared in those that both have.
    by_shared: dict[tuple[str, ...], dict[tuple[str, ...], deque[Match]]] = {}
    equal, agreeing, alike = [], [], []
    for each in earlier:
        cells = json.loads(each.cells)
        shared = tuple(column for column in rows[0].cells if column in cells)
        if shared not in by_shared:
            index = by_shared[shared] = defaultdict(deque)
            for row in rows if shared else ():
                key = tuple(row.cells[column] for column in shared)
                index[key].append(row)
                index[(*key, row.given)].append(row)
        key = tuple(cells[column] for column in shared)
        for found, how, queue in (
            (equal, "same", by_shared[shared].get((*key, each.given))),
            (agreeing, "same", by_shared[shared].get(key)),
            (alike, "alike", by_given.get(each.given)),
        ):
            if queue:
                found.append((how, each.row, queue))
    return [*equal, *agreeing, *alike]


def _match_mended(new: Sequence[Match], gone: Sequence[RowTry]) -> None:
    """Pair each row that has gone with a new one that has its rarest cell, or else with the first new one."""
    if not gone:
        return
    holders, frequency = defaultdict[object, deque[Match]](deque), Counter[object]()
    for row in new:
        for cell in (*row.cells.items(), None):
            holders[cell].append(row)
            frequency[cell] += 1

    def shared_cells(each: RowTry) -> list[object]:
        return sorted((cell for cell in json.loads(each.cells).items() if frequency[cell]), key=frequency.__getitem__)

    for each in sorted(gone, key=lambda each: not shared_cells(each)):
        for queue in (holders[cell] for cell in (*shared_cells(each), None)):
            while queue and queue[0].earlier:
                queue.popleft()
            if queue:
                queue[0].how, queue[0].earlier = "mended", each.row
                break
