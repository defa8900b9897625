"""Whether the provider's prompt cache has expired, by the usage and the clocks in the log."""

from datetime import UTC, datetime
from pathlib import Path

from pageout.compaction.pause import Pause
from pageout.conversation.entry import Message
from pageout.logs.json_lines import last_objects
from pageout.wires.caching import lifetime_in_usage


def pause_after(row: Message, end: datetime) -> Pause | None:
    """The time since a reply. None for any other row."""
    match row:
        case {"type": "assistant", "timestamp": str(timestamp), "message": {"usage": usage}}:
            return Pause((end - time_of(timestamp)).total_seconds(), lifetime_in_usage(usage))
    return None


def time_of(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp).astimezone(UTC)


def pause_at_end_of(log: Path) -> Pause | None:
    """The time since the last reply."""
    for row in last_objects(log, b'"usage"'):
        pause = pause_after(row, datetime.now(UTC))
        if pause:
            return pause
    return None
