"""Read a Cline session: `ID.messages.json`, and the manifest beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.documents import read_document
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample
from pageout.wires.content import read_content

_MODE_NOTICE = re.compile(r"<mode_notice>[^<]*</mode_notice>\s*")
_INPUT = re.compile(r"\s*<user_input[^<>]*>(.*)</user_input>\s*", re.DOTALL)
_COMMAND = re.compile(r'\s*<user_command slash="([^"]*)">(.*)</user_command>\s*', re.DOTALL)


@dataclass(frozen=True)
class ClineSession(Log):
    host = "cline"
    own_title: str = ""
    messages: list[Any] = field(default_factory=list, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        cursor.unreadable = 0
        chain = Chain({})
        for message in self.messages:
            yield from rows_or_skip(cursor, _rows_of, message, chain)
        yield chain.end()

    def title(self) -> Entry | None:
        return blocks.title(self.own_title)


def logs(sample: Sample) -> Iterator[Log]:
    match sample.document:
        case {"version": _, "agent": str(), "sessionId": str(session), "messages": list(messages)}:
            manifest = _manifest(sample)
            project = blocks.project_path(manifest.get("cwd"))
            yield ClineSession(sample.path, session, project, _own_title(manifest, session), messages)


def _manifest(sample: Sample) -> Message:
    """That of the folder's main session. A subagent has none of its own."""
    folder = sample.path.parent
    try:
        return dict(read_document(folder / f"{folder.name}.json"))
    except (OSError, BadInput, TypeError, ValueError):
        return {}


def _own_title(manifest: Message, session: str) -> str:
    """Empty while the session is only named after its first prompt."""
    match manifest:
        case {"session_id": owner, "metadata": {"title": str(title)}} if owner == session:
            if not str(manifest.get("prompt")).startswith(title):
                return title
    return ""


def _rows_of(message: Message, chain: Chain) -> Iterator[Row]:
    metadata = message.get("metadata") or {}
    if metadata.get("displayOnly"):
        return
    entries: list[Entry] = []
    for block in blocks.as_list(message["content"]):
        entries += _entries(message["role"], block, metadata)
    entries = blocks.as_turns(entries)
    set_day(entries, message.get("ts"))
    yield chain.add(entries, message.get("id", ""))


def _entries(role: str, block: Message, metadata: Message) -> Iterator[Entry]:
    match block["type"]:
        case "text" if role == "user":
            yield _user_text(block["text"], metadata)
        case "text":
            yield blocks.text("assistant", block["text"])
        case "thinking":
            yield blocks.thought(block["thinking"])
        case "file":
            yield blocks.attached(block["path"], block["content"])
        case "image":
            yield blocks.media(block["mediaType"], block["data"])
        case "tool_use":
            yield blocks.call(block["id"], block["name"], blocks.as_arguments(block.get("input")))
        case "tool_result":
            yield _result(block)


def _user_text(text: str, metadata: Message) -> Entry:
    """Cline wraps what was typed in an element, and marks the messages that it writes itself."""
    without_notice = _MODE_NOTICE.sub("", text, count=1)
    typed = _INPUT.fullmatch(without_notice)
    if typed:
        without_notice = typed[1].strip()
    command = _COMMAND.fullmatch(without_notice)
    if command:
        return blocks.typed(f"/{command[1]} {command[2]}".strip())
    is_marked = metadata.get("userRunSpan") == 0 or "kind" in metadata or "displayRole" in metadata
    if is_marked and not typed:
        return blocks.context(text)
    return blocks.typed(without_notice)


def _result(block: Message) -> Entry:
    """A tool that takes several commands or files gives an outcome for each."""
    failed = bool(block.get("is_error"))
    parts = block.get("content")
    if not isinstance(parts, list):
        parts = [parts]
    texts = []
    for part in parts:
        match part:
            case {"query": query, "success": success}:
                failed = failed or not success
                if len(parts) > 1:
                    texts.append(f"{query}:")
                texts.append(read_content(part.get("result") or part.get("error"))[0])
            case _:
                texts.append(read_content(part)[0])
    return blocks.result(block["tool_use_id"], "\n".join(texts), failed)
