"""Amazon Bedrock's Converse API, with files as `bytes` (boto3) or in base64 (JSON)."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.wires import content, parts
from pageout.wires.base import BlockReader
from pageout.wires.parts import Attachment, PartsWire

_TEXT_FORMATS = ("txt", "md", "csv", "html")
_IMAGE_FORMATS = ("png", "jpeg", "gif", "webp")
_NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_NOT_IN_AN_ID = re.compile(r"[^a-zA-Z0-9_.:-]")
_NAME_CHARS = 64
# The API refuses blank text.
_NO_OUTPUT = "(no output)"


class Bedrock(PartsWire):
    """Each block is an object with one key. The user and the model take strict turns."""

    name = "bedrock"

    def claims(self, message: Message) -> bool:
        blocks = message.get("content")
        if not isinstance(blocks, list):
            return False
        has_typed_block = any(map(content.type_of, blocks))
        return not has_typed_block and super().claims(message)

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        if isinstance(message.get("content"), str):
            raise BadInput("`content` must be a list of blocks")
        head, given = content.parts_of(message)
        blocks: list[Message] = []
        for block in given:
            # Callers move cache points on every turn, so one is a mark on the block before it, and no entry.
            if "cachePoint" in block and blocks and "cache_point" not in parts.context_of(blocks[-1]):
                blocks[-1] = parts.with_context(blocks[-1], cache_point=block)
            else:
                blocks.append(parts.storable(block))
        return message.get("role", ""), head, blocks

    def block_reader(self) -> BlockReader:
        return _Citations().read

    def describe(self, role: str, block: Any) -> Entry:
        match block:
            case None:
                return parts.text_entry(role, "")
            case {"text": _}:
                return parts.text_entry(role, parts.string_in(block, "text"))
            case {"guardContent": {"text": {"text": str(text)}}}:
                return parts.text_entry(role, text)
            case {"citationsContent": dict(cited)}:
                return parts.text_entry(role, "".join(_texts(cited)))
            case {"reasoningContent": {"reasoningText": {"text": str(text)}}}:
                return Entry("thinking", role, text)
            case {"reasoningContent": dict(reasoning)}:
                encrypted = Attachment.of("text/plain", reasoning.get("redactedContent"))
                return Entry("thinking", role, hidden_tokens=encrypted.tokens)
            case {"toolUse": _}:
                return self._call_entry(role, block)
            case {"toolResult": _}:
                return self._result_entry(role, block)
        return self.other_entry(role, block)

    def _call_entry(self, role: str, block: Message) -> Entry:
        call = parts.inner(block, "toolUse")
        call_id = parts.string_in(call, "toolUseId")
        if call.get("type") == "server_tool_use":
            return self.other_entry(role, block, call_id)
        return content.call_entry(parts.string_in(call, "name"), call_id, call.get("input"))

    def _result_entry(self, role: str, block: Message) -> Entry:
        result = parts.inner(block, "toolResult")
        call_id = parts.string_in(result, "toolUseId")
        if role == "assistant":
            return self.other_entry(role, block, call_id)
        return self.result_entry(role, block, call_id, list(_texts(result)), result.get("status") == "error")

    def answers_a_part(self, block: Any) -> bool:
        return "toolResult" in block

    def attachments(self, block: Any) -> list[Attachment]:
        match block:
            case {"toolResult": {"content": list(blocks)}}:
                return list(filter(None, map(_attachment, blocks)))
            case {"guardContent": dict(guarded)}:
                block = guarded
        return list(filter(None, [_attachment(block)]))

    def without_cache_mark(self, entry: Entry) -> Entry:
        return parts.without_context(entry, "cache_point")

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        messages = []
        sources = 0
        for group in content.group_by_message(self._adapt(entries)):
            blocks = []
            for entry in group:
                blocks += self._blocks(entry, sources)
                if self.owns(entry) and not entry.shortened:
                    sources += _sources_in(entry.block)
            messages.append({**self.message_fields(group[0], group[0].role), "content": blocks})
        return messages

    def _adapt(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Neighbours in one role become one message. The user's comes first, so it takes a logged system prompt."""
        has_begun = False
        for entry in filter(self.can_be_sent, entries):
            role = entry.role
            is_system_prompt = role == "system" and not has_begun
            if is_system_prompt or not (self.owns(entry) or entry.by_model):
                role = "user"
            has_begun = not is_system_prompt
            yield replace(entry, role=role, opens=False)

    def _blocks(self, entry: Entry, sources: int) -> list[Message]:
        if not self.owns(entry):
            return [_new_block(entry)]
        if entry.block is None:
            return []
        context = parts.context_of(entry.block)
        has_lost_a_source = context.get("sources", sources) != sources
        block = parts.as_given(entry.block)
        if entry.shortened or has_lost_a_source:
            block = _with_text(block, entry.text)
        if "cache_point" in context:
            return [block, context["cache_point"]]
        return [block]


