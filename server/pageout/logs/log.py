"""What a reader of a host's log gives to the store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pageout.conversation.entry import Entry

START = "^"
"""A value for `Row.after`: the row begins the conversation anew."""
TITLE_ROW = "title"
"""The row key of the aside that holds a log's title."""

# What input of a known type but the wrong shape makes a reader raise. BadInput is a ValueError.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class Row(NamedTuple):
    """One unit of a host's log."""

    key: str
    """Stable and unique within the session. A row whose key is already archived is skipped. May be empty."""
    entries: Sequence[Entry] = ()
    """May be empty, for a row that a later `after` can name or that only rewinds."""
    after: str | None = None
    """The key of the row that this one follows, when the host rewound. None, or an unknown key, means file order."""
    is_compaction: bool = False
    """The host compacted after the row `after`, and logged no summary that could be an entry."""


@dataclass
class Cursor:
    """How far a log has been read. The store saves it with the rows, and hands it back at the next catch-up."""

    offset: int = 0
    state: dict[str, Any] = field(default_factory=dict)
    """The reader's own: small JSON, with no transcript text in it."""
    unreadable: int = 0


@dataclass(frozen=True)
class Log(ABC):
    """One conversation in a host's file."""

    host: ClassVar[str]
    is_truth: ClassVar[bool] = True
    """Whether the host keeps writing this log, so that histories sent later are matched to it and not archived anew."""
    is_rewritten: ClassVar[bool] = False
    """Whether the host writes its rows anew, so that an entry that is archived may come again under another key."""
    path: Path
    session: str
    project: str | None = None

    @abstractmethod
    def rows(self, cursor: Cursor) -> Iterator[Row]:
        """The rows past `cursor`, which is advanced once they have been yielded."""

    def title(self) -> Entry | None:
        """The title that the host gave the conversation. It is archived once, as an aside."""
        return None

    def changed_at(self) -> float:
        """When the conversation last changed, in seconds since 1970. At 0, no sweep archives it.

        A database holds old conversations beside new ones, so its reader must override this.
        """
        if self.path.suffix not in (".json", ".jsonl"):
            return 0.0
        return self.path.stat().st_mtime


def rows_or_skip(cursor: Cursor, convert: Callable[..., Iterable[Row]], *arguments: Any) -> list[Row]:
    """All the rows of `convert(*arguments)`. If its input is malformed: none, and the cursor counts it unreadable."""
    try:
        rows = list(convert(*arguments))
        for row in rows:
            if not isinstance(row.key, str) or not isinstance(row.after, str | None):
                raise TypeError("an id is not a string")
    except MALFORMED:
        cursor.unreadable += 1
        return []
    return rows
