"""What a host's log says of its model calls and of its own compactions."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pageout.compaction.pause import Pause
from pageout.conversation.entry import Entry, Message
from pageout.logs.log import MALFORMED


class ModelCall(NamedTuple):
    """The input of one request, as the provider reported it."""

    model: str
    uncached: int
    read: int = 0
    """From the prompt cache."""
    written: int = 0
    """To the prompt cache."""
    written_for_an_hour: int = 0
    """The part of `written` that has the longer lifetime, and the higher price."""

    @property
    def size(self) -> int:
        return self.uncached + self.read + self.written


class HostCompaction(NamedTuple):
    is_manual: bool = False
    seconds: float | None = None
    """How long the user waited, if the log tells."""


Event = ModelCall | HostCompaction | Pause | Entry
"""In a log's order. A model call counts the entries before it, and ends the last pause before it."""


def events_in(rows: Iterable[Message], events_of: Callable[[Message], Iterable[Event]]) -> Iterator[Event]:
    """A malformed row has none."""
    for row in rows:
        try:
            events = list(events_of(row))
        except MALFORMED:
            continue
        yield from events


def model_call(model: object, *counts: object) -> ModelCall:
    """A count that is null is 0."""
    return ModelCall(str(model), *(max(int(str(count or 0)), 0) for count in counts))
