"""The nodes that compare values. Their conditions become Python that a person can go on editing."""

import math

from ...common.errors import UserError
from .fields import REFERENCE, Fields, selector_of
from .parts import Part

_COMPARISONS = {
    "contains": "{b} in ({a} or [])",
    "not contains": "{b} not in ({a} or [])",
    "start with": "({a} or '').startswith({b})",
    "end with": "({a} or '').endswith({b})",
    **dict.fromkeys(("is", "="), "{a} == {b}"),
    **dict.fromkeys(("is not", "≠", "!="), "{a} not in ({b}, None)"),
    **{sign: f"({{a}} is not None and {{a}} {sign} {{b}})" for sign in (">", "<", ">=", "<=")},
    "≥": "({a} is not None and {a} >= {b})",
    "≤": "({a} is not None and {a} <= {b})",
    "empty": "not {a}",
    "not empty": "bool({a})",
    **dict.fromkeys(("null", "is null", "not exists"), "{a} is None"),
    **dict.fromkeys(("not null", "is not null", "exists"), "{a} is not None"),
    "in": "(bool({a}) and {a} in {b})",
    "not in": "(not {a} or {a} not in {b})",
    "all of": "all(item in ({a} or []) for item in {b})",
}
_NUMERIC = ("=", "≠", "!=", ">", "<", ">=", "<=", "≥", "≤")


def if_else(part: Part) -> None:
    data, conditions, part.exits = part.node.data, [], {}
    for number, case in enumerate(data.parts("cases") or [data], 1):  # older files have their one case in the node
        tests = [
            _test(part, part.pin_for(c.selector("variable_selector"), "null"), c) for c in case.parts("conditions")
        ]
        conditions.append({"name": f"Case{number}" if conditions else "Then", "condition": _joined(case, tests)})
        part.exits[case.text("case_id", case.text("id", "true"))] = [conditions[-1]["name"]]
    part.exits["false"] = ["Else"]
    part.add("If", {"condition": conditions[0]["condition"]} | ({"else_ifs": conditions[1:]} if conditions[1:] else {}))


def list_operator(part: Part) -> None:
    data, lines = part.node.data, ["items = items or []"]
    part.read("items", data.selector("variable"))
    filtering, picking, ordering, limit = (data.part(key) for key in ("filter_by", "extract_by", "order_by", "limit"))
    for condition in filtering.parts("conditions") if filtering.flag("enabled") else ():
        lines.append(f"items = [item for item in items if {_test(part, _member('item', condition), condition)}]")
    if picking.flag("enabled"):
        lines.append(f"items = [items[int({_text(part, picking.text('serial', '1'))}) - 1]] if items else []")
    if ordering.flag("enabled"):
        key, reverse = _member("item", ordering), ordering.text("value") == "desc"
        lines.append(f"items = sorted(items, key=lambda item: {key}, reverse={reverse})")
    if limit.flag("enabled") and limit.number("size", -1) >= 0:
        lines.append(f"items = items[:{int(limit.number('size', 0))}]")
    lines.append("first, last = (items[0], items[-1]) if items else (None, None)")
    lines.append("return {'result': items, 'first_record': first, 'last_record': last}")
    outputs = ["result", "first_record", "last_record"]
    code = "\n    ".join([f"def main({', '.join(read.pin for read in part.reads)}):", *lines]) + "\n"
    part.add("Python", {"code": code, "outputs": outputs})
    for name in outputs:
        part.offer(name, name)


def _member(name: str, entry: Fields) -> str:
    return f"{name}.get({entry.text('key')!r})" if entry.text("key") else name


def _joined(case: Fields, tests: list[str]) -> str:
    either = case.text("logical_operator", "and") == "or"
    return (" or " if either else " and ").join(tests) or str(not either)


def _test(part: Part, subject: str, condition: Fields) -> str:
    operator, within = condition.text("comparison_operator"), condition.part("sub_variable_condition")
    if operator not in _COMPARISONS:
        raise UserError(f"Its comparison '{operator}' is not known.")
    if operator in ("contains", "not contains", "all of") and within.parts("conditions"):
        return f"({_joined(within, [_of_files(part, subject, entry) for entry in within.parts('conditions')])})"
    pattern = _COMPARISONS[operator]
    return pattern.format(a=subject, b=_expected(part, condition, operator) if "{b}" in pattern else "")


def _of_files(part: Part, files: str, condition: Fields) -> str:
    """Dify asks a denial of every file, and anything else of any one, whatever the outer comparison is."""
    quantifier = "all" if "not" in condition.text("comparison_operator") else "any"
    return f"{quantifier}({_test(part, _member('file', condition), condition)} for file in {files} or [])"


def _expected(part: Part, condition: Fields, operator: str) -> str:
    value = condition.get("value", "")
    if isinstance(value, list | bool):
        return repr(value)
    text = condition.text("value")
    if "boolean" in condition.text("varType"):
        return str(text.lower() in ("true", "1"))
    if condition.text("key") == "extension" and text and not text.startswith((".", "{{")):
        text = f".{text}"
    if operator not in _NUMERIC:
        return _text(part, text)
    if REFERENCE.search(text):
        return f"float({_text(part, text)})"
    number = Fields({"value": text or "nan"}, "").number("value", math.nan, limit=math.inf)
    return repr(int(number) if number.is_integer() else number)


def _text(part: Part, text: str) -> str:
    pieces = [
        f"str({part.pin_for(selector_of([piece]), 'name')})" if index % 2 else repr(piece)
        for index, piece in enumerate(REFERENCE.split(text))
        if piece
    ]
    return f"({' + '.join(pieces)})" if pieces[1:] else "".join(pieces) or "''"
