"""`pageout hook` never harms its host, and the server finds its caller's log. No host is needed here."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

from pageout.hosts import host_named
from pageout.hosts.claude_code import finding
from support.real_hosts import Sandbox


def prompt(text):
    return {"type": "user", "uuid": text[:20], "parentUuid": None, "message": {"role": "user", "content": text}}


def holding(kind, block):
    return {"type": kind, "uuid": block["type"], "parentUuid": "x", "message": {"content": [block]}}


CALL = holding("assistant", {"type": "tool_use", "id": "toolu_1", "name": "compact", "input": {}})
RESULT = holding("user", {"type": "tool_result", "tool_use_id": "toolu_1", "content": "ok"})


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path / "two wörds")


def hook(box, *arguments, stdin):
    text = stdin if isinstance(stdin, str) else json.dumps(stdin)
    return json.loads(box.pageout("hook", *arguments, stdin=text, cwd="/").stdout)


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ((), "{}"),
        (("--bogus",), "{}"),
        (("claude-code", "Invented"), '{"transcript_path": "x"}'),
        (("claude-code", "PreCompact"), ""),
        (("claude-code", "PreCompact"), "[1]"),
        (("claude-code", "PreCompact"), '{"transcript_path": 7}'),
        (("claude-code", "PreCompact"), '{"transcript_path": "/", "session_id": "\\ud800"}'),
    ],
)
def test_a_hook_that_is_called_wrongly_exits_0_and_tells_the_user_once(box, arguments, stdin):
    assert hook(box, *arguments, stdin=stdin)["systemMessage"].startswith("Pageout failed: ")
    assert hook(box, *arguments, stdin=stdin) == {}


def test_a_store_that_cannot_be_written_is_reported_once_in_each_session(box):
    box.store.write_text("a file where the store should be")
    log = str(write(box.home / "log.jsonl", prompt("Hello.")))
    replies = [
        hook(box, "claude-code", "PreCompact", stdin={"session_id": name, "transcript_path": log}) for name in "aab"
    ]
    assert [list(reply) for reply in replies] == [["systemMessage"], [], ["systemMessage"]]


def test_the_checkpoint_that_is_put_back_fits_the_hosts_limit_in_utf_16(box):
    rows = [prompt(f"{index} Never forget {'🦉' * 300}") for index in range(60)]
    payload = {"transcript_path": str(write(box.home / "log.jsonl", *rows)), "cwd": "/"}
    assert hook(box, "claude-code", "SessionStart", stdin=payload) == {}
    hook(box, "claude-code", "PreCompact", stdin=payload)
    checkpoint = hook(box, "claude-code", "SessionStart", stdin=payload)["hookSpecificOutput"]["additionalContext"]
    assert "59 Never forget" in checkpoint
    assert len(checkpoint.encode("utf-16-le")) // 2 <= 10_000


def test_the_trigger_counts_messages_by_reported_usage_without_the_fixed_part(box):
    first = holding("assistant", {"type": "text", "text": "Hi."})
    first["message"]["usage"] = {"input_tokens": 1_000, "cache_read_input_tokens": 39_000}
    log = str(write(box.home / "log.jsonl", prompt("Hello."), first))
    due = [
        hook(box, "claude-code", "check", stdin={"transcript_path": log, "tokens": n}).get("due")
        for n in (135_000, 137_000)
    ]
    assert due == [None, "trigger"]


@pytest.mark.parametrize(
    ("written", "minutes", "tokens", "is_due"),
    [
        ("ephemeral_5m_input_tokens", 6, 66_000, True),
        ("ephemeral_5m_input_tokens", 6, 65_000, False),
        ("ephemeral_1h_input_tokens", 50, 72_000, False),
        ("ephemeral_1h_input_tokens", 61, 72_000, True),
        ("unknown", 600, 72_000, False),
    ],
)
def test_a_pause_counts_by_the_caches_own_lifetime_if_a_third_would_go(box, written, minutes, tokens, is_due):
    reply = holding("assistant", {"type": "text", "text": "Hi."})
    reply["timestamp"] = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()
    reply["message"]["usage"] = {"input_tokens": 40_000, "cache_creation": {written: 1}}
    log = str(write(box.home / "log.jsonl", prompt("Hello."), reply))
    answer = hook(box, "claude-code", "check", stdin={"transcript_path": log, "tokens": tokens, "mayEndPause": True})
    assert ("due" in answer) == is_due


@pytest.mark.parametrize("event", ["PreCompact", "check"])
def test_a_hook_imports_nothing_heavy(box, event):
    stdin = json.dumps({"transcript_path": str(write(box.home / "log.jsonl", prompt("Hello.")))})
    done = box.run([sys.executable, "-X", "importtime", "-m", "pageout", "hook", "claude-code", event], stdin=stdin)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pageout.session" in imported
    assert not imported & {"mcp", "pydantic", "tiktoken", "click", "anthropic"}


def test_the_caller_is_the_log_in_which_its_call_is_open(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr(finding, "_PATIENCE_SECONDS", 0)
    folder, host = tmp_path / "projects" / "moved", host_named("claude-code")
    write(folder / "fork.jsonl", CALL, RESULT)
    write(folder / "parent.jsonl", prompt('It said "toolu_1".'), {"type": "progress", "data": {"message": CALL}})
    assert host.caller({"claudecode/toolUseId": "toolu_1"}, None) is None
    write(folder / "parent" / "subagents" / "agent-7.jsonl", CALL)
    assert host.caller({"claudecode/toolUseId": "toolu_1"}, None).session == "parent-agent-7"
    assert host.caller({}, None) is None
    assert len(list(host.log_files())) == 3


@pytest.mark.parametrize(("tool", "caller"), [("compact", "own"), ("checkpoint_read", None)])
def test_without_hooks_a_call_may_name_another_session_unless_it_compacts(tmp_path, monkeypatch, tool, caller):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    block = {"type": "tool_use", "id": "toolu_1", "name": f"mcp__pageout__{tool}", "input": {"session": "another"}}
    write(tmp_path / "projects" / "here" / "own.jsonl", holding("assistant", block))
    found = host_named("claude-code").caller({"claudecode/toolUseId": "toolu_1"}, "another")
    assert getattr(found, "session", None) == caller


def test_a_hook_names_the_caller_whose_call_is_not_logged_yet(box, monkeypatch):
    monkeypatch.setenv("PAGEOUT_HOME", str(box.store))
    log = write(box.home / "main.jsonl", prompt("Hello."))
    write(box.home / "main" / "subagents" / "agent-7.jsonl", prompt("A task."))
    payload = {"transcript_path": str(log), "agent_id": "7", "tool_use_id": "../toolu_1"}
    assert hook(box, "claude-code", "PreToolUse", stdin=payload) == {}
    assert host_named("claude-code").caller({"claudecode/toolUseId": "../toolu_1"}, None).session == "main-agent-7"
    assert not [path for path in box.store.rglob("*") if path.is_file()]
