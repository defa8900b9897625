"""What the user types after `/compact` in the real Claude Code."""

import pytest

from support.claude_code import work
from support.histories import checkpoint_of
from support.real_hosts import as_json

pytestmark = pytest.mark.host

COMMAND = "/compact remember that we ship on Tuesday"


def test_it_is_archived_once_and_stays_in_every_checkpoint(claude):
    session = claude.say("Check the records.", *work("alpha"), "Done.").session
    for command, label in ((COMMAND, "beta"), ("/compact", "gamma"), ("/compact", "delta")):
        claude.say(command, flags=["--continue"])
        turn = claude.say("Go on.", *work(label), "Done.", flags=["--continue"])
        assert COMMAND in checkpoint_of(turn.requests[0].body["messages"])

    (log,) = claude.home.rglob(f"projects/*/{session}.jsonl")
    claude.pageout("import", str(log), "--session", "imported")
    for name in (session, "imported"):
        hits = as_json(claude.pageout("search", "ship on Tuesday", "--session", name, "--json"))["hits"]
        said = [(hit["origin"], hit["excerpt"], hit["repeats"]) for hit in hits if "<pageout-" not in hit["excerpt"]]
        assert said == [("user", COMMAND, [])]
