"""Turns a run's events into OpenTelemetry spans, named by the GenAI conventions."""

import json
import os
from contextlib import suppress
from urllib.parse import urlsplit

from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from ..common.errors import UserError
from ..common.text import well_formed
from ..flows.engine.events import (
    MODEL_CALL,
    EffectEnded,
    EffectStarted,
    RunEnded,
    RunEvent,
    RunStarted,
    StepEnded,
    StepStarted,
)
from ..flows.engine.record import spoken
from ..flows.engine.run import Engine
from ..flows.values.json_values import Values, as_text
from ..services.models.pool import ModelPool

CAPTURE_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_PARAMETERS = ("temperature", "max_tokens", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")


class Spans:
    """What a resume or a fork takes from the journal makes no span, as it does not happen again."""

    def __init__(self, tracer: Tracer, engine: Engine, models: ModelPool) -> None:
        self._tracer, self._engine, self._models = tracer, engine, models
        self._with_text = os.environ.get(CAPTURE_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")
        self._run: Span | None = None
        self._starts: dict[int, StepStarted] = {}
        self._steps: dict[int, Span] = {}
        self._calls: dict[int, dict[int, Span]] = {}

    def __call__(self, event: RunEvent) -> None:
        live = self._engine.live.is_set()
        match event:
            case RunStarted():
                self._run = self._run_span(event)
            case StepStarted():
                self._starts[event.step] = event
                if live:
                    self._step_span(event.step)
            case EffectStarted(reused=False) if live and event.kind == MODEL_CALL:
                self._calls.setdefault(event.step, {})[event.position] = self._call_span(event)
            case EffectEnded() if span := self._calls.get(event.step, {}).pop(event.position, None):
                span.set_attributes({} if event.error else self._reply(event))
                self._end(span, "model_error", event.error)
            case StepEnded():
                for span in self._calls.pop(event.step, {}).values():
                    self._end(span, "stopped", "The step was stopped.")
                if live:
                    span = self._step_span(event.step)
                    span.set_attributes(
                        {"promptblocks.status": event.status, "promptblocks.fired": event.outcome.fired}
                    )
                    self._end(self._steps.pop(event.step), "step_failed", event.outcome.error)
                del self._starts[event.step]
            case RunEnded() if span := self._run:
                self._run = None
                span.set_attributes(
                    {"promptblocks.status": event.status} | self._text("output", "assistant", event.output)
                )
                self._end(span, "run_failed", event.error and str(event.error))

    def _run_span(self, event: RunStarted) -> Span:
        name = well_formed(event.flow.run_name)
        attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            # Versions of the conventions differ in which of these holds the name.
            **dict.fromkeys(("gen_ai.workflow.name", "gen_ai.agent.name"), name),
            "gen_ai.conversation.id": event.request.conversation,
            "promptblocks.run": event.run,
            **self._text("input", "user", event.request.message),
        }
        return self._tracer.start_span(f"invoke_workflow {name}", attributes=attributes)

    def _step_span(self, number: int) -> Span:
        if number not in self._steps:
            start = self._starts[number]
            parent = self._step_span(start.parent) if start.parent and start.parent in self._starts else self._run
            self._steps[number] = self._tracer.start_span(
                f"step {start.block}",
                set_span_in_context(parent) if parent else None,
                attributes={
                    "promptblocks.step": number,
                    "promptblocks.block": start.block,
                    "promptblocks.event": start.event,
                },
            )
        return self._steps[number]

    def _call_span(self, event: EffectStarted) -> Span:
        request, parameters = event.request, event.request.get("parameters", {})
        attributes: Values = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",  # Every model here speaks this protocol.
            "gen_ai.output.type": "json" if request.get("schema") else "text",
            **self._endpoint(request.get("model", "")),
            **{f"gen_ai.request.{name}": parameters[name] for name in _PARAMETERS if name in parameters},
        }
        if self._with_text:
            attributes["gen_ai.input.messages"] = json.dumps(
                [_message(m["role"], spoken(m)) for m in request.get("messages", ())]
            )
        name, parent = f"chat {attributes.get('gen_ai.request.model', '')}".strip(), self._step_span(event.step)
        return self._tracer.start_span(name, set_span_in_context(parent), SpanKind.CLIENT, attributes)

    def _endpoint(self, alias: str) -> Values:
        with suppress(UserError):  # The call itself then says what is wrong.
            choice = self._models.choice(alias, self._engine.request.models)
            if not choice.settings or choice.settings.gguf:
                return {"gen_ai.request.model": choice.name}
            address = urlsplit(choice.settings.base_url)
            return {
                "gen_ai.request.model": choice.settings.model or choice.name,
                "server.address": address.hostname,
                "server.port": address.port or (443 if address.scheme == "https" else 80),
            }
        return {}

    def _reply(self, event: EffectEnded) -> Values:
        reason = "length" if event.result.get("cut_off") else "stop"
        return {
            "gen_ai.response.model": event.result.get("model", ""),
            "gen_ai.response.finish_reasons": [reason],
            "gen_ai.usage.input_tokens": event.tokens_in,
            "gen_ai.usage.output_tokens": event.tokens_out,
            **self._text("output", "assistant", event.result.get("text", ""), finish_reason=reason),
        }

    def _text(self, side: str, role: str, text: str, **more: str) -> Values:
        return {f"gen_ai.{side}.messages": json.dumps([_message(role, text) | more])} if self._with_text else {}

    def _end(self, span: Span, kind: str, error: str | None) -> None:
        if error:
            span.set_attribute("error.type", kind)
            # An error may quote a prompt or a reply.
            span.set_status(StatusCode.ERROR, well_formed(error) if self._with_text else None)
        span.end()


def _message(role: str, content: object) -> Values:
    return {"role": role, "parts": [{"type": "text", "content": as_text(content)}]}
