"""Converts the nodes that take, shape, keep and give values."""

from ...common.errors import UserError
from ...flows.values.json_values import Values, ValueType
from ...nodes.chat.fields import OTHER_FILES
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from ...services.sandbox.jinja import jinja_variables
from .fields import REFERENCE, Fields, selector_of
from .parts import TAKEN, ConvertedNode, ValueSource, block_name
from .variables import changeable

_FIELD_TYPES: dict[str, ValueType] = {"number": "number", "checkbox": "boolean", "json_object": "json"}
_OUTPUT_TYPES: dict[str, ValueType] = {"string": "text", "number": "number", "boolean": "boolean", "array": "list"}
_CODE_BLOCKS = {"python3": "Python", "javascript": "JavaScript"}
_MODES = {
    **{"over-write": "set", "set": "set", "append": "append", "extend": "extend", "clear": "set"},
    **{"+=": "add", "-=": "subtract", "*=": "multiply", "/=": "divide"},
    **{"remove-first": "drop first", "remove-last": "drop last"},
}


def start(part: ConvertedNode) -> None:
    fields: dict[str, Values] = {}
    files: dict[str, Values] = {}
    for entry in part.node.data.parts("variables"):
        variable, kind = entry.text("variable"), entry.text("type")
        name = block_name(variable, {*fields, *files, OUT_MESSAGE, OTHER_FILES})
        if kind in ("file", "file-list"):
            files[name] = _file_field(name, entry)
            part.notices.append(f"The input '{name}' is a file that you attach to the message.")
            part.offer(variable, name)
            continue
        choices = entry.texts("options") if kind == "select" else []
        field = fields[name] = {
            "name": name,
            "type": _FIELD_TYPES.get(kind, "text"),
            "required": entry.flag("required"),
        }
        field |= {"choices": choices} if choices else {}
        field |= {"label": label} if isinstance(label := entry.get("label"), str) and label not in ("", name) else {}
        if "{{#secret." in str(default := entry.get("default", "")):
            field["required"] = True
            part.notices.append(f"The default of '{name}' was a key, which was left out. Give it as an input.")
        elif default != "" and (not choices or default in choices):
            field["default"] = default
        optional = not field["required"] and "default" not in field
        part.outputs[(variable,)] = ValueSource(part.name, name, optional, "" if field["type"] == "text" else None)
    if files:
        part.offer("sys.files", OTHER_FILES)
    declared = {"fields": list(fields.values()), "files": list(files.values())}
    part.add("InputMessage", {key: entries for key, entries in declared.items() if entries})


def _file_field(name: str, entry: Fields) -> Values:
    kinds = entry.texts("allowed_file_types")
    if "custom" in kinds:
        endings = [f".{ending.lstrip('.').lower()}" for ending in entry.texts("allowed_file_extensions")]
        kinds = [*(kind for kind in kinds if kind != "custom"), *endings] if endings else []
    return {
        "name": name,
        "label": entry.text("label"),
        "kinds": kinds,
        "several": entry.text("type") == "file-list",
        "required": entry.flag("required"),
    }


def answer(part: ConvertedNode) -> None:
    text = part.node.data.text("answer")
    if (match := REFERENCE.fullmatch(text.strip())) and not match[1].startswith("secret."):
        part.read(IN_MESSAGE, selector_of([match[1]]), "name")  # A direct wire lets a model's reply stream.
        part.add("OutMessage", {"value_style": "markdown"})
    else:
        part.add("OutMessage", {"text": part.template(text), "value_style": "markdown"})


def end(part: ConvertedNode) -> None:
    results: list[str] = []
    for entry in part.node.data.parts("outputs"):
        results.append(block_name(entry.text("variable"), {*results, IN_MESSAGE}))
        part.read(results[-1], entry.selector("value_selector"))
    if len(results) == 1:
        part.read(IN_MESSAGE, part.reads[0].selector, "nothing")
    part.add("OutMessage", {"results": results} if results else {"text": ""})


