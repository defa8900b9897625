"""The day on which a row of a log was written."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pageout.conversation.entry import Entry

MILLISECONDS_PER_SECOND = 1_000


def set_day(entries: Iterable[Entry], timestamp: Any) -> None:
    """Date entries by a timestamp in ISO 8601, or in milliseconds since 1970. Anything else leaves them undated."""
    day = _local_day(timestamp)
    for entry in entries:
        entry.day = day


def in_milliseconds(seconds: Any) -> float | None:
    if isinstance(seconds, int | float):
        return seconds * MILLISECONDS_PER_SECOND
    return None


def _local_day(timestamp: Any) -> str:
    if timestamp is None:
        return ""
    try:
        if isinstance(timestamp, str):
            moment = datetime.fromisoformat(timestamp)
        else:
            moment = datetime.fromtimestamp(timestamp / MILLISECONDS_PER_SECOND)
        return moment.astimezone().date().isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return ""
