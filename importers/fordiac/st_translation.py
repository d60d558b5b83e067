"""Translates Structured Text algorithms and guards to the sandbox's Python."""

import ast
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from textwrap import indent
from typing import Any

from ...common.errors import UserError
from ...flows.document.flow import free_name
from ...nodes.code.python_source import python_name
from .data_types import DataType, data_type
from .st_expressions import Expressions
from .st_functions import Expression, as_type
from .st_parser import parse, value_of

_BUILT_IN = {"abs", "bool", "float", "int", "isinstance", "len", "list", "math", "max", "min", "range", "round", "str"}


def algorithm(text: str, variables: Mapping[str, DataType]) -> str:
    return _tidied(lambda: _Statements(variables).algorithm(*parse(text, "algorithm").children), variables)


def guard(text: str, variables: Mapping[str, DataType]) -> str:
    return _tidied(lambda: _Statements(variables).values.condition(parse(text, "guard").children[0]), variables)


def require_no_hiding(code: str, variables: Mapping[str, DataType]) -> None:
    """Refuse a variable whose name would shadow a Python function that the translated code uses."""
    for node in ast.walk(ast.parse(code)):
        used = node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Attribute) else None
        if isinstance(used, ast.Name) and used.id in variables and (used.id in _BUILT_IN or used.id[0] == "_"):
            raise UserError(f"the variable {used.id} has the name of a function that the translation needs; rename it")


def _tidied(translate: Callable[[], str], variables: Mapping[str, DataType]) -> str:
    try:
        code = ast.unparse(ast.parse(translate()))
    except (RecursionError, MemoryError, SyntaxError) as error:
        raise UserError("it nests too deep") from error
    require_no_hiding(code, variables)
    return code


class _Statements:
    def __init__(self, variables: Mapping[str, DataType]) -> None:
        self.values = Expressions({name.upper(): (python_name(name), kind) for name, kind in variables.items()})
        self._globals = [python_name(name) for name in variables]
        self._numbers = count(1)
        self._loops = 0
        self._returns = False

    def algorithm(self, *parts: Any) -> str:
        *_, temporaries, block = parts
        lines = [line for declaration in temporaries.children for line in self._declared(*declaration.children)]
        body = "\n".join([*lines, *self._lines(block)])
        if not self._returns:
            return body
        shared = f"global {', '.join(self._globals)}\n" if self._globals else ""
        return f"def _algorithm():\n{indent(shared + body, '    ')}\n_algorithm()"

    def _declared(self, names: Any, size: Any, type_name: str, initial: Any) -> Iterator[str]:
        kind = data_type(type_name, "..".join(str(value_of(end)) for end in size.children) if size else "")
        if initial is None or initial.data == "array":
            value = repr(kind.blank if initial is None else kind.fitted(value_of(initial)))
        else:
            value = _stored(self.values.of(initial), Expression("", kind.name, bounds=kind.bounds))
        for name in names.children:
            taken = {*_BUILT_IN, *self._globals, *(python for python, _ in self.values.variables.values())}
            python = free_name(python_name(str(name)), taken)
            self.values.variables[name.upper()] = (python, kind)
            yield f"{python} = {value}"

    def _lines(self, block: Any) -> list[str]:
        return [getattr(self, f"_{statement.data}")(*statement.children) for statement in block.children]

    def _under(self, heading: str, block: Any, *first: str) -> str:
        is_loop = heading.startswith(("for", "while"))
        self._loops += is_loop
        lines = [*first, *self._lines(block)] or ["pass"]
        self._loops -= is_loop
        return f"{heading}:\n" + indent("\n".join(lines), "    ")

    def _assignment(self, place: Any, value: Any) -> str:
        target = self.values.of(place)
        return f"{target.code} = {_stored(self.values.of(value), target)}"

    def _choice(self, *parts: Any) -> str:
        return self._branches(parts, self.values.condition)

    def _cases(self, selector: Any, *parts: Any) -> str:
        name = f"_case{next(self._numbers)}"

        def matches(labels: Any) -> str:
            ranges = ([repr(value_of(end)) for end in label.children] for label in labels.children)
            return " or ".join(f" <= {name} <= ".join(ends) if ends[1:] else f"{name} == {ends[0]}" for ends in ranges)

        return f"{name} = {self.values.of(selector).code}\n{self._branches(parts, matches)}"

    def _branches(self, parts: tuple[Any, ...], condition: Callable[[Any], str]) -> str:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        lines = [
            self._under(f"{'elif' if i else 'if'} {condition(test)}", block) for i, (test, block) in enumerate(pairs)
        ]
        return "\n".join([*lines, self._under("else", parts[-1])] if len(parts) % 2 else lines)

    def _counted_loop(self, name: str, first: Any, last: Any, stride: Any, block: Any) -> str:
        start, end = self.values.of(first).code, self.values.of(last).code
        by, variable = "1" if stride is None else self.values.of(stride).code, self.values.named(name).code
        rest = f"{end} + 1" if stride is None else f"{end} + (1 if {by} > 0 else -1), {by}"
        # As in C, which 4diac generates: a loop that runs out leaves its variable one stride past the last.
        loop, rounds = f"_range{next(self._numbers)}", f"range({start}, {rest})"
        past = f"else:\n    {variable} = {loop}[-1] + {by} if {loop} else {start}"
        return f"{loop} = {rounds}\n{self._under(f'for {variable} in {loop}', block)}\n{past}"

    def _while_loop(self, test: Any, block: Any) -> str:
        return self._under(f"while {self.values.condition(test)}", block)

    def _repeat_loop(self, block: Any, test: Any) -> str:
        # The test stays in the heading, so that CONTINUE reaches it.
        first = f"_first{next(self._numbers)}"
        heading = f"while {first} or not {self.values.condition(test)}"
        return f"{first} = True\n{self._under(heading, block, f'{first} = False')}"

    def _leave(self) -> str:
        return self._in_loop("EXIT", "break")

    def _go_on(self) -> str:
        return self._in_loop("CONTINUE", "continue")

    def _in_loop(self, word: str, python: str) -> str:
        if not self._loops:
            raise UserError(f"{word} stands outside a loop")
        return python

    def _finish(self) -> str:
        self._returns = True
        return "return"

    def _bare_call(self, call: Any) -> str:
        raise UserError(f"the call of {call.children[0]} is not supported")


def _stored(value: Expression, target: Expression) -> str:
    if bool(value.bounds) != bool(target.bounds) and not (value.type + target.type).count("ANY"):
        raise UserError("an array and a single value cannot be assigned to one another")
    if value.bounds and target.bounds and value.bounds != target.bounds:
        raise UserError("an array can be assigned only to one with the same bounds")
    return f"list({value.code})" if value.bounds else as_type(value, target.type)
