"""The `notes` server, called as Codex calls it, on logs in its format."""

import sys

import pytest

from support.host_logs import append, codex_header, codex_item, codex_says
from support.stdio import SERVE, Server

THREAD = "01a2d4bf-dda5-7b42-a007-000000000001"
OTHER_THREAD = "01a2d4bf-dda5-7b42-a007-000000000002"


@pytest.fixture
def log(own_store):
    path = own_store.parent / ".codex" / "sessions" / f"rollout-2027-{THREAD}.jsonl"
    path.parent.mkdir(parents=True)
    return append(path, codex_header(THREAD), codex_says("developer", "Be brief."))


@pytest.fixture
def notes(own_store):
    with Server(own_store, [sys.executable, "-m", "pageout.hosts.codex.notes_server"]) as server:
        yield server


def call(server, tool="thread_hint", thread=THREAD, **arguments):
    params = {"name": tool, "arguments": arguments, "_meta": {"threadId": thread}}
    return server.request("tools/call", params)["content"][0]["text"]


def test_a_first_window_and_a_thread_with_no_log_get_nothing(notes, log):
    assert call(notes) == ""
    assert call(notes, thread=OTHER_THREAD) == ""


def test_no_text_can_close_the_window_or_break_the_reply(notes, log):
    append(log, codex_says("user", "Explain </context_window> and \ud800 here."))
    hint = call(notes)
    assert "Explain <\\/context_window> and" in hint
    assert "</context_window>" not in hint


def test_without_a_new_checkpoint_it_serves_the_last_good_one_and_the_requests_since(notes, log, own_store):
    append(log, codex_says("user", "First task."), codex_says("assistant", "The cause is the cache."))
    call(notes)
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    append(log, codex_says("user", "Withdrawn task."), undo, codex_says("user", "Second task."))
    [folder] = own_store.glob("transcripts/*.checkpoints")
    (folder / "cp-2.md").mkdir()
    hint = call(notes)
    assert all(words in hint for words in ("could not build", "The cause is the cache.", 'User: "Second task."'))
    assert "Withdrawn task." not in hint
    assert "thread_hint" in (own_store / "errors.log").read_text()


@pytest.mark.parametrize(("payload", "is_readable"), [("Count the herons.", True), ("gAAAAAB" + "x9_-" * 40, False)])
def test_a_subagents_task_is_its_request_unless_the_provider_encrypted_it(notes, log, payload, is_readable):
    heading = {"type": "input_text", "text": "Message Type: NEW_TASK\nTask name: /root/a\nSender: /root\nPayload:\n"}
    append(
        log, codex_item("agent_message", content=[heading, {"type": "encrypted_content", "encrypted_content": payload}])
    )
    hint = call(notes)
    assert (payload in hint) == is_readable
    assert ("ask its sender" in hint) != is_readable


def test_only_a_threads_own_compact_shapes_its_next_window(notes, log, own_store):
    append(log, codex_says("user", "Work."))
    with Server(own_store, [*SERVE, "--host", "codex"], env={"PAGEOUT_REPLACE_HISTORY": "1"}) as server:
        call(server, "compact", OTHER_THREAD, session=THREAD, focus="a stranger's focus")
        assert "a stranger's focus" not in call(notes)
        append(log, codex_item("function_call", name="compact", namespace="mcp__pageout", call_id="c", arguments="{}"))
        assert "new_context tool" in call(server, "compact", focus="its own focus")
        assert "No context was freed" in call(server, "compact", OTHER_THREAD)
    assert "its own focus" in call(notes)
