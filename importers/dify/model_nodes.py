"""Converts the nodes that ask a model."""

import re

from ...flows.document.flow import free_name
from ...flows.values.json_values import Values, ValueType
from ...flows.values.templates import variables
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from ...runtime.conversation import MAX_TURNS
from .fields import Fields
from .model_parameters import parameters_of, schema_of
from .parts import ConvertedNode, ValueSource, block_name, pin_name
from .plain_nodes import jinja_block
from .variables import declaration

_FIELD_TYPES: dict[str, tuple[ValueType, object]] = {
    "number": ("number", 0),
    "bool": ("boolean", False),
    "boolean": ("boolean", False),
}


def alias_for(model: str) -> str:
    return re.sub(r"://|\.gguf$", "-", model.strip(), flags=re.I)


def model_of(part: ConvertedNode) -> Fields:
    """Return the node's model. One chosen by an environment variable overrides the node's own, which is stale."""
    own, selector = part.node.data.part("model"), part.node.data.selector("model_selector")
    if not selector:
        return own
    shared = declaration(part.app, selector[-1], "environment_variables")
    if selector[0] != "env" or not isinstance(shared.get("value"), dict):
        part.notices.append(f"Its model comes from {'.'.join(selector)}, which the file lacks, so the default answers.")
        return Fields(own.raw | {"name": ""}, "model")
    return Fields(
        own.raw | {key: value for key, value in shared.part("value").raw.items() if value is not None}, "model"
    )


def alias_of(part: ConvertedNode) -> str:
    return alias_for(model_of(part).text("name"))


def history_of(memory: Fields) -> Values:
    window = memory.part("window")
    return {"history": int(window.number("size", 10)) if window.flag("enabled") else MAX_TURNS} if memory.raw else {}


def llm(part: ConvertedNode) -> None:
    data = part.node.data
    memory, is_completion = data.part("memory"), isinstance(data.get("prompt_template"), dict)
    entries = [data.part("prompt_template")] if is_completion else data.parts("prompt_template")
    texts = [(entry.text("text") if entry.text("edition_type") != "jinja2" else "") for entry in entries]
    *texts, query = part.templates(
        *texts, memory.text("query_prompt_template") or "{{#sys.query#}}" if memory.raw else ""
    )
    messages = [
        {"role": entry.text("role", "user"), "text": _from_jinja(part, entry) or text}
        for entry, text in zip(entries, texts, strict=True)
    ]
    messages = [message for message in messages if message["text"]]
    settings: Values = {"system": messages.pop(0)["text"]} if messages and messages[0]["role"] == "system" else {}
    if memory.raw and not is_completion:
        settings |= {"prompt": query} | history_of(memory)
    else:
        settings["prompt"] = messages.pop()["text"] if messages and messages[-1]["role"] == "user" else ""
    if data.part("context").flag("enabled") and "context" in variables(*texts, query):
        part.read("context", data.part("context").selector("variable_selector"))
    model = model_of(part)
    settings |= {"model": alias_for(model.text("name")), "environment": False, "value_style": "plain"} | _images(part)
    settings |= parameters_of(part, model.part("completion_params"))
    settings |= {"reply_schema": schema} if (schema := schema_of(data)) else {}
    # In Dify's other format, the reasoning is not given apart.
    has_reasoning = data.text("reasoning_format") == "separated"
    settings |= {"tell_reasoning": True} if has_reasoning else {}
    part.add("Basic", settings | ({"messages": messages} if messages else {}))
    part.offer("text", OUT_MESSAGE)
    part.offer_empty("files")
    part.outputs["reasoning_content",] = ValueSource(part.name, "Reasoning" if has_reasoning else "", fallback="")
    part.offer("structured_output", "Json" if schema else OUT_MESSAGE)


def _from_jinja(part: ConvertedNode, entry: Fields) -> str:
    if entry.text("edition_type") != "jinja2":
        return ""
    name = part.new_name(f"{part.name} {entry.text('role', 'prompt')}")
    jinja_block(part, entry.text("jinja2_text"), part.node.data.part("prompt_config").parts("jinja2_variables"), name)
    part.outputs[name, "jinja"] = ValueSource(name, OUT_MESSAGE)
    return f"{{{{{part.pin_for((part.node.id, name, 'jinja'), 'nothing')}}}}}"


def _images(part: ConvertedNode) -> Values:
    vision = part.node.data.part("vision")
    if not vision.flag("enabled"):
        return {"images": False}
    selector = vision.part("configs").selector("variable_selector") or ("sys", "files")
    starts = (node for node in part.app.nodes.values() if node.kind == "start")
    has_file_inputs = any("file" in entry.text("type") for node in starts for entry in node.data.parts("variables"))
    if selector == ("sys", "files") and not has_file_inputs:
        return {"images": True}
    part.read("Images", selector)
    return {"chosen_images": True}


def question_classifier(part: ConvertedNode) -> None:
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
        "Check", {"classes": list(classes.values()), "system": system, "model": alias_of(part), "tell_class": True}
    )
    part.offer("class_name", "Class")


def parameter_extractor(part: ConvertedNode) -> None:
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
    part.add("Extract", {"fields": list(fields.values()), "system": system, "model": alias_of(part), "lenient": True})
    part.offer("__is_success", "Succeeded")
    part.offer("__reason", "Fault")


def _instruction(part: ConvertedNode, task: str) -> str:
    if given := [key for key in part.node.data.part("model").part("completion_params").raw if key != "temperature"]:
        part.notices.append(f"The parameters {', '.join(given)} are left out: it asks for the likeliest answer.")
    if part.node.data.part("vision").flag("enabled"):
        part.notices.append("It sees only the text, and no images.")
    history = "The conversation so far:\n{{#histories#}}" if part.node.data.part("memory").raw else ""
    return "\n\n".join(filter(None, [part.template(part.node.data.text("instruction")).strip(), history, task]))
