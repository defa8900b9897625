"""The entries between the start of a session and one head."""

from bisect import bisect_right
from collections.abc import Iterator

from pageout.archive.records import Jump


class Branch:
    """Held as runs of consecutive numbers, so its size follows the number of rewinds, not of entries."""

    def __init__(self, head: int, jumps: list[Jump], expired: int = 0) -> None:
        """`jumps` lists, in order, each entry that does not simply follow the one before."""
        self.head = head
        self.runs = _runs_up_to(head, jumps)
        self._starts = [first for first, _ in self.runs]
        # What was noted before any message belongs to the first history, not to a later one under the same name.
        self._is_first = not self.runs or self._starts[0] == _first_root(jumps, expired)
        self.asides = {number for number, parent, aside in jumps if aside and self.passes(parent)}

    def passes(self, number: int) -> bool:
        """Whether the history goes through this entry. 0 is the start of the session."""
        if not number:
            return self._is_first
        run = bisect_right(self._starts, number) - 1
        return run >= 0 and number <= self.runs[run][1]

    def __contains__(self, number: int) -> bool:
        return number in self.asides or self.passes(number)

    def after(self, number: int) -> Iterator[tuple[int, int]]:
        """The runs past an entry."""
        for first, last in self.runs:
            if last > number:
                yield max(first, number + 1), last


def _runs_up_to(head: int, jumps: list[Jump]) -> list[tuple[int, int]]:
    runs = []
    for number, parent, aside in reversed(jumps):
        if number <= head and not aside:
            runs.append((number, head))
            head = parent
    if head:
        runs.append((1, head))
    return runs[::-1]


def _first_root(jumps: list[Jump], expired: int) -> int:
    """The entry that starts the session's first history."""
    starts_with_aside = bool(jumps) and jumps[0][0] == 1
    if not expired and not starts_with_aside:
        return 1
    for number, parent, aside in jumps:
        if not parent and not aside:
            return number
    return 0
