"""The real Claude Code calls the service, with nothing of Pageout installed beside it."""

import json

import pytest

from support.claude_code import ClaudeCode, last_result, pageout
from support.histories import user
from support.scripted_api import ScriptedApi

pytestmark = pytest.mark.host


def test_claude_code_saves_and_searches_over_http_within_its_session(service, acme, client, tmp_path):
    client.compact([user("The replica is on port 6439.")], session="chat-1")
    client.compact([user("The replica is on port 7000.")], session="chat-2")
    headers = {"Authorization": f"Bearer {service.token(acme, confined=True)}", "Pageout-Session": "chat-1"}
    servers = {"mcpServers": {"pageout": {"type": "http", "url": service.url, "headers": headers}}}

    with ScriptedApi() as api:
        claude = ClaudeCode(tmp_path, api)
        claude.pageout("uninstall", "claude-code")
        turn = claude.say(
            "Where is the replica?",
            pageout("transcript_search", query="replica"),
            pageout("transcript_search", ref="po:chat-2:1"),
            pageout("checkpoint_write", completed=["Found the replica"], next_action="Connect"),
            "It is on 6439.",
            flags=["--mcp-config", json.dumps(servers), "--allowedTools=mcp__pageout"],
        )

    _, found, refused, saved = turn.requests
    assert "6439" in last_result(found)
    assert "Only this conversation" in last_result(refused)
    assert "7000" not in last_result(found) + last_result(refused)
    assert "cp-1" in last_result(saved)
    assert "Found the replica" in client.text("checkpoint_read", session="chat-1")
