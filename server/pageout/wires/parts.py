"""What Gemini, Bedrock and Vercel share: parts that depend on their neighbours, may hold bytes, and return JSON."""

import base64
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, Message, check_depth
from pageout.conversation.ties import Ties
from pageout.errors import BadInput
from pageout.wires import content, media
from pageout.wires.base import BaseWire
from pageout.wires.fields import BYTES, CONTEXT

NO_SIGNATURE = "skip_thought_signature_validator"
"""What Google documents for a call that has no thought signature of its own."""

# The levels of a history that lie around the caller's own values.
_OUTER_LEVELS = 8
_STANDARD_ALPHABET = str.maketrans("-_", "+/")
# A clip's length cannot be read from its bytes. This is about 260 tokens a second, at a megabit a second.
_VIDEO_CHARS_PER_TOKEN = 600


class Attachment(NamedTuple):
    media_type: str
    data: str = ""
    """In base64. Empty where the part only says where the file is."""
    name: str = ""

    @classmethod
    def of(cls, media_type: Any, data: Any, name: Any = None) -> "Attachment":
        if isinstance(data, dict):
            data = data.get(BYTES)
        if not isinstance(data, str):
            data = ""
        return cls(str(media_type or "application/octet-stream"), data, str(name or ""))

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def text(self) -> str:
        if self.is_image:
            return "(image)"
        return f"({self.media_type}) {self.name}".strip()

    @property
    def tokens(self) -> int:
        if self.media_type.startswith("video/"):
            return max(len(self.data) // _VIDEO_CHARS_PER_TOKEN, media.IMAGE_TOKENS)
        if self.data and self.media_type.startswith("text/"):
            return 1 + media.encrypted_tokens(self.data)
        return content.read_content([self._common_part()])[1] or media.IMAGE_TOKENS

    def _common_part(self) -> Message:
        """The same in a form whose cost `content` knows."""
        if self.media_type.startswith("audio/"):
            return {"type": "input_audio", "input_audio": {"data": self.data}}
        source = {"type": "base64", "media_type": self.media_type, "data": self.data}
        if not self.data:
            source = {"type": "file", "file_id": ""}
        if self.is_image:
            return {"type": "image", "source": source}
        return {"type": "document", "source": source}


class PartsWire(BaseWire):
    """A format adds `attachments` and `answers_a_part` to what `BaseWire` asks for."""

    @abstractmethod
    def attachments(self, block: Any) -> list[Attachment]:
        """The files that a part is, or that a result holds."""

    def images(self, entry: Entry) -> list[tuple[str, str]]:
        found = []
        for attachment in self.attachments(entry.block):
            if attachment.is_image and attachment.data:
                # Google's SDK writes the alphabet for URLs.
                found.append((attachment.media_type, attachment.data.translate(_STANDARD_ALPHABET)))
        return found

    def entry(self, role: str, block: Any, head: Message | None, opens: bool) -> Entry:
        entry = super().entry(role, block, head, opens)
        entry.needs_server_call = entry.kind == "other" and self.answers_a_part(block)
        return entry

    @abstractmethod
    def answers_a_part(self, block: Any) -> bool:
        """Whether a part that is no result is valid only after another with its call's id."""

    def ties(self, entry: Entry) -> Ties:
        if entry.kind == "other" and not entry.needs_server_call:
            return Ties(starts=entry.call_id)
        return super().ties(entry)

    def for_other_formats(self, entry: Entry) -> Entry:
        images = []
        for media_type, data in self.images(entry):
            images.append({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
        if not images:
            return entry
        if entry.kind != "result":
            return replace(entry, block=images[0])
        held = [{"type": "text", "text": entry.text}, *images]
        return replace(entry, block={"type": "tool_result", "tool_use_id": entry.call_id, "content": held})

    def takes_as_is(self, entry: Entry) -> bool:
        return False

    def other_entry(self, role: str, block: Message, call_id: Any = "") -> Entry:
        """The entry of a file, of a tool that the provider runs, or of an unknown part."""
        attachments = self.attachments(block)
        if attachments:
            text, hidden_tokens = _read_attachments([], attachments)
        else:
            text, hidden_tokens = content.read_content([content.without_keys(block, CONTEXT, "providerOptions")])
        entry = Entry("other", role, text, call_id=str(call_id or ""), hidden_tokens=hidden_tokens)
        if role == "system":
            entry.kind = "system"
        return entry

    def result_entry(self, role: str, block: Message, call_id: str, texts: list[str], failed: bool) -> Entry:
        text, hidden_tokens = _read_attachments(texts, self.attachments(block))
        return Entry("result", role, text, call_id=call_id, failed=failed, hidden_tokens=hidden_tokens)

    def can_be_sent(self, entry: Entry) -> bool:
        """Thinking and blank text from another format cannot."""
        if self.owns(entry) or entry.kind == "result":
            return True
        return entry.kind != "thinking" and bool(entry.text.strip())

    def message_fields(self, entry: Entry, role: str) -> Message:
        """The fields of the message that an entry opens, with the role by this format's name for it."""
        return {**self.head(entry), "role": role}


def _read_attachments(texts: list[str], attachments: list[Attachment]) -> tuple[str, int]:
    lines = list(texts)
    hidden_tokens = 0
    for attachment in attachments:
        lines.append(attachment.text)
        hidden_tokens += attachment.tokens
    return "\n".join(lines), hidden_tokens


def text_entry(role: str, text: str) -> Entry:
    return content.describe_part(role, text)


def foreign_images(entry: Entry) -> list[tuple[str, str]]:
    """The images to carry over from an entry of another format."""
    if entry.shortened:
        return []
    return media.embedded_images(entry.block)


def inner(block: Message, key: str) -> Message:
    """An object that the part must have. Raises `BadInput` if it does not."""
    value = block.get(key)
    if not isinstance(value, dict):
        raise BadInput(f"`{key}` must be an object")
    return value


def string_in(block: Message, key: str) -> str:
    """A string that the object must have. Raises `BadInput` if it does not."""
    value = block.get(key)
    if not isinstance(value, str):
        raise BadInput(f"a part needs a string `{key}`")
    return value


def list_in(block: Message, key: str) -> list[Any]:
    """A list that the object may have. Raises `BadInput` if it is something else."""
    value = block.get(key)
    if value is None:
        return []
    if not isinstance(value, list):
        raise BadInput(f"`{key}` must be a list")
    return value


def json_text(value: Any) -> str:
    """A tool's JSON as lines of `key: value`, with strings unescaped so that they can be searched and cut."""
    return "\n".join(_json_lines("", value, 0))


def _json_lines(label: str, value: Any, depth: int) -> Iterator[str]:
    check_depth(depth)
    if isinstance(value, str):
        yield label + value
        return
    if not value or not isinstance(value, dict | list):
        yield label + json.dumps(value, default=str)
        return
    if label:
        yield label.rstrip()
    if isinstance(value, list):
        for item in value:
            yield from _json_lines("", item, depth + 1)
        return
    # Stores and other languages put keys in an order of their own.
    for key in sorted(value, key=str):
        yield from _json_lines(f"{key}: ", value[key], depth + 1)


def context_of(block: Any) -> Message:
    """What `with_context` put on a part."""
    if isinstance(block, dict):
        found: Message = block.get(CONTEXT, {})
        return found
    return {}


def with_context(block: Message, **facts: Any) -> Message:
    """A copy of a part that also says what it needs in order to stand without its neighbours."""
    return {**block, CONTEXT: context_of(block) | facts}


def without_context(entry: Entry, fact: str) -> Entry:
    if fact not in context_of(entry.block):
        return entry
    facts = content.without_keys(context_of(entry.block), fact)
    return replace(entry, block={**entry.block, CONTEXT: facts})


def storable(part: Any) -> Any:
    """A part as JSON. `as_given` undoes it."""
    if not isinstance(part, dict) or not _holds_bytes(part, -_OUTER_LEVELS):
        return part
    return with_context(_bytes_encoded(part), has_bytes=True)


def with_base64(messages: list[Message]) -> list[Message]:
    """Messages with base64 in place of `bytes`, as the APIs have them in JSON."""
    if not _holds_bytes(messages, -_OUTER_LEVELS):
        return messages
    converted: list[Message] = json.loads(json.dumps(messages, default=_base64))
    return converted


def _base64(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode()


def as_given(block: Any) -> Any:
    """A part as the caller had it."""
    if not isinstance(block, dict) or CONTEXT not in block:
        return block
    part = content.without_keys(block, CONTEXT)
    if context_of(block).get("has_bytes"):
        return _bytes_decoded(part)
    return part


def _holds_bytes(value: Any, depth: int) -> bool:
    children: Iterable[Any]
    if isinstance(value, dict):
        children = value.values()
    elif isinstance(value, list):
        children = value
    else:
        return isinstance(value, bytes | bytearray)
    check_depth(depth)
    return any(_holds_bytes(child, depth + 1) for child in children)


def _bytes_encoded(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return {BYTES: _base64(value)}
    if isinstance(value, dict):
        return {key: _bytes_encoded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_bytes_encoded, value))
    return value


def _bytes_decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_bytes_decoded, value))
    if not isinstance(value, dict):
        return value
    if BYTES in value:
        return base64.b64decode(value[BYTES])
    return {key: _bytes_decoded(item) for key, item in value.items()}
