"""Whether the provider's prompt cache has expired, by the usage and the clocks in the log."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from pageout.conversation.entry import Message
from pageout.logs.json_lines import last_objects

# The longest comes first: if any part of a request lasts that long, to rewrite it is not free.
_LIFETIMES = {"ephemeral_1h_input_tokens": timedelta(hours=1), "ephemeral_5m_input_tokens": timedelta(minutes=5)}


def expiry_after(row: Message) -> datetime | None:
    """When what was cached for this reply expires. None if the row does not tell."""
    match row:
        case {"timestamp": str(timestamp), "message": {"usage": {"cache_creation": dict(written)}}}:
            for field, lifetime in _LIFETIMES.items():
                if written.get(field):
                    return time_of(timestamp) + lifetime
    return None


def time_of(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp).astimezone(UTC)


def has_expired(log: Path) -> bool:
    """False where the lifetime is unknown."""
    replies = (row for row in last_objects(log, b'"usage"') if row.get("type") == "assistant")
    expiry = expiry_after(next(replies, {}))
    return expiry is not None and expiry < datetime.now(UTC)
