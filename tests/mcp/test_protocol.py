"""The server over real standard input and output."""

import json
import subprocess
import threading

import pytest

from pageout import Session
from support.histories import busywork, count, filler, sample, size, step, text_of, user
from support.real_hosts import Sandbox, host_command
from support.scripted_api import ScriptedApi
from support.stdio import SERVE, Server, ToolFailed
from support.validity import anthropic_fault


def test_a_long_session_goes_in_a_short_one_comes_out_and_the_rest_is_found_again(server):
    messages = sample()["messages"] + busywork(20)
    reply = server.call("compact", messages=messages, budget_tokens=16_000)
    result = reply["structuredContent"]
    assert list(result) == ["status", "session", "messages", "tokens_before", "tokens_after"]
    assert result["tokens_before"] > 200_000
    assert size(result["messages"]) <= 16_000
    assert anthropic_fault(result["messages"]) is None
    assert "\n" not in reply["content"][0]["text"]
    assert "6439" not in text_of(result["messages"])

    hits = server.call("transcript_search", query="replica port", session=result["session"])
    assert "structuredContent" not in hits
    ref = hits["content"][0]["text"].split("\n")[1].split()[0]
    assert "listens on port 6439" in server.text("transcript_search", ref=ref, session=result["session"])


def test_there_are_five_tools_with_a_short_manual_and_true_annotations(server, own_store):
    tools = {tool["name"]: tool for tool in server.request("tools/list")["tools"]}
    manual = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools.values()]
    assert list(tools) == ["compact", "prune_preview", "checkpoint_write", "checkpoint_read", "transcript_search"]
    assert count(json.dumps(manual) + server.greeting["instructions"]) <= 1_200
    assert all(
        tool["_meta"]["anthropic/alwaysLoad"] and not tool["annotations"]["openWorldHint"] for tool in tools.values()
    )

    server.compact([user("Go."), *busywork(3)], session="work")
    archive = next(own_store.glob("transcripts/*.jsonl"))
    before = archive.read_bytes()
    calls = {
        "prune_preview": {"messages": busywork(9), "trigger_tokens": 0},
        "checkpoint_read": {},
        "transcript_search": {"query": "row"},
    }
    assert [name for name, tool in tools.items() if tool["annotations"]["readOnlyHint"]] == list(calls)
    assert all("work" in server.text(name, session="work", **arguments) for name, arguments in calls.items())
    assert archive.read_bytes() == before


def test_bad_input_is_named_and_the_server_stays_up(server):
    mistakes = [
        ("compact", {"messages": "hello"}, "must be a list"),
        ("compact", {"messages": [7]}, r"messages\[0\] must be an object"),
        ("compact", {"messages": [{"content": "x"}]}, "`role` must be"),
        ("compact", {"messages": [user("a"), user([{"type": "tool_result"}])]}, r"messages\[1\].*`tool_use_id`"),
        ("compact", {"messages": [user(5)]}, "`content` must be"),
        ("compact", {"budget_tokens": -1}, "budget_tokens must be"),
        ("compact", {"mode": "squash"}, "'auto' or 'prune'"),
        ("compact", {"keep": ["12"]}, "not a ref"),
        ("compact", {"path": "/etc/passwd"}, "path: Extra inputs"),
        ("checkpoint_write", {"completed": []}, "next_action: Field required"),
        ("checkpoint_read", {"session": "work", "id": "../x"}, "not a checkpoint id"),
        ("transcript_search", {}, "query is empty"),
        ("transcript_search", {"ref": "po:1"}, "needs a session"),
        ("summarise", {}, "no tool 'summarise'"),
    ]
    for tool, arguments, cause in mistakes:
        with pytest.raises(ToolFailed, match=cause):
            server.call(tool, **arguments)
    server.write(b"\nnot json\n\xff\xfe\n")
    assert server.compact({"model": "m", "messages": [user("Hi.")]})["messages"] == [user("Hi.")]


def test_a_lone_surrogate_in_the_store_is_replaced_for_a_client_that_sends_none(server):
    text = "half \ud83d, whole \U0001f600, literal \\ud83d"
    Session("work").checkpoint_write(["Read"], "Go on", rules=[text])
    assert "half \ufffd" in server.text("transcript_search", ref="po:1", session="work")
    assert "half \ufffd" in text_of(server.compact([user("Go."), *busywork(8)], session="work", budget_tokens=3_000))


def test_a_client_that_sends_a_lone_surrogate_gets_it_back_and_it_is_archived(server):
    text = "half \ud83d, other half \ude00, whole \U0001f600, literal \\ud83d"
    history = [user(text), *step("Bash", {text: text}, text)]
    assert server.compact(history, session="work")["messages"] == history
    history += busywork(8)
    assert text in text_of(server.compact(history, session="work", budget_tokens=3_000))
    assert Session("work").export() == history


