"""pi: a list of messages in old logs, and a tree of them in new ones."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.json_lines import JsonLinesLog, Record
from pageout.logs.log import START, Log, Row
from pageout.logs.sample import Sample


@dataclass(frozen=True)
class PiLog(JsonLinesLog):
    host = "pi"

    def rows_of(self, record: Record, state: dict[str, Any]) -> Iterator[Row]:
        entries = blocks.as_turns(entries_of(record.value))
        if "parentId" in record.value:
            # Records of every type are links of the tree.
            yield Row(record.value["id"], entries, record.value["parentId"] or START)
        elif entries:
            yield Chain(state).add(entries)


def log_files() -> list[Path]:
    home = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
    return sorted(
        Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or home / "sessions").expanduser().rglob("*.jsonl")
    )


def logs(sample: Sample) -> Iterator[Log]:
    match sample.records:
        case [{"type": "session", "id": str(session), **header}, *_]:
            yield PiLog(sample.path, session, blocks.folder(header.get("cwd")))


def entries_of(record: Message) -> list[Entry]:
    match record.get("type"):
        case "message":
            return _message(record["message"])
        case "compaction" | "branch_summary":
            return [blocks.context(record["summary"])]
        case "custom_message":
            return _content("context", record["content"])
    return []


def _message(message: Message) -> list[Entry]:
    match message["role"]:
        case "user" | "assistant" as role:
            return _content(role, message["content"])
        case "toolResult":
            parts = _content("context", message["content"])
            output = "\n".join(part.text for part in parts if part.kind == "context")
            media = [part for part in parts if part.kind != "context"]
            return [blocks.result(message["toolCallId"], output, bool(message.get("isError")), media)]
        case "bashExecution" if not message.get("excludeFromContext"):
            return [blocks.context(f"$ {message['command']}\n{message['output']}")]
        case "custom" | "hookMessage":
            return _content("context", message["content"])
    return []


def _content(author: str, content: Any) -> list[Entry]:
    entries = []
    for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match part["type"]:
            case "text":
                entries.append(
                    blocks.context(part["text"]) if author == "context" else blocks.text(author, part["text"])
                )
            case "image":
                entries.append(blocks.media(part["mimeType"], part["data"]))
            case "thinking":
                entries.append(blocks.thought(part["thinking"]))
            case "toolCall":
                entries.append(blocks.call(part["id"], part["name"], part.get("arguments")))
    return entries
