"""The real OpenCode after `pageout install opencode`, judged by the requests that its model receives."""

import json
import sys
from itertools import pairwise

import pytest

from support.claude_code import blocks, last_result
from support.other_hosts import OpenCode
from support.scenario import FACT, RULE, SECRET, stored_bytes, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

CHECKPOINT = "Session: ses_"


@pytest.fixture
def opencode(tmp_path):
    with ScriptedApi() as api:
        yield OpenCode(tmp_path, api).install()


def reads(names):
    return [Reply(thinking=f"Next is {name}.", calls=[Call("bash", {"command": f"cat {name}"})]) for name in names]


def call(tool, **arguments):
    return Reply(thinking="Pageout can help.", calls=[Call(f"pageout_{tool}", arguments)])


def messages(request):
    """Without the cache markers, which move on with every request."""
    return json.loads(
        json.dumps(request.body["messages"]),
        object_hook=lambda block: {key: value for key, value in block.items() if key != "cache_control"},
    )


def size(request):
    return len(json.dumps(messages(request)))


def assert_each_extends_the_last(requests):
    for before, after in pairwise(requests):
        assert messages(after)[: len(messages(before))] == messages(before)


def assert_compacted(before, after):
    assert size(after) < size(before) * 0.6
    assert RULE in after.text
    assert blocks(before, "thinking")
    assert not blocks(after, "thinking")
    assert [use["id"] for use in blocks(after, "tool_use")] == [r["tool_use_id"] for r in blocks(after, "tool_result")]


def test_the_agents_compact_takes_effect_and_holds_through_a_resume_and_a_second_one(opencode):
    names = write_logs(opencode.project, 16)
    search = {"query": "replica port"}
    *early, compacted, found = opencode.say(
        f"Read the logs. {RULE} The token is {SECRET}",
        *reads(names[:8]),
        call("compact"),
        call("transcript_search", **search),
        "Done.",
        flags=["--print-logs"],
    )
    assert_each_extends_the_last(early)
    assert FACT in early[-1].text
    assert_compacted(early[-1], compacted)
    assert FACT not in compacted.text
    assert SECRET in compacted.text
    assert FACT in last_result(found)
    assert [use["input"] for use in blocks(found, "tool_use")[-2:]] == [{}, search]
    assert opencode.last_run.stderr.count("Pageout: Compacted") == 1

    *resumed, again, found_again = opencode.say(
        "Now the rest.",
        *reads(names[8:]),
        call("compact", notes="All sixteen logs are read."),
        call("transcript_search", **search),
        "Done.",
        resume=opencode.session,
    )
    assert_each_extends_the_last([compacted, found, *resumed])
    assert_compacted(resumed[-1], again)
    assert messages(again)[0]["content"][0]["text"].count("All sixteen logs are read.") == 1
    assert FACT in last_result(found_again)
    assert SECRET.encode() not in stored_bytes(opencode.store)
    exported = json.loads(opencode.pageout("export", opencode.session, "--format", "anthropic").stdout)["messages"]
    assert json.dumps(exported).count('"command": "cat part') == len(names)
    assert "opencode:" not in json.dumps(exported)


def test_compact_acts_on_the_agents_own_history_whichever_session_it_names(opencode):
    names = write_logs(opencode.project, 8)
    *_, before, after = opencode.say(RULE, *reads(names), call("compact", session="another"), "Done.")
    assert_compacted(before, after)


def test_it_compacts_by_itself_at_the_trigger_and_plan_mode_still_applies(opencode):
    opencode.write(opencode.store / "config.toml", "trigger_tokens = 20000\nbudget_tokens = 8000\n")
    names = write_logs(opencode.project, 8)
    steps = [Reply(calls=[Call("read", {"filePath": str(opencode.project / name)})]) for name in names]
    requests = opencode.say(f"Plan the work. {RULE}", *steps, "Planned.", flags=["--agent", "plan"])

    at = next(at for at, request in enumerate(requests) if CHECKPOINT in request.text)
    # The scripted API counts a token for every four characters.
    assert 15_000 < size(requests[at - 1]) / 4 < 20_000
    assert size(requests[at]) / 4 < 10_000
    assert_each_extends_the_last(requests[at:])
    assert all(RULE in request.text and request.text.count("Plan mode ACTIVE") == 1 for request in requests)


def test_the_checkpoint_is_put_back_after_opencodes_own_summary(opencode):
    opencode.write(opencode.store / "config.toml", "auto_compact = false\n")
    names = write_logs(opencode.project, 8)
    full = Reply(calls=[Call("bash", {"command": "true"})], input_tokens=199_000)
    *_, summarising, summarised, found = opencode.say(
        f"Read the logs. {RULE}",
        *reads(names),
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
        *reads([name]),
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
    requests = opencode.say("Read.", *reads(write_logs(opencode.project, 2)), "Done.", flags=["--print-logs"])
    assert_each_extends_the_last(requests)
    assert FACT in requests[-1].text
    [notice] = [line for line in opencode.last_run.stderr.splitlines() if "Pageout failed" in line]
    assert reason in notice


def test_a_failure_after_a_compaction_does_not_bring_the_long_history_back(opencode):
    def break_the_settings(request):
        opencode.write(opencode.store / "config.toml", "not toml")
        return Reply(calls=[Call("bash", {"command": "true"})])

    names = write_logs(opencode.project, 6)
    *_, compacted, later = opencode.say("Read.", *reads(names), call("compact"), break_the_settings, "Done.")
    assert CHECKPOINT in compacted.text
    assert_each_extends_the_last([compacted, later])
