"""The Claude Agent SDK's example, on the pinned Claude Code with a scripted model."""

import sys
from pathlib import Path

import pytest

from pageout import BadInput, Session
from support.claude_code import CHECKPOINT, QUIET, assert_valid, call, last_result, pageout
from support.frameworks import environment_for
from support.histories import filler, user
from support.real_hosts import TIMEOUT, Sandbox, host_command
from support.stdio import Server, ToolFailed

EXAMPLE = Path(__file__).parents[2] / "examples" / "claude_sdk_agent.py"
FILES = 18


@pytest.mark.host
def test_the_example_compacts_searches_and_reads_no_other_conversation(api, tmp_path):
    waits = dict.fromkeys(["MCP_CONNECT_TIMEOUT_MS", "MCP_TIMEOUT"], str(TIMEOUT * 1000))
    sandbox = Sandbox(tmp_path, **environment_for(api), **dict.fromkeys(QUIET, "1"), **waits)
    other = Session("ada", home=sandbox.store, project=sandbox.project, host="claude-code")
    other.compact([user("My locker code is heron.")])
    other.checkpoint_write(["Noted heron"], "Wait.")
    api.queue(pageout("checkpoint_read"))
    for n in range(FILES):
        file = sandbox.project / f"{n}.txt"
        file.write_text(filler(f"file{n}x", 150))
        api.queue(call("Read", file_path=str(file)))
    attempts = [{"ref": "po:ada:1"}, {"query": "locker", "scope": "all"}, {"query": "locker", "session": "ada"}]
    api.queue(*(pageout("transcript_search", **attempt) for attempt in attempts))
    api.queue(pageout("transcript_search", query="file0x row 33"), "All read.")

    done = sandbox.run([sys.executable, EXAMPLE, "Read every file. Never edit them.", *host_command("claude-code")])

    assert done.stdout == "All read.\n"
    for request in api.turns:
        assert_valid(request)
        assert "Never edit them." in request.text
        assert "heron" not in request.text
    assert "ada" not in last_result(api.turns[1]).split()
    (own,) = (info.name for info in other.sessions() if info.name != "ada")
    assert len(Session(own, home=sandbox.store).checkpoints()) >= 2
    assert CHECKPOINT in api.turns[-1].text
    assert "file0x row 33 holds" not in api.turns[-2].text
    assert "file0x row 33 holds" in last_result(api.turns[-1])
    assert not (sandbox.home / ".claude" / "settings.json").exists()


@pytest.mark.slow
def test_the_callers_options_are_kept_and_wrong_ones_refused():
    from claude_agent_sdk import ClaudeAgentOptions

    from pageout.integrations.claude_agent_sdk import with_pageout

    given = ClaudeAgentOptions(allowed_tools=["Read"], mcp_servers={"own": {"command": "own"}}, env={"A": "b"})
    options = with_pageout(given, window_tokens=100_000, trigger_share=0.5)
    assert (given.allowed_tools, given.plugins) == (["Read"], [])
    assert (options.allowed_tools[0], set(options.mcp_servers)) == ("Read", {"own", "pageout"})
    assert options.env == {"A": "b", "PAGEOUT_TRIGGER_TOKENS": "50000", "PAGEOUT_BUDGET_TOKENS": "25000"}
    with pytest.raises(BadInput, match="no option 'trigger'"):
        with_pageout(given, trigger=5)


def test_a_confined_server_refuses_a_caller_that_it_cannot_place(own_store):
    Session("ada").checkpoint_write(["Noted heron"], "Wait.")
    with Server(own_store, [sys.executable, "-m", "pageout", "serve", "--scope", "session"]) as server:
        with pytest.raises(ToolFailed, match="cannot tell which conversation"):
            server.call("checkpoint_read", session="ada")
        assert "resources" not in server.greeting["capabilities"]
