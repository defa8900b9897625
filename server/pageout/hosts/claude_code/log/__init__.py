"""Read Claude Code's log: a tree of rows, taken in file order. Parents serve only to notice a rewind.

Besides what `compact_command`, `compaction_boundary` and `queued_prompts` keep there, the cursor's state holds:

- `last` and `recent`: the key of the newest row, and the ends of the keys in its turn
- `turn`: "user", or the reply to which the newest entry belongs
- `prompted`: whether that entry is of a prompt
- `linked`: whether any row has named a parent
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.log.compact_command import is_compact_command, unless_announced
from pageout.hosts.claude_code.log.compaction_boundary import BoundaryTracker
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES, entries_of, is_prompt
from pageout.hosts.claude_code.log.files import log_with_most_before, session_folder
from pageout.hosts.claude_code.log.queued_prompts import PromptQueue
from pageout.logs import blocks
from pageout.logs.days import set_day
from pageout.logs.json_lines import JsonLine, read_lines
from pageout.logs.log import START, Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

_LINKED_TYPES = (*MESSAGE_TYPES, "attachment", "system")
_OPENING_ROWS = 20
_RECENT_ROWS = 100
_SHORT_KEY_CHARS = 8


@dataclass(frozen=True)
class ClaudeCodeLog(Log):
    host = "claude-code"
    is_subagent: bool = False
    forks: tuple[Path, ...] = ()
    """The logs on whose behalf this one is read."""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for line in read_lines(self.path, cursor):
            opens_with_summary = line.value.get("isCompactSummary") and "turn" not in cursor.state
            if opens_with_summary:
                yield from self._inherited_rows(str(line.value.get("uuid")))
            yield from rows_or_skip(cursor, self._rows_of, line, cursor)

    def _inherited_rows(self, summary_key: str) -> Iterator[Row]:
        """The parent's rows before the summary at which a fork starts. A fork does not name its parent."""
        if not UUID.fullmatch(self.path.stem):
            return
        forks = (*self.forks, self.path)
        parent = log_with_most_before(summary_key, self.path)
        if parent in forks:
            return
        for row in replace(self, path=parent, forks=forks).rows(Cursor()):
            if row.key == summary_key:
                return
            yield row

    def _rows_of(self, line: JsonLine, cursor: Cursor) -> Iterator[Row]:
        row = line.value
        state = cursor.state
        if row.get("type") == "queue-operation":
            yield from PromptQueue(self.path, state).rows_of(line, cursor.offset)
            return
        # Old versions wrote a subagent's rows into its parent's log.
        is_another_agents = row.get("isSidechain") and not self.is_subagent
        if row.get("type") not in _LINKED_TYPES or is_another_agents:
            return

        key = str(row.get("uuid") or line.key)
        boundary = BoundaryTracker(state)
        if boundary.is_repeat(row):
            yield from boundary.rows_of_repeat(key, row)
        else:
            entries = entries_of(row, self.path)
            prompted = is_prompt(row)
            if prompted or row["type"] == "attachment":
                entries = PromptQueue(self.path, state).without_repeats(row, entries)
            entries = boundary.entries_to_archive(key, row, entries)
            if is_compact_command(row):
                entries = unless_announced(entries, state)
            set_day(entries, row.get("timestamp"))
            if entries:
                entries[0].opens = _opens_message(row, prompted, state)
            yield Row(key, entries, after=_rewound_to(row, prompted, state))
        state["last"] = key
        recent = state.setdefault("recent", [])
        del recent[:-_RECENT_ROWS]
        recent.append(key[-_SHORT_KEY_CHARS:])


def log_at(path: Path, project: str | None = None) -> ClaudeCodeLog:
    """The log of a file that is where Claude Code put it."""
    folder = session_folder(path)
    if folder == path.with_suffix(""):
        return ClaudeCodeLog(path, path.stem, project)
    return ClaudeCodeLog(path, f"{folder.name}-{path.stem}", project, is_subagent=True)


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if its first lines hold rows of Claude Code's tree."""
    in_tree = filter(_is_in_tree, sample.each_first_line())
    rows = list(islice(in_tree, _OPENING_ROWS))
    if not rows:
        return
    project = blocks.project_path(rows[0].get("cwd"))
    in_place = log_at(sample.path, project)
    if in_place.is_subagent or UUID.fullmatch(sample.path.stem):
        yield in_place
        return
    # The file was renamed, so only its rows can name it.
    session = str(rows[0].get("sessionId") or sample.path.stem)
    if any(row.get("isSidechain") for row in rows):
        rows += in_tree
    is_subagent = _is_mostly_sidechain(rows)
    if is_subagent:
        agent = rows[-1].get("agentId") or rows[0].get("uuid")
        session += f"-agent-{agent}"
    yield ClaudeCodeLog(sample.path, session, project, is_subagent)


def _is_in_tree(row: Message) -> bool:
    return row.get("type") in (*_LINKED_TYPES, "progress") and "parentUuid" in row


def _is_mostly_sidechain(rows: list[Message]) -> bool:
    sidechain = main = 0
    for row in rows:
        if row["type"] not in MESSAGE_TYPES:
            continue
        if row.get("isSidechain"):
            sidechain += 1
        else:
            main += 1
    return sidechain > main


def _opens_message(row: Message, prompted: bool, state: dict[str, Any]) -> bool:
    """Whether a row starts a message. A reply is logged as one row for each block, and its results as one row each."""
    turn = "user"
    if row["type"] == "assistant":
        reply_id = row["message"].get("id") or row.get("uuid")
        turn = f"reply {reply_id}"
    is_new_turn = state.get("turn") != turn
    is_second_prompt = prompted and bool(state.get("prompted"))
    state["turn"] = turn
    state["prompted"] = prompted
    return is_new_turn or is_second_prompt


def _rewound_to(row: Message, prompted: bool, state: dict[str, Any]) -> str | None:
    """The key of the row to which the user went back before this one, if they did."""
    parent = row.get("parentUuid")
    if not parent:
        if prompted and state.get("linked") and "parentUuid" in row:
            return START
        return None
    if prompted:
        state["recent"] = []
    state["linked"] = True
    # Within a turn the tree also branches without any rewind: each result of parallel calls hangs from its own call.
    if parent == state.get("last") or parent[-_SHORT_KEY_CHARS:] in state.get("recent", ()):
        return None
    rewound_to: str = parent
    return rewound_to
