"""OpenAI Chat Completions."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.conversation.ties import NO_TIES, Ties
from pageout.errors import BadInput
from pageout.wires import content, media
from pageout.wires.base import BaseWire

# These fields of a message reach the model, but get no entry of their own.
_UNSPLIT_KEYS = ("reasoning_content", "function_call", "refusal", "audio")
_UNSPLIT_CHARS_PER_TOKEN = 3
# DeepSeek and OpenRouter refuse a turn with calls that lacks its reasoning.
_REASONING_KEYS = ("reasoning_content", "reasoning_details")
# Gemini signs the first call of a turn. It takes this in place of a signature for a call that never had one.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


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
            entry.hidden_tokens += _unsplit_tokens(head)
        return entry

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        groups = content.group_by_message(self._adapt(entries))
        return list(map(self._message, groups))

    def takes_as_is(self, entry: Entry) -> bool:
        return entry.kind != "other" or content.type_of(entry.block) == "refusal"

    def alone(self, entry: Entry) -> Entry:
        if entry.kind != "call" or not self.owns(entry):
            return super().alone(entry)
        return _with_head(entry, {"role": entry.role, "content": None})

    def as_first_call(self, call: Entry, turn: Sequence[Entry]) -> Entry:
        if not self.owns(call) or not turn:
            return call
        if any(map(_is_signed, turn)) and not _is_signed(call):
            call = replace(call, block={**call.block, "extra_content": _NO_SIGNATURE})
        if not call.opens:
            return call
        head = dict(call.head or {})
        for key, value in (turn[0].head or {}).items():
            if key in _REASONING_KEYS:
                head[key] = value
        return self.after_edit(_with_head(call, head))

    def ties(self, entry: Entry) -> Ties:
        # Before `tool_calls`, a call was a field of its message, and its result a message in the role `function`.
        match entry.head:
            case {"function_call": {"name": str(name)}} if entry.opens:
                return Ties(starts=name)
            case {"role": "function", "name": str(name)}:
                return Ties(ends=name)
        return NO_TIES

    def after_edit(self, entry: Entry) -> Entry:
        # OpenRouter passes on Claude's signed thinking, which is bound to all that precedes it.
        head = entry.head or {}
        match head.get("reasoning_details"):
            case [{"format": str(maker)}, *_] if maker.startswith("anthropic"):
                return replace(entry, head=content.without_keys(head, "reasoning_details"))
        return entry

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
        if not first.opens or not self.owns(first):
            # Some clients read this key without looking. A message that is whole goes back as it came.
            message.setdefault("content", None)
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


def _unsplit_tokens(head: Message) -> int:
    unsplit = list(map(head.get, _UNSPLIT_KEYS))
    chars = sum(map(len, strings(unsplit)))
    return math.ceil(chars / _UNSPLIT_CHARS_PER_TOKEN)


def _with_head(call: Entry, head: Message) -> Entry:
    """A call as the first entry of a message with these fields."""
    hidden_tokens = call.hidden_tokens + _unsplit_tokens(head)
    if call.opens and call.head:
        hidden_tokens -= _unsplit_tokens(call.head)
    return replace(call, head=head, opens=True, hidden_tokens=hidden_tokens)


def _is_signed(entry: Entry) -> bool:
    match entry.block:
        case {"extra_content": {"google": {"thought_signature": str()}}}:
            return True
    return False


def _invocation(block: Any) -> Message | None:
    """The object that holds a call's name and arguments, or None if the block is not a call."""
    if not isinstance(block, dict):
        return None
    invocation = block.get("function") or block.get("custom")
    if isinstance(invocation, dict):
        return invocation
    return None


OPENAI_CHAT = OpenAIChat()