class _Citations:
    """A citation names a document by its place in the request, so it holds only while none before it leaves."""

    def __init__(self) -> None:
        self._sources = 0

    def read(self, role: str, blocks: list[Any]) -> list[Any]:
        read = []
        for block in blocks:
            self._sources += _sources_in(block)
            if "citationsContent" in block:
                block = parts.with_context(block, sources=self._sources)
            read.append(block)
        return read


def _sources_in(block: Any) -> int:
    match block:
        case {"document": _} | {"searchResult": _}:
            return 1
        case {"toolResult": {"content": list(blocks)}}:
            return sum(map(_sources_in, blocks))
    return 0


def _attachment(block: Any) -> Attachment | None:
    """None also for a document that is given as text."""
    if not isinstance(block, dict):
        return None
    for kind in ("image", "video", "audio", "document"):
        file = block.get(kind, {})
        match file:
            case {"source": {"bytes": data}}:
                return Attachment.of(_media_type(kind, file.get("format")), data, file.get("name"))
            case {"source": {"s3Location": {"uri": uri}}}:
                return Attachment.of(_media_type(kind, file.get("format")), None, uri)
    return None


def _media_type(kind: str, file_format: Any) -> str:
    if kind != "document":
        return f"{kind}/{file_format}"
    if file_format in _TEXT_FORMATS:
        return f"text/{file_format}"
    return f"application/{file_format}"


def _texts(holder: Message) -> Iterator[str]:
    for block in parts.list_in(holder, "content"):
        match block:
            case {"text": str(text)}:
                yield text
            case {"json": value}:
                yield parts.json_text(value)
            case _ if not _attachment(block):
                yield parts.json_text(block)


def _with_text(block: Message, text: str) -> Message:
    match block:
        case {"toolResult": result}:
            return {"toolResult": {**result, "content": [{"text": text}]}}
        case {"guardContent": {"text": guarded}}:
            return {"guardContent": {"text": {**guarded, "text": text}}}
    return {"text": text}


def _new_block(entry: Entry) -> Message:
    """The block for an entry from another format, or one that Pageout made."""
    call_id = _NOT_IN_AN_ID.sub("_", entry.call_id)[-_NAME_CHARS:]
    if entry.kind == "call":
        name = _NOT_IN_A_NAME.sub("_", entry.tool)[-_NAME_CHARS:]
        return {"toolUse": {"toolUseId": call_id, "name": name, "input": entry.arguments_object}}
    if entry.kind != "result":
        return next(_image_blocks(entry), {"text": entry.text})
    text = entry.text if entry.text.strip() else _NO_OUTPUT
    result: Message = {"toolUseId": call_id, "content": [{"text": text}, *_image_blocks(entry)]}
    if entry.failed:
        result["status"] = "error"
    return {"toolResult": result}


def _image_blocks(entry: Entry) -> Iterator[Message]:
    for media_type, data in parts.foreign_images(entry):
        image_format = media_type.removeprefix("image/")
        if image_format in _IMAGE_FORMATS:
            yield {"image": {"format": image_format, "source": {"bytes": base64.b64decode(data + "==")}}}


WIRE = Bedrock()
