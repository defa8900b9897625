"""The story: events in time order. Their pieces compete for the room, so an event is shortened before it is dropped."""

from collections.abc import Collection, Iterable

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.events import CUT, Event
from pageout.compaction.checkpoint.sections import Section

_SECTIONS = (Section.EARLIER, Section.REQUEST, Section.SINCE)
_MISSES_BEFORE_GIVING_UP = 40
_FENCED_LABEL = "[po:1000] Model:\n```\n```\n"


class Story:
    def __init__(self, allocator: Allocator, request_number: int, in_window: Collection[int]) -> None:
        self.allocator = allocator
        self._request_number = request_number
        self._in_window = in_window
        self._label_size = allocator.measure(_FENCED_LABEL)
        self._cut_size = allocator.measure(f" {CUT}") / 2
        self._sizes_per_char: dict[Event, float] = {}

    @property
    def size(self) -> int:
        return sum(line.size for line in self.allocator.lines() if line.section in _SECTIONS)

    def section_at(self, number: int) -> Section:
        if number == self._request_number:
            return Section.REQUEST
        if 0 < self._request_number < number:
            return Section.SINCE
        return Section.EARLIER

    def is_visible(self, number: int) -> bool:
        """Whether the model will see this entry, or a part of it."""
        return number in self._in_window or self.allocator.has(self.section_at(number), number)

    def put(self, event: Event, reserve: int) -> bool:
        """Write an event as far as its pieces are shown."""
        section = self.section_at(event.number)
        return self.allocator.put(section, event.position, event.line(), reserve, event.number)

    def tell_whole(self, event: Event, reserve: int) -> bool:
        if event.number in self._in_window:
            return True
        before, event.shown = event.shown, set(range(len(event.pieces)))
        if not self.put(event, reserve):
            event.shown = before
            return False
        return True

    def tell(self, events: Iterable[Event], reserve: int, least_priority: float = 0.0) -> None:
        """Add the best pieces that fit. They are chosen by estimated sizes, and then written by exact ones."""
        additions = self._choose(events, self.allocator.room - reserve, least_priority)
        for event, added in additions.items():
            while added and not self.put(event, reserve):
                event.shown -= added.pop()

    def _choose(self, events: Iterable[Event], room: float, least_priority: float) -> dict[Event, list[set[int]]]:
        offers = []
        for event in events:
            if event.number in self._in_window:
                continue
            for index, piece in enumerate(event.pieces):
                if piece.priority >= least_priority and index not in event.shown:
                    offers.append((piece.priority, event, index))
        offers.sort(key=lambda offer: (-offer[0], -offer[1].position))

        additions: dict[Event, list[set[int]]] = {}
        misses = 0
        for _, event, index in offers:
            needed = event.with_leads(index)
            size = self._estimate(event, needed)
            if size > room:
                misses += 1
                if misses > _MISSES_BEFORE_GIVING_UP:
                    break
            elif needed:
                room -= size
                event.shown |= needed
                additions.setdefault(event, []).append(needed)
        return additions

    def _estimate(self, event: Event, indexes: set[int]) -> float:
        if len(event.pieces) == 1:
            event.shown, before = {0}, event.shown
            size = self.allocator.measure(event.line() + "\n")
            event.shown = before
            return size
        if event not in self._sizes_per_char:
            self._sizes_per_char[event] = self.allocator.measure(event.text) / len(event.text)
        estimate = 0.0 if event.shown else float(self._label_size)
        for index in indexes:
            piece = event.pieces[index]
            neighbours = (index - 1 in event.shown) + (index + 1 in event.shown)
            estimate += (piece.end - piece.start + 1) * self._sizes_per_char[event]
            estimate += self._cut_size * (1 - neighbours)
        return estimate
