"""Gemini's `contents`, in the REST API's camelCase or the Python SDK's snake_case."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.wires import content, parts
from pageout.wires.base import BlockReader
from pageout.wires.parts import Attachment, PartsWire

_CALL = ("functionCall", "function_call")
_RESULT = ("functionResponse", "function_response")
_SIGNATURE = ("thoughtSignature", "thought_signature")
_SERVER_CALL = ("toolCall", "tool_call")
_SERVER_RESULT = ("toolResponse", "tool_response")
_FILE = ("inlineData", "inline_data", "fileData", "file_data")
_MEDIA_TYPE = ("mimeType", "mime_type")
_FILE_NAME = ("displayName", "display_name", "fileUri", "file_uri")
_WHOLE_OUTPUT = ("output", "result", "content", "error")
# So few bits of the arguments' checksum that an id gives no secret away.
_CHECKSUM_MASK = 0xFFFF


class Gemini(PartsWire):
    """Calls and results are parts. Ids are optional: without them, a result answers the next call of its name."""

    name = "gemini"

    def claims(self, message: Message) -> bool:
        return "content" not in message and super().claims(message)

    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        role = message.get("role") or "user"
        if role == "model":
            role = "assistant"
        given = parts.list_in(message, "parts")
        if not given:
            return role, dict(message), []
        if not all(isinstance(part, dict | str) for part in given):
            raise BadInput("every one of `parts` must be an object")
        return role, content.without_keys(message, "parts"), list(map(parts.storable, given))

    def block_reader(self) -> BlockReader:
        return _Pairing().read

    def describe(self, role: str, block: Any) -> Entry:
        if not isinstance(block, dict):
            return parts.text_entry(role, block or "")
        if _key(block, _CALL):
            call = _object(block, _CALL)
            return content.call_entry(parts.string_in(call, "name"), _id_of(block, call), call.get("args") or {})
        if _key(block, _RESULT):
            result = _object(block, _RESULT)
            response = result.get("response")
            failed = isinstance(response, dict) and bool(response.get("error"))
            return self.result_entry(role, block, _id_of(block, result), [_response_text(response)], failed)
        if block.get("text") is None:
            return self.other_entry(role, block, _object(block, _SERVER_CALL + _SERVER_RESULT).get("id"))
        if block.get("thought"):
            return Entry("thinking", role, parts.string_in(block, "text"))
        return parts.text_entry(role, parts.string_in(block, "text"))

    def answers_a_part(self, block: Any) -> bool:
        return bool(_key(block, _SERVER_RESULT))

    def attachments(self, block: Any) -> list[Attachment]:
        found = []
        for part in [block, *parts.list_in(_object(block, _RESULT), "parts")]:
            file = _object(part, _FILE)
            if file:
                media_type, name = file.get(_key(file, _MEDIA_TYPE)), file.get(_key(file, _FILE_NAME))
                found.append(Attachment.of(media_type, file.get("data"), name))
        return found

    def join(self, entries: Iterable[Entry]) -> list[Message]:
        writer = _Writer(self)
        messages = []
        for group in content.group_by_message(self._adapt(entries)):
            first = group[0]
            message = self.message_fields(first, "model" if first.by_model else first.role)
            written = [writer.part(entry) for entry in group if entry.block is not None or not self.owns(entry)]
            if written:
                message["parts"] = written
            messages.append(message)
        return messages

    def _adapt(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Put all results of a turn in one message, and make one message of each turn from another format."""
        before = Entry("user", "")
        for entry in filter(self.can_be_sent, entries):
            if not self.owns(entry) or entry.role == "system":
                role = "assistant" if entry.by_model else "user"
                entry = replace(entry, role=role, opens=before.kind == "result" or not entry.format)
            if entry.kind == "result" and before.kind == "result":
                is_foreign = not self.owns(entry) or not self.owns(before)
                if is_foreign:
                    entry = replace(entry, role=before.role, opens=False)
            yield entry
            before = entry


class _Pairing:
    """Gives calls and results without an id one that follows from the call, so that it outlasts a compaction."""

    def __init__(self) -> None:
        self._model_spoke_last = False
        self._waiting: dict[str, dict[str, None]] = {}
        """For each tool, the ids of its unanswered calls, in order."""
        self._repeats: Counter[str] = Counter()
        self._is_signed = False

    def read(self, role: str, blocks: list[Any]) -> list[Any]:
        by_model = role == "assistant"
        if by_model and not self._model_spoke_last:
            self._waiting, self._repeats, self._is_signed = {}, Counter(), False
        self._model_spoke_last = by_model
        return list(map(self._paired, blocks))

    def _paired(self, block: Any) -> Any:
        if _key(block, _CALL):
            return self._call(block)
        if _key(block, _RESULT):
            return self._result(block)
        return block

    def _call(self, block: Message) -> Message:
        call = _object(block, _CALL)
        name = parts.string_in(call, "name")
        if not call.get("id"):
            stem = _id_stem(name, call.get("args") or {})
            self._repeats[stem] += 1
            block = parts.with_context(block, id=f"{stem}_{self._repeats[stem]}")
        self._waiting.setdefault(name, {})[_id_of(block, call)] = None
        if _key(block, _SIGNATURE):
            self._is_signed = True
        elif self._is_signed:
            block = parts.with_context(block, follows_signed_call=True)
        return block

    def _result(self, block: Message) -> Message:
        result = _object(block, _RESULT)
        waiting = self._waiting.get(parts.string_in(result, "name"), {})
        call_id = _id_of(block, result)
        if waiting and call_id not in waiting:
            call_id = next(iter(waiting))
            block = parts.with_context(block, id=call_id)
        waiting.pop(call_id, None)
        return block


