"""Hand out a budget to the lines of a checkpoint, and to the messages that follow it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

from pageout.compaction.checkpoint.renderer import Line, heading_of, render
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.excerpts import Measure

# No tokenizer packs more characters into one token, so hopeless lines are not counted at all.
_MOST_CHARS_PER_TOKEN = 12
_MISSES_BEFORE_GIVING_UP = 4
_PLAIN_TEXT = "The test fails, because `port` is unset."


class Allocator:
    """`room` is what is left. A claim names its `reserve`: the room that must still be left after it."""

    def __init__(self, room: int, measure: Measure, reveal: Callable[[str], str], opening: str) -> None:
        self.measure = measure
        self.reveal = reveal
        self._opening = opening
        self._lines: dict[Section, dict[float, Line]] = {}
        self.total = room
        self.room = room - measure("".join(self.parts()))

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Keep this much out of the block's reach."""
        self.room -= size
        yield
        self.room += size

    def reserve_after(self, share: float) -> int:
        """The reserve at which a claim that starts now has used this share of the whole."""
        return max(self.room - int(self.total * share), 0)

    def put(self, section: Section, position: float, text: str, reserve: int = 0, entry: int = 0) -> bool:
        """Add a line, or replace the one at that position, if it fits above `reserve`."""
        lines = self._lines.get(section, {})
        available = self.room - reserve
        if position in lines:
            available += lines[position].size
        if len(text) > _MOST_CHARS_PER_TOKEN * available:
            return False
        text = self.reveal(text)
        size = self.measure(text + "\n")
        if not lines:
            available -= self.heading_size(section)
        if size > available:
            return False
        self.room = reserve + available - size
        self._lines.setdefault(section, lines)[position] = Line(section, position, text, size, entry)
        return True

    def may_fit(self, chars: int) -> bool:
        return chars <= _MOST_CHARS_PER_TOKEN * self.room

    def chars_in(self, size: int) -> int:
        """About how much text that is, since sizes are in tokens or in characters."""
        return size * len(_PLAIN_TEXT) // self.measure(_PLAIN_TEXT)

    def fill(
        self, section: Section, lines: Iterable[tuple[float, str]], share: float | None = None, quotes: bool = False
    ) -> list[float]:
        """Add lines, most important first, within the section's share. Gives the positions of those that did not fit.

        With `quotes`, each position is the number of the entry that the line quotes.
        """
        reserve = self.reserve_after(share or section.share)
        missed: list[float] = []
        for position, text in lines:
            entry = int(position) * quotes
            if len(missed) >= _MISSES_BEFORE_GIVING_UP or not self.put(section, position, text, reserve, entry):
                missed.append(position)
        return missed

    def heading_size(self, section: Section) -> int:
        return self.measure(f"\n{heading_of(section)}\n")

    def has(self, section: Section, position: float) -> bool:
        return position in self._lines.get(section, ())

    def lines(self) -> Iterator[Line]:
        for lines in self._lines.values():
            yield from lines.values()

    def quoting(self, entries: Collection[int]) -> list[Line]:
        return [line for line in self.lines() if line.entry and line.entry in entries]

    def release(self, lines: Iterable[Line]) -> None:
        """Take lines out again, and get their room back."""
        for line in lines:
            others = self._lines[line.section]
            self.room += others.pop(line.position).size
            if not others:
                self.room += self.heading_size(line.section)

    def parts(self) -> list[str]:
        return render(self._opening, self.lines())