def test_an_image_is_paged_back_in_as_an_image(server):
    source = {"type": "base64", "media_type": "image/png", "data": "abcd" * 2_000}
    server.compact([user([{"type": "image", "source": source}])], session="work")
    _, image = server.call("transcript_search", ref="po:1", session="work")["content"]
    assert image == {"type": "image", "mimeType": "image/png", "data": source["data"]}


def test_compact_without_messages_says_truthfully_what_happens(server):
    assert "No context was freed" in server.text("compact")
    reply = server.text("compact", notes="Halfway through the parser.")
    assert "No context was freed" in reply
    assert "Halfway through the parser." in server.text("checkpoint_read", session=reply.split()[-1])
    server.compact([user("Go.")], session="loop")
    assert "when your loop next passes it" in server.text("compact", session="loop")


def test_checkpoints_are_resources_and_prompts_resume_and_compact(server):
    server.call("checkpoint_write", session="a/b c", title="Parser", completed=["Lexer done"], next_action="Parse")
    (resource,) = server.request("resources/list")["resources"]
    assert "- Lexer done" in server.request("resources/read", {"uri": resource["uri"]})["contents"][0]["text"]
    with pytest.raises(ToolFailed, match="no checkpoint"):
        server.request("resources/read", {"uri": "pageout://checkpoints/a%2Fb%20c/../../format"})
    assert [prompt["name"] for prompt in server.request("prompts/list")["prompts"]] == ["resume", "compact"]
    assert "Lexer done" in text_of(server.request("prompts/get", {"name": "resume"}))
    assert "the lexer" in text_of(
        server.request("prompts/get", {"name": "compact", "arguments": {"focus": "the lexer"}})
    )


def start_long_call(server):
    messages = [user("Go."), *(m for n in range(6_000) for m in step("Bash", {"command": f"x{n}"}, filler(n, 40)))]
    arguments = {"messages": messages, "session": "long", "budget_tokens": 8_000}
    request_id = server.start(
        "tools/call", {"name": "compact", "arguments": arguments, "_meta": {"progressToken": "p"}}
    )
    first = server.receive()
    assert (first["method"], first["params"]["progressToken"]) == ("notifications/progress", "p")
    return request_id


def test_a_long_call_reports_progress_and_blocks_no_other(server):
    long_call = start_long_call(server)
    server.call("checkpoint_write", session="short", completed=[], next_action="Go")
    assert long_call not in [message.get("id") for message in server.notifications]
    assert server.wait(long_call)["structuredContent"]["status"] == "compacted"


def test_a_cancelled_call_stops_and_stores_no_checkpoint(own_store, history):
    """The summariser holds the call until the cancellation has arrived."""
    is_held, is_cancelled = threading.Event(), threading.Event()

    def hold(_):
        is_held.set()
        is_cancelled.wait(60)
        return "Logs were read."

    with ScriptedApi([hold]) as api:
        summariser = {"PAGEOUT_SUMMARISER": "true", "PAGEOUT_SUMMARISER_BASE_URL": api.url}
        with Server(own_store, env=summariser) as server:
            arguments = {"messages": history, "session": "cancelled", "budget_tokens": 4_000}
            request_id = server.start("tools/call", {"name": "compact", "arguments": arguments})
            assert is_held.wait(60)
            server.send({"method": "notifications/cancelled", "params": {"requestId": request_id}})
            server.request("tools/list")
            is_cancelled.set()

            # These start later and have more to do, so the first call would have ended before them.
            for name in ("second", "third", "fourth"):
                server.compact(history, session=name, budget_tokens=4_000)
            listed = text_of(server.request("resources/list"))
    assert "checkpoints/fourth/" in listed
    assert "checkpoints/cancelled/" not in listed
    assert Session("cancelled").export() == history


def test_the_server_prints_only_protocol_and_exits_at_end_of_input(server):
    server.compact([user("Go."), *busywork(8)], budget_tokens=3_000)
    server.process.stdin.close()
    server.process.stdin = None
    assert server.process.stdout.read() == b""
    assert server.process.wait(60) == 0
    assert subprocess.run(SERVE, input=b"", capture_output=True, cwd="/", timeout=60).stdout == b""


@pytest.mark.host
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["tools/list"], "transcript_search"),
        (["tools/call", "--tool-name", "checkpoint_write", "--tool-arg", 'completed=["a"]', "next_action=b"], "cp-1"),
        (["resources/list"], "resources"),
        (["prompts/get", "--prompt-name", "resume"], "No session is stored yet"),
    ],
)
def test_the_official_inspector_runs_clean(tmp_path, arguments, expected):
    sandbox = Sandbox(tmp_path)
    config = sandbox.project / "mcp.json"
    config.write_text(
        json.dumps({"mcpServers": {"pageout": {"command": SERVE[0], "args": SERVE[1:], "env": sandbox.env}}})
    )
    done = sandbox.run(
        [*host_command("inspector"), "--cli", "--config", str(config), "--server", "pageout", "--method", *arguments]
    )
    assert expected in done.stdout
    assert not json.loads(done.stdout).get("isError")
    assert done.stderr == ""
