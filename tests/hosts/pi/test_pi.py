"""The real pi against a scripted model. The tests assert on what the model receives."""

import json
import re

import pytest

from support.pi import Pi
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

TASK = "Find out why the nightly run is slow."
SUMMARY = "What pi's own summariser wrote."
SMALL_WINDOW = {"window": 24_000, "compaction": {"reserveTokens": 4_000, "keepRecentTokens": 3_000}}


def is_summary(request):
    return not request.body.get("tools")


@pytest.fixture
def api():
    with ScriptedApi(aside=lambda request: SUMMARY if is_summary(request) else None) as running:
        yield running


def reads(names):
    return [Reply(calls=[Call("read", {"path": name})], thinking=f"Next comes {name}.") for name in names]


def tool(name, **arguments):
    return Reply(calls=[Call(f"mcp__pageout__{name}", arguments)], thinking="Pageout can help.")


def size(request):
    return len(json.dumps(request.body["messages"]))


def blocks(request, kind):
    found = []
    for message in request.body["messages"]:
        if isinstance(message["content"], list):
            found += [block for block in message["content"] if block["type"] == kind]
    return found


def last_result(request):
    return json.dumps(blocks(request, "tool_result")[-1]["content"])


def first_compacted(requests):
    return next(index for index, request in enumerate(requests) if "<pageout-checkpoint" in request.text)


def assert_compacted(request, before):
    assert size(request) < size(before) * 0.6
    assert request.text.count("<pageout-checkpoint") == 1
    assert RULE in request.text
    assert TASK in request.text
    assert not blocks(request, "thinking")
    calls = [call["id"] for call in blocks(request, "tool_use")]
    assert calls
    assert calls == [result["tool_use_id"] for result in blocks(request, "tool_result")]
    assert "No result provided" not in request.text


def test_the_agents_call_and_the_trigger_free_context_across_a_resume(tmp_path, api):
    pi = Pi(tmp_path, api).install()
    names = write_logs(pi.project, 16)
    compact = tool("compact", budget_tokens=3_000, session="another")
    *_, before, after = pi.say(f"{RULE} {TASK}", *reads(names[:6]), compact, "Paused.")
    assert blocks(before, "thinking")
    assert_compacted(after, before)
    assert FACT not in after.text
    assert "pi-log:" not in after.text

    pi.pageout("config", "budget_tokens", "6000")
    pi.pageout("config", "trigger_tokens", "24000")
    search = tool("transcript_search", query="heron replica port")
    requests = pi.say("Go on.", *reads(names[6:]), search, "The index was missing.", flags=["-c"])
    assert size(requests[0]) < size(after) + 500
    [second] = [index for index in range(1, len(requests)) if size(requests[index]) < size(requests[index - 1])]
    assert_compacted(requests[second], requests[second - 1])
    assert 20_000 < size(requests[second - 1]) / 4 < 26_000
    assert FACT in last_result(requests[-1])
    assert not any(map(is_summary, api.requests))

    [session] = json.loads(pi.pageout("sessions", "--json").stdout)
    exported = pi.pageout("export", session["session"]).stdout
    assert exported.count("The index was missing.") == exported.count("worker 5 finished batch 199 ") == 1


def test_what_pi_puts_back_after_its_own_compaction_is_there_after_ours(tmp_path, api):
    def after_full_window(pi, mark):
        pi.write(pi.project / "AGENTS.md", "Indent with tabs.")
        pi.write(pi.folder / "skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships it\n---\nRun make.")
        change = Reply(calls=[Call("write", {"path": "notes.md", "content": "Slow."})])
        requests = pi.say(f"{RULE} {TASK}", change, *reads(write_logs(pi.project, 6)), "Done.")
        return requests, next(index for index, request in enumerate(requests) if mark in request.text)

    requests, index = after_full_window(Pi(tmp_path / "alone", api, **SMALL_WINDOW), SUMMARY)
    theirs = requests[index]
    api.requests.clear()
    pi = Pi(tmp_path / "ours", api, **SMALL_WINDOW).install()
    # Pageout's trigger would come before pi's threshold.
    pi.pageout("config", "auto_compact", "false")
    requests, index = after_full_window(pi, "<pageout-checkpoint")
    ours = requests[index]

    assert not any(map(is_summary, api.requests))
    assert size(ours) < size(requests[index - 1])
    assert not blocks(ours, "thinking")
    listed = re.findall(r"<(?:read|modified)-files>(.*?)</", theirs.text)
    files = " ".join(listed).replace("\\n", " ").split()
    assert {"notes.md", "part0.log"} <= set(files)
    for text in [*files, "Indent with tabs.", "Ships it"]:
        assert text in theirs.text
        assert text in ours.text
    assert {one["name"] for one in theirs.body["tools"]} <= {one["name"] for one in ours.body["tools"]}
    assert "finished batch 199 " in last_result(ours)


def test_the_users_compact_needs_no_model_and_frees_the_output_of_their_shell_commands(tmp_path, api):
    pi = Pi(tmp_path, api, compaction={"keepRecentTokens": 3_000}).install()
    names = write_logs(pi.project, 8)
    pi.write(pi.project / "small.txt", "The cache holds 40 rows.")
    pi.say(f"{RULE} {TASK}", *reads(["small.txt"]), "Paused.")
    commands = [
        {"type": "bash", "command": f"cat {names[0]}"},
        {"type": "prompt", "message": "Go on."},
        {"type": "compact", "customInstructions": "the cache in small.txt"},
        {"type": "prompt", "message": "And now?"},
    ]
    *_, before, after = pi.command_each(commands, *reads(names[1:]), "Read.", "Done.")
    assert FACT in before.text
    assert_compacted(after, before)
    assert "40 rows" in json.dumps(blocks(after, "tool_result")[0])
    assert "worker 0 finished batch 100 " not in after.text
    assert not any(map(is_summary, api.requests))


def test_a_long_page_of_the_archive_arrives_whole(tmp_path, api):
    pi = Pi(tmp_path, api).install()
    *_, last = pi.say(TASK, *reads(write_logs(pi.project, 2)), tool("transcript_search", ref="po:1-7"), "Done.")
    assert len(last_result(last)) > 21_000
    assert "chars truncated" not in last_result(last)


def test_a_session_that_pi_does_not_save_is_not_archived(tmp_path, api):
    pi = Pi(tmp_path, api).install()
    *_, last = pi.say(TASK, tool("compact"), "Done.", flags=["--no-session"])
    assert "No context was freed" in last_result(last)
    assert json.loads(pi.pageout("sessions", "--json").stdout) == []


def test_pi_compacts_by_itself_when_pageout_fails(tmp_path, api):
    pi = Pi(tmp_path, api, **SMALL_WINDOW).install()
    pi.write(pi.store / "config.toml", "trigger_tokens = [")
    *_, last = pi.say(TASK, *reads(write_logs(pi.project, 6)), "Done.")
    assert SUMMARY in last.text
    assert pi.last_run.stderr.count("Pageout failed") == 1
