"""Read a session's entries with few round trips, though callers often ask for one at a time."""

from collections.abc import Iterator, Sequence

from pageout.stores.postgres.database import Lease
from pageout.stores.postgres.rows import array_of

_MOST_BYTES_KEPT = 16 * 2**20
_ENTRIES_PER_QUERY = 500
# A caller that has come back this often will come back again.
_READS_BEFORE_READING_AHEAD = 3
_NEIGHBOURS = 64
_MOST_NEIGHBOUR_BYTES = 32_000

# A healed entry's record comes after the damaged one.
_SELECT = """
select entry, case when entry = any(%(wanted)s::integer[]) or octet_length(line) <= %(most)s then line end
from pageout.records where session = %(session)s and entry = any(%(all)s::integer[]) order by position
"""


class EntryLines:
    """Under one key a session's lines never change, so they can be kept for as long as the session is open."""

    def __init__(self, lease: Lease, key: int) -> None:
        self._lease = lease
        self.key = key
        self._lines: dict[int, bytes] = {}
        self._bytes = 0
        self._reads = 0

    def keep(self, number: int, line: bytes) -> None:
        if self._bytes > _MOST_BYTES_KEPT:
            self._lines, self._bytes = {}, 0
        self._lines[number] = line
        self._bytes += len(line)

    def of(self, numbers: Sequence[int]) -> Iterator[tuple[int, bytes | None]]:
        """Each number with its line, if there is one."""
        for start in range(0, len(numbers), _ENTRIES_PER_QUERY):
            batch = numbers[start : start + _ENTRIES_PER_QUERY]
            lines = {number: self._lines[number] for number in batch if number in self._lines}
            if len(lines) < len(batch):
                lines |= self._read(set(batch) - lines.keys())
            for number in batch:
                yield number, lines.get(number)

    def _read(self, wanted: set[int]) -> dict[int, bytes]:
        self._reads += 1
        numbers = set(wanted)
        if self._reads > _READS_BEFORE_READING_AHEAD:
            numbers.update(range(min(wanted) - _NEIGHBOURS, min(wanted) + _NEIGHBOURS))
        values = {
            "session": self.key,
            "wanted": array_of(wanted),
            "all": array_of(numbers - self._lines.keys()),
            "most": _MOST_NEIGHBOUR_BYTES,
        }
        lines = {}
        for number, line in dict(self._lease.ask(_SELECT, values)).items():
            if line is not None:
                lines[number] = line.encode()
                self.keep(number, lines[number])
        return lines
