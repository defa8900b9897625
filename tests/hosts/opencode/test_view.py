"""The hook behind OpenCode's plugin, on histories that are awkward to get from the real host."""

import json
import re

import pytest

from support.chat_client import chat_client
from support.host_logs import opencode_message, opencode_store, opencode_tool
from support.scenario import RULE, SECRET, stored_bytes
from support.stdio import SERVE

IMAGE = {"type": "file", "mime": "image/png", "url": "data:image/png;base64,iVBORw0KGgo="}


@pytest.fixture
def user(user):
    user.env |= {"PAGEOUT_TRIGGER_TOKENS": "12000", "PAGEOUT_BUDGET_TOKENS": "6000"}
    user.env["OPENCODE_DB"] = str(user.home / "opencode.db")
    return user


def step(number, *more, lines=100, **info):
    output = "\n".join(f"step {number} checked record {line} and it is fine" for line in range(lines))
    tool = opencode_tool(f"call{number}", input={"command": f"check {number}"}, output=output)
    return opencode_message(f"m{number}", "assistant", tool, *more, **info)


def history(steps):
    return [opencode_message("ask", "user", RULE), *map(step, range(steps))]


def view_of(user, messages):
    opencode_store(user.env["OPENCODE_DB"], {"ses_1": messages})
    payload = json.dumps({"session_id": "ses_1", "messages": messages})
    return json.loads(user.pageout("hook", "opencode", "request", stdin=payload).stdout)["view"]


def test_an_undo_past_the_compaction_brings_the_original_history_back(user):
    assert view_of(user, history(14))["through"] == "m13"
    assert view_of(user, history(15))["through"] == "m13"
    assert view_of(user, history(3)) == {}
    assert view_of(user, [*history(3), *(step(number, lines=1) for number in range(20, 35))]) == {}


def test_a_damaged_view_is_made_again(user):
    view_of(user, history(14))
    [saved] = (user.store / "views").iterdir()
    saved.write_bytes(saved.read_bytes()[:5])
    assert RULE in json.dumps(view_of(user, history(14)))


def test_parallel_failed_and_interrupted_calls_and_images_come_through(user):
    failed = opencode_tool("failed", "error", error="No such file") | {"metadata": {"google": {"signature": "s"}}}
    messages = [
        *history(14),
        step(14, failed, opencode_tool("interrupted", "running")),
        opencode_message("refused", "assistant", "Half a reply", error={"name": "APIError"}),
        opencode_message("again", "user", "Look at this \ud800.", IMAGE),
    ]
    *_, calls, asked = view_of(user, messages)["messages"]
    assert [part["callID"] for part in calls["parts"]] == ["call14", "failed", "interrupted"]
    assert calls["parts"][1] == failed
    assert asked["parts"] == messages[-1]["parts"]


def test_the_trigger_follows_the_providers_count_without_the_system_prompt(user):
    def counted(first, last):
        replies = [step(0, tokens={"input": first}), step(13, tokens={"input": 10, "cache": {"read": last}})]
        return [*history(0), replies[0], *map(step, range(1, 10)), replies[1]]

    assert view_of(user, counted(50_000, 60_000)) == {}
    assert view_of(user, counted(50_000, 61_500))["through"] == "m13"


def test_nothing_happens_when_automatic_compaction_is_off(user):
    user.env["PAGEOUT_AUTO_COMPACT"] = "off"
    assert view_of(user, history(14)) == {}


def test_nothing_happens_while_less_than_a_third_would_be_freed(user):
    user.env["PAGEOUT_BUDGET_TOKENS"] = "11900"
    messages = [*history(3), step(3, lines=850)]
    assert view_of(user, messages) == {}
    assert not list(user.store.rglob("*.md"))
    assert view_of(user, [*messages, *map(step, range(4, 10))])["through"] == "m9"


@pytest.mark.parametrize("text", ["ledger table", "step 13 checked record 7 and", SECRET])
def test_forgotten_text_is_not_sent_again_and_nor_is_what_was_compacted_away(user, text):
    messages = [*history(14), opencode_message("token", "user", f"Use {SECRET}")]
    assert text in json.dumps(view_of(user, messages))
    user.pageout("forget", "--text", text, "--yes")
    user.env["PAGEOUT_AUTO_COMPACT"] = "off"
    view = view_of(user, messages)
    assert view["through"] == "token"
    assert text not in json.dumps(view)
    assert view_of(user, [*messages, step(14)]) == view


def test_a_forgotten_session_is_not_archived_again_to_replace_its_view(user):
    view_of(user, history(14))
    user.pageout("forget", "ses_1", "--yes")
    user.env["PAGEOUT_AUTO_COMPACT"] = "off"
    assert view_of(user, history(14)) == {}
    assert RULE.encode() not in stored_bytes(user.store)


def test_the_focus_of_the_agents_compact_goes_with_its_session(user):
    view_of(user, history(8))
    with chat_client(user, SERVE, user.project, "opencode") as client:
        client.text("compact", session="opencode:ses_1", focus="the heron merger")
    assert view_of(user, history(8))["through"] == "m7"
    user.pageout("forget", "ses_1", "--yes")
    assert b"heron merger" not in stored_bytes(user.store)


def test_a_request_with_nothing_due_gets_the_same_view_without_heavy_imports(user):
    messages = history(14)
    states = [message["parts"][0]["state"] for message in messages[1:]]
    for state in states:
        state["time"] = {"start": 1, "end": 2}
    first = view_of(user, messages)
    for state in states:
        state["time"]["compacted"] = 3
    later = [*messages, step(14, lines=1, modelID="another"), opencode_message("next", "user", "Go on.")]
    user.env["PYTHONPROFILEIMPORTTIME"] = "1"
    payload = json.dumps({"session_id": "ses_1", "messages": later})
    ran = user.pageout("hook", "opencode", "request", stdin=payload)
    assert json.loads(ran.stdout)["view"] == first
    assert "pageout.archive.views" in ran.stderr
    assert not re.search(r" (pydantic|tiktoken|mcp|anthropic)$", ran.stderr, re.MULTILINE)


def test_a_view_in_the_form_of_the_first_release_is_made_again(user):
    view_of(user, history(14))
    [saved] = (user.store / "views").iterdir()
    saved.write_bytes((15).to_bytes(4) + bytes(range(128, 256)))
    user.env["PAGEOUT_AUTO_COMPACT"] = "off"
    assert RULE in json.dumps(view_of(user, history(15)))
