"""Sessions and projects are isolated, and a name cannot leave the store."""

import json

import pytest

from pageout.hosts import host_named
from support.chat_client import chat_client
from support.host_logs import append, codex_header, codex_says, gemini_reply
from support.stdio import SERVE, ToolFailed

THREADS = ["01a2d4bf-dda5-7b42-a007-00000000000" + digit for digit in "12"]


def note(client, words, **arguments):
    return client.text("checkpoint_write", title=words, completed=[words], next_action="Go on", **arguments)


@pytest.mark.parametrize("names", [("a/b-c", "a-b/c"), ("x/app", "y/app")])
def test_projects_with_confusable_paths_share_nothing(user, names):
    first, second = folders = [user.project / name for name in names]
    for folder in folders:
        folder.mkdir(parents=True)
    with chat_client(user, SERVE, first) as one, chat_client(user, SERVE, second) as other:
        note(one, "heron of the first")
        note(other, "heron of the second")
        for reply in (
            other.text("transcript_search", query="heron"),
            other.text("transcript_search", query="heron", scope="project"),
            other.text("checkpoint_read"),
            json.dumps(other.request("resources/list")),
        ):
            assert "of the second" in reply
            assert "of the first" not in reply
        assert "of the first" in other.text("transcript_search", query="heron", scope="all")


def test_neither_the_root_nor_the_home_folder_is_a_project(user):
    for folder, words in (("/", "from the root"), (user.home, "from home")):
        with chat_client(user, SERVE, folder) as client:
            note(client, words)
    headers = [json.loads(path.read_text().splitlines()[0]) for path in user.store.glob("transcripts/*.jsonl")]
    assert [header["project"] for header in headers] == [None, None]


def test_any_name_is_a_session_of_its_own_inside_the_store(user, tmp_path):
    names = ["../x", "../../x", str(tmp_path / "x"), "..\\x", "x", "X", "x ", "CON", ".", "é", "e\u0301"]
    with chat_client(user, SERVE, user.project) as client:
        for number, name in enumerate(names):
            note(client, f"milestone {number}.", session=name)
        for number, name in enumerate(names):
            reply = client.text("checkpoint_read", session=name)
            assert [n for n in range(len(names)) if f"milestone {n}." in reply] == [number]
        with pytest.raises(ToolFailed, match="printable"):
            note(client, "refused", session="a\0b")
    # The exception is tiktoken's copy of its vocabulary.
    written = [path for path in tmp_path.rglob("*") if path.is_file() and "data-gym-cache" not in path.parts]
    assert all(user.store in path.parents for path in written)
    assert len({str(path).casefold() for path in written}) == len(written)


def test_two_live_threads_through_one_server_each_get_their_own_log(user):
    logs = [user.home / ".codex" / "sessions" / f"rollout-2027-{thread}.jsonl" for thread in THREADS]
    logs[0].parent.mkdir(parents=True)
    for log, thread in zip(logs, THREADS, strict=True):
        append(log, codex_header(thread), codex_says("user", "The same opening prompt."))
    with chat_client(user, SERVE, user.project, "codex-mcp-client") as client:
        for turn in range(4):
            append(logs[turn % 2], codex_says("user", f"heron number {turn}"))
            meta = {"threadId": THREADS[turn % 2]}
            search = {"name": "transcript_search", "arguments": {"query": "heron"}, "_meta": meta}
            reply = str(client.request("tools/call", search))
            assert [n for n in range(4) if f"number {n}" in reply] == list(range(turn % 2, turn + 1, 2))
        named = {**search, "arguments": {"query": "heron", "session": THREADS[0]}}
        append(logs[0], codex_says("user", "heron number 4"))
        reply = str(client.request("tools/call", named))
        assert [n for n in range(5) if f"number {n}" in reply] == [0, 2, 4]


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "opencode"])
@pytest.mark.parametrize("name", ["*", "????????", "../sessions", THREADS[0][:8]])
def test_a_pattern_or_a_path_never_names_a_hosts_log(user, monkeypatch, host, name):
    monkeypatch.setattr("os.environ", user.env)
    codex = user.home / ".codex" / "sessions" / f"rollout-2027-{THREADS[0]}.jsonl"
    gemini = user.home / ".gemini" / "tmp" / "p" / "chats" / f"session-2027-{THREADS[0][:8]}.jsonl"
    for path, header in ((codex, codex_header(THREADS[0])), (gemini, {"sessionId": THREADS[0], "projectHash": "h"})):
        path.parent.mkdir(parents=True)
        append(path, header)
    assert host_named(host).caller({"threadId": name}, name) is None
    assert host_named("gemini").caller({}, THREADS[0]).log.path == gemini


def test_gemini_subagents_that_make_the_same_call_at_once_are_told_to_repeat_it(user):
    call = {"id": "c", "name": "mcp_pageout_checkpoint_read", "args": {}, "status": "scheduled"}
    parent = user.home / "chats" / "session.jsonl"
    (parent.parent / "parent").mkdir(parents=True)
    append(parent, {"sessionId": "parent", "projectHash": "h"})
    payload = {"session_id": "parent", "transcript_path": str(parent), "tool_name": call["name"], "tool_input": {}}

    def hook_after(subagent):
        append(parent.parent / "parent" / f"{subagent}.jsonl", gemini_reply("m", "", call))
        return json.loads(user.pageout("hook", "gemini", "BeforeTool", stdin=json.dumps(payload)).stdout)

    assert hook_after("first") == {"hookSpecificOutput": {"tool_input": {"session": "first"}}}
    assert "Repeat the call" in hook_after("second")["reason"]