class _Writer:
    """Writes parts in order. A result needs its call's name, and the first call of a turn a signature."""

    def __init__(self, wire: Gemini) -> None:
        self._wire = wire
        self._calls: dict[str, Message] = {}
        self._repeats: Counter[str] = Counter()
        self._needs_id: set[str] = set()
        self._turn_has_call = False

    def part(self, entry: Entry) -> Any:
        if not entry.by_model:
            self._repeats.clear()
            self._turn_has_call = False
        if entry.kind == "call":
            self._calls[entry.call_id] = self._call(entry)
            self._turn_has_call = True
            return self._calls[entry.call_id]
        if entry.kind == "result":
            return self._result(entry)
        if self._wire.owns(entry) and not entry.shortened:
            return parts.as_given(entry.block)
        return next(_image_parts(entry), {"text": entry.text})

    def _call(self, entry: Entry) -> Message:
        self._needs_id.discard(entry.call_id)
        if self._wire.owns(entry):
            part: Message = parts.as_given(entry.block)
            lacks_signature = "follows_signed_call" in parts.context_of(entry.block)
        else:
            part = {_CALL[0]: {"id": entry.call_id, "name": entry.tool, "args": entry.arguments_object}}
            lacks_signature = True
        key = _key(part, _CALL)
        if not part[key].get("id") and self._has_lost_its_twin(entry.call_id):
            self._needs_id.add(entry.call_id)
            part = {**part, key: {**part[key], "id": entry.call_id}}
        if lacks_signature and not self._turn_has_call:
            part = {**part, _SIGNATURE[_CALL.index(key)]: parts.NO_SIGNATURE}
        return part

    def _has_lost_its_twin(self, call_id: str) -> bool:
        """The second of two equal calls would be read as the first, if that is gone."""
        stem, _, place = call_id.rpartition("_")
        if place != str(self._repeats[stem] + 1):
            return True
        self._repeats[stem] += 1
        return False

    def _result(self, entry: Entry) -> Message:
        response = {"error" if entry.failed else "output": entry.text}
        if not self._wire.owns(entry):
            return self._new_result(entry, response)
        part: Message = parts.as_given(entry.block)
        key = _key(part, _RESULT)
        if entry.shortened:
            part = {**part, key: {**content.without_keys(part[key], "parts"), "response": response}}
        if entry.call_id in self._needs_id:
            part = {**part, key: {**part[key], "id": entry.call_id}}
        return part

    def _new_result(self, entry: Entry, response: Message) -> Message:
        call_part = self._calls.get(entry.call_id, {_CALL[0]: {"name": "unknown"}})
        call = _object(call_part, _CALL)
        result = {"name": call["name"], "response": response}
        if call.get("id"):
            result["id"] = call["id"]
        images = list(_image_parts(entry))
        if images:
            result["parts"] = images
        return {_RESULT[_CALL.index(_key(call_part, _CALL))]: result}


def _image_parts(entry: Entry) -> Iterator[Message]:
    for media_type, data in parts.foreign_images(entry):
        yield {"inlineData": {"mimeType": media_type, "data": data}}


def _key(block: Any, spellings: tuple[str, ...]) -> str:
    """The spelling under which a part has a value, or "". The SDK's dumps have every other field as null."""
    if isinstance(block, dict):
        for key in spellings:
            if block.get(key) is not None:
                return key
    return ""


def _object(block: Any, spellings: tuple[str, ...]) -> Message:
    key = _key(block, spellings)
    if not key:
        return {}
    return parts.inner(block, key)


def _id_of(block: Message, call_or_result: Message) -> str:
    return str(parts.context_of(block).get("id") or call_or_result.get("id") or "")


def _id_stem(tool: str, arguments: Any) -> str:
    checksum = zlib.crc32(json.dumps([tool, arguments], sort_keys=True, default=str).encode())
    return f"call_{checksum & _CHECKSUM_MASK:04x}"


def _response_text(response: Any) -> str:
    if not response:
        return ""
    if isinstance(response, dict) and len(response) == 1:
        key = _key(response, _WHOLE_OUTPUT)
        if key:
            return parts.json_text(response[key])
    return parts.json_text(response)


WIRE = Gemini()
