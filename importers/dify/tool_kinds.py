"""Chooses the block that does the work of a Dify tool, whether the tool is a node or in an agent's list."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...flows.values.json_values import Values
from ...nodes.prompting import IN_MESSAGE
from .fields import REFERENCE, Fields, exact_number, reference_to, selector_of

# These tables list each provider's tools. A provider is known by the last part of its id.
_READERS = {
    "jina": ("jina_reader",),
    "webscraper": ("webscraper",),
    "firecrawl": ("scrape",),
    "tavily": ("tavily_extract",),
    "spider": ("scraper_crawler",),
    "exa": ("exa_contents",),
}
_SEARCHES = {
    "duckduckgo": ("ddgo_search", "duckduckgo_search", "ddgo_news"),
    "searxng": ("searxng_search",),
    "tavily": ("tavily_search",),
    "google": ("google_search",),
    "bing": ("bing_web_search",),
    "brave": ("brave_search",),
    "serper": ("serper",),
    "searchapi": ("google_search_api", "google_news_api"),
    "websearch": ("web_search", "news_search", "scholar_search"),
    "jina": ("jina_search",),
    "exa": ("exa_search",),
    "bocha": ("BochaWebSearch",),
    "firecrawl": ("search",),
    "wikipedia": ("wikipedia_search",),
    "arxiv": ("arxiv_search",),
    "pubmed": ("pubmed_search",),
}
_TRANSLATORS = {
    "duckduckgo": ("ddgo_translate",),
    "google_translate": ("translate",),
    "baidu_translate": ("translate",),
}
_SITES = {"wikipedia": "wikipedia.org", "arxiv": "arxiv.org", "pubmed": "pubmed.ncbi.nlm.nih.gov"}
_COUNTS = ("max_results", "num_results", "count", "limit", "num")
_JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object")


@dataclass
class ToolUse:
    provider: str
    name: str
    # These are the tool's arguments and settings, with each variable as a reference.
    options: Values
    is_mcp: bool
    # These are the tool's descriptions of its arguments.
    schemas: list[Fields]
    _taken: set[str] = field(default_factory=set)

    def take(self, *names: str) -> Any:
        """Return the first of these options that is set, and mark them all as used."""
        self._taken.update(names)
        return next((self.options[name] for name in names if name in self.options), None)

    def fixed(self, *names: str) -> str:
        """Take an option as text, unless it is a variable: a setting cannot be one, so that stays among `left_out`."""
        name = next((name for name in names if name in self.options), "")
        return "" if not name or REFERENCE.search(str(self.options[name])) else str(self.take(name))

    @property
    def left_out(self) -> list[str]:
        unset = (False, "0", "false", "False", "None", "not_specified")
        return [name for name, value in self.options.items() if name not in self._taken and value not in unset]

    def is_among(self, table: dict[str, tuple[str, ...]]) -> bool:
        return self.name in table.get(self.provider, ())


class Counterpart(NamedTuple):
    type: str
    settings: Values
    # The keys are input pins. A value is None where the tool has none for that pin.
    arguments: Values
    notice: str = ""


def use_of(data: Fields, *option_keys: str) -> ToolUse:
    options = {name: plain_value(value) for key in option_keys for name, value in data.part(key).raw.items()}
    is_mcp = "mcp" in (data.get("provider_type"), data.get("type"))
    provider = data.text("provider_id") or data.text("provider_name")
    return ToolUse(
        provider if is_mcp else provider.rpartition("/")[2].removesuffix("_tool"),
        data.text("tool_name"),
        {name: value for name, value in options.items() if value not in (None, "", [])},
        is_mcp,
        data.parts("paramSchemas") or data.parts("schemas"),
    )


def plain_value(given: Any) -> Any:
    """Unwrap a value, which Dify wraps once or twice to give its origin. Return None if the model is to choose it."""
    while (
        isinstance(given, dict) and ("value" in given or "auto" in given) and given.keys() <= {"type", "value", "auto"}
    ):
        if given.get("auto"):
            return None
        if given.get("type") == "variable" and isinstance(given.get("value"), list):
            return reference_to(selector_of(given["value"])) if given["value"] else None
        given = given.get("value")
    return given


def counterpart(use: ToolUse) -> Counterpart | None:
    if use.is_mcp:
        return _mcp(use)
    if (use.provider, use.name) == ("time", "current_time"):
        settings = {
            "format": use.fixed("format") or "%Y-%m-%d %H:%M:%S %Z",
            "time_zone": use.fixed("timezone") or "UTC",
        }
        return Counterpart("Now", settings, {})
    if use.is_among(_READERS):
        notice = "It reads the page itself and runs no scripts. Allow the page's host, or any public host."
        return Counterpart(
            "ReadPage", {"timeout": 60, "fail_on_status": False}, {"Url": use.take("url", "urls")}, notice
        )
    if use.is_among(_SEARCHES):
        notice = "It searches through SearXNG. Name your instance with: promptblocks tools searxng ADDRESS"
        return Counterpart("WebSearch", _search(use), {IN_MESSAGE: use.take("query", "q")}, notice)
    if use.is_among(_TRANSLATORS):
        language, custom = use.take("translate_to", "dest", "to"), use.take("custom_dest")
        arguments = {
            IN_MESSAGE: use.take("query", "content", "q"),
            "language": custom if language == "custom" else language,
        }
        system = "Translate the user's text into the language with the code '{{language}}'. Reply with only that."
        settings = {"system": system, "environment": False, "images": False}
        notice = "Your default model translates, in place of the service that Dify called."
        return Counterpart("Basic", settings, arguments, notice)
    return None


def server_alias(name: str) -> str:
    return re.sub(r"^[^A-Za-z]+|[^A-Za-z0-9_-]", "", re.sub(r"[ ./]+", "-", name))[:30] or "server"


def how_to_add(server: str) -> str:
    return f"It needs the MCP server '{server}'. Set that up with: promptblocks tools add {server} --url ADDRESS"


def _mcp(use: ToolUse) -> Counterpart:
    kinds = {entry.text("name"): entry.text("type") for entry in use.schemas}
    names = dict.fromkeys([*kinds, *use.options])
    properties = {name: {"type": kinds[name]} if kinds.get(name) in _JSON_TYPES else {} for name in names}
    settings: Values = {"server": (server := server_alias(use.provider)), "tool": use.name}
    settings["input_schema"] = {"type": "object", "properties": properties}
    return Counterpart("MCP", settings, {name: use.take(name) for name in properties}, how_to_add(server))


def _search(use: ToolUse) -> Values:
    count = exact_number(use.fixed(*_COUNTS)) or (3 if use.provider in _SITES else 5)
    topic = f"{use.name} {use.fixed('topic', 'search_type')}".lower().replace("scholar", "science")
    period = use.fixed("time_range", "timelimit").lower()
    settings = {
        "count": min(max(int(count), 1), 50),
        "sites": [_SITES[use.provider]] if use.provider in _SITES else _domains(use.fixed("include_domains")),
        "without_sites": _domains(use.fixed("exclude_domains")),
        "category": next((kind for kind in ("news", "science", "images", "videos") if kind.rstrip("s") in topic), ""),
        "within": next((span for span in ("day", "week", "month", "year") if period in (span, span[0])), ""),
    }
    return {key: value for key, value in settings.items() if value}


def _domains(text: str) -> list[str]:
    return re.findall(r"[\w-]+(?:\.[\w-]+)+", text)
