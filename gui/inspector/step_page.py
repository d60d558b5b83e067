"""Shows one step in full: its inputs, each prompt and reply, its outputs and its fired events."""

from PySide6.QtWidgets import QWidget

from ...common.text import counted
from ...flows.blocks.titles import value_words
from ...flows.engine.events import BY_HAND
from ...flows.engine.record import EffectRecord, RunRecord, StepRecord, reply_of, spoken
from ...flows.values.attachments import is_file, made_file, medium_of
from ...flows.values.json_values import Values, as_text
from ...nodes.prompting import environment_text
from ..backend import Backend
from ..run_view import RunView
from ..widgets.basics import button, column, label, row
from ..widgets.media import MediaList
from ..widgets.structured import value_view
from ..widgets.values import TextBlock

_SOURCES = {"kept": "kept from the first run", "pinned": "pinned: the block did not run"}
_HIDDEN_EFFECTS = ("clock", "catalogue")
_MAX_EFFECTS_SHOWN = 30


def progress_of(step: StepRecord) -> tuple[object, ...]:
    """Return a key that changes when the page must be rebuilt. Streaming text is updated in place."""
    return id(step), step.end is None, tuple(effect.end is None for effect in step.effects.values())


def media_of(step: StepRecord, record: RunRecord | None) -> list[Values]:
    """Return the step's media files: first those that it made, and then those that it was given."""
    values: list[object] = [made_file(effect.end.result) for effect in step.effects.values() if effect.end]
    values += [*step.outcome.outputs.values(), *step.start.inputs.values()]
    for request in (effect.start.request for effect in step.effects.values()):
        values += request["args"].values() if isinstance(request.get("args"), dict) else ()
    values += record.start.request.files if record and step.start.cause is None else ()
    return list({file["sha256"]: file for file in values if is_file(file) and medium_of(file["name"])}.values())


