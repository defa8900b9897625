"""The claude.ai data export: `conversations.json`, or the zip that it comes in."""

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
from pageout.logs.documents import array_items
from pageout.logs.json_lines import readable
from pageout.logs.log import START, Cursor, Log, Row
from pageout.logs.sample import Sample
from pageout.wires import content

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
            yield from readable(cursor, _rows_of, message)
        if isinstance(leaf := self.chat.get("current_leaf_message_uuid"), str):
            yield Row("", (), leaf)


def logs(sample: Sample) -> Iterator[Log]:
    for index, chat in enumerate(_chats(sample)):
        if not _is_chat(chat) and index == 0:
            return
        yield ClaudeAiChat(sample.path, chat["uuid"] if _is_chat(chat) else f"{sample.path.stem}-{index}", chat=chat)


def _is_chat(value: Any) -> bool:
    match value:
        case {"uuid": str(), "chat_messages": list()}:
            return True
    return False


def _chats(sample: Sample) -> Iterator[Any]:
    if sample.opening.startswith(b"PK\x03\x04"):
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
    yield Row(message["uuid"], blocks.as_turns(_entries(message)), START if parent == _NO_PARENT else parent)


def _entries(message: Message) -> Iterator[Entry]:
    role = _ROLES[message["sender"]]
    for attachment in message.get("attachments") or ():
        name = attachment.get("file_name") or "text"
        yield blocks.context(f"(attached {name})\n{attachment.get('extracted_content') or ''}")
    unanswered: list[str] = []
    for index, block in enumerate(message.get("content") or [{"type": "text", "text": message["text"]}]):
        match block["type"]:
            case "text":
                yield blocks.text(role, block["text"])
            case "thinking":
                yield blocks.thought(block["thinking"])
            case "tool_use":
                # Older exports have no ids: results follow in the order of their calls.
                unanswered.append(block.get("id") or f"{message['uuid']}-{index}")
                yield blocks.call(unanswered[-1], block["name"], block.get("input"))
            case "tool_result" if unanswered:
                call_id = block["tool_use_id"] if block.get("tool_use_id") in unanswered else unanswered[0]
                unanswered.remove(call_id)
                yield blocks.result(call_id, content.read_content(block.get("content"))[0], bool(block.get("is_error")))
