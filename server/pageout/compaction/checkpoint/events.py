"""One thing that happened, as the story tells it: a label, and a text that can be shortened piece by piece."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pageout.compaction.checkpoint.renderer import quoted

CUT = "[…]"


class Piece(NamedTuple):
    start: int
    end: int
    priority: float
    """Its worth for its size. About 1 for a plain sentence of the model's that is neither new nor old."""
    lead: int | None = None
    """The index of a piece that must be shown with it."""


@dataclass(eq=False)
class Event:
    number: int
    label: str
    text: str
    pieces: list[Piece]
    part: int = 0
    """Sets apart the events of one entry."""
    ref: str = ""
    """What follows `po:`, if that is more than its number."""
    is_partial: bool = False
    """Whether `text` lacks some of the entry."""
    shown: set[int] = field(default_factory=set)

    @classmethod
    def whole(cls, number: int, label: str, text: str, priority: float) -> "Event":
        """One that is told in full or not at all."""
        return cls(number, label, text, [Piece(0, len(text), priority)])

    @property
    def position(self) -> float:
        return self.number + self.part / 10

    @property
    def opening(self) -> str:
        return f"[po:{self.ref or self.number}] {self.label}"

    def with_leads(self, index: int) -> set[int]:
        """What has to be added to show this piece."""
        needed = set()
        next_index: int | None = index
        while next_index is not None and next_index not in self.shown:
            needed.add(next_index)
            next_index = self.pieces[next_index].lead
        return needed

    def line(self) -> str:
        if not self.text:
            return self.opening
        return f"{self.opening}:{quoted(self._shown_text())}"

    def _shown_text(self) -> str:
        if len(self.shown) == len(self.pieces):
            return self.text
        parts = []
        previous = -1
        for index in sorted(self.shown):
            piece = self.pieces[index]
            gap = self.text[self.pieces[index - 1].end : piece.start] if index else ""
            if index > previous + 1:
                parts.append(f" {CUT}")
                gap = "\n" if "\n" in gap else " "
            parts += [gap, self.text[piece.start : piece.end]]
            previous = index
        if previous < len(self.pieces) - 1:
            parts.append(f" {CUT}")
        return "".join(parts).strip()
