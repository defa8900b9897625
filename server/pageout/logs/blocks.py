"""Entries for hosts whose logs have shapes of their own. They are archived as Anthropic blocks."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs.days import set_day
from pageout.wires.anthropic import ANTHROPIC
from pageout.wires.openai_responses import OPENAI_RESPONSES

_FULL_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0\ud800-\udfff]*")


def text(role: str, words: str) -> Entry:
    return _entry(role, {"type": "text", "text": words})


def typed(words: str) -> Entry:
    """Text that a log marks as the user's own, whatever it looks like."""
    entry = text("user", words)
    entry.kind = "user"
    return entry


def context(words: str) -> Entry:
    """Text in the user role that the user did not type."""
    entry = text("user", words)
    entry.kind = "context"
    return entry


def output(words: str) -> Entry:
    """A tool's output that answers no call of the model."""
    entry = text("user", words)
    entry.kind = "output"
    return entry


def attached(name: str | None, content: str | None = None) -> Entry:
    """A file that the user attached, with its text where the log holds it."""
    line = f"(attached {name or 'file'})"
    if content:
        return context(f"{line}\n{content}")
    return context(line)


def title(words: Any, timestamp: Any = None) -> Entry | None:
    """A conversation's title, if the field that should hold it has one."""
    if not isinstance(words, str) or not words.strip():
        return None
    entry = context(words)
    set_day([entry], timestamp)
    return entry


def thought(words: str) -> Entry:
    # Not an Anthropic thinking block: without its signature, the API would refuse an export that held one.
    item = {"type": "reasoning", "summary": [{"type": "summary_text", "text": words}]}
    entry = OPENAI_RESPONSES.entry("assistant", item, None, opens=True)
    entry.text = words.strip()
    return entry


def call(call_id: str, tool: str, arguments: Any) -> Entry:
    return _entry("assistant", {"type": "tool_use", "id": call_id, "name": tool, "input": arguments or {}})


def result(call_id: str, output: str, failed: bool = False, media: Iterable[Entry] = ()) -> Entry:
    block: Message = {"type": "tool_result", "tool_use_id": call_id, "content": output}
    attached = [entry.block for entry in media]
    if attached and output:
        block["content"] = [{"type": "text", "text": output}, *attached]
    elif attached:
        block["content"] = attached
    if failed:
        block["is_error"] = True
    return _entry("user", block)


def media(media_type: str, data: str) -> Entry:
    """An image or a PDF from its base64. Any other file is only mentioned."""
    source = {"type": "base64", "media_type": media_type, "data": data}
    if media_type.startswith("image/"):
        return _entry("user", {"type": "image", "source": source})
    if media_type == "application/pdf":
        return _entry("user", {"type": "document", "source": source})
    return attached(media_type)


def is_blank(entry: Entry) -> bool:
    """Whether an entry can be left out. An empty result cannot: it answers a call."""
    return entry.kind != "result" and not entry.text.strip()


def as_turns(entries: Iterable[Entry]) -> list[Entry]:
    """Drop the blank entries, and mark each run of one role as one message."""
    kept = [entry for entry in entries if not is_blank(entry)]
    mark_turns(kept)
    return kept


def mark_turns(entries: list[Entry]) -> None:
    """Mark each run of one role as one message."""
    for before, entry in pairwise(entries):
        entry.opens = entry.role != before.role or entry.format != before.format or entry.head is None


def as_list(content: Any) -> Any:
    """A message's content as a list of blocks. A plain string is one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content


def as_arguments(value: Any) -> Any:
    """A call's arguments as an object. A log may hold them as JSON text, and some tools take code or plain text."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        parsed = json.loads(value)
        if isinstance(parsed, dict):
            return parsed
    return {"input": value}


def project_path(value: Any) -> str | None:
    """A log's project, if the field that should name it holds a full path."""
    if isinstance(value, str) and _FULL_PATH.fullmatch(value):
        return value
    return None


def _entry(role: str, block: Message) -> Entry:
    return ANTHROPIC.entry(role, block, {"role": role}, opens=True)
