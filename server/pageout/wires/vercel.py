"""The model messages of Vercel's AI SDK, from version 5."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message, strings
from pageout.conversation.ties import Ties
from pageout.wires import content, media, parts
from pageout.wires.base import BlockReader
from pageout.wires.parts import Attachment, PartsWire

_APPROVAL = "tool-approval-response"
_FAILURES = ("error-text", "error-json", "execution-denied")
_FILE_TYPES = ("image", "file", "media", "file-data", "file-url", "file-id", "image-data", "image-url", "image-file-id")
_CACHE_MARKS = ("cacheControl", "cache_control", "cachePoint")
_UNSTATED_IMAGE_TYPE = "image/jpeg"
_IMAGE_TYPE_BY_OPENING = {"iVBO": "image/png", "R0lG": "image/gif", "UklG": "image/webp"}
_OPENING_CHARS = 4


class Vercel(PartsWire):
    """Calls are parts of the model's message, and results are parts of a message in the role `tool`."""

    name = "vercel"

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        head, given = content.parts_of(message)
        return message.get("role", ""), head, list(map(parts.storable, given))

    def block_reader(self) -> BlockReader:
        return _Dependencies().read

    def describe(self, role: str, block: Any) -> Entry:
        if not isinstance(block, dict):
            return parts.text_entry(role, block or "")
        match block.get("type"):
            case "text":
                return parts.text_entry(role, content.field(block, "text"))
            case "reasoning":
                encrypted = filter(media.is_opaque, _encrypted_reasoning(block))
                hidden_tokens = sum(map(media.encrypted_tokens, encrypted))
                return Entry("thinking", role, content.field(block, "text"), hidden_tokens=hidden_tokens)
            case "tool-call" if not block.get("providerExecuted"):
                call_id = content.field(block, "toolCallId")
                return content.call_entry(content.field(block, "toolName"), call_id, block.get("input"))
            case "tool-result" if role == "tool":
                output = parts.inner(block, "output")
                call_id = content.field(block, "toolCallId")
                return self.result_entry(role, block, call_id, list(_texts(output)), output.get("type") in _FAILURES)
            case "tool-approval-response":
                # It counts as part of the model's turn, because the call still waits for its result.
                return self.other_entry("assistant", block, parts.context_of(block).get("id"))
        return self.other_entry(role, block, block.get("toolCallId"))

    def takes_as_is(self, entry: Entry) -> bool:
        if entry.role in ("user", "assistant"):
            return entry.kind != "other"
        return entry.role == "system" and isinstance(entry.block, str)

    def answers_a_part(self, block: Any) -> bool:
        return content.type_of(block) in ("tool-result", _APPROVAL)

    def ties(self, entry: Entry) -> Ties:
        run = f"approval of {entry.call_id}"
        if content.type_of(entry.block) == "tool-approval-request":
            return Ties(starts=run)
        if content.type_of(entry.block) == _APPROVAL:
            return Ties(ends=run)
        return super().ties(entry)

    def attachments(self, block: Any) -> list[Attachment]:
        match block:
            case {"type": "tool-result", "output": {"type": "content", "value": list(held)}}:
                return [_attachment(part) for part in held if content.type_of(part) in _FILE_TYPES]
        if content.type_of(block) in _FILE_TYPES:
            return [_attachment(block)]
        return []

    def without_cache_mark(self, entry: Entry) -> Entry:
        if not self.owns(entry):
            return entry
        block = _without_options(entry.block, *_CACHE_MARKS)
        match block:
            case {"output": {"type": "content", "value": list(held)} as output}:
                unmarked = [_without_options(part, *_CACHE_MARKS) for part in held]
                block = {**block, "output": _without_options({**output, "value": unmarked}, *_CACHE_MARKS)}
            case {"output": output}:
                block = {**block, "output": _without_options(output, *_CACHE_MARKS)}
        return replace(entry, block=block)

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        writer = _Writer(self)
        messages = []
        for group in content.group_by_message(self._adapt(entries)):
            messages.append(content.message_of(self.message_fields(group[0], group[0].role), map(writer.part, group)))
        return messages

    def _adapt(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Give each entry the role in which it is sent. A system message holds one string and no more."""
        for entry in filter(self.can_be_sent, entries):
            if entry.kind == "result" and not self.owns(entry):
                yield replace(entry, role="tool", opens=False)
            elif content.type_of(entry.block) == _APPROVAL:
                yield replace(entry, role="tool")
            elif entry.kind == "system":
                yield replace(entry, role="system", opens=True)
            elif self.owns(entry) or not entry.format:
                yield entry
            elif entry.by_model:
                yield replace(entry, opens=False)
            else:
                yield replace(entry, role="user")


class _Dependencies:
    """Records on a part what it owes to earlier ones: its call, its turn's reasoning, its turn's signature."""

    def __init__(self) -> None:
        self._call_of_approval: dict[str, Any] = {}

    def read(self, role: str, blocks: list[Any]) -> list[Any]:
        read = []
        has_reasoning = False
        signer = ""
        for block in blocks:
            part_type = content.type_of(block)
            if part_type == "reasoning":
                has_reasoning = True
            elif part_type == "tool-approval-request":
                self._call_of_approval[content.field(block, "approvalId")] = block.get("toolCallId")
            elif part_type == _APPROVAL:
                block = parts.with_context(block, id=self._call_of_approval.get(content.field(block, "approvalId")))
            elif has_reasoning and _provider_with(block, "itemId"):
                block = parts.with_context(block, follows_reasoning=True)
            if part_type == "tool-call":
                own_signer = _provider_with(block, "thoughtSignature")
                if signer and not own_signer:
                    block = parts.with_context(block, signer=signer)
                signer = signer or own_signer
            read.append(block)
        return read


class _Writer:
    """Writes parts in order, each as its provider takes it after those that are left."""

    def __init__(self, wire: Vercel) -> None:
        self._wire = wire
        self._tools: dict[str, str] = {}
        self._turn_kinds: set[str] = set()

    def part(self, entry: Entry) -> Any:
        if not entry.by_model:
            self._turn_kinds.clear()
        if entry.kind == "call":
            self._tools[entry.call_id] = entry.tool
        part = self._own_part(entry) if self._wire.owns(entry) else self._new_part(entry)
        self._turn_kinds.add(entry.kind)
        return part

    def _own_part(self, entry: Entry) -> Any:
        part = parts.as_given(entry.block)
        context = parts.context_of(entry.block)
        if entry.shortened and entry.kind == "result":
            return {**part, "output": _text_output(entry)}
        if entry.shortened:
            return content.own_part(entry)
        if "follows_reasoning" in context and "thinking" not in self._turn_kinds:
            # By its item id OpenAI would know the part as one that needs its turn's reasoning.
            part = _without_options(part, "itemId")
        if "signer" in context and "call" not in self._turn_kinds:
            options = _options(part)
            signed = {**options.get(context["signer"], {}), "thoughtSignature": parts.NO_SIGNATURE}
            part = {**part, "providerOptions": {**options, context["signer"]: signed}}
        return part

    def _new_part(self, entry: Entry) -> Any:
        """The part for an entry from another format, or one that Pageout made."""
        named = {"toolCallId": entry.call_id, "toolName": self._tools.get(entry.call_id, "unknown")}
        if entry.kind == "call":
            return {"type": "tool-call", **named, "input": entry.arguments_object}
        images = parts.foreign_images(entry)
        if entry.kind == "result":
            return {"type": "tool-result", **named, "output": _new_output(entry, images)}
        if images and entry.kind != "system":
            media_type, data = images[0]
            return {"type": "file", "mediaType": media_type, "data": data}
        return entry.text


def _text_output(result: Entry) -> Message:
    return {"type": "error-text" if result.failed else "text", "value": result.text}


def _new_output(result: Entry, images: list[tuple[str, str]]) -> Message:
    if result.failed or not images:
        return _text_output(result)
    value = [{"type": "text", "text": result.text}]
    for media_type, data in images:
        value.append({"type": "image-data", "mediaType": media_type, "data": data})
    return {"type": "content", "value": value}


def _texts(output: Message) -> Iterator[str]:
    match output:
        case {"type": "execution-denied", "reason": str(reason)}:
            yield f"The user denied the call: {reason}"
        case {"type": "execution-denied"}:
            yield "The user denied the call."
        case {"type": "content", "value": list(held)}:
            for part in held:
                if content.type_of(part) not in _FILE_TYPES:
                    yield content.read_content([part])[0]
        case _:
            yield parts.json_text(output.get("value", output))


def _attachment(part: Message) -> Attachment:
    media_type = part.get("mediaType")
    data = Attachment.of(media_type, part.get("image", part.get("data"))).data
    name = part.get("filename", part.get("url"))
    if data.startswith("data:"):
        media_type, embedded = media.split_data_url(data)
        data = embedded or ""
    elif ":" in data:
        name, data = data, ""
    if not media_type and part["type"].startswith("image"):
        media_type = _IMAGE_TYPE_BY_OPENING.get(data[:_OPENING_CHARS], _UNSTATED_IMAGE_TYPE)
    return Attachment.of(media_type, data, name)


def _options(part: Any) -> dict[str, Message]:
    """A part's options, by provider."""
    match part:
        case {"providerOptions": dict(options)} if all(isinstance(one, dict) for one in options.values()):
            return options
    return {}


def _provider_with(part: Any, option: str) -> str:
    for provider, options in _options(part).items():
        if options.get(option):
            return provider
    return ""


def _without_options(part: Any, *names: str) -> Any:
    options = _options(part)
    if not options:
        return part
    rest = {provider: content.without_keys(given, *names) for provider, given in options.items()}
    return {**part, "providerOptions": rest}


def _encrypted_reasoning(part: Message) -> Iterator[str]:
    for options in _options(part).values():
        yield from strings([options.get("reasoningEncryptedContent"), options.get("redactedData")])


WIRE = Vercel()
