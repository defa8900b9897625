"""`/pageout` in the real Claude Code. A turn with no script fails if the host calls the model."""

import re

import pytest

from support.claude_code import CHECKPOINT, work
from support.histories import checkpoint_of
from support.scenario import RULE

pytestmark = pytest.mark.host


def shown(window, typed):
    return window.say(f"/pageout {typed}".strip()).events[-1]["result"]


def test_status_and_preview_are_for_the_user_alone_and_change_nothing(claude):
    with claude.window() as window:
        assert "There is no checkpoint yet." in shown(window, "")
        session = window.say("Check the records.", *work("alpha", 4), "Done.").session
        status, preview = shown(window, "status"), shown(window, "preview the totals")
        assert "Usage: /pageout" in shown(window, "dance")
        request = window.say("Go on.", "Done.").last
        window.say("/compact")
        assert "Newest checkpoint: cp-1" in shown(window, "")
    assert session in status
    assert 12_000 < int(re.search(r"about ([\d,]+) tokens", status)[1].replace(",", "")) < 16_000
    assert "at 96,000 tokens, to 17,000" in status
    assert "compact would go from" in preview
    assert not any(text in request.text for text in ("compact would go", "96,000", CHECKPOINT))


def test_a_pin_is_in_the_next_checkpoint_and_an_unpinned_rule_is_gone(claude):
    with claude.window() as window:
        assert f"1. {RULE} (for {claude.project})" in shown(window, f"pin {RULE}")
        session = window.say("Check the records.", *work("alpha", 4), "Done.").session
        assert f"2. Feed the newts. (for session {session})" in shown(window, "pin --session Feed the newts.")
        assert "3. Pet the toads." in shown(window, "pin Pet the toads.")
        assert "toads" not in shown(window, "unpin 3")
        assert "No such rule" in shown(window, "unpin 3")
        assert "A rule is 1 to" in shown(window, "pin --session")
        window.say("/compact")
        request = window.say("Go on.", "Done.").last
    checkpoint = checkpoint_of(request.body["messages"])
    assert f"- {RULE}\n- Feed the newts.\n" in checkpoint
    assert re.search(r"Newest request\n.*Check the records", checkpoint)
    assert "toads" not in request.text
    assert RULE in claude.pageout("pin").stdout
