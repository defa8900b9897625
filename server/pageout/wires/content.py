"""What the three wire formats share: content that is a string or a list of typed parts."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pageout.conversation.entry import Entry, Kind, Message, strings
from pageout.errors import BadInput
from pageout.heuristics.authorship import users_words
from pageout.wires.media import IMAGE_TYPES, image_tokens, is_opaque, media_tokens

TEXT_TYPES = ("text", "input_text", "output_text")
_SYSTEM_ROLES = ("system", "developer")
_LABEL_KEYS = ("type", "id", "tool_use_id", "call_id", "cache_control", "status")
_CACHE_MARK_KEYS = ("cache_control", "prompt_cache_breakpoint")
_HOLDER_KEYS = ("content", "output", "source")
_LINK_KEYS = ("tool_use_id", "call_id", "id")

# Estimates for the JSON around the strings of a call's arguments.
_TOKENS_PER_KEY = 2
_KEY_CHARS_PER_TOKEN = 6
_NUMBER_CHARS_PER_TOKEN = 3
_TOKENS_PER_UNICODE_ESCAPE = 3


def text_kind(role: str, text: str) -> Kind:
    """Whose words a text is. In the user role, it may be the host's."""
    if role in _SYSTEM_ROLES:
        return "system"
    if role == "assistant":
        return "assistant"
    if role == "user" and users_words(text):
        return "user"
    return "context"


def field(block: Message, key: str) -> str:
    """A string that the block must have. Raises `BadInput` if it does not."""
    value = block.get(key)
    if not isinstance(value, str):
        block_name = block.get("type") or block.get("role")
        raise BadInput(f"a {block_name} block needs a string `{key}`")
    return value


def type_of(block: Any) -> Any:
    """A block's `type`, or None if it has none or is not an object."""
    if isinstance(block, dict):
        return block.get("type")
    return None


def without_keys(block: Message, *keys: str) -> Message:
    """A copy of an object that lacks these keys."""
    rest = dict(block)
    for key in keys:
        rest.pop(key, None)
    return rest


def without_cache_marks(block: Any) -> Any:
    """A copy of a block, or a list of them, with no cache breakpoint on it or on the blocks that it holds."""
    if isinstance(block, list):
        return list(map(without_cache_marks, block))
    if not isinstance(block, dict):
        return block
    rest = without_keys(block, *_CACHE_MARK_KEYS)
    for key in _HOLDER_KEYS:
        if key in rest:
            rest[key] = without_cache_marks(rest[key])
    return rest


def describe_part(role: str, part: Any) -> Entry:
    """The entry of text, media or an unknown block."""
    if part is None:
        text = ""
    elif isinstance(part, str):
        text = part
    elif part.get("type") in TEXT_TYPES:
        text = field(part, "text")
    else:
        return _non_text_entry(role, part)
    return Entry(text_kind(role, text), role, text)


def _non_text_entry(role: str, part: Message) -> Entry:
    text, hidden_tokens = read_content([part])
    entry = Entry("other", role, text, hidden_tokens=hidden_tokens)
    if role in _SYSTEM_ROLES:
        entry.kind = "system"
    for key in _LINK_KEYS:
        if part.get(key):
            entry.call_id = str(part[key])
            break
    return entry


def read_content(content: Any) -> tuple[str, int]:
    """The text of a result or block, and the tokens of what is not text."""
    if content is None:
        return "", 0
    if isinstance(content, str):
        return content, 0
    if not isinstance(content, list):
        content = [content]
    texts = []
    hidden_tokens = 0
    for part in content:
        part_type = type_of(part)
        if part_type in TEXT_TYPES:
            texts.append(field(part, "text"))
        elif part_type in IMAGE_TYPES:
            texts.append("(image)")
            hidden_tokens += image_tokens(part)
        else:
            texts.append(_text_of_unknown_part(part_type, part))
            hidden_tokens += media_tokens(part, part_type)
    return "\n".join(texts), hidden_tokens


