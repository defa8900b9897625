"""Codex CLI: a list of Responses items among records for its own display."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.json_lines import JsonLinesLog, Record, readable, records
from pageout.logs.log import Cursor, Log, Row
from pageout.logs.sample import Sample
from pageout.wires import content
from pageout.wires.openai_responses import OPENAI_RESPONSES

_FOLDERS = ("sessions", "archived_sessions")
_TURNS_REMEMBERED = 100
_EXIT_CODE = re.compile(
    r'(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) (-?\d+)|\{"output":.*"exit_code":(-?\d+)'
)
_REFUSAL = re.compile(r"apply_patch verification failed|\w+ failed: |aborted by user|Script failed")
# Logs from before `content_item_kinds` do not say who wrote a text.
_INJECTED = re.compile(
    r"<(?:hook_prompt|goal_context|codex_internal_context|recommended_plugins|user_action)\b|Warning: apply_patch was"
)
_EDITOR_PREAMBLE = re.compile(
    r"\s*# (?:Context from my IDE|Files mentioned by the user).*?\n## My request for Codex:\n", re.DOTALL
)


@dataclass(frozen=True)
class CodexLog(JsonLinesLog):
    host = "codex"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for record in records(self.path, cursor):
            if not cursor.state and record.value.get("type") == "session_meta":
                yield from self._inherited(record.value, cursor)
            yield from readable(cursor, self.rows_of, record, cursor.state)
        yield Chain(cursor.state).end()

    def _inherited(self, header: Message, cursor: Cursor) -> Iterator[Row]:
        """A fork or a rewind copies nothing: it names another file, and how much of that it keeps."""
        for path, end in _ancestors(self.path, header, cursor):
            for record in records(path, Cursor()):
                if record.end > end:
                    break
                yield from readable(cursor, self.rows_of, record, cursor.state)

    def rows_of(self, record: Record, state: dict[str, Any]) -> Iterator[Row]:
        chain, turns = Chain(state), state.setdefault("turns", [])
        match record.value:
            case {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": int(count)}}:
                if count > 0 and turns:
                    yield chain.rewind(turns[-count:][0])
                    del turns[-count:]
            case value if entries := entries_of(value):
                if any(entry.kind == "user" for entry in entries):
                    turns[:] = [*turns, chain.last][-_TURNS_REMEMBERED:]
                yield chain.add(entries)


def logs(sample: Sample) -> Iterator[Log]:
    for index, record in enumerate(sample.records):
        match record:
            case {"type": "session_meta", "payload": {"id": str(session), **header}}:
                yield CodexLog(sample.path, session, blocks.folder(header.get("cwd")))
            case {"id": str(session), "timestamp": _, "instructions": _} if index == 0:
                yield CodexLog(sample.path, session)
            case {"type": "response_item", "payload": dict()}:
                yield CodexLog(sample.path, sample.path.stem[-36:])
            case _:
                continue
        return


def entries_of(record: Message) -> list[Entry]:
    kind = record.get("type")
    if kind == "compacted":
        # Its `replacement_history` only repeats earlier items.
        summary = record["payload"].get("message")
        return [blocks.context(summary)] if summary else []
    if kind == "response_item" and (record.get("metadata") or {}).get("compaction_output"):
        # The summary as the model wrote it. The `compacted` record repeats it.
        return []
    # The earliest logs hold bare items.
    item = record["payload"] if kind == "response_item" else record
    match item.get("type"):
        case "message":
            return _message(item)
        case "agent_message":
            return [blocks.context(content.read_content(item["content"])[0])]
        case str(kind) if kind in ("reasoning", "compaction") or kind.endswith(("_call", "_output")):
            [entry] = OPENAI_RESPONSES.split([item])
            entry.failed = entry.kind == "result" and _failed(entry.text)
            return [entry]
    return []


def _message(item: Message) -> list[Entry]:
    entries = OPENAI_RESPONSES.split([item])
    origins = (item.get("internal_chat_message_metadata_passthrough") or {}).get("content_item_kinds") or ()
    for index, entry in enumerate(entries):
        injected = (
            not origins[index].startswith("user.") if len(origins) == len(entries) else _INJECTED.match(entry.text)
        )
        if entry.kind == "user" and injected:
            entry.kind = "context"
    return [piece for entry in entries for piece in _without_preamble(entry)]


def _without_preamble(entry: Entry) -> list[Entry]:
    """The editor extension writes the open tabs and the selection into the user's own text."""
    if entry.kind != "user" or not (preamble := _EDITOR_PREAMBLE.match(entry.text)):
        return [entry]
    return blocks.as_turns([blocks.context(preamble[0]), blocks.text("user", entry.text[preamble.end() :])])


def _failed(output: str) -> bool:
    if code := _EXIT_CODE.match(output):
        return (code[1] or code[2]) != "0"
    return bool(_REFUSAL.match(output))


def _ancestors(path: Path, header: Message, cursor: Cursor) -> list[tuple[Path, int]]:
    """The files that a log continues, oldest first, each with the offset at which it is left."""
    found: dict[Path, int] = {}
    while True:
        match header.get("payload"):
            case {"history_base": {"thread_id": str(thread), "end_byte_offset": int(end)}}:
                parent = next((file for file in _neighbours(path) if file.stem.endswith(thread)), None)
            case _:
                break
        if parent is None or parent == path or parent in found:
            cursor.unreadable += 1
            break
        found[parent] = end
        header = next((record.value for record in records(parent, Cursor())), {})
    return list(reversed(found.items()))


def _neighbours(path: Path) -> Iterator[Path]:
    yield from path.parent.glob("rollout-*.jsonl")
    if root := next((folder.parent for folder in path.absolute().parents if folder.name in _FOLDERS), None):
        for name in _FOLDERS:
            yield from (root / name).rglob("rollout-*.jsonl")
