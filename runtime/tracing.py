"""Decides whether runs are traced, and where the spans go. Nothing of OpenTelemetry is imported until they are."""

import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from ..common.errors import describe

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

_NAME = "promptblocks"
_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def tracer() -> "Tracer | None":
    """Return a tracer from the program's own provider if it has set one, or else from the OTEL variables."""
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry import trace

        if not isinstance(provider := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            return provider.get_tracer(_NAME)
    return _from_variables()


@contextmanager
def continuing(headers: Mapping[str, str]) -> Iterator[None]:
    """Make the runs that start inside join the trace that a caller's `traceparent` names."""
    if "traceparent" not in headers or tracer() is None:
        yield
        return
    from opentelemetry import context, propagate

    token = context.attach(propagate.extract(headers))
    try:
        yield
    finally:
        context.detach(token)


@cache
def _from_variables() -> "Tracer | None":
    chosen = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if _otlp_setting("ENDPOINT") else "none")
    names = {name.strip().lower() for name in chosen.split(",")} - {"none", ""}
    if not names or os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    try:
        return _exporting_to(names)
    except Exception as error:
        reason = "it needs promptblocks[traces] installed" if isinstance(error, ImportError) else describe(error)
        logging.getLogger(_NAME).warning("warning: the OTEL variables are set, but nothing is traced: %s.", reason)
        return None


def _exporting_to(names: set[str]) -> "Tracer":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    resource = Resource.create({"service.name": _NAME}).merge(OTELResourceDetector().detect())
    provider, exporters = TracerProvider(resource=resource), entry_points(group="opentelemetry_traces_exporter")
    protocol = _otlp_setting("PROTOCOL") or "http/protobuf"
    for name in (_OTLP.get(protocol, protocol) if name == "otlp" else name for name in names):
        if name not in exporters.names:
            raise LookupError(f"no exporter '{name}' is installed")
        # Standard output is for results, and for MCP.
        exporter = ConsoleSpanExporter(out=sys.stderr) if name == "console" else exporters[name].load()()
        provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider.get_tracer(_NAME)


def _otlp_setting(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")
