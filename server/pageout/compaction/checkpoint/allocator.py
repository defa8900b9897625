"""A checkpoint while it is being filled: sections, the room left, and the Markdown that results."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pageout.compaction.excerpts import REREAD, Measure, has_placeholder
from pageout.conversation.refs import CHECKPOINT_OPENING

HEADINGS = {
    "pins": "Rules pinned by the user",
    "model rules": "Rules pinned by the model",
    "briefings": "Standing instructions from the host (not the user's words)",
    "dialogue": "Earlier turns (the user's words verbatim; finished unless marked open)",
    "answers": "Answers and refusals (tool output)",
    "request": "Newest request",
    "kept": "Kept on request",
    "narrative": "Narrative (written by a summariser model)",
    "summary": "Summary (the model's)",
    "milestones": "Completed milestones (the model's)",
    "state": "Current state (the model's)",
    "pending": "Pending decisions (the model's)",
    "next": "Next action (the model's own note)",
    "plan": "Plan (the model's)",
    "todos": "To-do list",
    "findings": "The model's findings and dead ends",
    "remarks": "The model's latest remarks",
    "changed": "Files changed",
    "read": "Files read",
    "commands": "Commands run and calls made (a selection, newest last)",
    "errors": "Failures not seen fixed",
    "unread": "Unread, and too large to stay",
    "written": "Text that the model wrote to files (excerpts)",
    "names": "Names in recent use",
    "left out": "Left out for lack of room",
}
_TAG = CHECKPOINT_OPENING.removeprefix("<")
_BACKTICKS = re.compile(r"`{3,}")


class Line(NamedTuple):
    order: float
    text: str
    size: int


def fenced(text: str) -> str:
    """Several lines, in a fence that nothing inside can close."""
    fence = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(text)), default=3)
    return f"{fence}\n{text}\n{fence}"


def quoted(text: str) -> str:
    return f" {text}" if len(text.splitlines()) <= 1 else f"\n{fenced(text)}"


@dataclass
class Sheet:
    room: int
    measure: Measure
    reveal: Callable[[str], str]
    opening: str

    def __post_init__(self) -> None:
        self.sections: dict[str, dict[object, Line]] = {}
        self.total = self.room
        self.room -= self.measure(self.markdown())

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Keep this much out of the block's reach."""
        self.room -= size
        yield
        self.room += size

    def share(self, fraction: float) -> int:
        """A floor for `room` at which a claim has used this fraction of the whole."""
        return max(self.room - int(self.total * fraction), 0)

    def put(self, section: str, order: float, text: str, floor: int = 0, key: object = None) -> bool:
        """Add a line, or replace the one with the same key, if at least `floor` remains afterwards."""
        lines = self.sections.get(section, {})
        key = order if key is None else key
        earlier = lines[key].size if key in lines else 0
        # No tokenizer packs this many characters into one token, so hopeless lines are not counted at all.
        if len(text) > 12 * (self.room + earlier - floor):
            return False
        text = self.reveal(text)
        size = self.measure(text + "\n")
        needed = size - earlier + (0 if lines else self.heading_size(section))
        if self.room - needed < floor:
            return False
        self.room -= needed
        self.sections.setdefault(section, lines)[key] = Line(order, text, size)
        return True

    def fill(self, section: str, lines: Iterable[tuple[float, str]], fraction: float) -> list[float]:
        """Add lines, most important first, within a share. Gives the orders of those that did not fit."""
        floor = self.share(fraction)
        missed: list[float] = []
        for order, text in lines:
            if len(missed) > 3 or not self.put(section, order, text, floor):
                missed.append(order)
        return missed

    def heading_size(self, section: str) -> int:
        return self.measure(f"\n## {HEADINGS[section]}\n")

    def has(self, section: str, key: object) -> bool:
        return key in self.sections.get(section, ())

    def size_of(self, sections: Iterable[str], keys: Iterable[object]) -> int:
        held = [self.sections.get(section, {}) for section in sections]
        return sum(lines[key].size for key in keys for lines in held if key in lines)

    def release(self, sections: Iterable[str], keys: list[int]) -> None:
        for section in sections:
            lines = self.sections.get(section, {})
            had_lines = bool(lines)
            self.room += sum(lines.pop(key).size for key in keys if key in lines)
            self.room += self.heading_size(section) if had_lines and not lines else 0

    def markdown(self) -> str:
        parts = [self.opening]
        for section, heading in HEADINGS.items():
            if lines := self.sections.get(section):
                parts.append(f"## {heading}\n" + "\n".join(line.text for line in sorted(lines.values())))
        body = "\n\n".join(parts)
        if has_placeholder(body):
            body += f"\n\n{REREAD}"
        # Verbatim text may hold the closing tag, so the tag gets a suffix that no text holds.
        taken = max((len(found) + 1 for found in re.findall(f"</{_TAG}(-*)", body)), default=0)
        tag = _TAG + "-" * taken
        return f"<{tag}>\n{body}\n</{tag}>"
