"""Read pi's log: a list of messages in old versions, and a tree of them in new ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.json_lines import read_objects
from pageout.logs.log import START, Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample

_SKILL_OPENING = '<skill name="'


@dataclass(frozen=True)
class PiLog(Log):
    host = "pi"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for line in read_objects(self.path, cursor):
            yield from rows_or_skip(cursor, _rows_of, line, cursor.state)


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if it opens with pi's header."""
    match sample.first_lines:
        case [{"type": "session", "id": str(session), **header}, *_]:
            yield PiLog(sample.path, session, blocks.project_path(header.get("cwd")))


def entries_of(line: Message) -> list[Entry]:
    match line.get("type"):
        case "message":
            return message_entries(line["message"])
        case "compaction" | "branch_summary":
            return [blocks.context(line["summary"])]
        case "custom_message":
            return content_entries("context", line["content"])
    return []


def _rows_of(line: Message, state: dict[str, Any]) -> Iterator[Row]:
    entries = blocks.as_turns(entries_of(line))
    set_day(entries, line.get("timestamp"))
    if "parentId" in line:
        # Lines of every type are links of the tree.
        yield Row(line["id"], entries, after=line["parentId"] or START)
    elif entries:
        yield Chain(state).add(entries)


def message_entries(message: Message) -> list[Entry]:
    match message["role"]:
        case "user" | "assistant" as role:
            return content_entries(role, message["content"])
        case "toolResult":
            return [_result(message)]
        case "bashExecution" if not message.get("excludeFromContext"):
            return [blocks.context(f"$ {message['command']}\n{message['output']}")]
        case "custom" | "hookMessage":
            return content_entries("context", message["content"])
    return []


def _result(message: Message) -> Entry:
    texts = []
    media = []
    for part in content_entries("context", message["content"]):
        if part.kind == "context":
            texts.append(part.text)
        else:
            media.append(part)
    return blocks.result(message["toolCallId"], "\n".join(texts), bool(message.get("isError")), media)


def content_entries(author: str, content: Any) -> list[Entry]:
    """An entry for each part. `author` is a role, or "context" for text that neither user nor model wrote."""
    entries = []
    for part in blocks.as_list(content):
        match part["type"]:
            case "text" if author == "context":
                entries.append(blocks.context(part["text"]))
            # pi writes a skill that the user calls into the user's own message.
            case "text" if author == "user" and not part["text"].startswith(_SKILL_OPENING):
                entries.append(blocks.typed(part["text"]))
            case "text":
                entries.append(blocks.text(author, part["text"]))
            case "image":
                entries.append(blocks.media(part["mimeType"], part["data"]))
            case "thinking":
                entries.append(blocks.thought(part["thinking"]))
            case "toolCall":
                entries.append(blocks.call(part["id"], part["name"], part.get("arguments")))
    return entries
