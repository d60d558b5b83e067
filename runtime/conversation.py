"""Holds what outlives a run within one chat."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..common.errors import UserError
from ..common.text import WEEKDAYS, well_formed
from ..flows.blocks.request import MAX_MESSAGE_LENGTH, NO_NAME, Request, new_id
from ..flows.engine.events import RunEnded, RunEvent
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.values.json_values import Values
from ..flows.values.variables import lasting

MAX_TURNS = 200


@dataclass
class Conversation:
    user: str
    id: str = field(default_factory=new_id)
    # Turns are keyed by request id, so that a fork's answer takes the place of the one that it corrects.
    turns: dict[str, dict[str, str]] = field(default_factory=dict)
    variables: Values = field(default_factory=dict)
    # If this is set, every message is sent at this time, and not at the clock's.
    frozen_at: datetime | None = None
    # Prompts get this name, where `user` is only the key to a memory.
    called: str = ""
    # These two mean the same as in `Request`.
    anonymous: bool = False
    public: bool = False

    @classmethod
    def after(cls, record: RunRecord) -> "Conversation":
        """Return the conversation as a recorded run left it."""
        request = record.start.request
        turns = {str(index): turn for index, turn in enumerate(request.history)}
        conversation = cls(request.user, request.conversation, turns, request.variables)
        conversation.called = str(request.environment.get("user", ""))
        conversation.anonymous, conversation.public = request.anonymous, request.public
        if record.end and record.status == "done":
            conversation.note(request, record.end.output, record.variables())
        return conversation

    @property
    def given_name(self) -> str:
        """Return the name that the user gave, or an empty text if they gave none."""
        return "" if self.anonymous else self.user

    def request(
        self,
        message: str,
        inputs: Values | None = None,
        *,
        fire: str | None = None,
        max_steps: int | None = None,
        files: Sequence[Values] = (),
    ) -> Request:
        if len(message) > MAX_MESSAGE_LENGTH:
            raise UserError(f"A message has at most {MAX_MESSAGE_LENGTH:,} characters.")
        now, user = self.frozen_at or datetime.now(), well_formed(self.user)
        environment = {
            "user": well_formed(self.called) or (NO_NAME if self.anonymous else user),
            "date": f"{now:%Y-%m-%d}",
            "weekday": WEEKDAYS[now.weekday()],
            "time": f"{now:%H:%M}",
        }
        history = list(self.turns.values())[-MAX_TURNS:]
        given = (well_formed(message), inputs or {}, user, history, environment)
        frozen_at = now.isoformat() if self.frozen_at else ""
        return Request(
            *given,
            fire,
            max_steps,
            self.id,
            variables=lasting(self.variables),
            files=list(files),
            frozen_at=frozen_at,
            public=self.public,
            anonymous=self.anonymous,
        )

    def following(self, engine: Engine) -> Engine:
        """Have the conversation take in this run, if it gets done. It may be a turn, or a resume or fork of one."""

        def take(event: RunEvent) -> None:
            # The engine's ending is checked, as the journal may have failed on this very event.
            if type(event) is RunEnded and engine.ending == ("done", None):
                self.note(engine.request, event.output, engine.variables)

        engine.listeners.append(take)
        return engine

    def note(self, request: Request, output: str, variables: Values) -> None:
        """Take in a run that is done. A fork of an earlier turn leaves the later turns' variables alone."""
        if request.conversation == self.id:
            self.turns[request.id] = {"user": request.message, "assistant": output}
            if next(reversed(self.turns)) == request.id:
                self.variables = variables
