"""OpenAI Chat Completions."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.errors import BadInput
from pageout.wires import content, media
from pageout.wires.base import BaseWire


class OpenAIChat(BaseWire):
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
            if not isinstance(calls, list) or not all(isinstance(call, dict) and _invocation(call) for call in calls):
                raise BadInput("`tool_calls` must be a list of objects with an `id` and a `function`")
            parts += calls
        return message.get("role", ""), head, parts

    def describe(self, role: str, block: Any) -> Entry:
        if role == "tool":
            return content.result_entry(role, content.field(block, "tool_call_id"), block.get("content"))
        if isinstance(block, dict):
            if "thinking_blocks" in block:
                return Entry("thinking", role, content.read_content(block["thinking_blocks"])[0])
            if called := _invocation(block):
                name, call_id = content.field(called, "name"), content.field(block, "id")
                if "arguments" in called:
                    return content.encoded_call_entry(name, call_id, called["arguments"])
                return content.call_entry(name, call_id, called.get("input"))
        return content.describe_part(role, block)

    def entry(self, role: str, block: Any, head: Message | None, opens: bool) -> Entry:
        entry = super().entry(role, block, head, opens)
        if opens and head and len(head) > 1:
            unsplit = [head.get(key) for key in ("reasoning_content", "function_call", "refusal", "audio")]
            entry.hidden_tokens += (sum(map(len, strings(unsplit))) + 2) // 3
        return entry

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        usable = (
            replace(entry, role="tool", opens=True) if entry.kind == "result" else entry
            for entry in entries
            if self.owns(entry) or entry.kind != "thinking"
        )
        return [self._message(group) for group in content.grouped(self._turns_merged(usable))]

    def _turns_merged(self, entries: Iterable[Entry]) -> Iterable[Entry]:
        """Results must follow the one message that holds all the calls of a turn."""
        after_call = False
        for entry in entries:
            yield replace(entry, opens=False) if after_call and entry.by_model and not self.owns(entry) else entry
            after_call = entry.kind == "call" or (after_call and entry.by_model)

    def _message(self, group: list[Entry]) -> Message:
        first = group[0]
        if first.kind == "result":
            original = first.block if self.owns(first) else {"role": "tool", "tool_call_id": first.call_id}
            return original if self.owns(first) and not first.shortened else {**original, "content": first.text}
        parts = [self._part(entry) for entry in group if entry.kind not in ("call", "thinking")]
        message = content.message_of(self.head(first, first.role), parts)
        if first.kind == "thinking":
            message |= first.block
        if calls := [self._call(entry) for entry in group if entry.kind == "call"]:
            message["tool_calls"] = calls
        return message

    def _part(self, entry: Entry) -> Any:
        if self.owns(entry):
            return content.text_part(entry) if entry.shortened else entry.block
        url = media.image_url(entry.block)
        return {"type": "image_url", "image_url": {"url": url}} if url else entry.text

    def _call(self, entry: Entry) -> Any:
        if self.owns(entry):
            return entry.block
        function = {"name": entry.tool, "arguments": json.dumps(entry.arguments_object)}
        return {"id": entry.call_id, "type": "function", "function": function}


def _invocation(call: Message) -> Message | None:
    called = call.get("function") or call.get("custom")
    return called if isinstance(called, dict) else None


OPENAI_CHAT = OpenAIChat()
