"""Anthropic Messages."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.conversation.ties import CUMULATIVE, NO_TIES, Ties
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
                failed = bool(block.get("is_error")) or block.get("status") == "failed"
                return content.result_entry(role, call_id, block.get("content"), failed)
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

    def can_shorten(self, entry: Entry) -> bool:
        return not _loaded_tools(entry.block)

    def ties(self, entry: Entry) -> Ties:
        if entry.kind == "system":
            return _ties_of_system(entry)
        block = entry.block
        if not isinstance(block, dict):
            return NO_TIES
        match block.get("type"):
            case "server_tool_use" | "mcp_tool_use":
                return Ties(starts=entry.call_id, within=_caller(block))
            case "container_upload":
                return Ties(setting=f"upload {block.get('file_id')}")
        if entry.needs_server_call:
            return Ties(ends=entry.call_id, within=_caller(block), setting=_loaded_tools(block))
        return Ties(within=_caller(block), setting=_loaded_tools(block))

    def outside_run(self, entry: Entry) -> Entry | None:
        return super().outside_run(_as_direct_call(entry))

    def after_edit(self, entry: Entry) -> Entry:
        # A citation counts documents and search results from the start of the history.
        if entry.kind == "assistant" and isinstance(entry.block, dict) and entry.block.get("citations"):
            return replace(entry, block=content.without_keys(entry.block, "citations"))
        return entry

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


def _caller(block: Any) -> str:
    """The id of the code execution that made a call, or nothing if the model did."""
    match block:
        case {"caller": {"tool_id": str(tool_id)}}:
            return tool_id
    return ""


def _as_direct_call(entry: Entry) -> Entry:
    if entry.kind == "call" and _caller(entry.block):
        return replace(entry, block=content.without_keys(entry.block, "caller"))
    return entry


def _loaded_tools(block: Any) -> str:
    """The deferred tools that a result loads, as a setting. The model has them only while the result stays."""
    match block:
        case {"type": "tool_result", "content": list(parts)} | {"content": {"tool_references": list(parts)}}:
            names = [str(part.get("tool_name")) for part in parts if content.type_of(part) == "tool_reference"]
            if names:
                return "tools " + " ".join(sorted(names))
    return ""


def _ties_of_system(entry: Entry) -> Ties:
    head = entry.head or {}
    if content.type_of(entry.block) not in (None, "text"):
        return Ties(setting=CUMULATIVE)
    if head.get("output_config"):
        return Ties(setting=f"output_config {entry.text}")
    return Ties(expires=head.get("clear_at") == "next_user_message")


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
