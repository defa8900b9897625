"""The real OpenCode 1 after `pageout install opencode`, judged by the requests that its model receives."""

import sys

import pytest

from support.claude_code import last_result
from support.opencode_family import CHECKPOINT, OpenCode1, assert_each_extends_the_last, call, messages, size
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host


@pytest.fixture
def opencode(tmp_path):
    with ScriptedApi() as api:
        yield OpenCode1(tmp_path, api).install()


def test_it_compacts_by_itself_at_the_trigger_and_plan_mode_still_applies(opencode):
    opencode.write(opencode.store / "config.toml", "trigger_tokens = 20000\nbudget_tokens = 8000\n")
    names = write_logs(opencode.project, 8)
    steps = [Reply(calls=[Call("read", {"filePath": str(opencode.project / name)})]) for name in names]
    requests = opencode.say(f"Plan the work. {RULE}", *steps, "Planned.", flags=["--agent", "plan", "--print-logs"])

    at = next(at for at, request in enumerate(requests) if CHECKPOINT in request.text)
    # The scripted API counts a token for every four characters.
    assert 15_000 < size(requests[at - 1]) / 4 < 20_000
    assert size(requests[at]) / 4 < 10_000
    assert_each_extends_the_last(requests[at:])
    assert opencode.last_run.stderr.count("Pageout: Compacted") == 1
    assert all(RULE in request.text and request.text.count("Plan mode ACTIVE") == 1 for request in requests)


def test_the_checkpoint_is_put_back_after_opencodes_own_summary(opencode):
    opencode.write(opencode.store / "config.toml", "auto_compact = false\n")
    names = write_logs(opencode.project, 8)
    full = Reply(calls=[Call("bash", {"command": "true"})], input_tokens=199_000)
    *_, summarising, summarised, found = opencode.say(
        f"Read the logs. {RULE}",
        *opencode.cat(names),
        call("compact"),
        full,
        "A summary that forgets the rule.",
        call("transcript_search", query="replica port"),
        "Done.",
    )
    assert CHECKPOINT in summarising.text
    assert "A summary that forgets the rule." in summarised.text
    assert RULE in messages(summarised)[0]["content"][0]["text"]
    assert FACT not in summarised.text
    assert FACT in last_result(found)
    assert_each_extends_the_last([summarised, found])


def test_a_subagent_and_a_second_session_never_see_the_first_ones_history(opencode):
    [name] = write_logs(opencode.project, 1)
    search = {"query": "replica heron"}
    task = Call("task", {"description": "Look", "prompt": "Look around.", "subagent_type": "general"})
    *_, in_subagent, _, in_parent = opencode.say(
        "Read the log.",
        *opencode.cat([name]),
        Reply(calls=[task]),
        call("transcript_search", **search),
        "Nothing.",
        call("transcript_search", **search),
        "Done.",
    )
    first = opencode.session
    assert in_subagent.headers["x-opencode-session-id"] in last_result(in_subagent)
    assert "6439" not in in_subagent.text
    assert FACT in last_result(in_parent)

    _, own, wider = opencode.say(
        "Hello.", call("transcript_search", **search), call("transcript_search", **search, scope="project"), "Done."
    )
    assert "6439" not in own.text
    assert FACT in last_result(wider)
    assert first in last_result(wider)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("/store", "/project/part0.log", "cannot be used"),
        (sys.executable, "/gone/python", "/gone/python"),
        ("TIMEOUT_MS = 30_000", "TIMEOUT_MS = 1", "too long"),
    ],
    ids=["store", "interpreter", "slow"],
)
def test_when_pageout_fails_opencode_carries_on_and_the_user_is_told_once(opencode, old, new, reason):
    plugin = opencode.config.parent / "plugins" / "pageout.js"
    plugin.write_text(plugin.read_text().replace(old, new))
    requests = opencode.say("Read.", *opencode.cat(write_logs(opencode.project, 2)), "Done.", flags=["--print-logs"])
    assert_each_extends_the_last(requests)
    assert FACT in requests[-1].text
    [notice] = [line for line in opencode.last_run.stderr.splitlines() if "Pageout failed" in line]
    assert reason in notice


def test_a_failure_after_a_compaction_does_not_bring_the_long_history_back(opencode):
    def break_the_settings(request):
        opencode.write(opencode.store / "config.toml", "not toml")
        return Reply(calls=[Call("bash", {"command": "true"})])

    names = write_logs(opencode.project, 6)
    *_, compacted, later = opencode.say("Read.", *opencode.cat(names), call("compact"), break_the_settings, "Done.")
    assert CHECKPOINT in compacted.text
    assert_each_extends_the_last([compacted, later])
