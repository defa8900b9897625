"""Read Codex's log: Responses items among lines for its own display."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.hosts.codex import finding
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.json_lines import read_lines, read_objects
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample
from pageout.wires.content import read_content
from pageout.wires.openai_responses import OPENAI_RESPONSES

_THREAD_ID_CHARS = 36
_TURNS_REMEMBERED = 100
_EXIT_CODE = re.compile(
    r'(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code|Exit code:) (-?\d+)|\{"output":.*"exit_code":(-?\d+)'
)
_REFUSAL = re.compile(r"apply_patch verification failed|\w+ failed: |aborted by user|Script failed")
_TYPED = "user.text"
_NEW_TASK = "Message Type: NEW_TASK\n"
_CIPHERTEXT = re.compile(r"[A-Za-z0-9_=+/-]{80,}")
_TASK_IS_ENCRYPTED = "(Encrypted. If your notes do not hold this task, ask its sender to repeat it.)"
_IMAGE_LABEL = re.compile(r"</image>|<image(?: name=[^<>\n]*)?>")
_EDITOR_PREAMBLE = re.compile(
    r"\s*# (?:Context from my IDE|Files mentioned by the user).*?\n## My request for Codex:\n", re.DOTALL
)


@dataclass(frozen=True)
class CodexLog(Log):
    host = "codex"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for line in read_objects(self.path, cursor):
            if not cursor.state and line.get("type") == "session_meta":
                yield from self._inherited_rows(line, cursor)
            yield from rows_or_skip(cursor, _rows_of, line, cursor.state)
        yield Chain(cursor.state).end()

    def _inherited_rows(self, header: Message, cursor: Cursor) -> Iterator[Row]:
        """The rows that a fork or a rewind keeps. It copies none: it names another file, and an offset in it."""
        for path, end in _ancestors(self.path, header, cursor):
            for line in read_lines(path, Cursor(), with_keys=False):
                if line.end > end:
                    break
                yield from rows_or_skip(cursor, _rows_of, line.value, cursor.state)


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if one of its first lines is Codex's."""
    for index, line in enumerate(sample.each_first_line()):
        match line:
            case {"type": "session_meta", "payload": {"id": str(session), **header}}:
                yield CodexLog(sample.path, session, blocks.project_path(header.get("cwd")))
                return
            case {"id": str(session), "timestamp": _, "instructions": _} if index == 0:
                yield CodexLog(sample.path, session)
                return
            case {"type": "response_item", "payload": dict()}:
                yield CodexLog(sample.path, sample.path.stem[-_THREAD_ID_CHARS:])
                return


def entries_of(line: Message) -> list[Entry]:
    match line.get("type"):
        case "compacted":
            # Its `replacement_history` only repeats earlier items.
            summary = line["payload"].get("message")
            if not summary:
                return []
            return [blocks.context(summary)]
        case "response_item":
            metadata = line.get("metadata") or {}
            if metadata.get("compaction_output"):
                # The summary as the model wrote it. The `compacted` line repeats it.
                return []
            return _item_entries(line["payload"])
    # The earliest logs hold bare items.
    return _item_entries(line)


def _rows_of(line: Message, state: dict[str, Any]) -> Iterator[Row]:
    chain = Chain(state)
    # For each recent turn, the key of the row before it.
    turn_starts = state.setdefault("turns", [])
    match line:
        case {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": int(count)}}:
            if count > 0 and turn_starts:
                undone = turn_starts[-count:]
                yield chain.rewind(undone[0])
                del turn_starts[-count:]
            return
    entries = entries_of(line)
    if not entries and line.get("type") == "compacted":
        yield Row("", after=chain.last, is_compaction=True)
    if not entries:
        return
    set_day(entries, line.get("timestamp"))
    if any(entry.kind == "user" for entry in entries):
        turn_starts.append(chain.last)
        del turn_starts[:-_TURNS_REMEMBERED]
    yield chain.add(entries)


def _item_entries(item: Message) -> list[Entry]:
    match item.get("type"):
        case "message":
            return _message_entries(item)
        case "agent_message":
            return [_agent_message_entry(item)]
        case str(kind) if kind in ("reasoning", "compaction") or kind.endswith(("_call", "_output")):
            [entry] = OPENAI_RESPONSES.split([item])
            entry.failed = entry.kind == "result" and _is_failure(entry.text)
            return [entry]
    return []


def _agent_message_entry(item: Message) -> Entry:
    """A message from another agent. A task is the request of the subagent that gets it."""
    text = read_content(item["content"])[0]
    if not text.startswith(_NEW_TASK):
        return blocks.context(text)
    texts = []
    for part in item["content"]:
        payload = part.get("encrypted_content", "")
        # The field holds the task as the model wrote it, which only some providers encrypt.
        if _CIPHERTEXT.fullmatch(payload):
            payload = _TASK_IS_ENCRYPTED
        texts.append(part.get("text", payload))
    return blocks.typed("".join(texts))


def _message_entries(item: Message) -> list[Entry]:
    """The entries of a message, with what Codex wrote in the user's role marked as context."""
    parts = OPENAI_RESPONSES.split([item])
    metadata = item.get("internal_chat_message_metadata_passthrough") or {}
    authors = metadata.get("content_item_kinds") or ()
    entries = []
    for index, entry in enumerate(parts):
        # Older logs do not say who wrote a text.
        if len(authors) == len(parts):
            _set_author(entry, authors[index])
        entries += _split_off_preamble(entry)
    return entries


def _set_author(entry: Entry, author: str) -> None:
    if entry.kind == "user" and not author.startswith("user."):
        entry.kind = "context"
    elif entry.kind == "context" and author == _TYPED and not _IMAGE_LABEL.fullmatch(entry.text):
        entry.kind = "user"


def _split_off_preamble(entry: Entry) -> list[Entry]:
    """Separate the open tabs and the selection, which the editor extension writes into the user's own text."""
    if entry.kind != "user":
        return [entry]
    preamble = _EDITOR_PREAMBLE.match(entry.text)
    if not preamble:
        return [entry]
    request = entry.text[preamble.end() :]
    return blocks.as_turns([blocks.context(preamble[0]), blocks.typed(request)])


def _is_failure(output: str) -> bool:
    exit_code = _EXIT_CODE.match(output)
    if exit_code:
        in_text, in_json = exit_code.groups()
        return "0" not in (in_text, in_json)
    return bool(_REFUSAL.match(output))


def _ancestors(path: Path, header: Message, cursor: Cursor) -> list[tuple[Path, int]]:
    """The files that a log continues, oldest first, each with the offset at which it is left."""
    found: dict[Path, int] = {}
    while True:
        match header.get("payload"):
            case {"history_base": {"thread_id": str(thread), "end_byte_offset": int(end)}}:
                parent = finding.file_near(path, thread)
            case _:
                break
        if parent is None or parent == path or parent in found:
            cursor.unreadable += 1
            break
        found[parent] = end
        header = next(read_objects(parent, Cursor()), {})
    return list(reversed(found.items()))
