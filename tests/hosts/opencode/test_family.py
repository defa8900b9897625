"""What holds alike in the real OpenCode 1, OpenCode 2 and Kilo, after nothing but `pageout install`."""

import json
import time

import pytest

from support.claude_code import blocks, last_result
from support.opencode_family import (
    CHECKPOINT,
    SKILL,
    Kilo,
    OpenCode1,
    OpenCode2,
    assert_compacted,
    assert_each_extends_the_last,
    call,
    size,
)
from support.real_hosts import TIMEOUT
from support.scenario import FACT, RULE, SECRET, stored_bytes, write_logs
from support.scripted_api import ScriptedApi

pytestmark = [
    pytest.mark.host,
    pytest.mark.parametrize("kind", [OpenCode1, OpenCode2, Kilo], ids=["one", "two", "kilo"]),
]

TASK = "Find out why the nightly run is slow."
# OpenCode 2 takes a summary only if it has a heading of its template.
SUMMARY = "## Objective\nThe host's own summary."


@pytest.fixture
def host(kind, tmp_path):
    with ScriptedApi() as api:
        yield kind(tmp_path, api)


def wait_until_archived(host, text):
    """Looks at the files, since a command would archive the session itself."""
    deadline = time.monotonic() + TIMEOUT / 4
    while not any(text.encode() in path.read_bytes() for path in host.store.glob("transcripts/*.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_the_agents_compact_and_after_a_resume_the_trigger_free_context_and_lose_nothing(host):
    host.install()
    names = write_logs(host.project, 13)
    search = {"query": "replica port"}
    *early, compacted, found = host.say(
        f"{TASK} {RULE} The token is {SECRET}",
        *host.cat(names[:7]),
        call("compact", session="another", notes="Seven logs are read."),
        call("transcript_search", **search),
        "The cause is not found yet.",
    )
    assert_each_extends_the_last(early)
    assert FACT in early[-1].text
    assert_compacted(early[-1], compacted)
    assert FACT not in compacted.text
    assert all(text in compacted.text for text in (TASK, SECRET, "Seven logs are read."))
    assert FACT in last_result(found)
    assert blocks(found, "tool_use")[-1]["input"] == search
    wait_until_archived(host, "The cause is not found yet.")

    # The scripted API counts a token for every four characters, and a log has about 3,400.
    trigger = size(found) // 4 + 16_000
    host.write(host.store / "config.toml", f"trigger_tokens = {trigger}\nbudget_tokens = 8000\n")
    steps = [*host.cat(names[7:]), call("transcript_search", **search), "Done."]
    resumed = host.say("Now the rest.", *steps, resume=host.session)
    at = next(at for at in range(1, len(resumed)) if size(resumed[at]) < size(resumed[at - 1]))
    assert trigger - 5_000 < size(resumed[at - 1]) / 4 < trigger
    assert_each_extends_the_last([compacted, found, *resumed[:at]])
    assert_compacted(resumed[at - 1], resumed[at])
    assert_each_extends_the_last(resumed[at:])
    assert all(TASK in request.text and "Now the rest." in request.text for request in resumed)
    assert FACT in last_result(resumed[-1])
    # A summary request would have used up a step.
    assert len(resumed) == len(steps)

    assert SECRET.encode() not in stored_bytes(host.store)
    exported = json.dumps(json.loads(host.pageout("export", host.session, "--format", "anthropic").stdout)["messages"])
    assert exported.count('"command": "cat part') == len(names)
    assert "opencode:" not in exported


def test_what_the_host_puts_back_after_its_own_compaction_is_there_after_ours_and_so_is_a_skill(kind, host, tmp_path):
    def run(host, *compaction):
        """The requests just before and after the compaction, and after a file beside nested instructions is read."""
        host.add_skill("tidy", SKILL)
        host.write(host.project / "AGENTS.md", "The project speaks Dutch.")
        host.write(host.project / "sub" / "AGENTS.md", "This folder speaks Frisian.")
        host.write(host.project / "sub" / "a.txt", "Hoi")
        before = [host.skill("tidy"), host.read("sub/a.txt"), *map(host.read, write_logs(host.project, 6))]
        again = host.read("sub/a.txt")
        requests = host.say(TASK, *before, *compaction, again, "Planned.", flags=host.plan_flags)
        return requests[len(before)], *requests[-2:]

    with ScriptedApi() as api:
        alone = kind(tmp_path / "alone", api)
        full = alone.read("AGENTS.md")
        full.input_tokens = 199_000
        _, *theirs = run(alone, full, SUMMARY)
    before, *ours = run(host.install(), call("compact"))
    assert "The host's own summary." in theirs[0].text
    assert CHECKPOINT in ours[0].text
    assert size(ours[0]) < size(before) * 0.7

    for text in ("speaks Dutch", "speaks Frisian", "How to tidy", host.plan_reminder):
        assert text in theirs[-1].text
        for their_request, our_request in zip(theirs, ours, strict=True):
            assert text in our_request.text or text not in their_request.text, text
    assert {tool["name"] for tool in theirs[0].body["tools"]} < {tool["name"] for tool in ours[0].body["tools"]}
    for request in ours:
        assert json.dumps(SKILL)[1:-1] in request.text
        assert request.text.count("Step 30 of tidying") == 1
