"""The extension's questions, put to `pageout hook pi` as the extension puts them."""

import json

import pytest

from support.host_logs import PI_HEADER, append
from support.real_hosts import as_json

IMAGE = {"type": "image", "mimeType": "image/png", "data": "aGVsbG8="}
THINKING = {"type": "thinking", "thinking": "Read on.", "thinkingSignature": "signed"}


def read(number, api):
    call = {"type": "toolCall", "id": f"c{number}", "name": "read", "arguments": {"path": f"part{number}.log"}}
    text = "\n".join(f"worker {number} finished batch {line}" for line in range(300))
    result = {"role": "toolResult", "toolCallId": call["id"], "content": [{"type": "text", "text": text}]}
    return [{"role": "assistant", "api": api, "content": [THINKING, call]}, result]


def branch_of(api="anthropic-messages"):
    messages = [{"role": "user", "content": [{"type": "text", "text": "Match this picture."}, IMAGE]}]
    for number in range(12):
        messages += read(number, api)
    branch, parent = [], None
    for number, message in enumerate(messages):
        branch.append({"type": "message", "id": f"m{number}", "parentId": parent, "message": message})
        parent = f"m{number}"
    return branch


def ask(shell, event, branch, **fields):
    log = shell.project / "log.jsonl"
    if not log.exists():
        append(log, PI_HEADER, *branch)
    context = [{"id": line["id"], "messages": [line["message"]]} for line in branch]
    payload = {"session_id": "pi-1", "transcript_path": str(log), "context": context, "branch": branch}
    payload |= {"tokens": 0, "reported": 0, **fields}
    return as_json(shell.pageout("hook", "pi", event, stdin=json.dumps(payload)))


def contents_after(branch, reply):
    contents = {line["id"]: line["message"]["content"] for line in branch}
    for edit in reply["edits"]:
        contents[edit["targetId"]] = (edit["replacement"] or {}).get("content")
    return contents


def test_the_trigger_leaves_out_what_the_smallest_request_cost(shell):
    branch = branch_of()
    assert ask(shell, "check", branch, tokens=6_000, reported=5_000) == {"checkAt": 26_000}
    assert ask(shell, "check", branch, tokens=100_000, reported=99_000) == {"checkAt": 101_000}
    assert ask(shell, "check", branch, tokens=101_000, reported=99_000)["due"] == "trigger"
    shell.pageout("config", "auto_compact", "false")
    assert "due" not in ask(shell, "check", branch, tokens=101_000, reported=99_000)


@pytest.mark.parametrize(("api", "keeps_thinking"), [("anthropic-messages", False), ("openai-responses", True)])
def test_the_requests_image_stays_and_only_claudes_thinking_goes(shell, api, keeps_thinking):
    branch = branch_of(api)
    reply = ask(shell, "compact", branch, tokens=20_000)
    contents = contents_after(branch, reply)
    assert reply["compaction"]["firstKeptEntryId"] == "m0"
    assert reply["compaction"]["summary"].endswith("</pageout-checkpoint>")
    assert contents["m0"] == [IMAGE]
    assert None in contents.values()
    assert (THINKING in contents["m23"]) is keeps_thinking
    assert contents["m24"] == branch[24]["message"]["content"]


def test_the_agents_prune_shortens_results_and_drops_no_line(shell):
    branch = branch_of()
    call = {"type": "toolCall", "id": "own", "name": "mcp__pageout__compact", "arguments": {"mode": "prune"}}
    answer = {"role": "toolResult", "toolCallId": "own", "content": [{"type": "text", "text": "Archived."}]}
    branch.append(
        {"type": "message", "id": "a", "parentId": "m24", "message": {"role": "assistant", "content": [call]}}
    )
    branch.append({"type": "message", "id": "b", "parentId": "a", "message": answer})
    reply = ask(shell, "compact", branch, due="request")
    contents = contents_after(branch, reply)
    assert "compaction" not in reply
    assert None not in contents.values()
    assert "po:" in contents["m2"][0]["text"]
    assert "batch 150" not in contents["m2"][0]["text"]
