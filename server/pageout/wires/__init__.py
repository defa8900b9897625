"""Wire formats, to and from entries. Host logs are in `logs`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.protocols import Wire
from pageout.wires.anthropic import ANTHROPIC, PLAIN_TEXT
from pageout.wires.openai_chat import OPENAI_CHAT
from pageout.wires.openai_responses import OPENAI_RESPONSES
from pageout.wires.sdk_objects import as_messages as as_messages

WIRES: dict[str, Wire] = {wire.name: wire for wire in (ANTHROPIC, OPENAI_CHAT, OPENAI_RESPONSES)}
"""The formats that a caller can ask for, by name."""
STORED_WIRES = WIRES | {PLAIN_TEXT.name: PLAIN_TEXT}
"""The formats that an archived entry can have, by name."""

_WIRE_OF_PART: dict[str, Wire] = {
    **dict.fromkeys(("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"), ANTHROPIC),
    **dict.fromkeys(("compaction", "server_tool_use", "mcp_tool_use", "search_result"), ANTHROPIC),
    **dict.fromkeys(("image_url", "input_audio", "file"), OPENAI_CHAT),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), OPENAI_RESPONSES),
}


class History(NamedTuple):
    """A list of messages, with its format and its entries."""

    messages: list[Message]
    wire: Wire
    entries: list[Entry]

    @classmethod
    def of(cls, given: Any) -> "History":
        """Read what a caller passed as `messages`. Raises `BadInput` if it is not a valid history."""
        messages = as_messages(given)
        wire = detect(messages)
        return cls(messages, wire, wire.split(messages))


def detect(messages: Sequence[Message]) -> Wire:
    """The format of the first message that could be in only one, or else `PLAIN_TEXT`."""
    for message in messages:
        if message.get("type") not in (None, "message"):
            return OPENAI_RESPONSES
        if message.get("tool_calls") or message.get("role") in ("tool", "function"):
            return OPENAI_CHAT
        parts = message.get("content")
        if not isinstance(parts, list):
            continue
        for part in parts:
            if not isinstance(part, dict):
                continue
            part_type = str(part.get("type"))
            if part_type in _WIRE_OF_PART:
                return _WIRE_OF_PART[part_type]
    return PLAIN_TEXT
