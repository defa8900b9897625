"""Claude Code: a tree of rows, read in file order. Parents serve only to notice a rewind."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.log.compaction_boundary import Aftermath
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES, entries_of, is_prompt
from pageout.hosts.claude_code.log.files import log_with_most_before, session_folder
from pageout.hosts.claude_code.log.queued_prompts import Queue
from pageout.logs import blocks
from pageout.logs.json_lines import Record, readable, records
from pageout.logs.log import START, Cursor, Log, Row
from pageout.logs.sample import Sample

_LINKED_TYPES = (*MESSAGE_TYPES, "attachment", "system")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RECENT_ROWS = 100
_SHORT_ID = 8


@dataclass(frozen=True)
class ClaudeCodeLog(Log):
    host = "claude-code"
    is_subagent: bool = False
    forks: tuple[Path, ...] = ()
    """The logs on whose behalf this one is read."""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for record in records(self.path, cursor):
            if record.value.get("isCompactSummary") and "turn" not in cursor.state:
                yield from self._rows_before(str(record.value.get("uuid")))
            yield from readable(cursor, self._rows_of, record, cursor)

    def _rows_before(self, summary: str) -> Iterator[Row]:
        """A fork starts at its parent's last summary, and does not name the parent."""
        forks = (*self.forks, self.path)
        if UUID.fullmatch(self.path.stem) and (parent := log_with_most_before(summary, self.path)) not in forks:
            rows = replace(self, path=parent, forks=forks).rows(Cursor())
            yield from takewhile(lambda row: row.key != summary, rows)

    def _rows_of(self, record: Record, cursor: Cursor) -> Iterator[Row]:
        row, state = record.value, cursor.state
        queue = Queue(self.path, state)
        if row.get("type") == "queue-operation":
            yield from queue.rows_of(record, cursor.offset)
        # Old versions wrote a subagent's rows into its parent's log.
        elif row.get("type") in _LINKED_TYPES and (self.is_subagent or not row.get("isSidechain")):
            key, aftermath = str(row.get("uuid") or record.key), Aftermath(state)
            if aftermath.repeats(row):
                yield from aftermath.rows_of_repeat(key, row)
            else:
                entries = aftermath.take(key, row, queue.without_repeats(row, entries_of(row, self.path)))
                if entries:
                    entries[0].opens = _opens(row, state)
                yield Row(key, entries, _rewound_to(row, state))
            state["last"] = key
            state["recent"] = [*state.get("recent", ())[-_RECENT_ROWS:], key[-_SHORT_ID:]]


def _opens(row: Message, state: dict[str, Any]) -> bool:
    """A reply is logged as one row for each block, and its results as one row each."""
    turn = f"reply {row['message'].get('id') or row.get('uuid')}" if row["type"] == "assistant" else "user"
    opens = state.get("turn") != turn or (is_prompt(row) and state.get("prompted", False))
    state["turn"], state["prompted"] = turn, is_prompt(row)
    return bool(opens)


def _rewound_to(row: Message, state: dict[str, Any]) -> str | None:
    parent = row.get("parentUuid")
    if not parent:
        return START if is_prompt(row) and state.get("linked") and "parentUuid" in row else None
    # Within a turn the tree also branches without any rewind: each result of parallel calls hangs from its own call.
    in_turn = parent[-_SHORT_ID:] in state.get("recent", ()) and not is_prompt(row)
    rewound = parent != state.get("last") and not in_turn
    if is_prompt(row):
        state["recent"] = []
    state["linked"] = True
    return parent if rewound else None


def log_at(path: Path, project: str | None = None) -> ClaudeCodeLog:
    """The log of a file that is where Claude Code put it."""
    folder = session_folder(path)
    is_subagent = folder != path.with_suffix("")
    return ClaudeCodeLog(path, f"{folder.name}-{path.stem}" if is_subagent else path.stem, project, is_subagent)


def logs(sample: Sample) -> Iterator[Log]:
    rows = [row for row in sample.records if row.get("type") in (*_LINKED_TYPES, "progress") and "parentUuid" in row]
    if not rows:
        return
    messages = [row for row in rows if row["type"] in MESSAGE_TYPES]
    project = blocks.folder(rows[0].get("cwd"))
    in_place = log_at(sample.path, project)
    if in_place.is_subagent or UUID.fullmatch(sample.path.stem):
        yield in_place
        return
    is_subagent = 2 * sum(bool(row.get("isSidechain")) for row in messages) > len(messages)
    session = str(rows[0].get("sessionId") or sample.path.stem)
    if is_subagent:
        session += f"-agent-{rows[-1].get('agentId') or rows[0].get('uuid')}"
    yield ClaudeCodeLog(sample.path, session, project, is_subagent)
