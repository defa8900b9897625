"""The service offers over HTTP what standard input and output do, within the same limits."""

import asyncio
import json
import socket
import subprocess
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from mcp import Client, MCPError
from pageout import limits
from support.histories import batch, busywork, sample, step, text_of, user
from support.service import PAGEOUT, Refused, Service, environment, exchange
from support.stdio import ToolFailed


@asynccontextmanager
async def sdk_client(service, token, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(service.url, http_client=http), mode=mode) as client,
    ):
        yield client


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_compacts_searches_and_reads_resources_and_prompts(service, acme, mode):
    async def use():
        async with sdk_client(service, service.token(acme), mode) as client:
            messages = sample()["messages"] + busywork(20)
            compacted = await client.call_tool("compact", {"messages": messages, "budget_tokens": 16_000})
            name = compacted.structured_content["session"]
            assert compacted.structured_content["tokens_after"] <= 16_000
            hits = await client.call_tool("transcript_search", {"query": "replica port", "session": name})
            assert "6439" in hits.content[0].text

            (resource,) = (await client.list_resources()).resources
            assert "<pageout-checkpoint" in (await client.read_resource(str(resource.uri))).contents[0].text
            assert name in (await client.get_prompt("resume")).messages[0].content.text

    asyncio.run(use())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_is_told_the_cause_of_a_refusal_and_goes_on(service, acme, mode):
    async def use():
        async with sdk_client(service, service.token(acme), mode) as client:
            with pytest.raises(MCPError, match="at most 128 MB"):
                await client.call_tool("compact", {"messages": [user("x" * limits.REQUEST_BYTES)]})
            deep = await client.call_tool("compact", {"messages": [user([{"type": "x", "a": nested(220)}])]})
            assert deep.is_error
            assert "nested more than 100" in deep.content[0].text
            assert not (await client.call_tool("compact", {"messages": [user("Still up.")]})).is_error

    asyncio.run(use())


def test_what_is_offered_and_a_compaction_are_the_same_as_on_standard_input(client, server):
    for method in ("tools/list", "prompts/list", "resources/templates/list"):
        assert client.request(method) == server.request(method)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    assert client.request("initialize", hello) == server.greeting

    history = [user("Go."), *busywork(12)]
    calls = [
        ("compact", {"messages": history, "budget_tokens": 4_000}),
        ("checkpoint_write", {"completed": ["Read the logs"], "next_action": "Report"}),
        ("transcript_search", {"ref": "po:3"}),
        ("checkpoint_read", {}),
    ]
    for tool, arguments in calls:
        assert client.call(tool, session="work", **arguments) == server.call(tool, session="work", **arguments)


def test_bad_input_is_refused_in_the_same_words_as_on_standard_input(client, server):
    mistakes = [
        ("compact", {"messages": "hello"}),
        ("compact", {"messages": [user("x" * (limits.ENTRY_CHARS + 1))]}),
        ("compact", {"messages": batch([("f", {"a": nested(limits.NESTING + 5)}, "")])}),
        ("compact", {"messages": [user([{"type": "x", "a": nested(600)}])]}),
        ("compact", {"path": "/etc/passwd"}),
        ("checkpoint_read", {"session": "work", "id": "../x"}),
        ("transcript_search", {"query": "x", "session": "x" * 201}),
        ("transcript_search", {"query": "x", "session": "half \ud83d"}),
        ("transcript_search", {"query": "x", "session": "a\0b"}),
        ("no_such_tool", {}),
    ]
    for tool, arguments in mistakes:
        with pytest.raises(ToolFailed) as on_stdio:
            server.call(tool, **arguments)
        with pytest.raises(ToolFailed) as over_http:
            client.call(tool, **arguments)
        assert str(over_http.value) == str(on_stdio.value)


def test_a_history_past_the_sdks_own_limit_is_taken(client):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "abcd" * 1_500_000}}
    assert client.compact([user([image])], session="work")["messages"] == [user([image])]


