"""Compares flows by all that can change what a run does. Positions, titles and notes cannot."""

from ..values.json_values import digest
from .flow import Flow

_SHOWN_ONLY = {"labels": True, "notes": True, "layout": True, "blocks": {"__all__": {"title"}}}
_FOR_READERS = dict.fromkeys(("name", "description", "opening_statement", "suggestions", "view"), True)


def behaviour_digest(flow: Flow) -> str:
    return digest(
        flow.model_dump(mode="json", exclude=_SHOWN_ONLY | _FOR_READERS | {"types": {"__all__": _SHOWN_ONLY}})
    )


def same_behaviour(one: Flow, other: Flow) -> bool:
    return one is other or behaviour_digest(one) == behaviour_digest(other)
