"""The ids of chunks, the pieces in which entries are searched.

An id packs session, entry, chunk and kind into 63 bits. So one session's chunks are one range, ids sort by age, and
ranking can compare thousands of them without unpacking any.
"""

from typing import NamedTuple, get_args

from pageout.conversation.entry import Kind

KINDS: tuple[Kind, ...] = get_args(Kind)

SESSION_SHIFT = 42
NUMBER_SHIFT = 18
_POSITION_SHIFT = 4

NUMBER_MASK = 0xFFFFFF
_POSITION_MASK = 0x3FFF
KIND_MASK = 0xF

MOST_CHUNKS = _POSITION_MASK + 1
"""Of one entry."""


class Chunk(NamedTuple):
    session: int
    """A `SessionInfo.id`."""
    number: int
    position: int
    """Which of the entry's chunks it is, from 0."""
    kind: int
    """The place of the entry's kind in `KINDS`."""

    @classmethod
    def of(cls, chunk_id: int) -> "Chunk":
        number = chunk_id >> NUMBER_SHIFT & NUMBER_MASK
        position = chunk_id >> _POSITION_SHIFT & _POSITION_MASK
        return cls(chunk_id >> SESSION_SHIFT, number, position, chunk_id & KIND_MASK)

    @property
    def id(self) -> int:
        entry = self.session << SESSION_SHIFT | self.number << NUMBER_SHIFT
        return entry | self.position << _POSITION_SHIFT | self.kind
