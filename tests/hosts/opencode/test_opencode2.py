"""The real OpenCode 2 after `pageout install opencode`, where it differs from OpenCode 1."""

import base64
import json

import pytest

from support.claude_code import blocks, last_result
from support.opencode_family import CHECKPOINT, SKILL, OpenCode2, call, size
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
SKILL_LINE = "Step 30 of tidying"


@pytest.fixture
def opencode(tmp_path):
    with ScriptedApi() as api:
        yield OpenCode2(tmp_path, api).install()


def test_its_own_compact_and_a_full_context_need_no_model_call_and_ours_goes_on_from_them(opencode):
    opencode.add_skill("tidy", SKILL)
    names = write_logs(opencode.project, 12)
    *_, before = opencode.say(f"Read the logs. {RULE}", opencode.skill("tidy"), *opencode.cat(names[:6]), "Read.")
    seen = len(opencode.api.requests)
    # What /compact sends.
    route = f"/api/session/{opencode.session}/compact"
    opencode.run([*opencode.command, "api", "--standalone", "POST", route, "--data", "{}"])
    assert len(opencode.api.requests) == seen

    steps = [
        opencode.shell("true", input_tokens=199_000),
        *opencode.cat(names[6:]),
        call("compact"),
        call("transcript_search", query="replica port"),
        "Done.",
    ]
    requests = opencode.say("Now the rest.", *steps, resume=opencode.session)
    assert len(requests) == len(steps)
    manual, automatic, *_, ours, found = requests
    assert "<conversation-checkpoint>" in manual.text
    assert manual.body["messages"][0]["content"][0]["text"] != automatic.body["messages"][0]["content"][0]["text"]
    assert "Now the rest." in automatic.text
    for request in (manual, automatic, ours):
        assert size(request) < size(before) * 0.6
        assert request.text.count(CHECKPOINT) == 1
        assert RULE in request.text
        assert request.text.count(SKILL_LINE) == 1
    assert FACT in last_result(found)

    exported = opencode.run([*opencode.command, "session", "export", "--standalone", opencode.session]).stdout
    opencode.pageout("import", "-", "--session", "copy", stdin=exported)
    assert FACT in opencode.pageout("search", "replica port", "--session", "copy").stdout


def test_the_providers_count_sets_off_the_trigger_and_an_image_stays_and_a_subagent_has_its_own_session(opencode):
    opencode.write(opencode.store / "config.toml", "trigger_tokens = 60000\nbudget_tokens = 6000\n")
    (opencode.project / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    task = Call("subagent", {"description": "Look", "prompt": "Look around.", "agent": "general"})
    *_, before, _, after, _, in_subagent, _, in_parent = opencode.say(
        "Read the logs.",
        *opencode.cat(write_logs(opencode.project, 4)),
        opencode.shell("seq 70001 73000", input_tokens=90_000),
        # The plugin may hear of a step's usage only after the next request.
        opencode.shell("true", input_tokens=90_010),
        Reply(calls=[task]),
        call("transcript_search", query="replica heron"),
        "Nothing.",
        # OpenCode showed only the end of that output.
        call("transcript_search", query="70002"),
        "Done.",
        flags=["--file", "pixel.png"],
    )
    assert CHECKPOINT not in before.text
    assert CHECKPOINT in after.text
    assert PIXEL in json.dumps(blocks(after, "image"))
    assert in_subagent.headers["x-opencode-session-id"] in last_result(in_subagent)
    assert "6439" not in in_subagent.text
    assert "70003" in last_result(in_parent)
