"""The entries of a row of Hermes's table `messages`."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.days import in_milliseconds, set_day
from pageout.wires.openai_chat import OPENAI_CHAT

_ROLES = ("user", "assistant", "tool")
_JSON_CONTENT = "\0json:"
_JSON_COLUMNS = ("tool_calls", "reasoning_details")
_TEXT_COLUMNS = ("tool_call_id", "reasoning_content")
# Hermes gives its summary either role, and may join it to a message that it keeps.
_SUMMARY = re.compile(
    r"(?:\[PRIOR CONTEXT — [^\n]*\n(?P<before>.*?)\[END OF PRIOR CONTEXT — [^\n]*\s*)?"
    r"(?P<summary>\[CONTEXT (?:COMPACTION — REFERENCE ONLY\]|SUMMARY\]:).*?)"
    r"(?:--- END OF CONTEXT SUMMARY — [^\n]*(?P<after>.*))?",
    re.DOTALL,
)


class StoredMessage(NamedTuple):
    id: int
    time: float
    entries: list[Entry]
    is_compacted: bool
    """Whether a compaction has taken it out of the history."""
    is_summary: bool = False


def read_message(row: dict[str, Any]) -> Iterator[StoredMessage]:
    """Nothing for a row that the user took back, and two for one that holds a summary beside its own text."""
    is_undone = not row.get("active", True) and not row.get("compacted")
    if is_undone or row["role"] not in _ROLES:
        return
    message = _message_of(row)
    stored = StoredMessage(row["id"], float(row["timestamp"]), [], row.get("compacted") or row["has_continuation"])
    found = None
    if row["role"] != "tool" and isinstance(message["content"], str):
        found = _SUMMARY.fullmatch(message["content"].strip())
    if found:
        yield _dated(stored._replace(entries=[blocks.context(found["summary"].strip())], is_summary=True))
        message["content"] = found["before"] or found["after"]
    yield _dated(stored._replace(entries=entries_of(message)))


def entries_of(message: Message) -> list[Entry]:
    if message["role"] != "tool" and isinstance(message.get("content"), str):
        # Hermes does so when it loads a session, and may then write the message again.
        message = {**message, "content": message["content"].strip()}
    if message["role"] != "tool" and not message.get("content") and not message.get("tool_calls"):
        return []
    return OPENAI_CHAT.split([message])


def _dated(message: StoredMessage) -> StoredMessage:
    set_day(message.entries, in_milliseconds(message.time))
    return message


def _message_of(row: dict[str, Any]) -> Message:
    content = row["content"]
    if isinstance(content, str) and content.startswith(_JSON_CONTENT):
        content = json.loads(content.removeprefix(_JSON_CONTENT))
    message = {"role": row["role"], "content": content}
    for column in _TEXT_COLUMNS:
        if row.get(column) is not None:
            message[column] = row[column]
    for column in _JSON_COLUMNS:
        if row.get(column):
            message[column] = json.loads(row[column])
    return message
