"""The usage that Claude Code logged."""

from collections.abc import Iterator

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.log.entries import entries_of
from pageout.hosts.claude_code.prompt_cache import pause_after, time_of
from pageout.logs.days import MILLISECONDS_PER_SECOND
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log
from pageout.logs.usage import Event, HostCompaction, ModelCall, events_in, model_call


def events(log: Log) -> Iterator[Event]:
    return events_in(read_objects(log.path, Cursor()), _Reader(log).events_of)


class _Reader:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._replies: set[str] = set()
        """A reply is logged once for each of its blocks."""
        self._last_time = ""
        self._last_reply: Message = {}

    def events_of(self, row: Message) -> Iterator[Event]:
        if row.get("isSidechain"):
            return
        if row.get("subtype") == "compact_boundary":
            yield self._compaction(row)
        if row.get("type") not in ("user", "assistant", "attachment"):
            return
        self._last_time = row.get("timestamp", "")
        if row["type"] == "assistant" and row["message"]["id"] not in self._replies:
            self._replies.add(row["message"]["id"])
            yield _call(row["message"])
        if row["type"] == "assistant":
            self._last_reply = row
        elif self._last_time and (pause := pause_after(self._last_reply, time_of(self._last_time))):
            yield pause
        yield from entries_of(row, self._log.path)

    def _compaction(self, row: Message) -> HostCompaction:
        metadata = row.get("compactMetadata") or {}
        is_manual = metadata.get("trigger") == "manual"
        if "durationMs" in metadata:
            return HostCompaction(is_manual, metadata["durationMs"] / MILLISECONDS_PER_SECOND)
        # Before a manual one, the time since the last row is mostly the user's own.
        if is_manual or not self._last_time:
            return HostCompaction(is_manual)
        waited = time_of(row["timestamp"]) - time_of(self._last_time)
        return HostCompaction(is_manual, max(waited.total_seconds(), 0))


def _call(message: Message) -> ModelCall:
    used = message["usage"]
    return model_call(
        message["model"],
        used.get("input_tokens"),
        used.get("cache_read_input_tokens"),
        used.get("cache_creation_input_tokens"),
        (used.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
    )