def test_a_request_that_is_too_large_is_refused_before_it_is_sent_or_once_it_passes_the_limit(service, client):
    declared = exchange(service.address, "POST", "/mcp", b"", client.headers | {"Content-Length": str(2**40)})
    chunked = client.post(b" " * 2**20 for _ in range(129))

    for response in (declared, chunked):
        assert response.status == 413
        assert "at most 128 MB" in response.json()["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"[]", b"7", b'{"id": "\\ud83d"}'])
def test_what_is_no_request_gets_an_error(client, body):
    response = client.post(body)
    assert (response.status, list(response.json())) == (400, ["jsonrpc", "id", "error"])


@pytest.mark.parametrize("version", ["2025-11-25", "2026-07-28"])
def test_lone_surrogates_and_nul_come_back_and_are_archived(service, acme, version):
    client = service.client(service.token(acme), MCP_Protocol_Version=version, Mcp_Method="tools/call")
    client.headers["Mcp-Name"] = "compact"
    meta = {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}
    text = "half \ud83d, NUL \0, whole \U0001f600, literal \\ud83d"
    history = [user(text), *step("Bash", {text: text}, text)]

    def compact(**arguments):
        params = {"name": "compact", "arguments": {"messages": history, "session": "work", **arguments}}
        if version > "2026":
            params["_meta"] = meta
        return client.request("tools/call", params)["structuredContent"]["messages"]

    assert compact() == history
    history += busywork(8)
    assert "half \ud83d" in text_of(compact(budget_tokens=3_000))
    assert service.session(acme, "work").export() == history


def test_only_the_request_that_sent_a_lone_surrogate_gets_one_back(client):
    client.call("checkpoint_write", session="work", completed=[], next_action="Go", rules=["half \ud83d"])
    history = [user("Go."), *busywork(8)]
    sizes = {"session": "work", "budget_tokens": 3_000, "trigger_tokens": 5_000}

    assert "half \ufffd" in text_of(client.compact(history, **sizes))
    later = client.compact([*history, *step("Bash", {"command": "ls"}, "a")], **sizes)
    assert later["status"] == "unchanged"
    assert "half \ufffd" in text_of(later)


def test_any_host_header_is_served_but_no_web_page(service, acme):
    token = service.token(acme)
    assert service.client(token, Host="pageout.example.com").request("tools/list")["tools"]
    with pytest.raises(Refused, match=r"403.*Origin"):
        service.client(token, Origin="https://example.com").request("tools/list")


def test_only_posts_to_mcp_are_served_and_nothing_redirects(service, client):
    stream = exchange(service.address, "GET", "/mcp", None, client.headers)
    assert (stream.status, stream.headers["Allow"]) == (405, "POST")
    assert [service.get(path).status for path in ("/healthz", "/healthz/", "/", "/mcp", "/mcp/")] == [
        *[200, 404, 404, 401, 401]
    ]


def fail_to_serve(store, *arguments, **env):
    done = subprocess.run(
        [*PAGEOUT, "serve", *arguments], env=environment(store, env), capture_output=True, text=True, timeout=120
    )
    assert done.returncode
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("address", ["", "8750", ":8750", "127.0.0.1:70000", "::1:8750", "http://127.0.0.1:8750"])
def test_a_malformed_address_is_named(own_store, address):
    assert "--http takes HOST:PORT" in fail_to_serve(own_store, "--http", address)


def test_a_port_in_use_and_options_for_standard_input_are_named(own_store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"Cannot listen on {address}: Address already in use" in fail_to_serve(own_store, "--http", address)
    assert "--confined" in fail_to_serve(own_store, "--http", "127.0.0.1:0", "--scope", "session")


def test_it_serves_on_ipv6(own_store):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    with Service(own_store, address="[::1]:0") as service:
        assert service.url.startswith("http://[::1]:")
        assert service.get("/healthz").status == 200
