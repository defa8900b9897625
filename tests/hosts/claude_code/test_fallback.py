"""With mods off, or Pageout broken, the real Claude Code carries on."""

import json
import sys

import pytest

from support.claude_code import CHECKPOINT, SUMMARY, last_result, line_of, pageout, work
from support.scenario import RULE

pytestmark = pytest.mark.host


def test_without_the_mod_the_checkpoint_follows_the_hosts_summary(claude):
    claude.run([claude.command[0], "plugin", "disable", "pageout@skills-dir"])
    with claude.window() as window:
        asked = window.say(RULE, *work("alpha", 3), pageout("compact"), "Done.")
        assert "No context was freed" in last_result(asked.last)
        for _ in range(2):
            window.say("/compact", SUMMARY)
            turn = window.say("Go on.", pageout("transcript_search", query=line_of("alpha")), "Done.")
            assert "Records were checked." in turn.requests[0].text
            assert turn.requests[0].text.count(CHECKPOINT) == 1
            assert RULE in turn.requests[0].text
            assert line_of("alpha") in last_result(turn.last)
    assert CHECKPOINT not in claude.pageout("export", turn.session).stdout
    with claude.window("--resume", turn.session, "--fork-session") as fork:
        fork.say("Try it another way.", "Done.")
        fork.say("/compact", SUMMARY)
        assert RULE in fork.say("Go on.", "Done.").last.text


def test_with_every_hook_off_search_still_finds_its_session(claude):
    search = pageout("transcript_search", query=line_of("alpha"))
    flags = ["--settings", '{"disableAllHooks": true}']
    turn = claude.say(RULE, *work("alpha", 1), search, pageout("compact"), "Done.", flags=flags)
    assert line_of("alpha") in last_result(turn.requests[2])
    assert "No context was freed" in last_result(turn.last)


def break_settings(claude):
    claude.store.mkdir(exist_ok=True)
    (claude.store / "config.toml").write_text("not = [toml")


def run_instead(claude, *command):
    commands = dict.fromkeys(("calling", "check", "compact"), command)
    (claude.mod / "hooks" / "commands.js").write_text(f"export const COMMANDS = {json.dumps(commands)}")


def remove_python(claude):
    run_instead(claude, str(claude.home / "gone"))


def hang(claude):
    run_instead(claude, sys.executable, "-c", "import threading; threading.Event().wait()")
    shim = claude.mod / "hooks" / "register.js"
    shim.write_text(shim.read_text().replace("30_000", "300"))


@pytest.mark.parametrize("sabotage", [break_settings, remove_python, hang])
def test_when_pageout_fails_the_host_summarises_and_the_user_is_told_once(claude, sabotage):
    sabotage(claude)
    with claude.window() as window:
        turns = [window.say(RULE, *work("alpha", 2), "Done.")]
        for _ in range(2):
            turns += [window.say("/compact", SUMMARY), window.say("Go on.", "Done.")]
    assert "Records were checked." in turns[-1].last.text
    assert sum("Pageout failed" in json.dumps(event) for turn in turns for event in turn.events) == 1


def test_a_session_that_keeps_no_log_is_left_to_the_host_and_not_archived(claude):
    with claude.window("--no-session-persistence") as window:
        window.say(RULE, *work("alpha", 2), "Done.")
        assert window.say("/compact", SUMMARY).notices == []
    assert not list(claude.store.rglob("*.jsonl"))


def test_after_uninstall_the_host_has_no_trace_of_pageout(claude):
    claude.pageout("uninstall", "claude-code")
    with claude.window() as window:
        turn = window.say("Hello.", *work("alpha", 1), "Done.")
        window.say("/compact", SUMMARY)
    assert "mcp__pageout" not in turn.last.text
    assert not claude.mod.exists()
    assert not list(claude.store.rglob("*.jsonl"))
