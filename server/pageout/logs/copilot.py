"""Read Copilot CLI's log: one event to a line."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample

# The top-level line of workspace.yaml that holds the title, unless its value goes on below.
_TITLE_LINE = re.compile(r"^(?:name|summary): (?![|>])(['\"]?)(?P<title>.+)\1$", re.MULTILINE)
_USERS_SOURCES = (None, "user")


@dataclass(frozen=True)
class CopilotLog(Log):
    host = "copilot"
    own_title: str = ""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        # A rewind takes events out of the file, which is then read from its start.
        chain = Chain(cursor.state)
        for event in read_objects(self.path, cursor):
            yield from rows_or_skip(cursor, _rows_of, event, chain)
        yield chain.end()

    def title(self) -> Entry | None:
        return blocks.title(self.own_title)


def log_files() -> list[Path]:
    """The files in which Copilot CLI keeps the user's conversations. Old versions gave them no folders."""
    folder = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot", "session-state")
    return sorted([*folder.glob("*.jsonl"), *folder.glob("*/events.jsonl")])


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if it opens with the event that starts a session."""
    match sample.first_lines:
        case [{"type": "session.start", "data": {"sessionId": str(session), **start}}, *_]:
            yield CopilotLog(sample.path, session, _project(start), _own_title(sample))


def _project(start: dict[Any, Any]) -> str | None:
    match start:
        case {"context": {"cwd": folder}}:
            return blocks.project_path(folder)
    return None


def _own_title(sample: Sample) -> str:
    """Empty while the session is only named after its first prompt."""
    try:
        found = _TITLE_LINE.search(sample.path.with_name("workspace.yaml").read_text(encoding="utf-8"))
    except (OSError, UnicodeError):
        return ""
    if not found:
        return ""
    for event in sample.first_lines:
        match event:
            case {"type": "user.message", "data": {"content": str(prompt)}} if prompt.startswith(found["title"]):
                return ""
    return found["title"]


def _rows_of(event: Message, chain: Chain) -> Iterator[Row]:
    data = event.get("data") or {}
    is_subagents = event.get("agentId") or data.get("parentToolCallId")
    if is_subagents:
        return
    entries = blocks.as_turns(_entries(event.get("type"), data))
    if entries:
        set_day(entries, event.get("timestamp"))
        yield chain.add(entries, event.get("id", ""))


def _entries(event_type: str | None, data: Message) -> Iterator[Entry]:
    match event_type:
        case "user.message":
            yield from _prompt(data)
        case "assistant.message":
            yield blocks.thought(data.get("reasoningText") or "")
            yield blocks.text("assistant", data.get("content") or "")
            for request in data.get("toolRequests") or ():
                yield blocks.call(request["toolCallId"], request["name"], blocks.as_arguments(request.get("arguments")))
        case "tool.user_requested":
            yield blocks.context(f"{data['toolName']} {json.dumps(data.get('arguments'), ensure_ascii=False)}")
        case "tool.execution_complete" if data.get("isUserRequested"):
            yield blocks.output(_output(data))
        case "tool.execution_complete":
            yield blocks.result(data["toolCallId"], _output(data), failed=data.get("success") is False)
        case "system.notification" | "skill.invoked":
            yield blocks.context(data["content"])
        case "session.compaction_complete":
            yield blocks.context(data.get("summaryContent") or "")


def _prompt(data: Message) -> Iterator[Entry]:
    """`content` is what was typed, without what the host adds for the model."""
    for attachment in data.get("attachments") or ():
        name = attachment.get("path") or attachment.get("displayName") or attachment.get("title")
        yield blocks.attached(name, attachment.get("text"))
    if data.get("source") in _USERS_SOURCES and not data.get("isAutopilotContinuation"):
        yield blocks.typed(data["content"])
    else:
        yield blocks.context(data["content"])


def _output(data: Message) -> str:
    match data:
        case {"result": {"content": str(text)}} | {"result": str(text)}:
            return text
        case {"error": {"message": str(text)}} | {"error": str(text)}:
            return text
    return ""
