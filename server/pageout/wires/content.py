"""What the three wire formats share: content that is a string or a list of typed parts."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pageout.conversation.entry import Entry, Kind, Message, strings
from pageout.errors import BadInput
from pageout.heuristics.authorship import users_words
from pageout.wires.media import IMAGE_TOKENS, IMAGE_TYPES, is_opaque, opaque_tokens

TEXT_TYPES = ("text", "input_text", "output_text")
_LABEL_KEYS = frozenset({"type", "id", "tool_use_id", "call_id", "cache_control", "status"})


def text_kind(role: str, text: str) -> Kind:
    if role in ("system", "developer"):
        return "system"
    if role == "assistant":
        return "assistant"
    return "user" if role == "user" and users_words(text) else "context"


def field(block: Message, key: str) -> str:
    value = block.get(key)
    if not isinstance(value, str):
        raise BadInput(f"a {block.get('type') or block.get('role')} block needs a string `{key}`")
    return value


def describe_part(role: str, part: Any) -> Entry:
    """Text, media or an unknown block."""
    if part is None or isinstance(part, str) or part.get("type") in TEXT_TYPES:
        text = field(part, "text") if isinstance(part, dict) else part or ""
        return Entry(text_kind(role, text), role, text)
    text, hidden = read_content([part])
    kind: Kind = "system" if role in ("system", "developer") else "other"
    link = part.get("tool_use_id") or part.get("call_id") or part.get("id") or ""
    return Entry(kind, role, text, call_id=str(link), hidden_tokens=hidden)


def read_content(content: Any) -> tuple[str, int]:
    """The text of a result or block, and the tokens of what is not text."""
    if content is None or isinstance(content, str):
        return content or "", 0
    texts, hidden = [], 0
    for part in content if isinstance(content, list) else [content]:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in TEXT_TYPES:
            texts.append(field(part, "text"))
        elif kind in IMAGE_TYPES:
            texts.append("(image)")
            hidden += IMAGE_TOKENS
        else:
            fields = [v for k, v in part.items() if k not in _LABEL_KEYS] if isinstance(part, dict) else part
            texts.append(f"({kind or 'data'})")
            for string in strings(fields):
                if is_opaque(string):
                    hidden += opaque_tokens(kind, string)
                else:
                    texts.append(string)
    return "\n".join(texts), hidden


def call_entry(tool: str, call_id: str, arguments: Any) -> Entry:
    text = "\n".join([tool, *strings(arguments)])
    return Entry(
        "call", "assistant", text, tool=tool, call_id=call_id, arguments=arguments, hidden_tokens=_syntax(arguments)
    )


def _syntax(value: Any) -> int:
    """Tokens for the keys, numbers and punctuation of a call's arguments."""
    if isinstance(value, dict):
        return sum(2 + len(key) // 6 + _syntax(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(1 + _syntax(item) for item in value)
    return 0 if isinstance(value, str) else 1 + len(str(value)) // 3


def encoded_call_entry(tool: str, call_id: str, arguments: Any) -> Entry:
    """A call whose arguments are JSON in a string. The model reads that string, escapes and all."""
    entry = call_entry(tool, call_id, parse_arguments(arguments))
    if isinstance(arguments, str):
        entry.hidden_tokens += arguments.count("\\") + 3 * arguments.count("\\u")
    return entry


def parse_arguments(text: Any) -> Any:
    """OpenAI sends arguments as a JSON string, which models sometimes get wrong."""
    try:
        return json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return text


def result_entry(role: str, call_id: str, content: Any, failed: bool = False) -> Entry:
    text, hidden = read_content(content)
    return Entry("result", role, text, call_id=call_id, failed=failed, hidden_tokens=hidden)


def parts_of(message: Message) -> tuple[Message, list[Any]]:
    """A message's own fields, and its content as a list."""
    content = message.get("content")
    if content is not None and not isinstance(content, str | list):
        raise BadInput("`content` must be a string or a list of blocks")
    if not content:
        return dict(message), []
    if isinstance(content, list) and not all(isinstance(part, dict) for part in content):
        raise BadInput("every block of `content` must be an object with a `type`")
    head = {key: value for key, value in message.items() if key != "content"}
    return head, [content] if isinstance(content, str) else list(content)


def grouped(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Entries by the message that they go into."""
    group: list[Entry] = []
    for entry in entries:
        if group and (entry.opens or entry.role != group[-1].role):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group


def message_of(head: Message, parts: list[Any], text_type: str = "text") -> Message:
    parts = [part for part in parts if part is not None]
    if len(parts) == 1 and isinstance(parts[0], str):
        return {**head, "content": parts[0]}
    content = [{"type": text_type, "text": part} if isinstance(part, str) else part for part in parts]
    return {**head, "content": content} if content else dict(head)


def text_part(entry: Entry) -> Any:
    """A text entry's own block with its new text, or a plain string."""
    own = isinstance(entry.block, dict) and entry.block.get("type") in TEXT_TYPES and entry.shortened
    # Citations and annotations point into the text that was replaced.
    return {"type": entry.block["type"], "text": entry.text} if own else entry.text
