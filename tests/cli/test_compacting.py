"""`pageout preview`, `compact` and `replay`."""

import json

from pageout import Session
from support.histories import SAMPLE, size
from support.real_hosts import as_json


def test_preview_draws_before_and_after_and_stores_nothing(shell, history):
    done = shell.pageout("preview", "-", "--budget", "4000", stdin=json.dumps(history))
    assert all(text in done.stdout for text in ("█", "tool results", "checkpoint", "pays back", "old, and not in use"))
    assert "\x1b" not in done.stdout
    assert as_json(shell.pageout("sessions", "--all", "--json")) == []


def test_preview_without_a_file_takes_the_projects_newest_session(shell, history):
    Session("work", project=shell.project).compact(history)
    preview = as_json(shell.pageout("preview", "--json"))
    assert (preview["session"], preview["status"]) == ("work", "compacted")
    assert preview["tokens_after"] <= preview["tokens_before"] / 2


def test_compact_gives_back_a_request_body_as_users_save_it(shell, history):
    body = {"model": "m", "system": "Be brief. " * 200, "messages": history}
    (shell.project / "body.json").write_bytes(
        b"\xef\xbb\xbf\r\n" + json.dumps(body, indent=1).replace("\n", "\r\n").encode()
    )
    done = shell.pageout("compact", "body.json", "--budget", "4000")
    assert as_json(done) | {"messages": history} == body
    assert size(as_json(done)["messages"]) <= 4_000 - 600
    assert done.stderr.startswith("Compacted ")


def test_replay_counts_what_would_be_saved_at_the_prices_set(shell):
    arguments = "replay", str(SAMPLE), "--trigger", "14000", "--budget", "7000", "--json"
    saved = as_json(shell.pageout(*arguments))
    assert saved["calls"] == 80
    assert saved["pageout"]["peak"] <= 14_000 < 180_000 < saved["never"]["peak"]
    assert saved["pageout"]["bill"] < saved["never"]["bill"] < saved["never"]["sent"] / 5
    shell.env |= {"PAGEOUT_CACHE_READ_PRICE": "1", "PAGEOUT_CACHE_WRITE_PRICE": "1"}
    uncached = as_json(shell.pageout(*arguments))
    assert all(uncached[policy]["bill"] == saved[policy]["sent"] for policy in ("never", "pageout"))
    assert as_json(shell.pageout("sessions", "--all", "--json")) == []
