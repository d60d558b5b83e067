"""Changes a conversation's variables. A step records its change, so that any moment's values can be rebuilt."""

from typing import Literal

from .json_values import Values, copied

# A variable whose name starts with this ends with its run.
LOCAL = "/"
Change = Literal["set", "append", "clear"]


def apply_changes(variables: Values, changes: list[Values]) -> None:
    for change in changes:
        name, value = change["name"], copied(change["value"])
        if change["change"] == "clear":
            variables.pop(name, None)
        elif change["change"] == "append" and isinstance(variables.get(name), list):
            variables[name].append(value)
        else:
            variables[name] = value if change["change"] == "set" else [value]


def lasting(variables: Values) -> Values:
    return {name: value for name, value in variables.items() if not name.startswith(LOCAL)}
