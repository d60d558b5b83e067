"""Says where a Dify file holds keys and passwords. They are taken out before anything is made from it."""

from collections.abc import Sequence
from typing import Any

from ...flows.sharing.finding_keys import Scrubber


class DifyScrubber(Scrubber):
    SENT = (
        *("url", "params", "headers", "body", "environment_variables", "conversation_variables", "code", "default"),
        *("tool_parameters", "tool_configurations", "agent_parameters"),
    )
    PROSE = (
        "prompt_template",
        "instruction",
        "answer",
        "template",
        "text",
        "desc",
        "memory",
        "features",
        "task_schema",
    )

    def is_reference(self, key: str, items: Sequence[Any]) -> bool:
        is_path = key == "value" and all(isinstance(item, str) for item in items)
        return is_path or key in ("value_selector", "selector", "file")

    def is_declared_secret(self, entry: dict[str, Any]) -> bool:
        """Tell whether a variable is declared secret. Dify exports its value only if it is asked to."""
        return entry.get("value_type") == "secret"

    def names_are_loose(self, key: str) -> bool:
        return key == "environment_variables"

    def has_header_lines(self, key: str, text: str) -> bool:
        return key in ("headers", "params") or (key == "data" and not text.lstrip().startswith(("{", "[")))
