"""The workbench's tools as a model is shown them."""

from typing import Any, NamedTuple

from ...flows.values.json_values import Values

GUIDE = """\
A flow is blocks and wires. An event wire says when a block runs, and a data wire says with what. A run starts at \
an InputMessage, and must reach an OutMessage on every branch. Each {{variable}} in a block's prompt is a data \
input of that name. An input that has several wires takes the value that was written last. Basic asks a model, \
Check sorts a message into classes that are its exits, Extract takes typed fields from it, and Template fills in a\
 text with no model. Give a model small questions, and leave sums, comparisons and exact wording to Python, If and\
 Template. Describe a type before you first use it, and test what you build."""


class WorkbenchTool(NamedTuple):
    name: str
    description: str
    input_schema: Values
    read_only: bool


def _tool(
    name: str, description: str, /, *, needs: tuple[str, ...] = (), read_only: bool = False, **parts: Any
) -> WorkbenchTool:
    schema = {"type": "object", "properties": parts, "required": list(needs), "additionalProperties": False}
    return WorkbenchTool(name, description, schema, read_only)


def _text(description: str = "") -> Values:
    return {"type": "string"} | ({"description": description} if description else {})


def _object(description: str) -> Values:
    return {"type": "object", "description": description, "additionalProperties": True}


_FLOW = _text("Its file in the folder, such as triage.json. It may be left out if there is only one.")
_EDITS = {"type": "array", "items": {"type": "object", "additionalProperties": True}}
_PATCH = """\
Change a flow by a list of edits, which apply all or none. It answers with what changed, the new pins and the \
problems. An edit is one of:
{"set": "ask", "settings": {"temperature": 0.3}} changes only those settings, and null resets one
{"add": "shout", "type": "Template", "settings": {"text": "{{InMessage}}!"}}
{"connect": "ask.Output -> shout.Invoke"} wires an event, and with it the obvious data
{"connect": "find.city -> shout.city"} wires data, and "find.Fields.city" goes into a value
{"disconnect": "ask.Output -> out.Invoke"}
{"rename": "shout", "to": "stress"}
{"remove": "old"}
{"replace": "ask", "type": "Agent"} keeps the wires
{"flow": {"name": "", "description": "", "opening_statement": ""}}
"add" and "set" also take "title", and "inputs" with fixed values for data inputs. A path such as "each/ask" names\
 a block inside a ForEach or Repeat, whose body begins with the blocks each/inputs (Invoke, Item, Index) and \
each/outputs (Output, Result). "agent/lookup" names an Agent's tool, which also takes "description" and "approve"."""
_STUBS = """\
What blocks give in place of running, such as {"fetch": {"OutMessage": "sunny"}}. An output that is left out stays \
empty. Name any exit but Output, as in {"fires": "Found"}, or give {"error": "down"} to make the block fail."""
_CASE = """\
Such as {"name": "late parcel", "message": "Where is it?", "expect": {"contains": "Thursday", "fired": \
"sort.Order"}}. It may have "inputs", "stubs" and "answers" as a run does, or "turns", a list of messages, in place of \
"message". \
"expect" takes contains, not_contains, exact, regex, json (values by their paths in the results), fired, \
not_fired, outputs (values by block.Pin), status and max_calls."""

TOOLS = [
    _tool(
        "find_blocks",
        "List block types, a line each.",
        read_only=True,
        search=_text("Words. With none, all are listed."),
    ),
    _tool("describe_block", "Give a block type's pins and settings.", needs=("type",), read_only=True, type=_text()),
    _tool("list_flows", "List the flows in the folder.", read_only=True),
    _tool("read_flow", "Give a flow's blocks, pins, wires, problems and cases.", read_only=True, flow=_FLOW),
    _tool(
        "create_flow",
        "Make a new flow, which is empty but for the edits. They are those of patch_flow.",
        needs=("flow",),
        flow=_text("Its file in the folder, such as triage.json."),
        edits=_EDITS,
    ),
    _tool("patch_flow", _PATCH, needs=("edits",), flow=_FLOW, edits=_EDITS),
    _tool(
        "run_flow",
        "Run a flow once, and give its output and steps. A block that uses the web, a server or a file needs a stub.",
        flow=_FLOW,
        message=_text(),
        inputs=_object("Values for the fields of its InputMessage."),
        files={"type": "array", "items": _text(), "description": "Attachments, from the flow's NAME.files folder."},
        stubs=_object(_STUBS),
        answers=_object('What stands in for a person in this trial, such as {"approve": "yes"}.'),
    ),
    _tool(
        "read_run",
        "Give the inputs, prompts, replies and outputs of a run's steps.",
        needs=("run",),
        read_only=True,
        run=_text(),
        step={"type": "integer", "description": "Only this one."},
    ),
    _tool("add_case", "Add a test case to a flow.", needs=("case",), flow=_FLOW, case=_object(_CASE)),
    _tool(
        "change_case",
        "Replace or delete a case. The user is shown that apart, and the flow is still judged by the case as it was.",
        needs=("name",),
        flow=_FLOW,
        name=_text(),
        case=_object("As for add_case. Leave it out to delete the case."),
    ),
    _tool("run_cases", "Run a flow's cases, and say why any fails.", flow=_FLOW, name=_text("Only this case.")),
    _tool("draw_flow", "Give a picture of a flow's canvas.", read_only=True, flow=_FLOW),
]
