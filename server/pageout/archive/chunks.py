"""The ids of chunks, the pieces in which entries are searched.

An id packs session, entry, position, source and kind into 63 bits. So one session's chunks are one range, its ids sort
by age, and ranking can compare thousands of them without unpacking any.
"""

from enum import IntEnum
from typing import NamedTuple, get_args

from pageout.conversation.entry import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)

SESSION_SHIFT = 42
NUMBER_SHIFT = 18
POSITION_SHIFT = 6
SOURCE_SHIFT = 4

NUMBER_MASK = 0xFFFFFF
_POSITION_MASK = 0xFFF
SOURCE_MASK = 0x3
KIND_MASK = 0xF

MOST_CHUNKS = _POSITION_MASK + 1
"""Of one entry."""


class Source(IntEnum):
    """What sort of text an entry is. It sets the size of its chunks, and their weight."""

    SAID = 0
    """Prose: a turn, a note, a plan, a subagent's report."""
    SHORT = 1
    """A short call or output."""
    LONG = 2
    COPY = 3
    """A summary or checkpoint, which repeats other entries."""


class Chunk(NamedTuple):
    session: int
    """A `SessionInfo.id`."""
    number: int
    position: int
    """Which of the entry's chunks it is, from 0."""
    kind: int
    """The place of the entry's kind in `KINDS`."""
    source: int = Source.SAID

    @classmethod
    def of(cls, chunk_id: int) -> "Chunk":
        number = chunk_id >> NUMBER_SHIFT & NUMBER_MASK
        position = chunk_id >> POSITION_SHIFT & _POSITION_MASK
        source = chunk_id >> SOURCE_SHIFT & SOURCE_MASK
        return cls(chunk_id >> SESSION_SHIFT, number, position, chunk_id & KIND_MASK, source)

    @property
    def id(self) -> int:
        return id_of_chunk(*self)


def id_of_chunk(session: int, number: int, position: int, kind: int, source: int) -> int:
    entry = session << SESSION_SHIFT | number << NUMBER_SHIFT
    return entry | position << POSITION_SHIFT | source << SOURCE_SHIFT | kind


ALL_IDS = range(2**63 - 1)


def ids_of_session(session: int) -> range:
    return range(session << SESSION_SHIFT, (session + 1) << SESSION_SHIFT)
