"""Read the claude.ai data export: `conversations.json`, or the zip that it comes in."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.logs import blocks
from pageout.logs.days import set_day
from pageout.logs.documents import array_items
from pageout.logs.log import START, Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import ZIP_OPENING, Sample
from pageout.wires.content import read_content

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_FILE = "conversations.json"
_NO_PARENT = "00000000-0000-4000-8000-000000000000"


@dataclass(frozen=True)
class ClaudeAiChat(Log):
    host = "claude-ai"
    chat: Any = field(default=None, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        cursor.unreadable = 0
        if not _is_chat(self.chat):
            cursor.unreadable = 1
            return
        for message in self.chat["chat_messages"]:
            yield from rows_or_skip(cursor, _rows_of, message)
        leaf = self.chat.get("current_leaf_message_uuid")
        if isinstance(leaf, str):
            yield Row("", after=leaf)


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each chat, if the file's first item is one. A damaged later chat is counted as unreadable."""
    for index, chat in enumerate(_chats(sample)):
        if _is_chat(chat):
            yield ClaudeAiChat(sample.path, chat["uuid"], chat=chat)
        elif index == 0:
            return
        else:
            yield ClaudeAiChat(sample.path, f"{sample.path.stem}-{index}", chat=chat)


def _is_chat(value: Any) -> bool:
    match value:
        case {"uuid": str(), "chat_messages": list()}:
            return True
    return False


def _chats(sample: Sample) -> Iterator[Any]:
    if sample.opening.startswith(ZIP_OPENING):
        yield from _zipped_chats(sample)
    elif sample.opening.startswith(b"["):
        with sample.path.open(encoding="utf-8-sig") as file:
            yield from array_items(file)
    else:
        yield sample.document


def _zipped_chats(sample: Sample) -> Iterator[Any]:
    try:
        with zipfile.ZipFile(sample.path) as archive:
            for name in archive.namelist():
                if PurePosixPath(name).name == _FILE:
                    with io.TextIOWrapper(archive.open(name), encoding="utf-8-sig") as file:
                        yield from array_items(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BadInput(f"The zip cannot be opened ({error}). Download it again, or unpack {_FILE} from it.") from None


def _rows_of(message: Message) -> Iterator[Row]:
    # An edited prompt or a retried reply shares its parent with the first attempt.
    parent = message.get("parent_message_uuid")
    if parent == _NO_PARENT:
        parent = START
    entries = blocks.as_turns(_entries(message))
    set_day(entries, message.get("created_at"))
    yield Row(message["uuid"], entries, after=parent)


def _entries(message: Message) -> Iterator[Entry]:
    role = _ROLES[message["sender"]]
    for attachment in message.get("attachments") or ():
        name = attachment.get("file_name") or "text"
        text = attachment.get("extracted_content") or ""
        yield blocks.context(f"(attached {name})\n{text}")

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
