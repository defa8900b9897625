"""OpenAI Responses."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Kind, Message
from pageout.conversation.ties import CUMULATIVE, NO_TIES, Ties
from pageout.wires import content, media
from pageout.wires.base import BaseWire

_LABEL_KEYS = ("type", "id", "call_id", "status")
_CALLS_WITH_OPTIONAL_ID = ("function_call", "custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call")
_SETTING_TYPES = ("additional_tools", "configuration_update", "current_time_reminder", "reasoning_deadline")


class OpenAIResponses(BaseWire):
    """Calls, results and reasoning are items of their own, beside the messages."""

    name = "openai-responses"
    binds_reasoning = True

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        item_type = message.get("type")
        if item_type in (None, "message") and not _is_reference(message):
            head, parts = content.parts_of(message)
            return message.get("role", ""), head, parts
        if item_type in _SETTING_TYPES:
            return "developer", None, [message]
        if _is_providers_output(message):
            return "assistant", None, [message]
        if str(item_type).endswith(("_output", "_response", "_trigger")):
            return "tool", None, [message]
        return "assistant", None, [message]

    def describe(self, role: str, block: Any) -> Entry:
        block_type = str(content.type_of(block))
        match block_type:
            case "reasoning":
                return _encrypted_entry("thinking", role, block)
            case "compaction":
                return _encrypted_entry("sealed", role, block)
            case "function_call" | "custom_tool_call":
                return _function_call_entry(block)
            case "function_call_output" | "custom_tool_call_output" if block.get("call_id") is not None:
                return content.result_entry(role, content.field(block, "call_id"), block.get("output"))
            case "local_shell_call_output" if "call_id" not in block:
                return content.result_entry(role, content.field(block, "id"), block.get("output"))
        if block_type.endswith(("_call", "_output")) and isinstance(block.get("call_id"), str):
            return _built_in_tool_entry(role, block_type, block)
        entry = content.describe_part(role, block)
        if block_type in _SETTING_TYPES:
            entry.kind = "other"
        elif entry.kind == "other":
            entry.is_reference = _is_reference(block)
        return entry

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        items: list[Message] = []
        parts: list[Entry] = []
        for entry in entries:
            if self._is_item(entry):
                items += self._messages(parts)
                items.append(self._item(entry))
                parts = []
            elif entry.kind != "thinking":
                parts.append(entry)
        return items + self._messages(parts)

    def takes_as_is(self, entry: Entry) -> bool:
        return isinstance(entry.block, str)

    def alone(self, entry: Entry) -> Entry:
        # By its item id the API would know the call as one that needs its turn's reasoning.
        if entry.kind == "call" and content.type_of(entry.block) in _CALLS_WITH_OPTIONAL_ID:
            return replace(entry, block=content.without_keys(entry.block, "id"))
        return entry

    def can_shorten(self, entry: Entry) -> bool:
        if self._is_own_item(entry):
            return bool(_shorter_output(entry))
        return True

    def ties(self, entry: Entry) -> Ties:
        if not self._is_own_item(entry):
            return NO_TIES
        match entry.block:
            case {"type": "program"}:
                return Ties(starts=entry.call_id, is_replayed=True)
            case {"type": "program_output"}:
                return Ties(ends=entry.call_id)
            case {"caller": {"caller_id": str(program)}}:
                return Ties(within=program)
            case {"type": "mcp_approval_request"}:
                return Ties(starts=entry.call_id)
            case {"approval_request_id": str(request), "approve": True}:
                return Ties(within=request)
            case {"approval_request_id": str(request)}:
                return Ties(ends=request)
            case {"type": "tool_search_call"} if entry.kind == "other":
                return Ties(starts="tool search")
            case {"type": "tool_search_output"} if entry.kind == "other":
                return Ties(ends="tool search", setting=entry.text)
        if entry.answered == "later":
            return Ties(starts=entry.call_id)
        if entry.kind == "result":
            return Ties(ends=entry.call_id, setting=_setting(entry))
        return Ties(setting=_setting(entry))

    def outside_run(self, entry: Entry) -> Entry | None:
        match entry.block:
            case {"caller": {"caller_id": str()}}:
                return replace(entry, block=content.without_keys(entry.block, "caller"))
            case {"type": "mcp_call"}:
                return replace(entry, block=content.without_keys(entry.block, "approval_request_id"))
        return None

    def _is_item(self, entry: Entry) -> bool:
        """Whether an entry stands in the list by itself, and not in a message."""
        return entry.kind in ("call", "result") or self._is_own_item(entry)

    def _is_own_item(self, entry: Entry) -> bool:
        return entry.head is None and self.owns(entry)

    def _messages(self, parts: list[Entry]) -> list[Message]:
        messages = []
        for group in content.group_by_message(parts):
            first = group[0]
            text_type = "output_text" if first.by_model else "input_text"
            messages.append(content.message_of(self.head(first), map(self._part, group), text_type))
        return messages

    def _part(self, entry: Entry) -> Any:
        if self.owns(entry):
            return content.own_part(entry)
        url = media.image_url(entry.block)
        if url:
            return {"type": "input_image", "image_url": url}
        return entry.text

    def _item(self, entry: Entry) -> Any:
        if not self.owns(entry):
            return _new_item(entry)
        if entry.shortened:
            return {**entry.block, **_shorter_output(entry)}
        return entry.block


def _is_reference(item: Message) -> bool:
    if item.get("type") is None:
        return "id" in item and "role" not in item
    return bool(item["type"] == "item_reference")


def _is_providers_output(item: Message) -> bool:
    """Whether an output came within the model's own turn, and has no call that the caller could answer."""
    if item.get("type") == "tool_search_output":
        return item.get("call_id") is None
    return item.get("type") == "program_output"