def _text_of_unknown_part(part_type: Any, part: Any) -> str:
    """A part's readable strings under the name of its type."""
    if isinstance(part, dict):
        part = without_keys(part, *_LABEL_KEYS)
    texts = [f"({part_type or 'data'})"]
    for string in strings(part):
        if not is_opaque(string):
            texts.append(string)
    return "\n".join(texts)


def call_entry(tool: str, call_id: str, arguments: Any) -> Entry:
    """The entry of a call. Its text is the tool's name and each string of the arguments, one to a line."""
    text = "\n".join([tool, *strings(arguments)])
    hidden_tokens = _syntax_tokens(arguments)
    return Entry(
        "call", "assistant", text, tool=tool, call_id=call_id, arguments=arguments, hidden_tokens=hidden_tokens
    )


def _syntax_tokens(value: Any) -> int:
    """Tokens for the keys, numbers and punctuation of a call's arguments."""
    if isinstance(value, str):
        return 0
    tokens = 0
    if isinstance(value, dict):
        for key, item in value.items():
            tokens += _TOKENS_PER_KEY + len(key) // _KEY_CHARS_PER_TOKEN + _syntax_tokens(item)
    elif isinstance(value, list):
        for item in value:
            tokens += 1 + _syntax_tokens(item)
    else:
        tokens = 1 + len(str(value)) // _NUMBER_CHARS_PER_TOKEN
    return tokens


def encoded_call_entry(tool: str, call_id: str, arguments: Any) -> Entry:
    """The entry of a call whose arguments are JSON in a string. The model reads that string, escapes and all."""
    entry = call_entry(tool, call_id, parse_arguments(arguments))
    if isinstance(arguments, str):
        entry.hidden_tokens += arguments.count("\\") + _TOKENS_PER_UNICODE_ESCAPE * arguments.count("\\u")
    return entry


def openai_call_entry(tool: str, call_id: str, invocation: Message) -> Entry:
    """The entry of a call in either OpenAI format: a function has JSON `arguments`, a custom tool a free `input`."""
    if "arguments" in invocation:
        return encoded_call_entry(tool, call_id, invocation["arguments"])
    return call_entry(tool, call_id, invocation.get("input"))


def parse_arguments(text: Any) -> Any:
    """Arguments from a JSON string. Models sometimes get the JSON wrong, and then it stays a string."""
    if not isinstance(text, str):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def result_entry(role: str, call_id: str, content: Any, failed: bool = False) -> Entry:
    """The entry of a tool's result."""
    text, hidden_tokens = read_content(content)
    return Entry("result", role, text, call_id=call_id, failed=failed, hidden_tokens=hidden_tokens)


def parts_of(message: Message) -> tuple[Message, list[Any]]:
    """A message's own fields, and its content as a list. Empty content stays among the fields, in its own form."""
    content = message.get("content")
    if content is not None and not isinstance(content, str | list):
        raise BadInput("`content` must be a string or a list of blocks")
    if not content:
        return dict(message), []
    head = without_keys(message, "content")
    if isinstance(content, str):
        return head, [content]
    for part in content:
        if not isinstance(part, dict):
            raise BadInput("every block of `content` must be an object with a `type`")
    return head, list(content)


def group_by_message(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """The entries of each message in turn."""
    group: list[Entry] = []
    for entry in entries:
        if group and (entry.opens or entry.role != group[-1].role):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group


def message_of(head: Message, parts: Iterable[Any], text_type: str = "text") -> Message:
    """A message with these parts. A lone string stays a string; among other parts it becomes a `text_type` block."""
    present = [part for part in parts if part is not None]
    if not present:
        return dict(head)
    if len(present) == 1 and isinstance(present[0], str):
        return {**head, "content": present[0]}
    content = []
    for part in present:
        if isinstance(part, str):
            content.append({"type": text_type, "text": part})
        else:
            content.append(part)
    return {**head, "content": content}


def own_part(entry: Entry) -> Any:
    """The part for an entry that stays in its format: its block, or its new text if it was shortened."""
    if not entry.shortened:
        return entry.block
    if type_of(entry.block) in TEXT_TYPES:
        # Citations and annotations are left out: they point into the text that was replaced.
        return {"type": entry.block["type"], "text": entry.text}
    return entry.text
