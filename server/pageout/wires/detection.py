"""The signs by which a history shows its format. Reading them loads no format."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from pageout.conversation.entry import Message

UNDECIDED = "text"
"""The format of a history that could be in any."""
UNKNOWN = "a format that Pageout does not read"

_CALLS_AND_RESULTS = {
    **dict.fromkeys(("tool_use", "tool_result"), "anthropic"),
    **dict.fromkeys(("tool-call", "tool-result", "tool-approval-request", "tool-approval-response"), "vercel"),
}
# Gateways take these in each other's formats, so they count only where nothing else tells.
_HINTS = {
    **dict.fromkeys(("thinking", "redacted_thinking", "image", "document"), "anthropic"),
    **dict.fromkeys(("compaction", "server_tool_use", "mcp_tool_use", "search_result"), "anthropic"),
    **dict.fromkeys(("image_url", "input_audio", "file"), "openai-chat"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), "openai-responses"),
}
_BEDROCK_KEYS = frozenset(
    {"text", "image", "document", "video", "audio", "toolUse", "toolResult", "guardContent", "cachePoint"}
    | {"reasoningContent", "citationsContent", "searchResult"}
)
_IN_PLACE_OF_CONTENT = ("tool_calls", "function_call", "refusal", "audio", "reasoning_content", "thinking_blocks")
_ONLY_IN_CHAT = ("function_call", "refusal", "audio")
_FOREIGN_FIELDS = frozenset({"toolCalls", "toolInvocations", "toolResults", "tool_results", "toolCallId"})
_LANGCHAIN_TYPES = ("human", "ai", "tool", "system", "constructor", "AIMessageChunk")
_RESPONSES_ENDINGS = ("_call", "_output", "reasoning", "compaction", "item_reference")
_NAMES_A_CALL = re.compile(r"(?:tool|function)[_-]?(?:call|use|request|response|result|return|invocation)", re.I)
_PART_TYPES_CACHED = 256


def formats_shown(message: Message) -> Iterator[str]:
    """Each format that a message's structure requires. Plain text requires none."""
    item_type = message.get("type")
    if item_type in _LANGCHAIN_TYPES and "role" not in message:
        yield UNKNOWN
    elif item_type not in (None, "message"):
        yield "openai-responses"
    elif "parts" in message:
        yield _format_of_parts(message)
    elif _hides_its_content(message):
        yield UNKNOWN
    else:
        yield from _formats_in_content(message)


def _format_of_parts(message: Message) -> str:
    """Gemini's parts have no type. Those of Vercel's UI messages and of Pydantic AI do."""
    if "content" in message:
        return UNKNOWN
    for part in _objects_in(message["parts"]):
        if "type" in part or "part_kind" in part or "kind" in part:
            return UNKNOWN
    return "gemini"


def _hides_its_content(message: Message) -> bool:
    """Whether what a message says is in a field that no format reads."""
    if "content" in message:
        return not _FOREIGN_FIELDS.isdisjoint(message)
    has_only_labels = message.keys() <= {"role", "type", "id", "name", "tool_call_id"}
    return not has_only_labels and message.keys().isdisjoint(_IN_PLACE_OF_CONTENT)


def _formats_in_content(message: Message) -> Iterator[str]:
    if message.get("tool_calls") or "tool_call_id" in message or message.get("role") == "function":
        yield "openai-chat"
    if message.get("role") == "tool" and "tool_call_id" in message:
        # What a result holds is the tool's own business.
        return
    for part in _objects_in(message.get("content")):
        part_type = part.get("type")
        if "type" not in part and len(part) == 1 and not _BEDROCK_KEYS.isdisjoint(part):
            yield "bedrock"
        elif isinstance(part_type, str) and part_type in _CALLS_AND_RESULTS:
            yield _CALLS_AND_RESULTS[part_type]


def likely_format(messages: Sequence[Message]) -> str:
    """The first format that a message requires, or else the first that one hints at."""
    for message in messages:
        for name in formats_shown(message):
            if name != UNKNOWN:
                return name
    for message in messages:
        if message.get("role") == "tool" or any(map(message.get, _ONLY_IN_CHAT)):
            return "openai-chat"
        for part in _objects_in(message.get("content")):
            hint = _hint(part)
            if hint:
                return hint
    return UNDECIDED


def _hint(part: Message) -> str | None:
    match part:
        case {"type": "text"}:
            return None
        case {"type": "image", "image": _} | {"type": "file", "mediaType": _} | {"type": "reasoning", "text": _}:
            return "vercel"
    return _HINTS.get(str(part.get("type")))


def doubt_about(messages: Sequence[Message], name: str) -> str:
    """Why a history that is valid in a format is likely to be misread in it. Empty if there is no such reason."""
    if _is_clines(messages):
        return "this is a history of Cline's, in which tool output and editor state pass for the user's words"
    if name == "openai-responses" and not any(map(_is_known_item, messages)):
        return "none of these is a message, a call or a result"
    if any(any(formats_shown(message)) for message in messages):
        return ""
    for index, message in enumerate(messages):
        for part in _objects_in(message.get("content")):
            if _names_a_call(str(part.get("type"))):
                return f"messages[{index}] has a call or result of the unknown type {part['type']!r}"
    return ""


@lru_cache(_PART_TYPES_CACHED)
def _names_a_call(part_type: str) -> bool:
    return _NAMES_A_CALL.fullmatch(part_type) is not None


def _is_known_item(item: Message) -> bool:
    return "role" in item or str(item.get("type")).endswith(_RESPONSES_ENDINGS)


def _is_clines(messages: Sequence[Message]) -> bool:
    """Cline and its forks follow the task with a block about the editor."""
    for message in messages:
        if message.get("role") == "user":
            after_task = _objects_in(message.get("content"))[1:]
            return any(str(part.get("text")).startswith("<environment_details>") for part in after_task)
    return False


def _objects_in(parts: Any) -> list[Message]:
    if not isinstance(parts, list):
        return []
    return [part for part in parts if isinstance(part, dict)]
