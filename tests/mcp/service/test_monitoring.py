"""The service's logs, spans and metrics: what they tell, and that they hold no content."""

import json
import socket
import subprocess
import sys

import pytest

from support.histories import busywork, filler, user
from support.otlp import Receiver, attributes_of
from support.postgres import PASSWORD, query
from support.real_hosts import wait_for
from support.service import PAGEOUT, Service, environment, exchange
from support.stdio import ToolFailed

pytestmark = pytest.mark.slow

PLANTED = "wombat7391"
TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
AT_ONCE = ["--drain", "0"]


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def exporting(store, receiver, command=PAGEOUT, **env):
    return Service(store, {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, **env}, command=command, options=AT_ONCE)


def pageout_after(script):
    """The real command, in a process that has run `script`."""
    return [sys.executable, "-c", f"{script}\nfrom pageout.__main__ import main\nmain()"]


def requests_in(log):
    return [line for line in log if line["message"] == "request"]


def assert_no_content(service, receiver, *secrets):
    assert receiver.spans and receiver.metrics
    for secret in (PLANTED, *secrets):
        assert secret not in service.output()
        assert secret.encode() not in receiver.everything


def test_compactions_searches_and_refusals_are_logged_traced_and_counted(own_store, receiver, history):
    with exporting(own_store, receiver, OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=test") as service:
        client = service.client(service.token("acme"))
        client.compact(history, session="a")
        results = [client.compact(history, session=name, budget_tokens=4_000) for name in "ab"]
        client.compact([{"role": "system", "content": filler("rule", 400)}, *history], session="c", budget_tokens=2_000)
        for words in ("replica port", "6439", "zyzzyva"):
            client.call("transcript_search", query=words, session="a")
        client.call("transcript_search", ref="po:1", session="a")
        service.pageout("tenant", "limit", "full", "--quota-mb", "0.001")
        service.session("full", "a").compact(history)
        service.pageout("tenant", "limit", "busy", "--requests-per-minute", "1")
        busy = service.client(service.token("busy"))
        wait_for(lambda: busy.post("{}").status == 429)
        with pytest.raises(ToolFailed, match="quota"):
            service.client(service.token("full")).compact(history)
        assert service.client(None).post("{}").status == 401
        requests = requests_in(service.stop())

    assert receiver.counts("pageout.compactions") == {None: 2}
    freed = sum(result["tokens_before"] - result["tokens_after"] for result in results)
    assert receiver.counts("pageout.tokens_freed") == {None: freed}
    assert receiver.counts("pageout.cannot_fit") == {None: 1}
    assert receiver.counts("pageout.searches") == {None: 3}
    assert receiver.counts("pageout.search_misses") == {None: 1}
    assert receiver.counts("pageout.refusals", "pageout.outcome") == {
        "rate_limit": 1,
        "over_quota": 1,
        "unauthorized": 1,
    }
    by_status = receiver.counts("pageout.request.duration", "pageout.status")
    assert by_status == {"unchanged": 1, "compacted": 2, "cannot_fit": 1, None: len(requests) - 4}
    assert (receiver.resource["service.name"], receiver.resource["deployment.environment.name"]) == ("pageout", "test")

    assert len(receiver.spans) == len(requests)
    line, span = requests[1], receiver.spans[1]
    sizes = {name: results[0][name] for name in ("tokens_before", "tokens_after")}
    assert span.name == "tools/call compact"
    assert attributes_of(span) == {
        "pageout.tenant": "acme",
        "mcp.method.name": "tools/call",
        "gen_ai.tool.name": "compact",
        "pageout.outcome": "ok",
        "http.response.status_code": 200,
        "pageout.status": "compacted",
        **{f"pageout.{name}": size for name, size in sizes.items()},
    }
    assert line.pop("ms") == pytest.approx((span.end_time_unix_nano - span.start_time_unix_nano) / 1e6, abs=0.1)
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "info",
        "logger": "pageout",
        "message": "request",
        "tenant": "acme",
        "method": "tools/call",
        "tool": "compact",
        "outcome": "ok",
        "http_status": 200,
        "status": "compacted",
        **sizes,
        "trace_id": span.trace_id.hex(),
    }
    assert [line.get("tenant") for line in requests[-3:]] == ["busy", "full", None]


