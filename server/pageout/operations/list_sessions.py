"""Sessions as a person or a model chooses among them: by title and date."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from pageout.archive.records import SessionInfo
from pageout.compaction.excerpts import one_line
from pageout.operations.complete_name import parent_of
from pageout.protocols import Connection

_TITLE_CHARS = 100
# Pageout's own entries, and some of a host's, have no day.
_ENTRIES_SEARCHED_FOR_DAY = 10


class Listed(NamedTuple):
    info: SessionInfo
    day: str
    """When it last went on, as YYYY-MM-DD. For an imported session that is long before it was stored."""

    def __str__(self) -> str:
        title = one_line(self.info.title, _TITLE_CHARS)
        if not title:
            title = "(no title)"
        details = ", ".join(filter(None, [self.day, self.info.host]))
        return f"- {self.info.name}: {title} ({details})"


def list_sessions(connection: Connection, sessions: Iterable[SessionInfo]) -> list[Listed]:
    """The sessions with their days, the one that last went on first."""
    listed = [Listed(info, _last_day(connection, info)) for info in sessions]
    return sorted(listed, key=lambda one: (one.day, one.info.updated), reverse=True)


def lines_of(sessions: list[Listed], limit: int) -> str:
    """A line for each of the first sessions. A subagent's is left out beside its parent's."""
    names = {one.info.name for one in sessions}
    resumable = [one for one in sessions if parent_of(one.info.name) not in names]
    lines = list(map(str, resumable[:limit]))
    if len(resumable) > limit:
        lines.append(f"Older sessions: {len(resumable) - limit:,}. A hit of transcript_search names its session.")
    return "\n".join(lines)


def _last_day(connection: Connection, info: SessionInfo) -> str:
    stored = connection.session(info.name)
    for number in range(info.last, max(info.expired, info.last - _ENTRIES_SEARCHED_FOR_DAY), -1):
        for record in stored.entry_records_between(number, number):
            if record.get("day"):
                return str(record["day"])
    return datetime.fromtimestamp(info.updated).astimezone().date().isoformat()
