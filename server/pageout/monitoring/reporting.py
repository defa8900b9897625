"""A finished request as a log line, a span and metrics. Until an exporter is started, the last two do nothing."""

import logging
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from pageout.monitoring.json_logs import log_event
from pageout.monitoring.observation import Observation

_NANOSECONDS = 10**9
_MILLISECONDS = 1_000
_BUCKET_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_REFUSALS = ("unauthorized", "forbidden", "too_large", "rate_limit", "over_quota", "unavailable")
_SERVERS_FAULTS = ("unavailable", "error")

# The fields of an `Observation` that are reported, each with the name of its attribute.
_ATTRIBUTES = {
    "tenant": "pageout.tenant",
    "method": "mcp.method.name",
    "tool": "gen_ai.tool.name",
    "outcome": "pageout.outcome",
    "http_status": "http.response.status_code",
    "status": "pageout.status",
    "tokens_before": "pageout.tokens_before",
    "tokens_after": "pageout.tokens_after",
    "hits": "pageout.hits",
}
# Each combination is a time series, so these have few values.
_DURATION_FIELDS = ("method", "tool", "outcome", "status")

_tracer = trace.get_tracer("pageout")
_meter = metrics.get_meter("pageout")
_duration = _meter.create_histogram(
    "pageout.request.duration", "s", "From headers to reply", explicit_bucket_boundaries_advisory=_BUCKET_SECONDS
)
_compactions = _meter.create_counter("pageout.compactions", "{compaction}", "Histories that were compacted")
_tokens_freed = _meter.create_counter("pageout.tokens_freed", "{token}", "Tokens that compactions took out")
_cannot_fit = _meter.create_counter("pageout.cannot_fit", "{call}", "Histories that could not fit their budget")
_searches = _meter.create_counter("pageout.searches", "{search}", "Searches by query")
_search_misses = _meter.create_counter("pageout.search_misses", "{search}", "Searches that found nothing")
_refusals = _meter.create_counter("pageout.refusals", "{request}", "Requests that were not served")


def report(seen: Observation, started_ns: int, seconds: float) -> None:
    """`started_ns` is by the wall clock."""
    fields = {}
    for name in _ATTRIBUTES:
        if getattr(seen, name) is not None:
            fields[name] = getattr(seen, name)
    _duration.record(seconds, {_ATTRIBUTES[name]: fields[name] for name in _DURATION_FIELDS if name in fields})
    _count(seen)
    span = _add_span(seen, fields, started_ns, seconds)
    if span.trace_flags.sampled:
        fields["trace_id"] = trace.format_trace_id(span.trace_id)
    fields["ms"] = round(seconds * _MILLISECONDS, 1)
    if seen.outcome in _SERVERS_FAULTS:
        log_event("request", logging.ERROR, seen.error, **fields)
    else:
        log_event("request", **fields)


def _count(seen: Observation) -> None:
    if seen.outcome in _REFUSALS:
        _refusals.add(1, {_ATTRIBUTES["outcome"]: seen.outcome})
    if seen.status == "compacted":
        _compactions.add(1)
        _tokens_freed.add(max(0, (seen.tokens_before or 0) - (seen.tokens_after or 0)))
    if seen.status == "cannot_fit":
        _cannot_fit.add(1)
    if seen.hits is not None:
        _searches.add(1)
    if seen.hits == 0:
        _search_misses.add(1)


def _add_span(seen: Observation, fields: dict[str, Any], started_ns: int, seconds: float) -> trace.SpanContext:
    """It is made afterwards, since its parent may be named in the request's body."""
    # Without `tracestate` and baggage, which are the client's own text.
    parent = TraceContextTextMapPropagator().extract({"traceparent": seen.traceparent})
    name = seen.method or "request"
    if seen.tool:
        name += f" {seen.tool}"
    span = _tracer.start_span(name, parent, trace.SpanKind.SERVER, start_time=started_ns)
    if span.is_recording():
        span.set_attributes({_ATTRIBUTES[field]: value for field, value in fields.items()})
        if seen.outcome in _SERVERS_FAULTS:
            span.set_status(trace.StatusCode.ERROR)
        span.end(started_ns + round(seconds * _NANOSECONDS))
    return span.get_span_context()
