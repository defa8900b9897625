"""A compaction as pi takes one: a summary, the first line of its log that stays, and edits of the lines after that."""

from collections.abc import Mapping, Sequence
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts import between_steps
from pageout.hosts.pi.history import Content, PiHistory, content_of
from pageout.session import Session
from pageout.wires.anthropic import ANTHROPIC

_EDITABLE_ROLES = ("user", "assistant", "toolResult")


def compact(session: Session, payload: Mapping[str, Any]) -> dict[str, Any]:
    """`context` has what the model gets of each line, and `branch` all lines from the start of the session."""
    branch = payload["branch"]
    history = PiHistory(payload["context"], branch)
    result = between_steps.compact(session, history.messages, payload, ANTHROPIC.name)
    reply = between_steps.reply_for(session, result, payload)
    if result.status != "compacted":
        return reply
    kept = list(zip(result.entries, result.sources, strict=True))
    if not result.checkpoint:
        # Only results were shortened, so no line is dropped.
        contents = history.contents(kept)
        return {**reply, "edits": _edits([line for line in branch if line["id"] in contents], contents, branch)}
    checkpoint, _ = kept.pop(0)
    contents = history.contents(kept)
    lines = _from_first_kept(branch, contents)
    compaction = {
        "summary": "\n\n".join([checkpoint.text, *history.unplaced]),
        "firstKeptEntryId": lines[0]["id"] if lines else None,
        "details": {"pageout": {"overrides": _overrides(lines, contents)}},
    }
    return {**reply, "compaction": compaction, "edits": _edits(lines, contents, branch)}


def _from_first_kept(branch: Sequence[Message], contents: Mapping[str, Content]) -> Sequence[Message]:
    for index, line in enumerate(branch):
        if line["id"] in contents:
            return branch[index:]
    return []


def _edits(lines: Sequence[Message], contents: Mapping[str, Content], branch: Sequence[Message]) -> list[Message]:
    """An edit for each line that is to read otherwise than it does now. No replacement drops the line."""
    in_force = {line["targetId"]: line["replacement"] for line in branch if line["type"] == "context_edit"}
    edits = []
    for line in filter(_is_editable, lines):
        replacement = None
        if line["id"] in contents:
            replacement = {"content": contents[line["id"]]}
        if replacement != in_force.get(line["id"], {"content": content_of(line.get("message", line))}):
            edits.append({"type": "context_edit", "targetId": line["id"], "replacement": replacement})
    return edits


def _is_editable(line: Message) -> bool:
    if line["type"] == "message":
        return line["message"]["role"] in _EDITABLE_ROLES
    return bool(line["type"] == "custom_message")


def _overrides(lines: Sequence[Message], contents: Mapping[str, Content]) -> dict[str, Content]:
    """pi refuses edits of the user's shell commands and of branch summaries. The extension swaps these itself."""
    overrides = {}
    for line in lines:
        is_shell_command = line["type"] == "message" and line["message"]["role"] == "bashExecution"
        if is_shell_command or line["type"] == "branch_summary":
            overrides[line["id"]] = contents.get(line["id"], [])
    return overrides
