"""OpenAI Responses."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.wires import content, media
from pageout.wires.base import BaseWire

_LABELS = ("type", "id", "call_id", "status")
_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class OpenAIResponses(BaseWire):
    name = "openai-responses"
    binds_reasoning = True

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        kind = message.get("type")
        if kind in (None, "message"):
            return message.get("role", ""), *content.parts_of(message)
        return "tool" if str(kind).endswith(("_output", "_response")) else "assistant", None, [message]

    def describe(self, role: str, block: Any) -> Entry:
        kind = str(block.get("type")) if isinstance(block, dict) else ""
        if kind in ("reasoning", "compaction"):
            text = content.read_content(block.get("summary") or block.get("content"))[0]
            hidden = media.encrypted_tokens(block.get("encrypted_content"))
            return Entry("thinking" if kind == "reasoning" else "sealed", role, text, hidden_tokens=hidden)
        if kind in ("function_call", "custom_tool_call"):
            name, call_id = content.field(block, "name"), content.field(block, "call_id")
            if "arguments" in block:
                return content.encoded_call_entry(name, call_id, block["arguments"])
            return content.call_entry(name, call_id, block.get("input"))
        if kind in _TEXT_OUTPUTS:
            return content.result_entry(role, content.field(block, "call_id"), block.get("output"))
        # Built-in tools (shell, patch, computer) have shapes of their own, and pair on `call_id` like the rest.
        if kind.endswith(("_call", "_output")) and isinstance(block.get("call_id"), str):
            rest = {key: value for key, value in block.items() if key not in _LABELS}
            if role == "tool":
                return content.result_entry(role, block["call_id"], rest.get("output", rest))
            return content.call_entry(kind.removesuffix("_call"), block["call_id"], rest.get("arguments", rest))
        return content.describe_part(role, block)

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        items: list[Message] = []
        parts: list[Entry] = []
        for entry in entries:
            if self._is_item(entry):
                items += [*self._messages(parts), self._item(entry)]
                parts = []
            elif entry.kind != "thinking":
                parts.append(entry if parts else replace(entry, opens=True))
        return items + self._messages(parts)

    def takes_as_is(self, entry: Entry) -> bool:
        return isinstance(entry.block, str)

    def _is_item(self, entry: Entry) -> bool:
        return entry.kind in ("call", "result") or (self.owns(entry) and entry.head is None)

    def _messages(self, parts: list[Entry]) -> list[Message]:
        return [
            content.message_of(
                self.head(group[0], group[0].role),
                [self._part(entry) for entry in group],
                "output_text" if group[0].by_model else "input_text",
            )
            for group in content.grouped(parts)
        ]

    def _part(self, entry: Entry) -> Any:
        if self.owns(entry):
            return content.text_part(entry) if entry.shortened else entry.block
        url = media.image_url(entry.block)
        return {"type": "input_image", "image_url": url} if url else entry.text

    def _item(self, entry: Entry) -> Any:
        if self.owns(entry):
            return {**entry.block, **_shorter_output(entry)} if entry.shortened else entry.block
        if entry.kind == "result":
            found = [] if entry.shortened else media.embedded_images(entry.block)
            images = [{"type": "input_image", "image_url": f"data:{kind};base64,{data}"} for kind, data in found]
            output = [{"type": "input_text", "text": entry.text}, *images] if images else entry.text
            return {"type": "function_call_output", "call_id": entry.call_id, "output": output}
        arguments = json.dumps(entry.arguments_object)
        return {"type": "function_call", "call_id": entry.call_id, "name": entry.tool, "arguments": arguments}

    def alone(self, entry: Entry) -> Entry:
        # By its item id the API would know the call as one that needs its turn's reasoning.
        if self.owns(entry) and entry.kind == "call" and "name" in entry.block:
            return replace(entry, block={key: value for key, value in entry.block.items() if key != "id"})
        return entry

    def can_shorten(self, entry: Entry) -> bool:
        return not self.owns(entry) or entry.head is not None or bool(_shorter_output(entry))


def _shorter_output(entry: Entry) -> Message:
    """The field that holds a result's new text, or nothing where the item's schema has no place for text."""
    match entry.block:
        case {"type": "shell_call_output", "output": [*_, {"outcome": outcome}]}:
            return {"output": [{"stdout": entry.text, "stderr": "", "outcome": outcome}]}
        case {"output": str()} | {"type": "function_call_output" | "custom_tool_call_output"}:
            return {"output": entry.text}
    return {}


OPENAI_RESPONSES = OpenAIResponses()