def _setting(entry: Entry) -> str:
    """What an item sets for the rest of the conversation."""
    match entry.block:
        case {"type": "tool_search_output"}:
            return entry.text
        case {"type": "additional_tools" | "configuration_update", "tools": _}:
            return CUMULATIVE
        case {"type": item_type} if item_type in _SETTING_TYPES:
            return " ".join([item_type, *_field_names(entry.block)])
    return ""


def _field_names(item: Message) -> list[str]:
    names = []
    for key, value in content.without_keys(item, *_LABEL_KEYS).items():
        names.append(key)
        if isinstance(value, dict):
            names += value
    return sorted(names)


def _function_call_entry(block: Message) -> Entry:
    call = content.openai_call_entry(content.field(block, "name"), content.field(block, "call_id"), block)
    if block.get("async"):
        call.answered = "later"
    elif block["type"] != "function_call":
        call.answered = "in kind"
    return call


def _encrypted_entry(kind: Kind, role: str, block: Message) -> Entry:
    """The entry of reasoning or a compaction, of which at most a summary can be read."""
    text, _ = content.read_content(block.get("summary") or block.get("content"))
    return Entry(kind, role, text, hidden_tokens=media.encrypted_tokens(block.get("encrypted_content")))


def _built_in_tool_entry(role: str, block_type: str, block: Message) -> Entry:
    """The entry of a shell, patch or computer tool. Each has a shape of its own, but all pair on `call_id`."""
    rest = content.without_keys(block, *_LABEL_KEYS)
    if block_type.endswith("_output"):
        result = content.result_entry(role, block["call_id"], rest.get("output", rest), block.get("status") == "failed")
        result.needs_server_call = _is_providers_output(block)
        return result
    call = content.call_entry(block_type.removesuffix("_call"), block["call_id"], rest.get("arguments", rest))
    call.answered = "in kind"
    return call


def _new_item(entry: Entry) -> Message:
    """The item for a call or result from another format, or one that Pageout made."""
    if entry.kind == "result":
        return {"type": "function_call_output", "call_id": entry.call_id, "output": _new_output(entry)}
    arguments = json.dumps(entry.arguments_object)
    return {"type": "function_call", "call_id": entry.call_id, "name": entry.tool, "arguments": arguments}


def _new_output(result: Entry) -> str | list[Message]:
    """A result's text, with its images unless it was shortened."""
    if result.shortened:
        return result.text
    images = media.embedded_images(result.block)
    if not images:
        return result.text
    output = [{"type": "input_text", "text": result.text}]
    for media_type, data in images:
        output.append({"type": "input_image", "image_url": media.data_url(media_type, data)})
    return output


def _shorter_output(entry: Entry) -> Message:
    """The field that holds a result's new text, or nothing where the item's schema has no place for text."""
    match entry.block:
        case {"type": "shell_call_output", "output": [*_, {"outcome": outcome}]}:
            return {"output": [{"stdout": entry.text, "stderr": "", "outcome": outcome}]}
        case {"output": str()} | {"type": "function_call_output" | "custom_tool_call_output"}:
            return {"output": entry.text}
    return {}


OPENAI_RESPONSES = OpenAIResponses()