class StepPage(QWidget):
    def __init__(self, step: StepRecord, view: RunView | None, backend: Backend | None = None) -> None:
        """With no `view`, the step is a trial, and has no links to other steps."""
        super().__init__()
        self.setObjectName("page")
        self.step, self._view = step, view
        self._streams: list[tuple[EffectRecord, TextBlock, TextBlock]] = []
        self._body = column(margin=10, spacing=4)
        self.setLayout(self._body)
        self._add_summary()
        if backend and (files := media_of(step, view and view.record)):
            self._body.addWidget(label("FILES", "heading"))
            self._body.addWidget(MediaList(files, backend))
        outcome = step.outcome
        self._add_values("OUTPUTS", outcome.outputs)
        self._add_values("SENT", ({} if outcome.said is None else {"message": outcome.said}) | (outcome.results or {}))
        if step.end:
            self._add_values("INPUTS", step.start.inputs, step.start.writers)
        effects = [effect for effect in step.effects.values() if effect.start.kind not in _HIDDEN_EFFECTS]
        for effect in effects[:_MAX_EFFECTS_SHOWN]:
            if effect in step.calls:
                self._add_call(effect)
            else:
                self._add_effect(effect)
        if len(effects) > _MAX_EFFECTS_SHOWN:
            self._body.addWidget(
                label(f"and {len(effects) - _MAX_EFFECTS_SHOWN} more; `promptblocks show` has all", "hint")
            )
        if step.end is None:  # A running step's inputs go below the reply that is coming in.
            self._add_values("INPUTS", step.start.inputs, step.start.writers)
        self._add_values("PRINTED", {"text": outcome.printed} if outcome.printed else {})
        self._add_values("VARIABLES", {f"{c['change']} {c['name']}": c["value"] for c in outcome.variables or ()})
        self._add_values("STATE", outcome.state or {})
        self._add_folded("Environment", environment_text(step.start.environment.values | (outcome.added or {})))
        self._body.addStretch()
        self.show_streams()

    def show_streams(self) -> None:
        for effect, reasoning, reply in self._streams:
            result = effect.result
            reasoning.set_text(result.get("reasoning", ""))
            reasoning.setVisible(bool(reasoning.text))
            reply.set_text(reply_of(effect))

    def _add_summary(self) -> None:
        step, outcome = self.step, self.step.outcome
        facts = [f"On {step.start.event}", step.status]
        facts += [f"{step.seconds:.2f} s"] if step.seconds and step.seconds >= 0.005 else []
        facts += [counted(step.tokens, "token")] if step.tokens else []
        facts += [_SOURCES[step.end.source]] if step.end and step.end.source in _SOURCES else []
        self._body.addWidget(label(" · ".join(facts), "hint"))
        if step.start.cause and self._view:
            self._body.addLayout(row(self._link("Caused by", step.start.cause), None))
        if step.status in ("done", "failed"):
            waits = f", and waits for {', '.join(outcome.waiting_for)}" if outcome.waiting_for else ""
            waits += f", and goes on with {outcome.then}" if outcome.then else ""
            self._body.addWidget(
                label(
                    f"Fired {', '.join(outcome.fired) or 'nothing'}{waits}",
                    "good" if step.status == "done" else "error",
                )
            )
        if outcome.error:
            self._body.addWidget(TextBlock(self._worded(outcome.error), "error"))
        for warning in outcome.warnings or ():
            self._body.addWidget(label(self._worded(warning), "warning"))

    def _worded(self, message: str) -> str:
        return self._view.worded(message, self.step.block) if self._view else message

    def _add_values(self, heading: str, values: Values, writers: dict[str, int] | None = None) -> None:
        if values:
            self._body.addWidget(label(heading, "heading"))
        for pin, value in values.items():
            line, writer = row(label(value_words(pin), wrap=False), None), (writers or {}).get(pin)
            if writer == BY_HAND:
                line.addWidget(label("changed by hand", "warning", wrap=False))
            elif writer and self._view:
                line.addWidget(self._link("from", writer))
            self._body.addLayout(line)
            self._body.addWidget(value_view(value, markdown=heading in ("OUTPUTS", "SENT")))

    def _add_call(self, effect: EffectRecord) -> None:
        call = effect.call_json()
        self._add_reply(effect, call)
        self._body.addWidget(label("PROMPT", "heading"))
        *earlier, last = call["messages"] or [{"role": "", "content": ""}]
        if earlier and earlier[0]["role"] == "system":
            self._add_message(earlier.pop(0))
        turns = "\n".join(f"{turn['role']}: {spoken(turn)}" for turn in earlier)
        self._add_folded(counted(len(earlier), "earlier message"), turns)
        self._add_message(last)
        if images := effect.start.request.get("images"):
            self._body.addWidget(label(f"With {', '.join(as_text(image['name']) for image in images)}", "hint"))
        extras = {key: value for key in ("parameters", "schema") if (value := effect.start.request.get(key))}
        self._add_folded("Parameters", as_text(extras) if extras else "")

    def _add_reply(self, effect: EffectRecord, call: Values) -> None:
        self._body.addWidget(label("REPLY", "heading"))
        if effect.end and not call["error"]:
            reused = ", reused and not paid for again" if call["reused"] else ""
            self._body.addWidget(
                label(f"{call['model']}: {call['tokens_in']} tokens in, {call['tokens_out']} out{reused}", "hint")
            )
        reasoning, reply = TextBlock(role="quiet"), TextBlock()
        reasoning.setToolTip("The model's reasoning, which is not passed on")
        reply.setPlaceholderText("Waiting for the model…" if self.step.end is None else "No reply")
        self._body.addWidget(reasoning)
        self._body.addWidget(reply)
        self._streams.append((effect, reasoning, reply))

    def _add_message(self, turn: Values) -> None:
        self._body.addWidget(label(as_text(turn["role"]), "hint"))
        self._body.addWidget(TextBlock(as_text(turn["content"])))

    def _add_effect(self, effect: EffectRecord) -> None:
        self._body.addWidget(label(effect.start.kind.upper(), "heading"))
        if effect.start.request:
            self._body.addWidget(value_view(effect.start.request))
        if effect.end:
            self._body.addWidget(label("result", "hint"))
            self._body.addWidget(value_view(effect.end.error or effect.end.result))

    def _add_folded(self, title: str, text: str) -> None:
        if not text:
            return
        block = TextBlock(text, "quiet")

        def toggle() -> None:
            block.setVisible(block.isHidden())
            opener.setText(f"{'▸' if block.isHidden() else '▾'} {title}")

        opener = button(f"▸ {title}", toggle, "link")
        self._body.addLayout(row(opener, None))
        self._body.addWidget(block)
        block.hide()

    def _link(self, words: str, number: int) -> QWidget:
        view = self._view
        assert view is not None and view.record is not None
        block = view.title_of(view.record.step(number))
        return button(f"{words} step {number}, {block[:20]}", lambda: view.go_to(number), "link")
