"""Anthropic Messages."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.wires import content, media
from pageout.wires.base import UNDECIDED, BaseWire

_ROLES = {"tool": "user", "function": "user", "developer": "system"}


class Anthropic(BaseWire):
    name = "anthropic"

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        return message.get("role", ""), *content.parts_of(message)

    def describe(self, role: str, block: Any) -> Entry:
        match block.get("type") if isinstance(block, dict) else None:
            case "tool_use":
                return content.call_entry(content.field(block, "name"), content.field(block, "id"), block.get("input"))
            case "tool_result":
                call_id = content.field(block, "tool_use_id")
                return content.result_entry(role, call_id, block.get("content"), bool(block.get("is_error")))
            case "thinking" | "redacted_thinking":
                hidden = media.encrypted_tokens(block.get("data"))
                return Entry("thinking", role, str(block.get("thinking") or ""), hidden_tokens=hidden)
            case "compaction":
                return Entry("sealed", role, str(block.get("content") or ""))
        return content.describe_part(role, block)

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        return [
            content.message_of(self.head(group[0], group[0].role), [self._block(entry) for entry in group])
            for group in content.grouped(self._regrouped(entries))
        ]

    def takes_as_is(self, entry: Entry) -> bool:
        return entry.role not in _ROLES

    def _regrouped(self, entries: Iterable[Entry]) -> Iterable[Entry]:
        """Other formats give each call and result an item of its own; here a turn is one message."""
        for entry in entries:
            if self.owns(entry) or not entry.format:
                yield entry
            elif entry.kind != "thinking" and (entry.text.strip() or entry.kind == "result"):
                yield replace(entry, role=_ROLES.get(entry.role, entry.role), opens=False)

    def _block(self, entry: Entry) -> Any:
        if self.owns(entry):
            if not entry.shortened:
                return entry.block
            return {**entry.block, "content": entry.text} if entry.kind == "result" else content.text_part(entry)
        if entry.kind == "call":
            arguments = entry.arguments_object
            return {"type": "tool_use", "id": entry.call_id, "name": entry.tool, "input": arguments}
        if entry.kind == "result":
            flag = {"is_error": True} if entry.failed else {}
            return {"type": "tool_result", "tool_use_id": entry.call_id, "content": entry.text, **flag}
        if url := media.image_url(entry.block):
            media_type, embedded, data = url.removeprefix("data:").partition(";base64,")
            source = (
                {"type": "base64", "media_type": media_type, "data": data} if embedded else {"type": "url", "url": url}
            )
            return {"type": "image", "source": source}
        return entry.text


class PlainText(Anthropic):
    """A history with no calls or media, which reads the same in all three formats."""

    name = UNDECIDED


ANTHROPIC = Anthropic()
PLAIN_TEXT = PlainText()
