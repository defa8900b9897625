"""After a compaction boundary, Claude Code logs a summary, then again whatever a mod kept or built, then new rows."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.hosts.claude_code.log.compact_command import is_compact_command
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES
from pageout.logs.log import Row

# A mod's rows are all made at once. This bounds what a wrong clock could make the reader skip.
_BUILDING_SECONDS = 1


class BoundaryTracker:
    """Tells the rows that a compaction repeats from new ones.

    From a boundary to the first new message, the cursor's state holds `boundary`, its time, and `summary`, the key of
    the row that the repeats follow.
    """

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    def is_repeat(self, row: Message) -> bool:
        """Whether a row is one that a mod kept or built."""
        state = self._state
        # A compaction that only prunes has no summary. In a fork, which lacks the originals, its copies count.
        if "boundary" in state and row.get("copyOf") and "turn" in state:
            state.setdefault("summary", state["last"])
        if "summary" not in state:
            return False
        is_marked = row.get("copyOf") or row.get("rowSource") == "hook" or row.get("madeBy") == "other"
        # The command that started this compaction is older than the boundary too, but is logged only now.
        is_new_command = row.get("rowSource") == "local" and is_compact_command(row)
        if is_new_command and not is_marked:
            return False
        return bool(is_marked) or self._predates_boundary(row)

    def rows_of_repeat(self, key: str, row: Message) -> Iterator[Row]:
        """Rows with no entries, which make a later rewind to a copy a rewind to its original."""
        yield Row(key, after=row.get("copyOf"))
        if row.get("copyOf"):
            yield Row("", after=self._state["summary"])

    def entries_to_archive(self, key: str, row: Message, entries: list[Entry]) -> list[Entry]:
        """Follow a row that is no repeat, and give the entries to archive for it."""
        state = self._state
        awaits_summary = "boundary" in state and "summary" not in state
        if row.get("subtype") == "compact_boundary":
            state["boundary"] = _time(row)
            state.pop("summary", None)
        elif awaits_summary and row["type"] == "attachment":
            return []  # What every history starts with. The checkpoint must be a fork's first entry.
        elif awaits_summary and row["type"] == "user" and not row.get("copyOf"):
            if self._predates_boundary(row):
                entries = [_as_context(entry) for entry in entries]
            state["summary"] = key
            state["boundary"] = min(state["boundary"], _time(row) + _BUILDING_SECONDS)
        elif row["type"] in MESSAGE_TYPES:
            state.pop("boundary", None)
            state.pop("summary", None)
        return entries

    def _predates_boundary(self, row: Message) -> bool:
        """Whether a message is older than the boundary: in the first versions with mods, a repeat's only mark."""
        return row["type"] in MESSAGE_TYPES and bool(0 < _time(row) < self._state["boundary"])


def _as_context(entry: Entry) -> Entry:
    if entry.kind == "user":
        return replace(entry, kind="context")
    return entry


def _time(row: Message) -> float:
    """When a row was made, or 0 if it does not say."""
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except (LookupError, TypeError, ValueError, OverflowError):
        return 0.0
