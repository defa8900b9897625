"""Anthropic Messages."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.wires import content, media
from pageout.wires.base import UNDECIDED, BaseWire

_NEAREST_ROLE = {"tool": "user", "function": "user", "developer": "system"}
"""What stands for each role that this format lacks."""


class Anthropic(BaseWire):
    """Calls and results are blocks in the content of assistant and user messages."""

    name = "anthropic"

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        head, parts = content.parts_of(message)
        return message.get("role", ""), head, parts

    def describe(self, role: str, block: Any) -> Entry:
        match content.type_of(block):
            case "tool_use":
                return content.call_entry(content.field(block, "name"), content.field(block, "id"), block.get("input"))
            case "tool_result":
                call_id = content.field(block, "tool_use_id")
                return content.result_entry(role, call_id, block.get("content"), bool(block.get("is_error")))
            case "thinking" | "redacted_thinking":
                hidden_tokens = media.encrypted_tokens(block.get("data"))
                return Entry("thinking", role, str(block.get("thinking") or ""), hidden_tokens=hidden_tokens)
            case "compaction":
                return Entry("sealed", role, str(block.get("content") or ""))
        return content.describe_part(role, block)

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        messages = []
        for group in content.group_by_message(self._adapt(entries)):
            messages.append(content.message_of(self.head(group[0]), map(self._block, group)))
        return messages

    def takes_as_is(self, entry: Entry) -> bool:
        return entry.role not in _NEAREST_ROLE

    def _adapt(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Make one message of each turn from another format, and leave out its thinking and blank text."""
        for entry in entries:
            is_made_by_pageout = not entry.format
            if self.owns(entry) or is_made_by_pageout:
                yield entry
                continue
            is_blank = entry.kind != "result" and not entry.text.strip()
            if entry.kind != "thinking" and not is_blank:
                yield replace(entry, role=_NEAREST_ROLE.get(entry.role, entry.role), opens=False)

    def _block(self, entry: Entry) -> Any:
        if not self.owns(entry):
            return _new_block(entry)
        if entry.shortened and entry.kind == "result":
            return {**entry.block, "content": entry.text}
        return content.own_part(entry)


def _new_block(entry: Entry) -> Any:
    """The block for an entry from another format, or one that Pageout made."""
    if entry.kind == "call":
        return {"type": "tool_use", "id": entry.call_id, "name": entry.tool, "input": entry.arguments_object}
    if entry.kind == "result":
        result: Message = {"type": "tool_result", "tool_use_id": entry.call_id, "content": entry.text}
        if entry.failed:
            result["is_error"] = True
        return result
    url = media.image_url(entry.block)
    if url:
        return {"type": "image", "source": _image_source(url)}
    return entry.text


def _image_source(url: str) -> Message:
    media_type, data = media.split_data_url(url)
    if data is None:
        return {"type": "url", "url": url}
    return {"type": "base64", "media_type": media_type, "data": data}


class PlainText(Anthropic):
    """A history with no calls or media, which reads the same in all three formats."""

    name = UNDECIDED


ANTHROPIC = Anthropic()
PLAIN_TEXT = PlainText()