def code(part: ConvertedNode) -> None:
    data = part.node.data
    if (language := data.text("code_language", "python3")) not in _CODE_BLOCKS:
        raise UserError(f"Its code is {language}, and only Python and JavaScript run here.")
    inputs = {entry.text("variable"): entry.selector("value_selector") for entry in data.parts("variables")}
    for name, selector in inputs.items():
        part.read(name, selector)
    outputs = []
    for name in data.part("outputs").raw:
        kind = data.part("outputs").part(name).text("type").partition("[")[0]
        outputs.append({"name": name, "type": _OUTPUT_TYPES.get(kind, "json")})
        part.offer(name, name)
    # The pins are declared, since Dify ignores annotations, and many are wrong.
    settings: Values = {"code": data.text("code"), "inputs": list(inputs), "outputs": outputs}
    part.add(_CODE_BLOCKS[language], settings | ({"one_object": True} if language == "javascript" else {}))


def template_transform(part: ConvertedNode) -> None:
    jinja_block(part, part.node.data.text("template"), part.node.data.parts("variables"), part.name)
    part.offer("output", OUT_MESSAGE)


def jinja_block(part: ConvertedNode, text: str, variables: list[Fields], name: str) -> None:
    used = jinja_variables(text)
    for entry in variables:
        if isinstance(used, list) and entry.text("variable") in used:
            part.read(entry.text("variable"), entry.selector("value_selector"), "nothing", name)
    part.add("Template", {"text": text, "jinja": True}, name)


def variable_aggregator(part: ConvertedNode) -> None:
    advanced = part.node.data.part("advanced_settings")
    grouped = advanced.flag("group_enabled")
    for group in advanced.parts("groups") if grouped else [part.node.data]:
        name = part.new_name(f"{part.name} {group.text('group_name')}") if part.blocks else part.name
        selectors = [selector_of(entry) for entry in group.items("variables") if isinstance(entry, list)]
        for number, selector in enumerate(selectors, 1):
            part.read(f"Value{number}", selector, "nothing", name)
        part.add("FirstOf", {"values": max(len(selectors), 1)}, name)
        part.outputs[((group.text("group_name"),) if grouped else ()) + ("output",)] = ValueSource(
            name, OUT_MESSAGE, optional=True
        )


def assigner(part: ConvertedNode) -> None:
    data = part.node.data
    older = {
        "variable_selector": data.get("assigned_variable_selector"),
        "operation": data.get("write_mode"),
        "value": data.get("input_variable_selector"),
    }
    for item in [Fields(older, "the assignment")] if "assigned_variable_selector" in data.raw else data.parts("items"):
        _assignment(part, item)


def _assignment(part: ConvertedNode, item: Fields) -> None:
    target, operation = item.selector("variable_selector"), item.text("operation", "over-write")
    if len(target) != 2 or operation not in _MODES or not (variable := changeable(part.app, part.node, target)):
        raise UserError(
            f"It does '{operation}' to '{'.'.join(target)}', and only a variable of the conversation, or of a loop "
            "around it, can be changed."
        )
    name = part.new_name(f"{part.name} {target[1]}") if part.blocks else part.name
    if operation == "clear":
        part.give(IN_MESSAGE, variable.empty, name)
    elif operation.startswith("remove"):
        pass
    elif item.text("input_type", "variable") == "variable":
        part.read(IN_MESSAGE, item.selector("value"), block=name)
    else:
        part.give(IN_MESSAGE, variable.typed(item.get("value")) if operation == "set" else item.get("value"), name)
    mode = _MODES[operation]
    settings = {key: value for key, value in variable.settings.items() if key != "default" or mode != "set"}
    part.add("SetVariable", settings | ({} if mode == "set" else {"mode": mode}), name)


def document_extractor(part: ConvertedNode) -> None:
    part.read("Files", part.node.data.selector("variable_selector"))
    part.add("ReadFiles", {"chosen": True})
    part.offer("text", "Texts" if part.node.data.flag("is_array_file") else OUT_MESSAGE)
    part.exits = {TAKEN: ["Output", "NoFiles"]}
