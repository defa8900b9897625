"""Send spans and metrics over OTLP, if the standard `OTEL_*` variables ask for it. Else no exporter is even loaded."""

import os
from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING

from opentelemetry import metrics, trace

from pageout.errors import BadInput

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

Flush = Callable[[], None]

_PROTOCOL = "http/protobuf"


def start_exporting() -> list[Flush]:
    """Start the exporters. Each function that is returned sends what one of them still holds, and ends it."""
    flushes = []
    try:
        if _is_wanted("TRACES"):
            flushes.append(_export_spans())
        if _is_wanted("METRICS"):
            flushes.append(_export_metrics())
    except ModuleNotFoundError:
        raise BadInput(
            "The OTEL_* variables ask for telemetry, which needs the extra `otel`. Install pageout[otel], "
            "or set OTEL_SDK_DISABLED=true."
        ) from None
    return flushes


def _is_wanted(signal: str) -> bool:
    exporter = _variable(f"OTEL_{signal}_EXPORTER").lower()
    if exporter == "none" or _variable("OTEL_SDK_DISABLED").lower() == "true":
        return False
    if not exporter and not _otlp_variable(signal, "ENDPOINT"):
        return False
    if exporter not in ("", "otlp"):
        raise BadInput(f"OTEL_{signal}_EXPORTER must be otlp or none.")
    if _otlp_variable(signal, "PROTOCOL") not in ("", _PROTOCOL):
        raise BadInput(f"OTEL_EXPORTER_OTLP_PROTOCOL must be {_PROTOCOL}, which collectors take on port 4318.")
    return True


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _otlp_variable(signal: str, name: str) -> str:
    """A signal's own variable comes before the one for all signals."""
    own = _variable(f"OTEL_EXPORTER_OTLP_{signal}_{name}")
    if own:
        return own
    return _variable(f"OTEL_EXPORTER_OTLP_{name}")


def _resource() -> "Resource":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    defaults = Resource.create({"service.name": "pageout", "service.version": version("pageout")})
    return defaults.merge(OTELResourceDetector().detect())


def _export_spans() -> Flush:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=_resource(), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider.shutdown


def _export_metrics() -> Flush:
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

    reader = PeriodicExportingMetricReader(OTLPMetricExporter())
    provider = MeterProvider([reader], resource=_resource(), shutdown_on_exit=False)
    metrics.set_meter_provider(provider)
    return provider.shutdown
