import os
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import encoding_for, one_line
from ..flows.values.json_values import as_text
from ..lab.dataset.files import read_dataset, write_dataset
from ..lab.dataset.table import Dataset
from ..lab.running.input_columns import add_run
from ..runtime.time_travel import load_run
from .options import AsJson, DatasetArgument, Force, NamedEncodings, Output, RunArgument, encodings_of, require_free
from .session import session
from .terminal import report, say_json, say_table, warn

commands = typer.Typer(help="See, convert and add to datasets.", no_args_is_help=True)


@commands.command()
def show(dataset: DatasetArgument, encoding: NamedEncodings = None, as_json: AsJson = False) -> None:
    """Print a dataset as it is read."""
    table = _read(dataset, encoding)
    if as_json:
        say_json(table.rows)
    else:
        rows = ([one_line(as_text(row.get(name, "")), 50) for name in table.columns] for row in table.rows)
        say_table([table.columns, *rows])


@commands.command()
def convert(dataset: DatasetArgument, output: Output, encoding: NamedEncodings = None, force: Force = False) -> None:
    """Write a dataset's rows in the format that FILE's ending names."""
    require_free(output, force)
    table = _read(dataset, encoding)
    write_dataset(table, output)


@commands.command()
def add(
    dataset: DatasetArgument,
    run: RunArgument,
    expected: Annotated[str | None, typer.Option(metavar="TEXT", help="The default is the run's output.")] = None,
    encoding: NamedEncodings = None,
) -> None:
    """Add a recorded run as a row. A file that is not there is made."""
    table = _read(dataset, encoding) if os.path.exists(dataset) else Dataset([])
    if table.partial:
        raise UserError(f"{dataset} holds more than its rows, which would be lost. Copy them with `dataset convert`.")
    with session() as terminal:
        add_run(table, load_run(terminal.workspace, run), expected)
    write_dataset(table, dataset)
    report(f"It is row {len(table.rows):,} of {dataset}.")


def _read(path: Path, encoding: list[str] | None) -> Dataset:
    table = read_dataset(path, encoding=encoding_for(path.name, encodings_of(encoding, path)))
    warn(table.notices)
    return table
