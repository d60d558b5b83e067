import os

import pytest
from building import asking_first, chain
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from scripted import Plain
from website import Website

from promptblocks.runtime.spans import CAPTURE_VARIABLE


@pytest.fixture
def traced(command, endpoint):
    """Runs a command with a collector on loopback, and gives its spans by name."""
    with Website() as collector:

        def run(*arguments, status=0, **variables):
            collector.seen.clear()
            command(
                *arguments, status=status, env=os.environ | variables | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
            )
            sent = [ExportTraceServiceRequest.FromString(seen.content) for seen in collector.seen]
            return {
                s.name: s for one in sent for r in one.resource_spans for scope in r.scope_spans for s in scope.spans
            }

        yield run


def attributes(span):
    return {entry.key: getattr(entry.value, entry.value.WhichOneof("value")) for entry in span.attributes}


def test_a_run_its_steps_and_its_calls_are_nested_spans_with_no_text(traced, saved, endpoint):
    flow = saved(chain(ask=("Basic", {"temperature": 0.5})))
    spans = traced("run", flow, "-m", "CANARY")
    run, step, call = (spans[name] for name in ("invoke_workflow flow", "step ask", "chat scripted"))
    assert (len(spans), step.parent_span_id, call.parent_span_id) == (5, run.span_id, step.span_id)
    wanted = {"operation.name": "chat", "request.temperature": 0.5, "usage.input_tokens": 10, "usage.output_tokens": 5}
    assert {name: attributes(call)[f"gen_ai.{name}"] for name in wanted} == wanted
    assert "CANARY" not in str(spans)
    call = traced("run", flow, "-m", "CANARY", **{CAPTURE_VARIABLE: "true"})["chat scripted"]
    assert all("CANARY" in attributes(call)[f"gen_ai.{side}.messages"] for side in ("input", "output"))
    endpoint.reply_with(Plain(400, {"error": "cannot read CANARY"}))
    spans = traced("run", flow, "-m", "CANARY", status=1)
    assert sum("error.type" in attributes(span) for span in spans.values()) == 3 and "CANARY" not in str(spans)


def test_a_resumed_run_traces_only_what_is_new(traced, saved):
    assert traced("run", saved(asking_first()), "-m", "it", status=3, OTEL_SDK_DISABLED="true") == {}
    spans = traced("resume", "last", "--answer", "ask=yes")
    assert spans.keys() == {"invoke_workflow flow", "step ask", "step model", "chat scripted", "step out"}
