"""Read a chat of ChatGPT's data export: a tree of messages, in which each edit and retry starts a branch."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.days import in_milliseconds, set_day
from pageout.logs.log import START, Cursor, Log, Row, rows_or_skip

_TO_THE_USER = (None, "all")
# Each type of content has its text in fields of its own.
_TEXT_FIELDS = ("title", "url", "text", "result", "summary", "user_profile", "user_instructions", "model_set_context")
_CITATION_OPENING = "\ue200"
_OLDER_CITATION = re.compile(r"【[^【】]*†[^【】]*】")


@dataclass(frozen=True)
class ChatGptChat(Log):
    host = "chatgpt"
    chat: Any = field(default=None, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        if not is_chat(self.chat):
            cursor.unreadable = 1
            return
        nodes = self.chat["mapping"]
        keys = list(_parents_first(nodes))
        cursor.unreadable = len(nodes) - len(keys)
        for key in keys:
            yield from rows_or_skip(cursor, _rows_of, key, self.chat)
        leaf = self.chat.get("current_node")
        if isinstance(leaf, str):
            yield Row("", after=leaf)

    def title(self) -> Entry | None:
        if not is_chat(self.chat):
            return None
        return blocks.title(self.chat.get("title"), in_milliseconds(self.chat.get("update_time")))


def is_chat(value: Any) -> bool:
    match value:
        case {"mapping": dict(), "title": _}:
            return True
    return False


def log_of(path: Path, chat: Any, spare_name: str) -> Log:
    """`spare_name` is for a chat that has no id."""
    match chat:
        case {"conversation_id": str(name)} | {"id": str(name)} if name:
            return ChatGptChat(path, name, chat=chat)
    return ChatGptChat(path, spare_name, chat=chat)


def _parents_first(nodes: dict[str, Any]) -> Iterator[str]:
    """The keys of the nodes, branch by branch. The file has them in any order, and may not list their children."""
    children = defaultdict(list)
    for key, node in nodes.items():
        children[_parent_of(node, nodes)].append(key)
    waiting = children[START][::-1]
    while waiting:
        key = waiting.pop()
        yield key
        waiting += reversed(children.pop(key, []))


def _parent_of(node: Any, nodes: dict[str, Any]) -> str:
    match node:
        case {"parent": str(parent)} if parent in nodes:
            return parent
    return START


def _rows_of(key: str, chat: Message) -> Iterator[Row]:
    nodes = chat["mapping"]
    parent = _parent_of(nodes[key], nodes)
    message = nodes[key].get("message")
    entries = []
    if message:
        entries = blocks.as_turns(_entries(key, message, _unanswered_call(parent, nodes)))
        set_day(entries, in_milliseconds(message.get("create_time") or chat.get("create_time")))
    yield Row(key, entries, after=parent)


def _unanswered_call(key: str, nodes: dict[str, Any]) -> str:
    """The key of the call at this node, or before it with only the model's thoughts between. Else nothing."""
    while key != START:
        message = nodes[key].get("message")
        if _is_call(message):
            return key
        match message:
            case {"content": {"content_type": "thoughts" | "reasoning_recap"}}:
                key = _parent_of(nodes[key], nodes)
            case _:
                break
    return ""


def _is_call(message: Any) -> bool:
    match message:
        case {"author": {"role": "assistant"}, "recipient": recipient}:
            return recipient not in _TO_THE_USER
    return False


def _entries(key: str, message: Message, answered: str) -> Iterator[Entry]:
    """`answered` is the key of the call that the message follows, if it follows one."""
    content = message["content"]
    metadata = message.get("metadata") or {}
    text = _text_of(content)
    is_shown = not metadata.get("is_visually_hidden_from_conversation")
    match message["author"]["role"], content["content_type"]:
        case "user", "text" | "multimodal_text" if is_shown:
            yield from _uploads(content, metadata)
            yield blocks.typed(text)
        case "assistant", _ if _is_call(message):
            yield blocks.call(key, message["recipient"], blocks.as_arguments(text))
        case "assistant", "thoughts":
            yield blocks.thought("\n\n".join(thought.get("content") or "" for thought in content["thoughts"]))
        case "assistant", "reasoning_recap":
            return
        case "assistant", "text" | "multimodal_text" | "code":
            # A search may have no message of its own for its results.
            found = "\n".join(_search_results(metadata))
            if found and answered:
                yield blocks.result(answered, found)
            yield blocks.text("assistant", _with_citations(text, metadata))
        case "tool", content_type:
            output = "\n".join([text, *_search_results(metadata), *["(image)"] * _count_images(content)]).strip("\n")
            if answered:
                yield blocks.result(answered, output, failed=content_type == "system_error")
            else:
                yield blocks.output(output)
        case _:
            yield blocks.context(text)


def _text_of(content: Message) -> str:
    texts = []
    for part in content.get("parts") or ():
        match part:
            # What was said in voice mode is a part with a text.
            case str(text) | {"text": str(text)}:
                texts.append(text)
    for name in _TEXT_FIELDS:
        if isinstance(content.get(name), str):
            texts.append(content[name])
    return "\n".join(filter(None, texts))


def _count_images(content: Message) -> int:
    count = 0
    for part in content.get("parts") or ():
        match part:
            case {"content_type": "image_asset_pointer"}:
                count += 1
    return count


def _search_results(metadata: Message) -> Iterator[str]:
    """A web search has no content: its results are beside it."""
    for group in metadata.get("search_result_groups") or ():
        for found in group.get("entries") or ():
            yield " ".join(filter(None, map(found.get, ("title", "url", "snippet"))))


def _uploads(content: Message, metadata: Message) -> Iterator[Entry]:
    attachments = metadata.get("attachments") or ()
    for attachment in attachments:
        yield blocks.attached(attachment.get("name"))
    if not attachments and _count_images(content):
        yield blocks.attached("image")


def _with_citations(text: str, metadata: Message) -> str:
    """Put what the app shows, such as a link or a name, in place of each mark that stands for it."""
    text = _with_older_citations(text, metadata)
    for reference in metadata.get("content_references") or ():
        match reference:
            case {"matched_text": str(mark)} if mark.startswith(_CITATION_OPENING):
                text = text.replace(mark, reference.get("alt") or "")
    return text


def _with_older_citations(text: str, metadata: Message) -> str:
    """A mark such as 【3†source】 is known by where it starts."""
    sources = {}
    for citation in metadata.get("citations") or ():
        match citation:
            case {"start_ix": int(start), "metadata": {"url": str(source)} | {"name": str(source)}}:
                sources[start] = f" ({source})"
    return _OLDER_CITATION.sub(lambda mark: sources.get(mark.start(), mark[0]), text)
