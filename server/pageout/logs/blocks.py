"""Entries for hosts whose logs have shapes of their own. They are archived as Anthropic blocks."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from pageout.conversation.entry import Entry
from pageout.wires.anthropic import ANTHROPIC
from pageout.wires.openai_responses import OPENAI_RESPONSES

_FULL_PATH = re.compile(r"(?:[A-Za-z]:)?[/\\][^\0\ud800-\udfff]*")


def _entry(role: str, **block: Any) -> Entry:
    return ANTHROPIC.entry(role, block, {"role": role}, opens=True)


def text(role: str, words: str) -> Entry:
    return _entry(role, type="text", text=words)


def context(words: str) -> Entry:
    """Text in the user role that the user did not type."""
    entry = text("user", words)
    entry.kind = "context"
    return entry


def thought(words: str) -> Entry:
    # Not an Anthropic thinking block: without its signature, the API would refuse an export that held one.
    item = {"type": "reasoning", "summary": [{"type": "summary_text", "text": words}]}
    entry = OPENAI_RESPONSES.entry("assistant", item, None, opens=True)
    entry.text = words.strip()
    return entry


def call(call_id: str, tool: str, arguments: Any) -> Entry:
    return _entry("assistant", type="tool_use", id=call_id, name=tool, input=arguments or {})


def result(call_id: str, output: str, failed: bool = False, media: Iterable[Entry] = ()) -> Entry:
    attached = [entry.block for entry in media]
    body = [{"type": "text", "text": output}] * bool(output) + attached if attached else output
    return _entry("user", type="tool_result", tool_use_id=call_id, content=body, **{"is_error": True} if failed else {})


def media(media_type: str, data: str) -> Entry:
    """A file from its base64."""
    if not media_type.startswith("image/") and media_type != "application/pdf":
        return context(f"(attached {media_type})")
    kind = "image" if media_type.startswith("image/") else "document"
    return _entry("user", type=kind, source={"type": "base64", "media_type": media_type, "data": data})


def as_turns(entries: Iterable[Entry]) -> list[Entry]:
    """Without blank texts, and with each run of one role as one message."""
    kept = [entry for entry in entries if entry.kind == "result" or entry.text.strip()]
    for before, entry in pairwise(kept):
        entry.opens = entry.role != before.role or entry.format != before.format or entry.head is None
    return kept


def folder(value: Any) -> str | None:
    """A log's project, if the field that should name it holds a full path."""
    is_path = isinstance(value, str) and _FULL_PATH.fullmatch(value)
    return str(value) if is_path else None
