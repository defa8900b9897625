"""The engine's questions, put to `pageout hook hermes` as the engine puts them."""

import json

from support.real_hosts import as_json

SIGNED = [{"type": "thinking", "thinking": "Read on.", "signature": "signed"}]


def conversation(steps=12):
    messages = [{"role": "user", "content": "Never use green.", "_db_persisted": True}]
    for number in range(steps):
        function = {"name": "read_file", "arguments": json.dumps({"path": f"part{number}.log"})}
        call = {"id": f"c{number}", "type": "function", "function": function}
        text = "\n".join(f"worker {number} finished batch {line}" for line in range(300))
        reply = {"role": "assistant", "content": "", "tool_calls": [call], "_db_persisted": True}
        messages.append({**reply, "reasoning_details": SIGNED, "anthropic_content_blocks": SIGNED})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
    return messages


def ask(shell, event, session="h-1", **fields):
    payload = {"session_id": session, "cwd": ".", "tokens": 20_000, "reported": 0, "may_compact": True, **fields}
    return as_json(shell.pageout("hook", "hermes", event, stdin=json.dumps(payload)))


def test_stale_fields_go_and_a_providers_text_is_not_taken_for_the_users(shell):
    todos = "[Your active task list was preserved across context compression]\n- [>] 1. Profile it (in_progress)"
    kept = ask(shell, "compact", messages=conversation(), memory_context="Always lives in Lisbon.")["messages"]
    assert kept[1] == {"role": "user", "content": "<hook_context>\nAlways lives in Lisbon.\n</hook_context>"}
    assert {key for message in kept for key in message} == {"role", "content", "tool_calls", "tool_call_id"}

    ask(shell, "end", messages=[*kept, {"role": "user", "content": todos}])
    for query, is_the_users in [("green", True), ("Lisbon", False), ("Profile", False)]:
        for_user = {"query": query, "role": "user"}
        found = ask(shell, "tool", tool="pageout_transcript_search", arguments=for_user, messages=[])["result"]
        assert ("po:" in found) is is_the_users, found


def test_a_turn_is_archived_unless_that_is_off_or_the_session_was_forgotten(shell):
    def archived():
        return [listed["session"] for listed in as_json(shell.pageout("sessions", "--json"))]

    ask(shell, "end", messages=conversation(1))
    assert archived() == ["h-1"]
    shell.pageout("forget", "h-1", "--yes")
    ask(shell, "end", messages=conversation(2))
    shell.pageout("archive", "off")
    ask(shell, "end", "h-2", messages=conversation(1))
    assert archived() == []


def test_a_tool_writes_only_to_its_caller_and_says_when_nothing_can_be_freed(shell):
    note = {"completed": [], "next_action": "Go on.", "session": "another"}
    refused = ask(shell, "tool", tool="pageout_checkpoint_write", arguments=note, messages=[])
    assert "only on this conversation" in refused["error"]
    reply = ask(shell, "tool", tool="pageout_compact", arguments={}, messages=conversation(1), may_compact=False)
    assert "No context was freed" in reply["result"]
    assert "due" not in ask(shell, "check")
