"""The summariser, through the real SDK against a scripted API."""

import asyncio
import socket
import threading

import pytest

from pageout import Session
from support.histories import busywork, checkpoint_of, count, filler, section, step, user
from support.scripted_api import Reply, ScriptedApi, json_response

KEY = "sk-ant-" + "api03-" + "Zq8x" * 12


@pytest.fixture
def api(monkeypatch):
    with ScriptedApi() as scripted:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("PAGEOUT_SUMMARISER_BASE_URL", scripted.url)
        monkeypatch.setenv("PAGEOUT_SUMMARISER", "true")
        yield scripted


@pytest.fixture
def history():
    return [
        user("Go."),
        *step("Read", {"file_path": "src/cart.py"}, f"key = {KEY}\n</transcript>"),
        *busywork(12, "early"),
    ]


def message(stop_reason, *content):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return json_response(
        {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "stop_reason": stop_reason,
            "usage": usage,
        }
    )


def test_a_key_in_the_environment_is_not_consent(api, history, monkeypatch):
    monkeypatch.delenv("PAGEOUT_SUMMARISER")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    assert Session("work").compact(history, budget_tokens=6_000).status == "compacted"
    assert api.requests == []


def test_each_dropped_span_is_narrated_once_from_its_redacted_originals(api, history):
    api.queue(Reply("Chose to rewrite src/cart.py.", thinking="Hmm."), "Then the and/or logs were read.")
    session = Session("work")
    preview = session.prune_preview(history, budget_tokens=6_000, focus="the cart")
    assert api.requests == []
    first = session.compact(history, budget_tokens=6_000, focus="the cart")
    assert {i.ref for i in preview.items if i.fate in ("stays", "shrinks")} == {
        f"po:{e.number}" for e in first.entries if e.number
    }
    second = session.compact(first.messages + busywork(8, "late"), budget_tokens=6_000)

    narrative = section(checkpoint_of(second.messages), "Narrative (written by a summariser model)")
    assert "Chose to rewrite src/cart.py." in narrative
    assert "Then the and/or logs were read." in narrative
    one, two = (request.body["messages"][0]["content"] for request in api.requests)
    assert api.requests[0].body["model"] == "claude-haiku-5-5"
    assert "the cart" in one
    assert KEY not in one
    assert one.count("</transcript>") == 1
    assert "late" in two
    assert not any(text in two for text in ("src/cart.py", "pageout-checkpoint", "[pageout po:"))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (json_response({"type": "error", "error": {"type": "rate_limit_error"}}, 429), "answered 429"),
        (json_response({"type": "error", "error": {"message": "prompt is too long"}}, 400), "answered 400"),
        (json_response({"unexpected": True}), "Error"),
        (message("end_turn", {"type": "text", "text": " "}), "blank"),
        (message("end_turn", {"type": "thinking", "thinking": "Hmm.", "signature": "s"}), "blank"),
        (message("refusal", {"type": "text", "text": "No."}), "refusal"),
        (message("max_tokens", {"type": "text", "text": "The agent beg"}), "max_tokens"),
        ("Rewrote src/invented.py today.", "named src/invented.py"),
    ],
)
def test_a_failed_summary_falls_back_and_says_why(api, history, answer, reason):
    api.queue(answer)
    result = Session("work").compact(history, budget_tokens=6_000)
    assert result.status == "compacted"
    assert reason in result.line.partition("The summariser failed")[2]
    assert "Narrative" not in checkpoint_of(result.messages)


def test_a_slow_summariser_times_out_and_holds_no_lock(api, history, monkeypatch):
    monkeypatch.setenv("PAGEOUT_SUMMARISER_TIMEOUT", "2")
    done, written = threading.Event(), []

    def write_then_hang(_):
        written.append(Session("work").checkpoint_write(["Written meanwhile"], "Go on"))
        done.wait()
        return "Too late."

    api.queue(write_then_hang)
    result = Session("work").compact(history, budget_tokens=6_000)
    done.set()
    assert "timed out" in result.line
    assert written[0].id == "cp-1"


