"""An OTLP receiver on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# They come with the extra `otel`.
metrics_service = pytest.importorskip("opentelemetry.proto.collector.metrics.v1.metrics_service_pb2")
trace_service = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


def attributes_of(item):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in item.attributes}


class Receiver:
    def __init__(self):
        self.bodies = {"/v1/traces": [], "/v1/metrics": []}
        bodies = self.bodies

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                bodies[self.path].append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def everything(self):
        return b"".join(self.bodies["/v1/traces"] + self.bodies["/v1/metrics"])

    @property
    def spans(self):
        spans = []
        for body in self.bodies["/v1/traces"]:
            for resource in trace_service.ExportTraceServiceRequest.FromString(body).resource_spans:
                for scope in resource.scope_spans:
                    spans += scope.spans
        return spans

    @property
    def _last_metrics(self):
        """Metrics are cumulative, so the last export has them all."""
        [resource] = metrics_service.ExportMetricsServiceRequest.FromString(
            self.bodies["/v1/metrics"][-1]
        ).resource_metrics
        return resource

    @property
    def resource(self):
        return attributes_of(self._last_metrics.resource)

    @property
    def metrics(self):
        return {metric.name: metric for scope in self._last_metrics.scope_metrics for metric in scope.metrics}

    def counts(self, name, by=None):
        """A counter's sums, or a histogram's counts, by one attribute."""
        metric, counts = self.metrics[name], {}
        points = [(point, point.as_int) for point in metric.sum.data_points]
        points += [(point, point.count) for point in metric.histogram.data_points]
        for point, count in points:
            key = attributes_of(point).get(by)
            counts[key] = counts.get(key, 0) + count
        return counts
