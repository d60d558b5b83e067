"""The nodes that ask a model."""

import re

from ...flows.document.flow import free_name
from ...flows.document.templates import variables
from ...flows.document.values import Values, ValueType
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from ...runtime.conversation import MAX_TURNS
from .fields import Fields
from .parts import Part, Source, block_name, pin_name
from .plain_nodes import jinja_block

_PARAMETERS = ("top_p", "frequency_penalty", "presence_penalty", "stop", "seed", "reasoning_effort")
_FIELD_TYPES: dict[str, tuple[ValueType, object]] = {
    "number": ("number", 0),
    "bool": ("boolean", False),
    "boolean": ("boolean", False),
}


def alias_of(node_data: Fields) -> str:
    return re.sub(r"://|\.gguf$", "-", node_data.part("model").text("name").strip(), flags=re.I)


def llm(part: Part) -> None:
    data = part.node.data
    memory, is_completion = data.part("memory"), isinstance(data.get("prompt_template"), dict)
    entries = [data.part("prompt_template")] if is_completion else data.parts("prompt_template")
    texts = [entry.text("text") * (entry.text("edition_type") != "jinja2") for entry in entries]
    *texts, query = part.templates(
        *texts, (memory.text("query_prompt_template") or "{{#sys.query#}}") * bool(memory.raw)
    )
    messages = [
        {"role": entry.text("role", "user"), "text": _from_jinja(part, entry) or text}
        for entry, text in zip(entries, texts, strict=True)
    ]
    messages = [message for message in messages if message["text"]]
    settings: Values = {"system": messages.pop(0)["text"]} if messages and messages[0]["role"] == "system" else {}
    if memory.raw and not is_completion:
        window = memory.part("window")
        settings |= {
            "prompt": query,
            "history": int(window.number("size", 10)) if window.flag("enabled") else MAX_TURNS,
        }
    else:
        settings["prompt"] = messages.pop()["text"] if messages and messages[-1]["role"] == "user" else ""
    if data.part("context").flag("enabled") and "context" in variables(*texts, query):
        part.read("context", data.part("context").selector("variable_selector"))
    settings |= {"model": alias_of(data), "environment": False, "images": data.part("vision").flag("enabled")}
    part.add("Basic", settings | _parameters(part) | ({"messages": messages} if messages else {}))
    for variable in ("text", "structured_output"):
        part.offer(variable, OUT_MESSAGE)


def _from_jinja(part: Part, entry: Fields) -> str:
    if entry.text("edition_type") != "jinja2":
        return ""
    name = part.new_name(f"{part.name} {entry.text('role', 'prompt')}")
    jinja_block(part, entry.text("jinja2_text"), part.node.data.part("prompt_config").parts("jinja2_variables"), name)
    part.outputs[name, "jinja"] = Source(name, OUT_MESSAGE)
    return f"{{{{{part.pin_for((part.node.id, name, 'jinja'), 'nothing')}}}}}"


def _parameters(part: Part) -> Values:
    data = part.node.data
    given = {
        key: value
        for key, value in data.part("model").part("completion_params").raw.items()
        if value not in (None, "", [])
    }
    own = {key: given.pop(key) for key in ("temperature", "max_tokens") if key in given}
    further = {key: given.pop(key) for key in _PARAMETERS if key in given}
    wanted = given.pop("response_format", None)
    if data.flag("structured_output_enabled") and (schema := data.part("structured_output").get("schema")):
        further["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    elif str(wanted).lower() in ("json", "json_object"):
        further["response_format"] = {"type": "json_object"}
    if given:
        part.notices.append(f"The parameters {', '.join(given)} are left out, as most endpoints would refuse them.")
    return own | ({"parameters": further} if further else {})


def question_classifier(part: Part) -> None:
    data, classes, part.exits = part.node.data, {}, {}
    for entry in data.parts("classes"):
        text = entry.text("name").strip()
        name = block_name(text[:40], {*classes, "Error"})
        word = free_name(text or name, {known.get("word", known["name"]) for known in classes.values()})
        classes[name] = {"name": name} | ({"word": word} if word != name else {})
        part.exits[entry.text("id")] = [name]
    part.read(IN_MESSAGE, data.selector("query_variable_selector"), "name")
    system = _instruction(part, "Say which of these classes the user's text belongs to.")
    part.add(
        "Check", {"classes": list(classes.values()), "system": system, "model": alias_of(data), "tell_class": True}
    )
    part.offer("class_name", "Class")


def parameter_extractor(part: Part) -> None:
    data, fields = part.node.data, {}
    for entry in data.parts("parameters"):
        name, kind = (
            pin_name(entry.text("name"), {*fields, "Fields", OUT_MESSAGE, "Succeeded", "Fault"}),
            entry.text("type"),
        )
        listed, choices = re.fullmatch(r"array\[(\w+)\]", kind), entry.texts("options") if kind == "select" else []
        value_type, default = ("list", []) if listed else _FIELD_TYPES.get(kind, ("text", None if choices else ""))
        fields[name] = {"name": name, "type": value_type, "description": entry.text("description"), "default": default}
        fields[name] |= {"required": entry.flag("required")} | ({"items": listed[1]} if listed else {})
        fields[name] |= {"choices": choices} if choices else {}
        part.offer(entry.text("name"), name)
    part.read(IN_MESSAGE, data.selector("query"), "name")
    system = _instruction(part, "Read the user's text, and reply with a JSON object that has these fields.")
    part.add("Extract", {"fields": list(fields.values()), "system": system, "model": alias_of(data), "lenient": True})
    part.offer("__is_success", "Succeeded")
    part.offer("__reason", "Fault")


def _instruction(part: Part, task: str) -> str:
    history = "The conversation so far:\n{{#histories#}}" * bool(part.node.data.part("memory").raw)
    return "\n\n".join(filter(None, [part.template(part.node.data.text("instruction")).strip(), history, task]))
