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


def hook(user, event, **payload):
    return user.pageout("hook", "opencode", event, stdin=json.dumps({"session_id": "ses_1", **payload}))


def test_the_check_sees_only_what_is_sent_and_notices_all_that_makes_a_view_due(user):
    def holds(*new):
        sent = reply["view"]["messages"]
        ran = hook(user, "check", stamp=reply["stamp"], messages=[*sent, *new], replaced=len(sent))
        assert not re.search(r" (pydantic|tiktoken|mcp|anthropic|pageout.session)$", ran.stderr, re.MULTILINE)
        return json.loads(ran.stdout) == {}

    user.env["PYTHONPROFILEIMPORTTIME"] = "1"
    opencode_store(user.env["OPENCODE_DB"], {"ses_1": history(14)})
    reply = json.loads(hook(user, "request", messages=history(14)).stdout)
    assert holds(step(14))
    assert not holds(*map(step, range(14, 28)))

    user.pageout("forget", "--text", "ledger table", "--yes")
    assert not holds()
    reply = json.loads(hook(user, "request", messages=history(14)).stdout)
    assert holds()

    del user.env["PYTHONPROFILEIMPORTTIME"]
    with chat_client(user, SERVE, user.project, "opencode") as client:
        client.text("compact", session="opencode:ses_1")
    assert not holds()


@pytest.mark.parametrize("loaded_at", [(1,), (12,), (15,), (1, 8), (1, 16), (15, 16)])
def test_a_skill_is_there_once_and_whole_wherever_it_was_loaded(user, loaded_at):
    rules = "\n".join(f"Tidying rule {number} is to sort shelf {number}." for number in range(150))
    skill = f'<skill_content name="tidy">\n{rules}\n</skill_content>'
    messages = history(14)
    for place in loaded_at:
        tool = opencode_tool(f"skill{place}", input={"name": "tidy"}, output=skill) | {"tool": "skill"}
        messages.insert(place, opencode_message(f"s{place}", "assistant", tool))
    sent = json.dumps(view_of(user, messages))
    assert json.dumps(skill) in sent
    assert sent.count("Tidying rule 75 ") == 1


def test_opencode_2_keeps_its_standing_messages_and_a_providers_own_result(user):
    def said(role, text, **fields):
        return {"role": role, "content": [{"type": "text", "text": text}], **fields}

    def use(name, output, **fields):
        names = {"id": name, "name": "shell", **fields}
        result = {"type": "tool-result", **names, "result": {"type": "text", "value": output}}
        return {"type": "tool-call", **names, "input": {"command": name}}, result

    messages = [
        said("user", "<system-reminder>\nYou are in Plan mode.", id="plan"),
        said("user", RULE, id="ask", metadata={}),
        said("system", "The date has changed."),
        said("user", "<system-reminder>\nYou are NO LONGER in Plan mode.", id="build"),
    ]
    for number in range(14):
        asked, result = use(f"call{number}", step(number)["parts"][0]["state"]["output"])
        messages += [
            {"id": f"m{number}", "role": "assistant", "content": [asked]},
            {"role": "tool", "content": [result]},
        ]
    searched = list(use("web", "Found it.", providerExecuted=True, providerMetadata={"anthropic": {"x": 1}}))
    messages += [{"id": "web", "role": "assistant", "content": searched}, said("user", "Go", id="go", metadata={})]

    view = json.loads(hook(user, "request", version=2, model="m", usage={}, messages=messages).stdout)["view"]
    assert view["through"] == "go"
    assert [message["same"] for message in view["messages"] if "same" in message] == [[2], [3]]
    assert searched in [message.get("content") for message in view["messages"]]
