"""What the fields of a block are for, in every format. The archive asks here, and knows no keys itself."""

from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.wires.content import TEXT_TYPES, without_keys

CONTEXT = "$pageout"
"""In an entry's block, what the messages around it said about it. It is never sent."""
BYTES = "$pageoutBytes"
"""The only key of an object that holds, in base64, what the caller gave as `bytes`."""

STRUCTURE = frozenset(
    {"type", "role", "id", "tool_use_id", "tool_call_id", "call_id", "status", "media_type"}
    | {"toolUseId", "toolCallId", "approvalId", "itemId", "format", "mediaType", "mimeType", "mime_type", "ttl"}
    # Not among the media: a call needs its signature also where it is loaded without them.
    | {"thoughtSignature", "thought_signature"}
)
"""Strings that make a block valid, and say nothing."""
MEDIA = frozenset(
    {"data", "url", "image_url", "file_data", "result", "signature", "encrypted_content"}
    | {"bytes", "image", "redactedContent", "redactedData", "reasoningEncryptedContent"}
)
"""Strings that may be encoded bytes."""

_FREE_FORM = ("input", "args", "response", "json")
_BODY_PATHS = ("content", "output", "text", "toolResult.content")
_BODY_PATHS_OF_GEMINI = ("functionResponse.response", "function_response.response")
_MARKS = ("cache_control", "providerOptions", CONTEXT)


def is_free_form(holder: Message, key: str) -> bool:
    """Whether a field holds a tool's own JSON, whose keys mean nothing to the format."""
    if key == "value":
        return holder.get("type") in ("json", "error-json")
    return key in _FREE_FORM


def without_marks(part: Message) -> Message:
    """A part without what a caller may move from one request to the next, such as a cache breakpoint."""
    return without_keys(part, *_MARKS)


def content_of(block: Message) -> Any:
    """The parts that a block holds, or else the block."""
    return block.get("content", block)


def has_body(block: Any, path: str) -> bool:
    for key in path.split("."):
        if not isinstance(block, dict) or key not in block:
            return False
        block = block[key]
    return True


def body_path(block: Any) -> str | None:
    """The keys, joined by dots, under which a block has its text or output."""
    for path in (*_BODY_PATHS, *_BODY_PATHS_OF_GEMINI):
        if has_body(block, path):
            return path
    return None


def body_at(block: Message, path: str) -> Any:
    body: Any = block
    for key in path.split("."):
        body = body[key]
    return body


def with_body(block: Message, path: str, body: Any) -> Message:
    """A copy of a block with another body."""
    key, _, rest = path.partition(".")
    if rest:
        body = with_body(block[key], rest, body)
    return {**block, key: body}


def text_as_body(block: Message, path: str, text: str) -> Any:
    """A text in the shape that the block's format asks of a body."""
    if path in _BODY_PATHS_OF_GEMINI:
        return {"output": text}
    if "toolResult" in block:
        return [{"text": text}]
    if block.get("type") == "tool-result":
        return {"type": "text", "value": text}
    return text


def plain_text(block: Any) -> str:
    """The text of a block that is nothing but text."""
    match block:
        case str(text) | {"text": str(text)} | {"guardContent": {"text": {"text": str(text)}}}:
            return text
    return ""


def media_parts(entry: Entry) -> list[Message]:
    """The parts that tell an entry from another with the same text."""
    if entry.kind == "other":
        return [without_marks(entry.block)]
    if entry.kind != "result":
        return []
    body = entry.block.get("content", entry.block.get("output"))
    if isinstance(body, list):
        return [without_marks(part) for part in body if isinstance(part, dict) and part.get("type") not in TEXT_TYPES]
    if entry.hidden_tokens and entry.format in ("gemini", "bedrock", "vercel"):
        return [without_marks(entry.block)]
    return []
