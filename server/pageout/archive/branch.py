"""The entries between the start of a session and one head."""

from bisect import bisect_right
from collections.abc import Iterator


class Branch:
    """Held as runs of consecutive numbers, so its size follows the number of rewinds, not of entries."""

    def __init__(self, head: int, jumps: list[tuple[int, int, bool]], expired: int = 0) -> None:
        """`jumps` lists, in order, each entry that does not simply follow the one before: number, parent, aside."""
        self.head = head
        self.runs: list[tuple[int, int]] = []
        for number, parent, aside in reversed(jumps):
            if number <= head and not aside:
                self.runs.append((number, head))
                head = parent
        if head:
            self.runs.append((1, head))
        self.runs.reverse()
        self._starts = [first for first, _ in self.runs]
        starts_plainly = not expired and not (jumps and jumps[0][0] == 1)
        first_root = 1 if starts_plainly else next((n for n, parent, aside in jumps if not parent and not aside), 0)
        # What was noted before any message belongs to the first history, not to a later one under the same name.
        self._is_first = not self.runs or self._starts[0] == first_root
        self.asides = {number for number, parent, aside in jumps if aside and self.passes(parent)}

    def passes(self, number: int) -> bool:
        if not number:
            return self._is_first
        run = bisect_right(self._starts, number) - 1
        return run >= 0 and number <= self.runs[run][1]

    def __contains__(self, number: int) -> bool:
        return number in self.asides or self.passes(number)

    def after(self, number: int) -> Iterator[tuple[int, int]]:
        return ((max(first, number + 1), last) for first, last in self.runs if last > number)
