"""Whether the provider's prompt cache has expired, by the usage and the clocks in the log."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from pageout.compaction.pause import Pause
from pageout.conversation.entry import Message
from pageout.logs.json_lines import last_objects
from pageout.wires.caching import lifetime_in_usage


def expiry_after(row: Message) -> datetime | None:
    """When what was cached for this reply expires. None if the row does not tell."""
    match row:
        case {"timestamp": str(timestamp), "message": {"usage": usage}}:
            lifetime = lifetime_in_usage(usage)
            if lifetime:
                return time_of(timestamp) + timedelta(seconds=lifetime)
    return None


def time_of(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp).astimezone(UTC)


def pause_at_end_of(log: Path) -> Pause | None:
    """The time since the last reply."""
    for row in last_objects(log, b'"usage"'):
        match row:
            case {"type": "assistant", "timestamp": str(timestamp), "message": {"usage": usage}}:
                return Pause((datetime.now(UTC) - time_of(timestamp)).total_seconds(), lifetime_in_usage(usage))
    return None
