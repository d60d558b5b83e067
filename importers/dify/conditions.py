"""Converts the nodes that compare values. Their conditions become Python that a person can go on editing."""

from collections.abc import Callable

from ...common.errors import UserError
from ...common.text import one_line
from .fields import REFERENCE, Fields, Selector, exact_number, selector_of
from .parts import ConvertedNode, Missing, block_name

# Such a function names the pin on which a condition gets a value.
PinFor = Callable[[Selector, Missing], str]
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
_WORDS = {
    **{operator: f"is {operator}" for operator in ("empty", "not empty", "null", "not null", "in", "not in")},
    **{"start with": "starts with", "end with": "ends with", "not contains": "lacks", "not exists": "is missing"},
    **{"all of": "has all of", "=": "is", "!=": "is not", ">=": "≥", "<=": "≤"},
}
_NUMERIC = ("=", "≠", "!=", ">", "<", ">=", "<=", "≥", "≤")


def if_else(part: ConvertedNode) -> None:
    data, conditions, part.exits = part.node.data, [], {}
    for case in data.parts("cases") or [data]:  # Older files have their one case in the node.
        words, code = condition_of(part.pin_for, case, "conditions")
        # The card shows only the first condition, so the exits of the others say theirs.
        name = block_name(one_line(words, 40), {"Then", "Else", "Error", *(entry["name"] for entry in conditions)})
        conditions.append({"name": name if conditions else "Then", "condition": f"# {words}\n{code}"})
        part.exits[case.text("case_id", case.text("id", "true"))] = [conditions[-1]["name"]]
    part.exits["false"] = ["Else"]
    part.add("If", {"condition": conditions[0]["condition"]} | ({"else_ifs": conditions[1:]} if conditions[1:] else {}))


def condition_of(pin_for: PinFor, case: Fields, key: str) -> tuple[str, str]:
    """Return a case's condition in words, and as Python."""
    words, tests = [], []
    for entry in case.parts(key):
        subject = pin_for(entry.selector("variable_selector"), "null")
        tests.append(_test(pin_for, subject, entry))
        words.append(_in_words(pin_for, subject, entry))
    return one_line(_joined(case, words), 200), _joined(case, tests)


def _in_words(pin_for: PinFor, subject: str, condition: Fields) -> str:
    operator, value = condition.text("comparison_operator"), condition.get("value", "")
    if "{b}" not in _COMPARISONS.get(operator, ""):
        return f"{subject} {_WORDS.get(operator, operator)}"
    if (within := condition.part("sub_variable_condition")).parts("conditions"):
        files = [_in_words(pin_for, entry.text("key"), entry) for entry in within.parts("conditions")]
        return f"{subject} has a file whose {_joined(within, files)}"
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    text = REFERENCE.sub(lambda match: pin_for(selector_of([match[1]]), "name"), text)
    return f"{subject} {_WORDS.get(operator, operator)} {text or 'nothing'}"


def list_operator(part: ConvertedNode) -> None:
    data, lines = part.node.data, ["items = items or []"]
    part.read("items", data.selector("variable"))
    filtering, picking, ordering, limit = (data.part(key) for key in ("filter_by", "extract_by", "order_by", "limit"))
    for condition in filtering.parts("conditions") if filtering.flag("enabled") else ():
        lines.append(
            f"items = [item for item in items if {_test(part.pin_for, _member('item', condition), condition)}]"
        )
    if picking.flag("enabled"):
        lines.append(f"items = [items[int({_text(part.pin_for, picking.text('serial', '1'))}) - 1]] if items else []")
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


def _test(pin_for: PinFor, subject: str, condition: Fields) -> str:
    operator, within = condition.text("comparison_operator"), condition.part("sub_variable_condition")
    if operator not in _COMPARISONS:
        raise UserError(f"Its comparison '{operator}' is not known.")
    if operator in ("contains", "not contains", "all of") and within.parts("conditions"):
        return f"({_joined(within, [_of_files(pin_for, subject, entry) for entry in within.parts('conditions')])})"
    pattern = _COMPARISONS[operator]
    return pattern.format(a=subject, b=_expected(pin_for, condition, operator) if "{b}" in pattern else "")


def _of_files(pin_for: PinFor, files: str, condition: Fields) -> str:
    """Return a test of files. Whatever the outer comparison, Dify applies a negation to all, and the rest to any."""
    quantifier = "all" if "not" in condition.text("comparison_operator") else "any"
    return f"{quantifier}({_test(pin_for, _member('file', condition), condition)} for file in {files} or [])"


def _expected(pin_for: PinFor, condition: Fields, operator: str) -> str:
    value = condition.get("value", "")
    if isinstance(value, list | bool):
        return repr(value)
    text = condition.text("value")
    if "boolean" in condition.text("varType"):
        return str(text.lower() in ("true", "1"))
    if condition.text("key") == "extension" and text and not text.startswith((".", "{{")):
        text = f".{text}"
    if operator not in _NUMERIC:
        return _text(pin_for, text)
    if REFERENCE.search(text):  # A whole number skips float(), which would cost a long one its digits.
        spelled = _text(pin_for, text)
        return f"(int({spelled}) if {spelled}.strip().lstrip('-').isdigit() else float({spelled}))"
    if (number := exact_number(text)) is None:
        raise UserError(f"It compares a number with '{one_line(text, 40)}'.")
    return repr(number)


def _text(pin_for: PinFor, text: str) -> str:
    pieces = [
        f"str({pin_for(selector_of([piece]), 'name')})" if index % 2 else repr(piece)
        for index, piece in enumerate(REFERENCE.split(text))
        if piece
    ]
    return f"({' + '.join(pieces)})" if pieces[1:] else "".join(pieces) or "''"
