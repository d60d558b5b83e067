"""Converts the nodes that call a tool or search a knowledge base."""

import re

from ...common.errors import UserError
from ...flows.values.json_values import as_text
from ...nodes.documents.passages import how_to_fill
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from .parts import TAKEN, ConvertedNode
from .placeholders import reason_for
from .tool_kinds import ToolUse, counterpart, use_of


def _hits(**keys: str) -> str:
    entries = ", ".join(f"{theirs!r}: hit[{ours!r}]" for theirs, ours in keys.items())
    return f"[{{{entries}}} for hit in hits]"


_WITH_CONTENT = _hits(title="title", url="url", content="snippet")
_WITH_LINK = _hits(title="title", link="url", snippet="snippet")
# These are the variables that each provider shapes in its own way, as Python over what our block gives.
_SEARCH_SHAPES = {
    "duckduckgo": {"json": _hits(title="title", href="url", body="snippet")},
    "searxng": {"json": _WITH_CONTENT},
    "tavily": {"json": f"[{{'results': {_WITH_CONTENT}}}]"},
    "google": {"json": f"[{{'organic_results': {_WITH_LINK}}}]"},
    "serper": {"json": f"[{{'organic': {_WITH_LINK}}}]"},
    "bing": {"json": "[{'organic': hits}]"},
    "jina": {"text": f"json.dumps({{'code': 200, 'data': {_WITH_CONTENT}}}, ensure_ascii=False)"},
}
_PAGE = "{'title': title, 'url': url, 'content': text}"
_PAGE_SHAPES = {
    "jina": {"text": f"json.dumps({{'code': 200, 'data': {_PAGE}}}, ensure_ascii=False)"},
    "webscraper": {"text": r"f'\nTITLE: {title}\nTEXT:\n\n{text}\n'"},
    "firecrawl": {"json": "[{'data': {'markdown': text, 'metadata': {'title': title, 'sourceURL': url}}}]"},
    "tavily": {"json": "[{'results': [{'url': url, 'raw_content': text}]}]"},
}
_PASSAGES = """[
            {
                'content': passage['text'],
                'title': passage['source'],
                'metadata': {'document_name': passage['source'], 'position': number},
            }
            for number, passage in enumerate(passages, 1)
        ]"""


def tool(part: ConvertedNode) -> None:
    use = use_of(part.node.data, "tool_configurations", "tool_parameters")
    if (found := counterpart(use)) is None:
        raise UserError(reason_for(part.node))
    for pin, value in found.arguments.items():
        if isinstance(value, str):
            part.read_text(pin, value)
        elif value is not None:
            part.give(pin, value)
    part.add(found.type, found.settings)
    part.offer("text", OUT_MESSAGE)
    if found.type == "WebSearch":
        part.offer("json", "Results")
        _reshape(part, use, _SEARCH_SHAPES.get(use.provider, {}), {"hits": "Results"})
    elif found.type == "ReadPage":
        shapes = {"json": f"[{_PAGE}]"} | _PAGE_SHAPES.get(use.provider, {})
        _reshape(part, use, shapes, {"title": "Title", "url": "Address", "text": OUT_MESSAGE})
    elif found.type == "MCP" and "json" in part.wanted:
        part.reshape({"json": "[] if result is None else [result]"}, {"result": "Result"})
    part.offer_empty("files", "json")
    part.notices += filter(None, [found.notice, told_left_out(use)])


def told_left_out(use: ToolUse) -> str:
    return f"These options of {use.name} are left out: {', '.join(use.left_out)}." if use.left_out else ""


def _reshape(part: ConvertedNode, use: ToolUse, shapes: dict[str, str], inputs: dict[str, str]) -> None:
    """Add a block for the provider's shapes, where code needs them. A model or a person reads our own just as well."""
    missing = [variable for variable in part.wanted if (variable,) not in part.outputs]
    needed = {variable: code for variable, code in shapes.items() if part.wanted.get(variable) or variable in missing}
    part.reshape(needed, inputs, "import json\n\n\n" if any("json." in code for code in needed.values()) else "")
    for variable in (name for name, exact in part.wanted.items() if exact and name not in shapes):
        part.notices.append(f"Its {variable} is not laid out as that of {use.name} was. Check the blocks that read it.")


def knowledge_retrieval(part: ConvertedNode) -> None:
    data = part.node.data
    first, *others = list(dict.fromkeys(map(_collection_for, data.texts("dataset_ids")))) or ["knowledge"]
    top = data.part("multiple_retrieval_config").number("top_k", 4) if data.text("retrieval_mode") != "single" else 4
    part.read(IN_MESSAGE, data.selector("query_variable_selector"), "name")
    part.add(
        "Retrieve", {"collection": first, "count": min(max(int(top), 1), 200)} | ({"others": others} if others else {})
    )
    part.offer("result", "Passages")
    if part.wanted.get("result"):
        part.reshape({"result": _PASSAGES}, {"passages": "Passages"})
        part.onward[part.name] = ["Output", "NothingFound"]
    else:
        part.exits = {TAKEN: ["Output", "NothingFound"]}
    part.notices += [f"It searches the collection '{name}'. {how_to_fill(name)}" for name in (first, *others)]
    if as_text(data.get("metadata_filtering_mode", "disabled")) != "disabled":
        part.notices.append("Its filter by metadata is left out.")


def _collection_for(dataset: str) -> str:
    """Name a collection after a knowledge base's id, which is all the file has, so flows that shared one share it."""
    return f"knowledge-{re.sub(r'[^A-Za-z0-9]', '', dataset)[:8]}"
