"""Fills in and checks the path of a file that a block reads or writes."""

from collections.abc import Iterator
from pathlib import PurePath

from ...common.errors import UserError
from ...flows.blocks.step import Step
from ...flows.values.templates import BUILT_IN, PLACEHOLDER, variables
from ...services.files.folder import checked_path
from ...services.files.writer import TABLE_SUFFIXES
from ..prompting import filled


def path_of(step: Step, template: str, *, of_table: bool = False) -> str:
    for name in variables(template):
        if name not in BUILT_IN and step.inputs.get(name) in (None, ""):
            raise UserError(f"The path needs {{{{{name}}}}}, which has no value.")
    return _checked(filled(template, step), of_table)


def path_faults(template: str, *, of_table: bool = False) -> Iterator[str]:
    """Yield what is wrong with a path's template, whatever its variables hold."""
    is_ending_known = not template.strip().endswith("}}")
    try:
        _checked(PLACEHOLDER.sub("x", template), of_table and is_ending_known)
    except UserError as error:
        yield str(error)


def _checked(path: str, of_table: bool) -> str:
    path = checked_path(path)
    if of_table and PurePath(path).suffix.lower() not in TABLE_SUFFIXES:
        raise UserError(f"Cannot tell which format {path} has. End its name with one of {', '.join(TABLE_SUFFIXES)}.")
    return path
