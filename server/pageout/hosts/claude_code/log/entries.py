"""What one row of a Claude Code log says, and whether the user or the host said it."""

import re
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.hosts.claude_code.log.files import saved_output
from pageout.logs import blocks
from pageout.wires.anthropic import ANTHROPIC

MESSAGE_TYPES = ("user", "assistant")
# The host's description of itself, sent anew after each compaction: no part of the conversation.
_BOILERPLATE = re.compile(
    r"\w+_(?:delta|listing|reminder)|date|date_change|environment|model|invoked_skills|remote_session_change"
)
_PEOPLE = ("human", "composer", "bridge", "cli", "sdk", "unclassified")


def is_prompt(row: Message) -> bool:
    """Whether a row starts a turn, as opposed to adding to one."""
    if row["type"] != "user" or row.get("isMeta") or row.get("isCompactSummary") or row.get("rowSource") == "hook":
        return False
    content = row["message"]["content"]
    if isinstance(content, str):
        content = [{"text": content}]
    return not any(
        block.get("type") == "tool_result" or block.get("text", "").startswith("[Request interrupted")
        for block in content
    )


def entries_of(row: Message, log: Path) -> list[Entry]:
    match row["type"]:
        case "user":
            return [_whole(entry, log) for entry in _user_entries(row["message"]["content"], row)]
        # The host puts its own notices, such as API errors, in the model's role.
        case "assistant" if row["message"].get("model") != "<synthetic>" and not row.get("isApiErrorMessage"):
            return _split("assistant", row["message"]["content"])
        case "attachment":
            return _attachment(row)
    return []


def rendered(row: Message) -> str:
    """An attachment as the model saw it."""
    return "\n".join(part["content"] for part in row.get("rendered") or () if isinstance(part["content"], str))


def _split(role: str, content: Any) -> list[Entry]:
    entries = ANTHROPIC.split([{"role": role, "content": content}])
    return [entry for entry in entries if entry.text.strip() or entry.kind in ("result", "thinking")]


def _user_entries(content: Any, source: Message) -> list[Entry]:
    entries = _split("user", content)
    for entry in entries:
        if entry.kind == "user" and _is_hosts(source):
            entry.kind = "context"
    return entries


def _is_hosts(source: Message) -> bool:
    """Notifications, other agents' messages and plugins' prompts all come in the user's role."""
    return bool(
        source.get("isMeta")
        or source.get("isCompactSummary")
        or source.get("rowSource") == "hook"
        or source.get("promptSource") == "system"
        or source.get("commandMode", "prompt") != "prompt"
        or (source.get("origin") or {}).get("kind", "human") not in _PEOPLE
    )


def _whole(entry: Entry, log: Path) -> Entry:
    output = saved_output(entry.text, log) if entry.kind == "result" else None
    if output is None:
        return entry
    return ANTHROPIC.entry(entry.role, {**entry.block, "content": output}, entry.head, entry.opens)


def _attachment(row: Message) -> list[Entry]:
    attachment = row["attachment"]
    if attachment["type"] == "queued_command":
        return _user_entries(attachment["prompt"], attachment)
    if _BOILERPLATE.fullmatch(attachment["type"]):
        return []
    # A hook's text is taken without the host's wrapper, so that a checkpoint that was put back is recognised.
    texts = strings(attachment["content"]) if attachment["type"] == "hook_additional_context" else [rendered(row)]
    return blocks.as_turns(map(blocks.context, texts))
