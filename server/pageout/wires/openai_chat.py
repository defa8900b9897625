"""OpenAI Chat Completions."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.errors import BadInput
from pageout.wires import content, media
from pageout.wires.base import BaseWire

# These fields of a message reach the model, but get no entry of their own.
_UNSPLIT_KEYS = ("reasoning_content", "function_call", "refusal", "audio")
_UNSPLIT_CHARS_PER_TOKEN = 3


class OpenAIChat(BaseWire):
    """Calls are in an assistant message's `tool_calls`, and each result is a message in the role `tool`."""

    name = "openai-chat"

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        if message.get("role") == "tool":
            return "tool", None, [message]
        head, parts = content.parts_of(message)
        # Gateways to Claude carry signed thinking in this field.
        if head.get("thinking_blocks"):
            parts.insert(0, {"thinking_blocks": head.pop("thinking_blocks")})
        if head.get("tool_calls"):
            calls = head.pop("tool_calls")
            if not isinstance(calls, list) or not all(map(_invocation, calls)):
                raise BadInput("`tool_calls` must be a list of objects with an `id` and a `function`")
            parts += calls
        return message.get("role", ""), head, parts

    def describe(self, role: str, block: Any) -> Entry:
        if role == "tool":
            return content.result_entry(role, content.field(block, "tool_call_id"), block.get("content"))
        if isinstance(block, dict) and "thinking_blocks" in block:
            text, _ = content.read_content(block["thinking_blocks"])
            return Entry("thinking", role, text)
        invocation = _invocation(block)
        if invocation:
            return content.openai_call_entry(content.field(invocation, "name"), content.field(block, "id"), invocation)
        return content.describe_part(role, block)

    def entry(self, role: str, block: Any, head: Message | None, opens: bool) -> Entry:
        entry = super().entry(role, block, head, opens)
        if opens and head and len(head) > 1:
            unsplit = list(map(head.get, _UNSPLIT_KEYS))
            chars = sum(map(len, strings(unsplit)))
            entry.hidden_tokens += math.ceil(chars / _UNSPLIT_CHARS_PER_TOKEN)
        return entry

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        groups = content.group_by_message(self._adapt(entries))
        return list(map(self._message, groups))

    def _adapt(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Give each result a message, after the one message that holds all the calls of its turn.

        Thinking from another format is left out.
        """
        is_after_call = False
        for entry in entries:
            if entry.kind == "thinking" and not self.owns(entry):
                continue
            if entry.kind == "result":
                entry = replace(entry, role="tool", opens=True)
            if not entry.by_model:
                is_after_call = False
            if is_after_call and not self.owns(entry):
                entry = replace(entry, opens=False)
            if entry.kind == "call":
                is_after_call = True
            yield entry

    def _message(self, group: list[Entry]) -> Message:
        first = group[0]
        if first.kind == "result":
            return self._result_message(first)
        parts = []
        calls = []
        for entry in group:
            if entry.kind == "call":
                calls.append(self._call(entry))
            elif entry.kind != "thinking":
                parts.append(self._part(entry))
        message = content.message_of(self.head(first), parts)
        if first.kind == "thinking":
            message |= first.block
        if calls:
            message["tool_calls"] = calls
        return message

    def _result_message(self, result: Entry) -> Message:
        if not self.owns(result):
            return {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
        original: Message = result.block
        if result.shortened:
            return {**original, "content": result.text}
        return original

    def _part(self, entry: Entry) -> Any:
        if self.owns(entry):
            return content.own_part(entry)
        url = media.image_url(entry.block)
        if url:
            return {"type": "image_url", "image_url": {"url": url}}
        return entry.text

    def _call(self, entry: Entry) -> Any:
        if self.owns(entry):
            return entry.block
        function = {"name": entry.tool, "arguments": json.dumps(entry.arguments_object)}
        return {"id": entry.call_id, "type": "function", "function": function}


def _invocation(block: Any) -> Message | None:
    """The object that holds a call's name and arguments, or None if the block is not a call."""
    if not isinstance(block, dict):
        return None
    invocation = block.get("function") or block.get("custom")
    if isinstance(invocation, dict):
        return invocation
    return None


OPENAI_CHAT = OpenAIChat()
