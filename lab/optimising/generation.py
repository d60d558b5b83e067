"""Runs the generator, and puts what it wrote into a block."""

import re
from dataclasses import dataclass, field, replace

from ...common.errors import UserError
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.protocols import Example, TakesExamples
from ...flows.document.flow import Flow, Wire
from ...flows.document.own_types import resolved
from ...flows.editing import edits
from ...flows.engine.record import RunRecord
from ...flows.engine.run import Engine
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import placeholders, variables
from ...nodes.lab.subject import Subject
from ...nodes.lab.tidy_prompt import TidyPrompt
from ...runtime.flow_files import shipped
from ...runtime.workspace import Workspace
from ..evaluating.applying import block_at, paths_in, with_settings

_BARE = "{{InMessage}}"
_TASK = re.compile(r"<instructions>\s*([^<\n{]+?)[.。:：]?\s*$", re.MULTILINE)
_EXAMPLE = re.compile(r"<input>([^<]*)</input>\s*<output>([^<]*)</output>")


@dataclass(frozen=True)
class Generated:
    prompt: str = ""
    variables: list[str] = field(default_factory=list)
    opening_statement: str = ""
    error: str = ""

    @classmethod
    def of(cls, record: RunRecord) -> "Generated":
        run = record.summary()
        prompt, opening, error = (as_text(run.results.get(n) or "") for n in ("prompt", "opening_statement", "error"))
        if run.status != "done":
            error = str(run.error or f"The run is {run.status}.")
        return cls(prompt, variables(prompt), opening.strip(), error)


def is_generator(flow: Flow) -> bool:
    return TidyPrompt.__name__ in paths_in(flow).values()


def generator(workspace: Workspace, task: str, *, with_variables: bool, flow: Flow | None = None) -> Engine:
    if not task.strip():
        raise UserError("Describe the task that the prompt is for.")
    request = workspace.conversation().request(task.strip(), {"variables": with_variables})
    return workspace.prepare(flow or shipped("generate"), replace(request, isolated=True))


def as_turns(block: AnyBlock, prompt: str) -> Values:
    """Return further settings for a bare block that writes text: the task before each message, and examples as turns.

    A small model that gets nothing but a tagged system message recites it.
    """
    subject, task, pairs = Subject.of(block), _TASK.search(prompt), _EXAMPLE.findall(prompt)
    is_bare = subject.setting == "system" and subject.settings.get("prompt", "").strip() == _BARE
    if not isinstance(block, TakesExamples):
        return {}
    has_examples = any(block.with_examples(()).values())
    if not block.streamed_output or not is_bare or has_examples or not task or not pairs:
        return {}

    def example(message: str, answer: str) -> Example:
        return Example(message, answer, lambda _: f"{task[1]}: {message}")

    turns = block.with_examples([example(message.strip(), answer.strip()) for message, answer in pairs])
    return {"prompt": f"{task[1]}: {_BARE}"} | turns if turns else {}


def with_generated(workspace: Workspace, flow: Flow, path: str, generated: Generated) -> Flow:
    """Return the flow with the generated prompt in a block.

    The old prompt's variables stay. Each new variable becomes a field of the chat, where there is one.
    """
    block = block_at(flow, workspace.registry, path)
    subject = Subject.of(block)
    others = [text for name, text in subject.settings.items() if name != subject.setting and isinstance(text, str)]
    known = placeholders(subject.prompt, *others, _BARE)
    lost = [name for name in placeholders(subject.prompt) if name not in placeholders(generated.prompt, *others)]
    prompt = "\n".join([generated.prompt, *(f"{{{{{name}}}}}" for name in lost)])
    flow = with_settings(workspace, flow, path, {subject.setting: prompt} | as_turns(block, prompt))
    if generated.opening_statement:
        flow = flow.changed(opening_statement=generated.opening_statement)
    entries = [name for name in flow.blocks if workspace.registry.role_of(flow, name) == "entry"]
    if len(entries) != 1 or path not in flow.blocks:
        return flow
    for name in (name for name in generated.variables if name not in known):
        entry = resolved(flow, flow.blocks[entries[0]])
        if name not in workspace.registry.build(flow, entries[0]).pins.names("data", "out"):
            fields = [*entry.settings.get("fields", ()), {"name": name, "default": ""}]
            flow = with_settings(workspace, flow, entries[0], {"fields": fields})
        flow = edits.connect(flow, "data", Wire(entries[0], name, path, name))
    return flow
