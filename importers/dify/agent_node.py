"""Converts the agent node, in which a model calls tools until it can answer."""

import json
import re
from contextlib import suppress
from urllib.parse import urlsplit

from ...common.errors import UserError
from ...flows.document.flow import free_name
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import variables
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from .fields import REFERENCE, Fields, exact_number, selector_of
from .model_nodes import alias_for, history_of
from .model_parameters import parameters_of
from .parts import ConvertedNode
from .placeholders import reason_for, tool_reason
from .tool_kinds import counterpart, how_to_add, plain_value, server_alias, use_of
from .tool_nodes import told_left_out

# This matches Dify's two strategies, and their namesakes in the plugins that add MCP servers to them.
_STRATEGY = re.compile(r"function[-_ ]?call|react", re.I)
_ARGUMENTS = {"WebSearch": {IN_MESSAGE: "What to search for."}, "ReadPage": {"Url": "The page's address."}}


def agent(part: ConvertedNode) -> None:
    data = part.node.data
    if not _STRATEGY.search(data.text("agent_strategy_name")):
        raise UserError(reason_for(part.node))
    given = Fields({name: plain_value(value) for name, value in data.part("agent_parameters").raw.items()}, "")
    system, prompt = part.templates(given.text("instruction"), given.text("query", "{{#sys.query#}}"))
    if "context" in variables(system, prompt) and (match := REFERENCE.fullmatch(as_text(given.get("context", "")))):
        part.read("context", selector_of([match[1]]))
    tools: list[Values] = []
    for entry in given.parts("tools"):
        if entry.flag("enabled"):
            tools.append(_tool(part, entry, [tool["name"] for tool in tools]))
    for server in (name for key, value in given.raw.items() if "mcp_server" in key for name in _servers_in(value)):
        tools.append({"type": "MCP", "settings": {"server": server}})
        part.notices.append(how_to_add(server))
    settings = {
        "prompt": prompt,
        "system": system,
        "model": alias_for(given.part("model").text("model")),
        "tools": tools,
    }
    # With a limit of one, Dify still calls the tools.
    rounds = max(2, int(exact_number(given.get("maximum_iterations")) or 3))
    settings |= {"max_rounds": rounds, "answer_at_limit": True, "environment": False, "images": False}
    settings |= {"value_style": "plain"} | history_of(data.part("memory"))
    part.add("Agent", settings | parameters_of(part, given.part("model").part("completion_params")))
    part.offer("text", OUT_MESSAGE)
    part.offer_empty("files", "json")


def _tool(part: ConvertedNode, entry: Fields, taken: list[str]) -> Values:
    use = use_of(entry, "parameters", "settings")
    description = entry.part("extra").text("description") or entry.text("tool_description")
    tool: Values = {"name": free_name(use.name or "tool", taken)} | (
        {"description": description} if description else {}
    )
    if (found := counterpart(use)) is None:
        asked = [schema.text("name") for schema in use.schemas if schema.text("form") == "llm"]
        reason = f"{tool_reason(entry, description)} It took {', '.join(asked) or 'no arguments'}, and gave text."
        settings = {"reason": f"{reason} Give this tool another type, such as HTTP or MCP, or remove it."}
        return tool | {"type": "Placeholder", "settings": settings | {"original": use.options}}
    fixed = {pin: value for pin, value in found.arguments.items() if value is not None}
    for pin in [pin for pin, value in fixed.items() if REFERENCE.search(as_text(value))]:
        part.notices.append(f"The model now chooses the {pin} of {use.name}, which was {fixed.pop(pin)}.")
    part.notices += filter(None, [found.notice and f"{use.name}: {found.notice}", told_left_out(use)])
    # An MCP server tells the agent of its tool's arguments itself.
    settings = {key: value for key, value in found.settings.items() if key != "input_schema" or fixed}
    asked = {pin: words for pin, words in _ARGUMENTS.get(found.type, {}).items() if pin not in fixed}
    optional = {"arguments": asked, "inputs": fixed}
    return tool | {"type": found.type, "settings": settings} | {key: value for key, value in optional.items() if value}


def _servers_in(value: object) -> list[str]:
    """Return server aliases for one address, or for a JSON object of servers. A flow keeps no server's address."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        named = value.get("mcpServers", value)
        return [server_alias(name) for name in named] if isinstance(named, dict) else []
    if not isinstance(value, str) or not value.strip():
        return []
    with suppress(ValueError):
        if host := urlsplit(value.strip()).hostname:
            return [server_alias(host)]
    return ["server"]