def test_a_span_joins_the_callers_trace(own_store, receiver):
    traceparent = f"00-{TRACE}-{PARENT}-01"
    with exporting(own_store, receiver, OTEL_SERVICE_NAME="paging") as service:
        token = service.token("acme")
        service.client(token, traceparent=traceparent).request("tools/list")
        service.client(token).request("tools/list", {"_meta": {"traceparent": traceparent}})
        service.stop()
    assert [(span.trace_id.hex(), span.parent_span_id.hex()) for span in receiver.spans] == [(TRACE, PARENT)] * 2
    assert receiver.resource["service.name"] == "paging"


def send_bytes(service, data):
    host, port = service.address.split(":")
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(data.encode())
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)


def test_nothing_that_a_client_sends_is_logged_or_exported(own_store, receiver):
    trace = {"traceparent": f"00-{TRACE}-{PARENT}-01", "tracestate": f"a={PLANTED}", "baggage": f"a={PLANTED}"}
    hello = {"protocolVersion": PLANTED, "capabilities": {}, "clientInfo": {"name": PLANTED, "version": PLANTED}}
    history = [user(PLANTED), *busywork(10, PLANTED)]
    calls = [
        ("compact", {"messages": history, "session": PLANTED, "budget_tokens": 2_000, "notes": PLANTED}),
        ("compact", {"messages": [{"role": PLANTED}], "format": PLANTED}),
        ("compact", {PLANTED: PLANTED}),
        ("checkpoint_write", {"completed": [PLANTED], "next_action": PLANTED, "session": PLANTED}),
        ("checkpoint_read", {"id": PLANTED, "session": PLANTED}),
        ("transcript_search", {"query": PLANTED, "session": PLANTED}),
        ("transcript_search", {"ref": PLANTED}),
        (PLANTED, {}),
        ([PLANTED], PLANTED),
    ]
    requests = [("tools/call", {"name": tool, "arguments": given, "_meta": trace}) for tool, given in calls]
    requests += [
        ("initialize", hello),
        (PLANTED, {}),
        ("prompts/get", {"name": PLANTED}),
        ("resources/read", {"uri": f"pageout://checkpoints/{PLANTED}/{PLANTED}"}),
        ("notifications/cancelled", {"requestId": {PLANTED: PLANTED}}),
    ]
    bodies = [PLANTED, f'{{"{PLANTED}": "\\ud800"', json.dumps([PLANTED]), f'["{PLANTED}",' * 5_000]
    for method, params in requests:
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        bodies += [json.dumps(message | {"id": PLANTED}), json.dumps(message)]
    with exporting(own_store, receiver) as service:
        token = service.token("acme")
        client = service.client(token, Pageout_Project=PLANTED, User_Agent=PLANTED, **trace)
        replies = [client.post(body).body.decode() for body in bodies]
        for header in ("Authorization", "Origin", "Content-Type", "Accept", "MCP-Protocol-Version", "Mcp-Session-Id"):
            exchange(service.address, "POST", "/mcp", bodies[4], client.headers | {header: PLANTED})
        for path in (f"/{PLANTED}", f"/mcp?{PLANTED}", f"/healthz?{PLANTED}"):
            exchange(service.address, PLANTED, path, headers=client.headers)
        send_bytes(service, f"{PLANTED}\r\n\r\n")
        head = f"POST /mcp HTTP/1.1\r\nHost: {PLANTED}\r\nAuthorization: Bearer {token}\r\n"
        send_bytes(service, f"{head}Content-Length: 999\r\n\r\n{PLANTED}")
        log = service.stop()
        assert_no_content(service, receiver, token)
    # The errors do quote it to the client, and libraries did log.
    assert sum(PLANTED in reply and "rror" in reply for reply in replies) > 10
    assert "Invalid HTTP request received." in [line["message"] for line in log if line["logger"] == "uvicorn.error"]
    assert any(line["logger"].startswith("mcp.") for line in log)
    assert {line["outcome"] for line in requests_in(log)} == {
        "ok",
        "bad_request",
        "unauthorized",
        "forbidden",
        "disconnected",
    }


FAULTY_SEARCH = """
import logging, threading, warnings
import pageout.operations.search

def search(transcript, query, *_):
    text = query.text
    logger = logging.getLogger("psycopg")
    logger.warning("%d rows of %r: %s", 3, text, ValueError(text))
    logger.warning(f"already formatted: {text}")
    logger.warning("too few arguments: %s %s", text)
    logger.warning("by name: %(text)s", {"text": text})
    logger.warning(ValueError(text))
    warnings.warn(text)
    thread = threading.Thread(target=int, args=[text], name=text)
    thread.start()
    thread.join()
    raise RuntimeError(text)

pageout.operations.search.search = search
"""


