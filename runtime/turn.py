"""Begins a conversation's turn in the same way for the editor, the commands, the server and Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..common.text import Encodings
from ..flows.blocks.outcome import Outcome
from ..flows.document.flow import Flow
from ..flows.engine.pausing import Gate
from ..flows.engine.run import Engine
from ..flows.journal.files import Attachable
from ..flows.values.json_values import Values
from .conversation import Conversation
from .workspace import Workspace


@dataclass(frozen=True)
class Turn:
    message: str = ""
    inputs: Values = field(default_factory=dict)
    files: Sequence[Attachable] = ()
    # The run starts at this `block.Event`, in place of the flow's entry.
    fire: str | None = None
    max_steps: int | None = None
    encodings: Encodings | None = None


def begin_turn(
    workspace: Workspace,
    flow: Flow,
    conversation: Conversation,
    turn: Turn,
    *,
    gate: Gate | None = None,
    pinned: Mapping[str, Outcome] | None = None,
) -> Engine:
    """Return a run that is ready to start, and that the conversation takes in once it is done."""
    request = conversation.request(turn.message, turn.inputs, fire=turn.fire, max_steps=turn.max_steps)
    # This check comes first, so that a refused turn leaves no file behind.
    workspace.network(flow).first_events(turn.message, turn.inputs, turn.fire)
    request = replace(request, files=workspace.journal.files.attach(turn.files, turn.encodings))
    return conversation.following(workspace.prepare(flow, request, gate=gate, pinned=pinned))