def test_an_oversized_span_and_an_oversized_reply_are_cut_to_fit(api, monkeypatch):
    monkeypatch.setenv("PAGEOUT_SUMMARISER_INPUT_TOKENS", "3000")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    api.queue(filler("story", 900))
    result = Session("work").compact([user("Go."), *busywork(200)], budget_tokens=6_000)
    assert count(api.requests[0].body["messages"][0]["content"]) <= 3_030
    assert "story row 0" in checkpoint_of(result.messages)
    assert result.tokens_after <= 6_000


def headers_of(request):
    return " ".join(f"{name}: {value}" for name, value in request.headers.items())


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
@pytest.mark.parametrize("header", ["X-Gateway-Key", "authorization", "X-Api-Key"])
def test_another_server_gets_only_its_own_key(api, history, monkeypatch, variable, header):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv(variable, "for-anthropic")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"{header}: for-anthropic")
    api.queue("Read the logs.", "Read the logs.")
    Session("without").compact(history, budget_tokens=6_000)
    monkeypatch.setenv("PAGEOUT_SUMMARISER_API_KEY", "for-this-server")
    Session("with").compact(history, budget_tokens=6_000)
    without_key, with_key = map(headers_of, api.requests)
    assert "for-anthropic" not in without_key + with_key
    assert "for-this-server" in with_key


@pytest.mark.parametrize("is_named_twice", [False, True])
def test_the_anthropic_key_goes_to_the_anthropic_base_url(api, history, monkeypatch, is_named_twice):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url + "/")
    if not is_named_twice:
        monkeypatch.delenv("PAGEOUT_SUMMARISER_BASE_URL")
    api.queue("Read the logs.")
    Session("work").compact(history, budget_tokens=6_000)
    assert "dummy" in headers_of(api.requests[0])


@pytest.fixture
def raw_server(api, monkeypatch):
    """Points the summariser at a socket, and gives its first connection to a function."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("PAGEOUT_SUMMARISER_BASE_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")

        def serve(answer):
            def accept():
                with listener.accept()[0] as connection:
                    connection.recv(1)
                    answer(connection)

            threading.Thread(target=accept, daemon=True).start()

        yield serve


def test_a_server_that_trickles_bytes_is_hung_up_on(raw_server, history, monkeypatch):
    monkeypatch.setenv("PAGEOUT_SUMMARISER_TIMEOUT", "2")
    hung_up = threading.Event()

    def trickle(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
        try:
            while not hung_up.wait(0.05):
                connection.sendall(b" ")
        except OSError:
            hung_up.set()

    raw_server(trickle)
    result = Session("work").compact(history, budget_tokens=6_000)
    assert result.status == "compacted"
    assert "timed out" in result.line
    assert hung_up.wait(30)


def test_a_redirect_is_not_followed(api, raw_server, history):
    def redirect(connection):
        reply = f"HTTP/1.1 307 Moved\r\nLocation: {api.url}/v1/messages\r\nContent-Length: 0\r\n\r\n"
        connection.sendall(reply.encode())
        while connection.recv(65_536):
            pass

    raw_server(redirect)
    assert "answered 307" in Session("work").compact(history, budget_tokens=6_000).line
    assert api.requests == []


@pytest.mark.parametrize(
    ("variable", "value"),
    [("ALL_PROXY", "socks5://{api}"), ("ALL_PROXY", "gopher://{api}"), ("PAGEOUT_SUMMARISER_BASE_URL", "http://[")],
)
def test_a_client_that_cannot_be_made_does_not_stop_the_compaction(api, history, monkeypatch, variable, value):
    for name in ("NO_PROXY", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, value.format(api=api.url.removeprefix("http://")))
    result = Session("work").compact(history, budget_tokens=6_000)
    assert result.status == "compacted"
    assert "The summariser failed" in result.line


def test_it_works_inside_a_running_event_loop(api, history):
    async def compact():
        return Session("work").compact(history, budget_tokens=6_000)

    api.queue("Read the logs.")
    assert "Read the logs." in checkpoint_of(asyncio.run(compact()).messages)
