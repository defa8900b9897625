"""Read a chat of the claude.ai data export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.logs import blocks
from pageout.logs.days import set_day
from pageout.logs.log import START, Cursor, Log, Row, rows_or_skip
from pageout.wires.content import read_content

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_NO_PARENT = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class ClaudeAiChat(Log):
    host = "claude-ai"
    chat: Any = field(default=None, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        cursor.unreadable = 0
        if not is_chat(self.chat):
            cursor.unreadable = 1
            return
        for message in self.chat["chat_messages"]:
            yield from rows_or_skip(cursor, _rows_of, message)
        leaf = self.chat.get("current_leaf_message_uuid")
        if isinstance(leaf, str):
            yield Row("", after=leaf)

    def title(self) -> Entry | None:
        if not is_chat(self.chat):
            return None
        return blocks.title(self.chat.get("name"), self.chat.get("updated_at"))


def is_chat(value: Any) -> bool:
    match value:
        case {"uuid": str(), "chat_messages": list()}:
            return True
    return False


def log_of(path: Path, chat: Any, spare_name: str) -> Log:
    """`spare_name` is for a chat that has no id."""
    if is_chat(chat):
        return ClaudeAiChat(path, chat["uuid"], chat=chat)
    return ClaudeAiChat(path, spare_name, chat=chat)


def refuse_manifest(document: Any) -> None:
    """Raise `BadInput` for the file that a newer export begins with, which only links to the others."""
    match document:
        case {"data_files": [{"export_url": _}, *_]}:
            raise BadInput(
                "This is the manifest of a claude.ai export, and holds only links. In a browser that is signed in, "
                "open the export_url of each conversations-NNN.zip in it. Then import those files."
            )


def _rows_of(message: Message) -> Iterator[Row]:
    # An edited prompt or a retried reply shares its parent with the first attempt.
    parent = message.get("parent_message_uuid")
    if parent == _NO_PARENT:
        parent = START
    entries = blocks.as_turns(_entries(message))
    set_day(entries, message.get("created_at"))
    yield Row(message["uuid"], entries, after=parent)


def _uploads(message: Message) -> Iterator[Entry]:
    """Of an image or a PDF, the export holds only the name."""
    names_with_text = set()
    for attachment in message.get("attachments") or ():
        names_with_text.add(attachment.get("file_name"))
        yield blocks.attached(attachment.get("file_name") or "text", attachment.get("extracted_content"))
    for file in message.get("files") or ():
        if file.get("file_name") not in names_with_text:
            yield blocks.attached(file.get("file_name"))


def _entries(message: Message) -> Iterator[Entry]:
    role = _ROLES[message["sender"]]
    yield from _uploads(message)
    content = message.get("content") or [{"type": "text", "text": message["text"]}]
    unanswered: list[str] = []
    for index, block in enumerate(content):
        match block["type"]:
            case "text" if role == "user":
                yield blocks.typed(block["text"])
            case "text":
                yield blocks.text(role, block["text"])
            case "thinking":
                yield blocks.thought(block["thinking"])
            case "tool_use":
                call_id = block.get("id") or f"{message['uuid']}-{index}"
                unanswered.append(call_id)
                yield blocks.call(call_id, block["name"], block.get("input"))
            case "tool_result" if unanswered:
                call_id = block.get("tool_use_id")
                if call_id not in unanswered:
                    # Older exports have no ids: results follow in the order of their calls.
                    call_id = unanswered[0]
                unanswered.remove(call_id)
                output = read_content(block.get("content"))[0]
                yield blocks.result(call_id, output, failed=bool(block.get("is_error")))