def test_a_crash_and_a_librarys_messages_are_logged_without_their_text(own_store, receiver):
    with exporting(own_store, receiver, pageout_after(FAULTY_SEARCH)) as service:
        with pytest.raises(ToolFailed):
            service.client(service.token("acme")).call("transcript_search", query=PLANTED)
        log = service.stop()
        assert_no_content(service, receiver)
    assert [line["message"] for line in log if line["logger"] == "psycopg"] == [
        "3 rows of '...': ValueError",
        "...",
        "too few arguments: %s %s",
        "by name: %(text)s",
        "...",
    ]
    assert {"py.warnings", "uncaught exception"} <= {line[key] for line in log for key in ("logger", "message")}
    [request] = requests_in(log)
    assert (request["level"], request["outcome"], request["causes"][0]["type"]) == ("error", "error", "RuntimeError")
    assert "pageout.session:" in str(request["causes"][0]["frames"])
    [span] = receiver.spans
    assert span.status.code == span.status.STATUS_CODE_ERROR


def test_a_databases_errors_are_logged_without_its_rows_or_password(own_store, receiver, postgres, postgres_url):
    with exporting(own_store, receiver, PAGEOUT_STORE=postgres_url) as service:
        client = service.client(service.token("acme"))
        # PostgreSQL quotes the row that breaks a constraint.
        query(postgres_url, "alter table pageout.records add check (position < 0)")
        with pytest.raises(ToolFailed):
            client.compact([user(PLANTED)], session=PLANTED)
        postgres.stop("immediate")
        with pytest.raises(ToolFailed):
            client.compact([user(PLANTED)], session=PLANTED)
        assert service.get("/healthz").status == 503
        broken_rule, down = requests_in(service.stop())
        assert_no_content(service, receiver, PASSWORD)
    assert {"type": "CheckViolation", "detail": "23514"}.items() <= broken_rule["causes"][2].items()
    assert "OperationalError" in [cause["type"] for cause in down["causes"]]
    assert receiver.counts("pageout.refusals", "pageout.outcome") == {"unavailable": 2}


WITHOUT_THE_EXTRA = pageout_after("import sys\nsys.modules['opentelemetry.sdk'] = None")


@pytest.mark.parametrize(
    "env",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": ""},
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"},
    ],
)
def test_unless_it_is_asked_for_the_sdk_is_not_loaded_and_nothing_is_sent(own_store, receiver, env):
    with exporting(own_store, receiver, WITHOUT_THE_EXTRA, **env) as service:
        service.client(service.token("acme")).request("tools/list")
        [request] = requests_in(service.stop())
    assert "trace_id" not in request
    assert receiver.everything == b""


def test_one_signal_can_be_sent_alone(own_store, receiver):
    env = {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"{receiver.url}/v1/metrics"}
    with Service(own_store, env, options=AT_ONCE) as service:
        service.client(None).post("{}")
        service.stop()
    assert (receiver.counts("pageout.refusals"), receiver.spans) == ({None: 1}, [])


@pytest.mark.parametrize(
    ("command", "env", "cause"),
    [
        (WITHOUT_THE_EXTRA, {}, "pageout[otel]"),
        (PAGEOUT, {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "must be http/protobuf"),
        (PAGEOUT, {"OTEL_METRICS_EXPORTER": "prometheus"}, "OTEL_METRICS_EXPORTER must be otlp or none"),
    ],
)
def test_telemetry_that_cannot_be_sent_is_refused_at_the_start(own_store, receiver, command, env, cause):
    env = environment(own_store, {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, **env})
    done = subprocess.run([*command, "serve", "--http", "127.0.0.1:0"], env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_collector_that_hangs_holds_up_neither_calls_nor_the_stop(own_store):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3600",
            "OTEL_BSP_SCHEDULE_DELAY": "1",
        }
        with Service(own_store, env, options=AT_ONCE) as service:
            client = service.client(service.token("acme"))
            for _ in range(3):
                assert client.request("tools/list")["tools"]
            assert [line["message"] for line in service.stop()[-2:]] == ["flush timed out", "stopped"]
