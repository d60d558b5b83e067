"""Stand-ins for hosted models: the Responses protocol, and the providers' published rules for schemas and names."""

import json
import os
import re

from providers import calling, refusal
from scripted import Plain, Stream

from promptblocks.services.settings.named_models import save_model
from promptblocks.services.settings.store import ModelSettings


def use(bench, monkeypatch, key="", **settings):
    for name in ("OPENAI_BASE_URL", "PROMPTBLOCKS_MODEL"):
        monkeypatch.delenv(name, raising=False)
    save_model(bench.settings_file, "mine", ModelSettings(**{"model": "m"} | settings), key, make_default=True)
    bench.reload_settings()


def standing_in_for(host, endpoint, monkeypatch):
    """Gives an address at that host. Its requests go to the scripted endpoint, as to a proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", endpoint.url.removesuffix("/v1"))
    return f"http://{host}/v1"


def warnings_of(*records):
    return [warning for record in records for step in record.steps for warning in step.outcome.warnings or ()]


def completion(usage, model="m", text="ok"):
    return Plain(200, {"model": model, "usage": usage, "choices": [{"message": {"content": text}}]})


def thought(number):
    return {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed{number}"}


def said(text):
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def called(name, arguments, number=0):
    item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"id{number}", "name": name}
    return item | {"arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}


def whole_response(*items, **more):
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return {"object": "response", "model": "m", "status": "completed", "output": list(items), "usage": usage, **more}


def events(*sent):
    return Stream([f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in sent], finish=None)


def response(*items, **more):
    sent = [{"type": "response.created", "response": whole_response(status="in_progress")}]
    for item in items:
        text = item["content"][0]["text"] if item["type"] == "message" else ""
        sent += [{"type": "response.output_text.delta", "delta": piece} for piece in (text[:3], text[3:]) if piece]
        sent.append({"type": "response.output_item.done", "item": item})
    whole = whole_response(*items, **more)
    return events(*sent, {"type": f"response.{whole['status']}", "response": whole})


def answering(body, text):
    return response(said(text)) if "input" in body else text


def calling_back(body, name, arguments):
    return response(thought(0), called(name, arguments)) if "input" in body else calling((name, arguments))


def tools_in(body):
    return [tool.get("function", tool) for tool in body.get("tools", ())]


def schema_in(body):
    return (body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format", {})).get("schema")


def strictly(script):
    """Refuses what OpenAI, Anthropic or Gemini would, and hands the rest to the script."""

    def checked(body):
        return refusal(fault) if (fault := next(_faults(body), None)) else script(body)

    return checked


_OF_RESPONSES = {"model", "input", "store", "stream", "tools", "text", "include", "reasoning", "max_output_tokens"}
_OF_RESPONSES |= {"temperature", "top_p", "tool_choice"}
# What both OpenAI and Anthropic take in a strict schema.
_STRICT_KEYWORDS = {"type", "description", "enum", "properties", "required", "additionalProperties", "items", "anyOf"}
_REFUSED_IN_TOOLS = {"$ref", "$defs", "$schema", "const", "oneOf", "allOf", "prefixItems", "examples", "propertyNames"}


def _faults(body):
    if "input" in body:
        yield from (f"Unknown parameter: '{name}'." for name in body.keys() - _OF_RESPONSES)
        yield from _faults_of_items(body["input"])
        if body.get("max_output_tokens", 16) < 16:
            yield "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    if schema := schema_in(body):
        if schema.get("type") != "object" or "anyOf" in schema:
            yield "Invalid schema for response_format 'reply': schema must be a JSON Schema of 'type: \"object\"'."
        yield from (f"Invalid schema for response_format 'reply': {fault}" for fault in _strict_faults(schema, 1))
    for tool in tools_in(body):
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", tool["name"]):
            yield "Invalid function name. Must start with a letter or an underscore."
        if tool["parameters"].get("type") != "object" or tool["parameters"].keys() & {"anyOf", "enum", "not"}:
            yield "input_schema does not support oneOf, allOf, or anyOf at the top level"
        yield from (f"Invalid schema for function: {fault}" for fault in _tool_faults(tool["parameters"]))


def _faults_of_items(items):
    calls = {item["call_id"] for item in items if item["type"] == "function_call"}
    for before, item in zip([{}, *items], items, strict=False):
        if item["type"] == "reasoning" and "encrypted_content" not in item:
            yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false."
        if item["type"] == "function_call" and "id" in item and before.get("role") == "user":
            yield f"Item '{item['id']}' of type 'function_call' was provided without its required 'reasoning' item."
        if item["type"] == "function_call_output" and item["call_id"] not in calls:
            yield f"No tool call found for function call output with call_id {item['call_id']}."


def _inner(part):
    items = [part["items"]] if "items" in part else []
    return [*part.get("properties", {}).values(), *part.get("anyOf", ()), *items]


def _strict_faults(part, depth):
    yield from (f"'{key}' is not permitted." for key in part.keys() - _STRICT_KEYWORDS)
    if "type" not in part and "anyOf" not in part:
        yield "schema must have a 'type' key."
    if part.get("type") == "array" and "items" not in part:
        yield "array schema missing items."
    if part.get("type") == "object":
        if part.get("additionalProperties") is not False:
            yield "'additionalProperties' is required to be supplied and to be false."
        if part.get("required") != list(part["properties"]):
            yield "'required' is required to be supplied and to be an array including every key in properties."
    if any(re.search(r'["\n]', str(word)) for word in (*part.get("enum", ()), *part.get("properties", ()))):
        yield '" is not allowed in string literals for structured outputs (strict=true).'
    if depth > 10:
        yield "11 levels of nesting exceeds limit of 10."
    for each in _inner(part):
        yield from _strict_faults(each, depth + ("anyOf" not in part))


def _tool_faults(part):
    yield from (f'Unknown name "{key}": Cannot find field.' for key in part.keys() & _REFUSED_IN_TOOLS)
    if "array" in (kinds if isinstance(kinds := part.get("type"), list) else [kinds]) and "items" not in part:
        yield "array schema missing items."
    if not all(isinstance(choice, str) for choice in part.get("enum", ())):
        yield "Invalid value at 'enum[0]' (TYPE_STRING)."
    if r"\p" in part.get("pattern", ""):
        yield f"'{part['pattern']}' is not a 'regex'."
    if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in part.get("properties", ())):
        yield "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"
    for each in _inner(part):
        yield from _tool_faults(each)
