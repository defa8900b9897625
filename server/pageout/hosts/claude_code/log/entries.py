"""What one row of a Claude Code log says, and whether the user or the host said it."""

import re
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.heuristics.authorship import is_host_notice
from pageout.hosts.claude_code.log.compact_command import as_typed
from pageout.hosts.claude_code.log.files import saved_output
from pageout.logs import blocks
from pageout.wires.anthropic import ANTHROPIC

MESSAGE_TYPES = ("user", "assistant")
# The host's description of itself, sent anew after each compaction: no part of the conversation.
_BOILERPLATE = re.compile(
    r"\w+_(?:delta|listing|reminder)|date|date_change|environment|model|invoked_skills|remote_session_change"
)
_HUMAN_ORIGINS = ("human", "composer", "bridge", "cli", "sdk", "unclassified")


def is_prompt(row: Message) -> bool:
    """Whether a row starts a turn, as opposed to adding to one."""
    if row["type"] != "user" or row.get("isMeta") or row.get("isCompactSummary") or row.get("rowSource") == "hook":
        return False
    for block in blocks.as_list(row["message"]["content"]):
        if block.get("type") == "tool_result" or _is_interruption(block.get("text", "")):
            return False
    return True


def is_pageout_command(content: Any) -> bool:
    """Whether the user typed this to Pageout. As a turn, it would pass for the newest request, or outlast an unpin."""
    return isinstance(content, str) and content.startswith("<command-name>/pageout</command-name>")


def _is_interruption(text: str) -> bool:
    return text.startswith("[Request interrupted") and is_host_notice(text)


def entries_of(row: Message, log: Path) -> list[Entry]:
    """The entries of a row of the file `log`."""
    match row["type"]:
        case "user":
            content = as_typed(row["message"]["content"])
            if is_pageout_command(content):
                return []
            return [_with_whole_output(entry, log) for entry in _user_entries(content, row)]
        # The host puts its own notices, such as API errors, in the model's role.
        case "assistant" if row["message"].get("model") != "<synthetic>" and not row.get("isApiErrorMessage"):
            return _split("assistant", row["message"]["content"])
        case "attachment":
            return _attachment_entries(row)
    return []


def rendered(row: Message) -> str:
    """An attachment as the model saw it."""
    return "\n".join(part["content"] for part in row.get("rendered") or () if isinstance(part["content"], str))


def _split(role: str, content: Any) -> list[Entry]:
    entries = ANTHROPIC.split([{"role": role, "content": content}])
    return [entry for entry in entries if entry.text.strip() or entry.kind in ("result", "thinking")]


def _user_entries(content: Any, source: Message) -> list[Entry]:
    entries = _split("user", content)
    texts = [entry for entry in entries if entry.kind in ("user", "context")]
    if _is_written_by_host(source):
        for entry in texts:
            entry.kind = "context"
    elif texts and _is_marked_as_typed(source) and all(entry.kind == "context" for entry in texts):
        # What the host adds to a prompt, such as the editor's open file, comes before it.
        texts[-1].kind = "user"
    return entries


def _is_marked_as_typed(source: Message) -> bool:
    """Of a row that the host did not write. Older versions, and the rows of local commands, have no mark."""
    return bool(source.get("promptSource") or source.get("origin"))


def _is_written_by_host(source: Message) -> bool:
    """Whether text in the user's role is a notification, another agent's message, a plugin's prompt or the like."""
    return bool(
        source.get("isMeta")
        or source.get("isCompactSummary")
        or source.get("rowSource") == "hook"
        or source.get("promptSource") == "system"
        or source.get("commandMode", "prompt") != "prompt"
        or (source.get("origin") or {}).get("kind", "human") not in _HUMAN_ORIGINS
    )


def _with_whole_output(entry: Entry, log: Path) -> Entry:
    """A result with the output that the host saved to a file, in place of the host's notice about it."""
    if entry.kind != "result":
        return entry
    output = saved_output(entry.text, log)
    if output is None:
        return entry
    return ANTHROPIC.entry(entry.role, {**entry.block, "content": output}, entry.head, entry.opens)


def _attachment_entries(row: Message) -> list[Entry]:
    attachment = row["attachment"]
    if attachment["type"] == "queued_command":
        return _user_entries(attachment["prompt"], attachment)
    if _BOILERPLATE.fullmatch(attachment["type"]):
        return []
    if attachment["type"] == "hook_additional_context":
        # Taken without the host's wrapper, so that a checkpoint that was put back is recognised.
        return blocks.as_turns(map(blocks.context, strings(attachment["content"])))
    return blocks.as_turns([blocks.context(rendered(row))])
