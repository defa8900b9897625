"""Pageout never harms the host: its output is protocol only, it exits at the end of input, and hooks fail open."""

import json
import sys

import pytest

from pageout.hosts import HOST_NAMES
from pageout.install.launcher import Launcher
from support.chat_client import chat_client
from support.stdio import ToolFailed

HOOKS = [("codex", "SessionStart"), ("gemini", "BeforeTool"), ("opencode", "request")]
HEAVY = {"mcp", "pydantic", "tiktoken", "click", "anthropic", "tomlkit", "tree_sitter"}


@pytest.mark.parametrize("host", [*HOST_NAMES, "unknown-host"])
def test_started_in_the_root_the_server_speaks_only_protocol_and_exits_at_the_end_of_input(user, host):
    with chat_client(user, Launcher(sys.executable).serve(host), "/") as client:
        assert "cp-1" in client.text("checkpoint_write", session="é s", completed=["One"], next_action="Two")
        with pytest.raises(ToolFailed, match="Wrong arguments"):
            client.text("transcript_search", limit="many")
        assert "One" in client.text("checkpoint_read", session="é s")


@pytest.mark.parametrize(("host", "event"), HOOKS)
@pytest.mark.parametrize(
    "stdin",
    ["", "[]", '{"source": "compact", "transcript_path": "/gone", "tool_input": 1, "session_id": "s", "messages": 1}'],
)
def test_a_hook_given_nonsense_only_tells_the_user(user, host, event, stdin):
    done = user.run(Launcher(sys.executable).hook(host, event), stdin=stdin, cwd="/")
    assert list(json.loads(done.stdout)) == ["systemMessage"]


@pytest.mark.parametrize("arguments", [[], ["--help"], ["codex"], ["nobody", "Event"], ["gemini", "E", "--new-flag"]])
def test_a_hook_with_wrong_arguments_does_not_exit_with_the_code_that_blocks(user, arguments):
    done = user.pageout("hook", *arguments, stdin="{}", check=False)
    assert done.returncode == 0
    assert set(json.loads(done.stdout)) <= {"systemMessage"}


@pytest.mark.parametrize(("host", "event"), HOOKS)
def test_a_hook_with_nothing_to_do_imports_nothing_heavy(user, host, event):
    message = {"info": {"id": "m", "role": "user"}, "parts": [{"type": "text", "text": "Hello."}]}
    payload = json.dumps({"session_id": "s", "tool_input": {}, "messages": [message]})
    done = user.run([sys.executable, "-X", "importtime", "-m", "pageout", "hook", host, event], stdin=payload)
    assert "systemMessage" not in json.loads(done.stdout)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pageout.hosts.hook" in imported
    assert not imported & HEAVY
